package match

import (
	"encoding/json"
	"slices"

	"stompsh/frames"
	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
)

// This file has the conditions test a variable's value, as if it were a body.

// ValueFlags are the Flags that make sense of a value. A command that calls ParseValue must declare them all.
var ValueFlags = params.Params{
	params.Flag("where", params.JQ, "this jq expression holds of it, such as '. > 5' or '.total > 100'").About("value"),
	params.Flag("body", params.Text, "it is exactly this text"),
	params.Flag("like", params.Pattern, `it is JSON with at least these fields, or fits a placeholder such as <id>`),
	params.Flag("match", params.Regexp, "it holds a match of this"),
	{Name: "json", Kind: params.JSONPath, Repeated: true, Help: "it is JSON with this value at this path, such as order.id=42"},
}

// ParseValue returns the filter that a step states with ValueFlags. It is for what AsMessage returns.
func ParseValue(args params.Args) *Filter {
	f := &Filter{Codec: body.Codec{Forced: body.None}, ofValue: true}
	f.addText(args)
	f.addJSON(args)
	f.addWhere(args)
	return f
}

// AsMessage returns a value in the form that a filter takes.
func AsMessage(value string) event.Message {
	return event.Message{Frame: frames.Frame{Body: []byte(value)}, Codec: body.Codec{Forced: body.None}}
}

// RequireEqual adds the condition that the value is this text or, if both are JSON, means the same.
func (f *Filter) RequireEqual(want string) {
	differences := func(s *subject) []string {
		if s.isJSON() && json.Valid([]byte(want)) {
			return ValueDifferences([]byte(want), s.text(), f.Root())
		}
		return TextDifferences([]byte(want), s.text())
	}
	f.conditions = append(f.conditions, f.itemized("the value "+quoteBody(want), differences))
}

// noun is what the filter's sentences call what it tests.
func (f *Filter) noun() string {
	if f.ofValue {
		return "value"
	}
	return "body"
}

// Root is how the filter's --where would name the whole of the JSON that it tests. The names of fields start with it.
func (f *Filter) Root() string {
	if f.ofValue {
		return ""
	}
	return ".json"
}

// valueInput returns what an expression sees of a value: the value itself, which is a string unless it is JSON.
// It reports false if the expression is written as for a message, with a .json or a .body that the value does not have.
func (s *subject) valueInput(query *jq.Query) (jq.Value, bool) {
	var value jq.Value = string(s.text())
	if s.isJSON() {
		value = parseJSON(s.text())
	}
	fields, _ := value.(map[string]jq.Value)
	isOfMessage := func(name string) bool {
		_, has := fields[name]
		return !has && (name == "json" || name == "body")
	}
	return value, !slices.ContainsFunc(query.Clauses(), func(c jq.Clause) bool { return slices.ContainsFunc(c.Starts, isOfMessage) })
}
