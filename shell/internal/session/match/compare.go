package match

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

// Compare lists the headers and the places in the decoded bodies at which two messages differ.
func Compare(first, second event.Message) event.Comparison {
	return event.Comparison{
		First:     first.N,
		Second:    second.N,
		Fields:    append(headerChanges(headersOf(first), headersOf(second)), bodyChanges(first, second)...),
		SameBytes: bytes.Equal(first.Frame.Body, second.Frame.Body),
	}
}

// uncompared are the headers that differ between any two deliveries, or that follow from the body.
var uncompared = []string{"message-id", "ack", "subscription", "content-length"}

// headersOf returns a message's headers with their types, those that STOMP cannot carry included.
func headersOf(m event.Message) (headers broker.Table) {
	for _, h := range m.Frame.Headers.Distinct() {
		headers = append(headers, broker.Field{Name: h.Name, Value: broker.String(h.Value)})
	}
	if m.Source != nil {
		isText := func(f broker.Field) bool {
			_, is := f.Value.(broker.String)
			return is
		}
		headers = headers.WithAll(slices.DeleteFunc(slices.Clone(m.Source.Headers), isText))
	}
	return slices.DeleteFunc(headers, func(f broker.Field) bool {
		return slices.Contains(uncompared, f.Name) || stompclient.IsOwnReceipt(frames.Header{Name: f.Name, Value: broker.Text(f.Value)})
	})
}

func headerChanges(first, second broker.Table) []event.FieldChange {
	changes := []event.FieldChange{}
	inFirst, inSecond := first.Index(), second.Index()
	for _, f := range first.WithAll(second) {
		was, now := inFirst(f.Name), inSecond(f.Name)
		change := event.FieldChange{Field: ".headers" + body.JQKey(f.Name)}
		switch {
		case was == nil || now == nil || !bytes.Equal(broker.FormatJSON(was), broker.FormatJSON(now)):
			change.First, change.Second = shownHeader(f.Name, was), shownHeader(f.Name, now)
		case was.Type() != now.Type():
			change.Aspect = "type"
			change.First, change.Second = asJSON(was.Type()), asJSON(now.Type())
		default:
			continue
		}
		changes = append(changes, change)
	}
	return changes
}

// shownHeader masks a value whose name suggests a secret, since the printer does not see that name.
func shownHeader(name string, value broker.Value) event.JSONText {
	if value == nil {
		return ""
	}
	return event.JSONText(broker.FormatJSON(secret.WithoutNamed(broker.Table{{Name: name, Value: value}})[0].Value))
}

func asJSON(text string) event.JSONText { return event.JSONText(jq.Marshal(text)) }

func bodyChanges(first, second event.Message) (changes []event.FieldChange) {
	was, now := (&subject{Message: first}).text(), (&subject{Message: second}).text()
	switch {
	case bytes.Equal(was, now):
		return nil
	case !utf8.Valid(was) || !utf8.Valid(now):
		aspect := fmt.Sprint("from byte ", commonStart(was, now)+1)
		size := func(b []byte) event.JSONText { return asJSON(wording.Count(len(b), "byte")) }
		return []event.FieldChange{{Field: ".body", Aspect: aspect, First: size(was), Second: size(now)}}
	case !json.Valid(was) || !json.Valid(now):
		return []event.FieldChange{textChange(string(was), string(now))}
	}
	for _, d := range body.Diff(was, now) {
		changes = append(changes, event.FieldChange{Field: ".json" + d.JQ, First: event.JSONText(d.Was), Second: event.JSONText(d.Now)})
	}
	return changes
}

// textChange leaves out the lines with which both texts start and end.
func textChange(was, now string) event.FieldChange {
	a, b := strings.SplitAfter(was, "\n"), strings.SplitAfter(now, "\n")
	change := event.FieldChange{Field: ".body"}
	start := commonStart(a, b)
	if len(a) > 1 || len(b) > 1 {
		change.Aspect = fmt.Sprint("from line ", start+1)
	}
	a, b = a[start:], b[start:]
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	change.First, change.Second = asJSON(strings.Join(a, "")), asJSON(strings.Join(b, ""))
	return change
}

func commonStart[T comparable](a, b []T) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
