package match

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/body"
	"stompsh/shell/internal/death"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/jq"
	"stompsh/shell/internal/msgfile"
)

// subject is a message that is being tested. Its body is decoded once, and only if that is needed.
type subject struct {
	event.Message
	// frame is set if the message is the content of another program's frame.
	frame     *event.Frame
	decoded   *body.Decoded
	decodeErr error
	// unread is why a condition could not read it, or nil.
	unread error
}

// text returns the decoded body, or the body as far as it could be decoded.
func (s *subject) text() []byte {
	if s.decoded == nil {
		decoded, err := s.Decode()
		s.decoded = &decoded
		s.decodeErr = err
	}
	return s.decoded.Bytes
}

// isJSON reports whether the body could be decoded, and is then JSON.
func (s *subject) isJSON() bool {
	text := s.text()
	return s.decodeErr == nil && json.Valid(text)
}

// needsJSON records that a condition could not read the message, unless its body is JSON.
func (s *subject) needsJSON() {
	if s.isJSON() {
		return
	}
	s.unread = s.decodeErr
	if s.unread == nil {
		s.unread = body.ErrNotJSON
	}
}

var readsBody = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\.\s*\[?"?body\b`)
})

// run passes an expression's outputs for the message to yield. It passes none if the expression
// looks into a body that cannot be read, since .json.state != "done" would hold of any such body.
func (s *subject) run(query *jq.Query, yield func(jq.Value) bool) error {
	document := s.document()
	if s.decodeErr != nil && readsBody().MatchString(query.Text) {
		s.unread = s.decodeErr
		return nil
	}
	if document["json"] == nil && !s.isJSON() {
		// jq lets an expression look inside null, but not inside false. So a trial with false shows whether it does.
		document["json"] = false
		trialErr := query.Run(document, len(s.text()), func(jq.Value) bool { return false })
		document["json"] = nil
		if errors.Is(trialErr, jq.ErrEndless) {
			return trialErr
		}
		if trialErr != nil && strings.Contains(trialErr.Error(), "boolean (false)") {
			s.needsJSON()
			return nil
		}
	}
	return query.Run(document, len(s.text()), yield)
}

// document is what an expression sees: the message as -o json prints it, and a few fields beside.
func (s *subject) document() map[string]jq.Value {
	text := s.text()
	// The body is left out here and added below, to save encoding it only to read it again.
	headersOnly := s.Message
	headersOnly.Frame.Body = nil
	headersOnly.Codec = body.Codec{Forced: body.None}
	var printed event.Event = headersOnly
	if s.frame != nil {
		frame := *s.frame
		frame.Content = headersOnly
		printed = frame
	}
	document := documentOf(printed)
	if utf8.Valid(text) {
		document["body"] = string(text)
	} else {
		delete(document, "body")
		document["body_base64"] = base64.StdEncoding.EncodeToString(text)
	}
	document["json"] = nil
	if s.decodeErr == nil {
		document["json"] = parseJSON(text)
	}
	source := s.Source
	if source == nil {
		source = msgfile.FromFrame(s.Frame).Message
	}
	document["exchange"] = source.Exchange
	document["routing_key"] = source.RoutingKey
	document["death"] = deathOf(source)
	return document
}

func deathOf(m *broker.Message) jq.Value {
	latest, dead := death.Latest(m)
	if !dead {
		return nil
	}
	text, _ := latest.MarshalJSON() // A table always marshals.
	return parseJSON(text)
}

// parseJSON returns nil for text that is not JSON. Numbers keep all their digits.
func parseJSON(text []byte) jq.Value {
	if !json.Valid(text) {
		return nil
	}
	var value jq.Value
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // The text is valid.
	return value
}

// whereCondition holds if any output of the expression is neither false nor null.
func (f *Filter) whereCondition(query *jq.Query) condition {
	check := func(s *subject) string {
		holds, err := s.satisfies(query)
		f.absorb(s, err)
		if holds {
			return ""
		}
		if s.unread != nil {
			return fmt.Sprintf("what --where could not read (%v)", s.unread)
		}
		return "--where not holding for body " + quoteBody(string(s.text()))
	}
	clauses := sync.OnceValue(query.Clauses)
	itemize := func(s *subject) []string { return s.failedClauses(clauses()) }
	return condition{want: "--where " + query.Text, check: check, itemize: itemize, clauses: clauses}
}

func (s *subject) satisfies(query *jq.Query) (holds bool, _ error) {
	err := s.run(query, func(output jq.Value) bool {
		holds = isTrue(output)
		return !holds
	})
	return holds, err
}

// absorb sorts an expression's error: one that does not end stops the step, and any other is about one message.
func (f *Filter) absorb(s *subject, err error) {
	if errors.Is(err, jq.ErrEndless) {
		f.err = fail.AsUsage(err)
	}
	if err != nil && s.unread == nil {
		s.unread = err
	}
}

// maxKeyParts limits the outputs that make up one key.
const maxKeyParts = 1000

// Key returns what an expression makes of a message, as JSON. Several outputs become an array, and none becomes null.
// A message that it cannot read is counted as the filter's are.
func (f *Filter) Key(query *jq.Query, m event.Message) ([]byte, error) {
	s := f.subjectOf(m)
	var outputs []jq.Value
	f.absorb(s, s.run(query, func(output jq.Value) bool {
		outputs = append(outputs, output)
		return len(outputs) <= maxKeyParts
	}))
	f.count(s)
	switch {
	case f.err != nil:
		return nil, f.err
	case len(outputs) > maxKeyParts:
		return nil, fail.Usage("the expression gives more than the limit of %d values for one message: %s", maxKeyParts, query.Text)
	case len(outputs) == 0:
		return []byte("null"), nil
	case len(outputs) == 1:
		return jq.Marshal(outputs[0]), nil
	}
	return jq.Marshal(outputs), nil
}
