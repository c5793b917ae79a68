package render

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/fatih/color"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/shell/internal/message/death"
	"stompsh/shell/internal/message/sections"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

// Limits on the one-line form of a message. The show command prints a message in full.
const (
	lineBody    = 400
	lineHeaders = 6
	lineValue   = 60
)

// routineHeaders are left out of the one-line form, because they would add nothing to it.
var routineHeaders = map[string]bool{
	"subscription": true, "destination": true, "exchange": true, "message-id": true,
	"ack": true, "content-length": true, "redelivered": true,
}

func isBinary(body []byte) bool { return !utf8.Valid(body) || bytes.IndexByte(body, 0) >= 0 }

// Preview returns the start of a body as one line, cut after about most bytes. A binary body is shown in hex.
func Preview(body []byte, most int) string {
	switch {
	case len(body) == 0:
		return "(empty)"
	case isBinary(body):
		shown := min(len(body), most/3, 32)
		return fmt.Sprintf("(%s) % x%s", wording.Count(len(body), "byte"), body[:shown], wording.If(shown < len(body), " …"))
	case len(body) > most:
		return fmt.Sprintf("%s… (%d bytes)", Safe(strings.ToValidUTF8(string(body[:most]), "")), len(body))
	}
	return Safe(string(body))
}

func (s style) message(m event.Message) []string {
	decoded, err := m.Decode()
	var remarks []string
	if err != nil {
		remarks = []string{"not decoded: " + err.Error()}
	} else if decoded.From != "" {
		remarks = []string{"decoded from " + decoded.From}
	}
	if !m.Full {
		return []string{s.arrival(m, decoded.Bytes, remarks)}
	}
	for i, remark := range remarks {
		remarks[i] = s.paint(color.Faint, "("+Safe(remark)+")")
	}
	head := s.paint(color.Bold, fmt.Sprint("#", m.N)) + " " + s.paint(color.FgCyan, receiverOf(m)) + "  " + addressOf(m)
	return slices.Concat([]string{head}, s.allHeaders(m), s.allSections(m), remarks, s.wholeBody(decoded.Bytes))
}

// receiverOf names a message's subscription, and its connection unless that is the usual one.
func receiverOf(m event.Message) string {
	who := cmp.Or(m.Subscription, "?")
	if m.Connection != "main" {
		who = m.Connection + "/" + who
	}
	return Safe(who)
}

func addressOf(m event.Message) string {
	h := m.Frame.Headers
	address := name(h.Get("destination"))
	if exchange, classic := h.Lookup("exchange"); classic && !strings.HasPrefix(address, "/") {
		address = name(exchange) + " " + address
	}
	return address + patternOf(m)
}

// partText returns a part of a message as jq -r would print it: a string as its text, and any other value as JSON.
func partText(part json.RawMessage) []byte {
	var text string
	if part[0] == '"' && json.Unmarshal(part, &text) == nil {
		return []byte(text)
	}
	return part
}

// pastOf says whether a message has been delivered or dead-lettered before.
func pastOf(m event.Message) (past []string) {
	if m.Frame.Headers.Get("redelivered") == "true" {
		past = append(past, "redelivered")
	}
	if history := deathHistory(m.Source); len(history) > 0 {
		past = append(past, "died: "+wording.Fold(history, 2))
	}
	return past
}

func notableHeaders(m event.Message, mostValue int) (extras []string) {
	if subject := sections.Subject(m.Source); subject != "" {
		extras = append(extras, "properties.subject:"+Preview([]byte(secret.HideNamed("subject", subject)), mostValue))
	}
	for _, h := range m.Frame.Headers {
		repeatsXDeath := strings.HasPrefix(h.Name, "x-first-death-") || strings.HasPrefix(h.Name, "x-last-death-")
		if !stompclient.IsOwnReceipt(h) && !repeatsXDeath && !routineHeaders[h.Name] {
			value := cmp.Or(dateIn(h), shownHeader(m, h))
			if value != "" {
				value = Preview([]byte(value), mostValue)
			}
			extras = append(extras, h.Name+":"+value)
		}
	}
	return extras
}

