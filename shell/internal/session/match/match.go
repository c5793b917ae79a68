// Package match tests messages against conditions, and recognises the names that differ from run to run.
package match

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

// WhereFlag is the one filter that every command which chooses messages has.
var WhereFlag = params.Flag("where", params.JQ, `this jq expression holds, such as '.json.total > 100'; see help filters`)

// Flags are the flags that state conditions. A command that calls Parse must declare them all.
var Flags = slices.Concat(params.Params{WhereFlag}, PlainFlags)

// PlainFlags are the Flags other than --where, for ParsePlain.
var PlainFlags = params.Params{
	params.Flag("body", params.Text, "the body is exactly this"),
	params.Flag("like", params.Pattern, `the body is JSON with at least these fields; "<id>", "<time>", "<number>", "<string>" and "<any>" stand for values`),
	params.Flag("match", params.Regexp, "the body holds a match of this"),
	params.HeaderFlag("the header has this value"),
	{
		Name:     "json",
		Kind:     params.JSONPath,
		Repeated: true,
		Help:     "the body is JSON with this value at this path, such as order.id=42",
	},
}

// condition is one thing asked of a message.
type condition struct {
	want string
	// label, if it is set, is the start of want that names a header or a field, such as "JSON id=".
	label string
	// check returns what the message has instead, or "" if the condition holds.
	check func(*subject) (got string)
	// itemize, if it is set, says which parts of a condition have failed.
	itemize func(*subject) []string
	// clauses returns the parts of a --where. It is nil for any other condition.
	clauses func() []jq.Clause
}

// Filter is the conditions that a message must meet, all at once. It counts the messages that it could not read.
type Filter struct {
	// Codec, unless it is zero, decodes bodies in place of each message's own.
	Codec body.Codec

	// ofValue is true if it tests a variable's value.
	ofValue    bool
	conditions []condition
	unread     int
	// firstUnread is why the first of those could not be read.
	firstUnread error
	err         error
}

// quoteBody shortens a long body, and quotes one that would be unclear in a sentence.
func quoteBody(body string) string {
	const most = 200
	if len(body) > most && json.Valid([]byte(body)) {
		return shortJSON(body) // In quotes, it would be lost among backslashes.
	}
	if len(body) > most {
		return fmt.Sprintf("%q… (%d bytes)", body[:most], len(body))
	}
	if preview := render.Preview([]byte(body), most); preview == body && strings.TrimSpace(body) == body {
		return body
	}
	return fmt.Sprintf("%q", body)
}

// Parser returns the filter that a step states.
type Parser func(params.Args, body.Codec) *Filter

// Parse returns the filter that a step states with Flags.
func Parse(args params.Args, codec body.Codec) *Filter {
	f := ParsePlain(args, codec)
	f.addWhere(args)
	return f
}

// ParsePlain is Parse for a command that has only PlainFlags.
func ParsePlain(args params.Args, codec body.Codec) *Filter {
	f := &Filter{Codec: codec}
	f.addText(args)
	for _, h := range args.Values("header") {
		f.conditions = append(f.conditions, headerCondition(h))
	}
	f.addJSON(args)
	return f
}

// addText adds the conditions about the whole body.
func (f *Filter) addText(args params.Args) {
	if args.Has("body") {
		f.conditions = append(f.conditions, f.exactCondition(args.Text("body")))
	}
	if args.Has("like") {
		f.conditions = append(f.conditions, f.likeCondition(args.Text("like")))
	}
	if args.Has("match") {
		pattern := regexp.MustCompile(args.Text("match")) // Expanding the arguments has checked it.
		f.conditions = append(f.conditions, f.bodyCondition("a "+f.noun()+" that matches "+args.Text("match"), pattern.Match))
	}
}

func (f *Filter) addJSON(args params.Args) {
	for _, j := range args.Values("json") {
		f.conditions = append(f.conditions, jsonCondition(j))
	}
}

// ParseWhere is Parse for a command that has only WhereFlag.
func ParseWhere(args params.Args, codec body.Codec) *Filter {
	f := &Filter{Codec: codec}
	f.addWhere(args)
	return f
}

func (f *Filter) addWhere(args params.Args) {
	if args.Has("where") {
		query, _ := jq.Compile(args.Text("where")) // Expanding the arguments has checked it.
		f.conditions = append(f.conditions, f.whereCondition(query))
	}
}

// bodyCondition holds of the decoded body or of the exact bytes, which is what save writes.
func (f *Filter) bodyCondition(want string, holds func(body []byte) bool) condition {
	return condition{want: want, check: func(s *subject) string {
		if holds(s.text()) || s.decoded.From != "" && holds(s.Frame.Body) {
			return ""
		}
		if s.decodeErr != nil {
			s.unread = s.decodeErr
		}
		return f.noun() + " " + quoteBody(string(s.text()))
	}}
}

// itemized returns the condition that holds if there are no differences.
func (f *Filter) itemized(want string, differences func(*subject) []string) condition {
	check := func(s *subject) string {
		found := differences(s)
		return wording.If(found != nil, "%s in its %s", wording.Count(len(found), "difference"), f.noun())
	}
	return condition{want: want, check: check, itemize: differences}
}

func (f *Filter) exactCondition(want string) condition {
	c := f.bodyCondition(f.noun()+" "+quoteBody(want), func(body []byte) bool { return string(body) == want })
	c.itemize = func(s *subject) []string {
		if !s.isJSON() || !json.Valid([]byte(want)) {
			return TextDifferences([]byte(want), s.text())
		}
		if lines := describe(body.Diff([]byte(want), s.text()), f.Root(), shortJSON); lines != nil {
			return lines
		}
		return []string{"the JSON is the same, but its spaces, escapes or order of keys are not; --like ignores those"}
	}
	return c
}

// Header returns a message's header, and whether it has one. It also finds the AMQP headers that STOMP cannot carry.
func Header(m event.Message, name string) (string, bool) {
	if value, ok := m.Frame.Headers.Lookup(name); ok || m.Source == nil {
		return value, ok
	}
	value := m.Source.Headers.Get(name)
	return broker.Text(value), value != nil
}

func headerCondition(h params.Value) condition {
	label := "header " + h.Name + ":"
	return condition{want: label + secret.HideNamed(h.Name, h.Text), label: label, check: func(m *subject) string {
		value, present := Header(m.Message, h.Name)
		if !present {
			return "no header " + h.Name
		}
		// A script may name a request by its number alone, which is all that its id is on the engine.
		if h.Name == "correlation-id" && WithoutRandomPart(value) == h.Text {
			return ""
		}
		if h.Typed != nil && m.Source != nil {
			if typed := m.Source.Headers.Get(h.Name); typed != nil {
				return wording.If(!broker.Equivalent(typed, h.Typed), "header %s:%s, of type %s",
					h.Name, secret.HideNamed(h.Name, value), typed.Type())
			}
		}
		return wording.If(value != h.Text, "header %s:%s", h.Name, secret.HideNamed(h.Name, value))
	}}
}

// Empty reports whether every message meets the filter.
func (f *Filter) Empty() bool { return len(f.conditions) == 0 }

// Mismatch returns what m has instead of what is asked, or "". An error means that the step cannot go on.
func (f *Filter) Mismatch(m event.Message) (string, error) {
	if f.Empty() {
		return "", nil
	}
	return f.mismatch(f.subjectOf(m))
}

// WantsFrame is Wants for another program's frame.
func (f *Filter) WantsFrame(frame event.Frame) (bool, error) {
	s := f.subjectOf(frame.Content)
	s.frame = &frame
	instead, err := f.mismatch(s)
	return instead == "" && err == nil, err
}

// mismatch leaves s.unread set only if the answer hangs on a condition that could not read the message.
func (f *Filter) mismatch(s *subject) (string, error) {
	var got []string
	var unread error
	settled := false
	for _, c := range f.conditions {
		s.unread = nil
		if instead := c.check(s); instead != "" {
			got = append(got, instead)
			unread = cmp.Or(unread, s.unread)
			settled = settled || s.unread == nil
		}
	}
	s.unread = unread
	if settled {
		s.unread = nil
	}
	f.countUnread(s)
	return strings.Join(got, " and "), f.err
}

// Wants reports whether m meets the filter. An error means that the step cannot go on.
func (f *Filter) Wants(m event.Message) (bool, error) {
	instead, err := f.Mismatch(m)
	return instead == "" && err == nil, err
}

func (f *Filter) subjectOf(m event.Message) *subject {
	if f.Codec != (body.Codec{}) {
		m.Codec = f.Codec
	}
	return &subject{Message: m, isValue: f.ofValue}
}

// Decode returns a message's body as the filter reads it. With an error, that is as far as it could be decoded.
func (f *Filter) Decode(m event.Message) ([]byte, error) {
	s := f.subjectOf(m)
	text := s.text()
	return text, s.decodeErr
}

func (f *Filter) countUnread(s *subject) {
	if s.unread == nil || f.err != nil {
		return
	}
	if f.unread == 0 {
		f.firstUnread = s.unread
	}
	f.unread++
}

// Unread says how many messages could not be read, and why the first could not. It returns "" if all could.
// flag names what tried to read them.
func (f *Filter) Unread(flag string) string {
	return wording.If(f.unread > 0, "%s could not read %s; for the first: %.200v", flag, wording.Count(f.unread, "message"), f.firstUnread)
}

// WhyUnread returns why the first of those could not be read, or nil if all could.
func (f *Filter) WhyUnread() error {
	if f.unread == 0 {
		return nil
	}
	return f.firstUnread
}

// ForgetUnread starts that count again.
func (f *Filter) ForgetUnread() { f.unread = 0 }

// String returns the conditions as the end of a sentence, such as " with body ping", or "" if there are none.
func (f *Filter) String() string {
	if f.Empty() {
		return ""
	}
	wants := make([]string, len(f.conditions))
	for i, c := range f.conditions {
		wants[i] = c.want
	}
	return " with " + strings.Join(wants, " and ")
}