// dateIn returns the date that a header holds as a number, or "".
func dateIn(h frames.Header) string {
	if h.Name != "timestamp" && h.Name != "timestamp_in_ms" && h.Name != "expires" {
		return ""
	}
	n, err := strconv.ParseInt(h.Value, 10, 64)
	if err != nil {
		return ""
	}
	at := TimeOf(n)
	if at.IsZero() {
		return ""
	}
	return date(at)
}

// TimeOf reads a number as seconds since 1970, as AMQP has it, or as milliseconds, as JMS and many publishers do.
// It returns the zero time for a number that is no recent date either way.
func TimeOf(n int64) time.Time {
	const earliest, latest = 100_000_000, 100_000_000_000 // These are seconds in the years 1973 and 5138.
	switch {
	case n >= earliest && n < latest:
		return time.Unix(n, 0).UTC()
	case n >= latest && n < 1000*latest:
		return time.UnixMilli(n).UTC()
	}
	return time.Time{}
}

func (s style) dateBeside(h frames.Header) string {
	if text := dateIn(h); text != "" {
		return s.paint(color.Faint, " ("+text+")")
	}
	return ""
}

// deathHistory summarises each entry of the x-death header, newest first.
func deathHistory(m *broker.Message) (history []string) {
	if m == nil {
		return nil
	}
	for _, entry := range death.Entries(m) {
		count, _ := entry.Int("count")
		history = append(history, deathCause(entry.Table)+wording.If(count > 1, " ×%v", count))
	}
	return history
}

// deathCause returns the reason and queue of an x-death entry, such as "expired in jobs".
func deathCause(death broker.Table) string {
	return broker.Text(death.Get("reason")) + " in " + broker.Text(death.Get("queue"))
}

// typedHeaders returns the AMQP headers that are not strings, whose types STOMP cannot carry.
func typedHeaders(m event.Message) (fields broker.Table) {
	if m.Source == nil {
		return nil
	}
	for _, f := range m.Source.Headers {
		if _, isText := f.Value.(broker.String); !isText {
			fields = append(fields, f)
		}
	}
	return fields
}

func (s style) allHeaders(m event.Message) (lines []string) {
	typed := secret.Without(nil, typedHeaders(m))
	typedValue := typed.Index()
	for _, h := range m.Frame.Headers {
		if typedValue(h.Name) == nil {
			lines = append(lines, s.paint(color.Faint, Safe(h.Name)+": ")+Safe(shownHeader(m, h))+s.dateBeside(h))
		}
	}
	for _, f := range typed {
		value := Safe(broker.Text(f.Value)) + s.paint(color.Faint, " ("+f.Value.Type()+")") +
			s.dateBeside(frames.Header{Name: f.Name, Value: broker.Text(f.Value)})
		values := []string{value}
		if entries, _ := f.Value.(broker.Array); f.Name == "x-death" && len(entries) > 0 {
			values = deathDetails(entries)
		}
		for _, value := range values {
			lines = append(lines, s.paint(color.Faint, Safe(f.Name)+": ")+value)
		}
	}
	return append(lines, "")
}

// deathDetails gives each entry of x-death a line, newest first, with all its fields.
func deathDetails(entries broker.Array) (lines []string) {
	for _, entry := range entries {
		death, ok := entry.(broker.Table)
		if !ok {
			lines = append(lines, Safe(broker.Text(entry)))
			continue
		}
		parts := []string{deathCause(death)}
		for _, field := range death.Without("reason").Without("queue") {
			parts = append(parts, field.Name+" "+name(broker.Text(field.Value)))
		}
		lines = append(lines, Safe(strings.Join(parts, ", ")))
	}
	return lines
}

// maxIndented is the deepest JSON that is pretty-printed. Indentation grows with the square of the depth.
const maxIndented = 32

func (s style) wholeBody(body []byte) []string {
	var indented bytes.Buffer
	switch {
	case len(body) == 0:
		return []string{"(empty)"}
	case isBinary(body):
		return []string{strings.TrimSuffix(hex.Dump(body), "\n")}
	case jsonDepth(body) <= maxIndented && json.Indent(&indented, body, "", "  ") == nil:
		return []string{s.paintJSON(safeLines(indented.String()))}
	}
	return []string{safeLines(string(body))}
}

func jsonDepth(body []byte) (deepest int) {
	depth := 0
	for _, b := range body {
		switch b {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(0, depth-1)
		}
		deepest = max(deepest, depth)
	}
	return deepest
}
