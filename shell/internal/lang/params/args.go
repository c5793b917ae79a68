package params

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/like"
	"stompsh/shell/internal/lang/syntax"
)

// Args are a call's values, expanded and checked, by parameter name.
// Asking for a name that the command does not declare is a bug, and panics.
type Args struct {
	spec   *Spec
	values map[string][]Value
}

// Value is one argument. Only a pair has a Name.
type Value struct {
	Name, Text string
	// Typed is what name:=JSON stands for, or a known argument in its proper type. Otherwise it is nil.
	Typed broker.Value
}

// Expand gives the call's variables their values.
func (c *Call) Expand(lookup syntax.Lookup) (Args, error) {
	args := Args{spec: c.spec, values: make(map[string][]Value, len(c.given))}
	for _, g := range c.given {
		if c.spec.SilentOnMistake && g.param.Kind != JQ {
			if err := g.checkLookalikes(lookup); err != nil {
				return Args{}, err
			}
		}
		value, err := g.expand(lookup)
		if err != nil {
			return Args{}, err
		}
		args.values[g.param.Name] = append(args.values[g.param.Name], value)
	}
	return args, nil
}

// expand returns the value with its variables expanded, and checks it against its parameter's kind.
func (g given) expand(lookup syntax.Lookup) (Value, error) {
	if g.param.Kind == JQ {
		text, err := expandJQ(g.pair.Value, lookup)
		if err != nil {
			return Value{}, fmt.Errorf("%s: %w", g.param.label(), err)
		}
		return Value{Text: text}, g.param.check(text)
	}
	if g.param.Kind == Pattern {
		text, err := like.Expand(g.pair.Value, lookup)
		return Value{Text: text}, g.param.labelled(err)
	}
	if g.param.Kind == URL {
		text, err := expandURL(g.pair.Value, lookup)
		return Value{Text: text}, err
	}
	v, err := ExpandPair(g.pair, lookup)
	if err != nil {
		return v, err
	}
	switch {
	case g.param.Kind == JSONPath, g.param.Kind == Variable:
		// The text is kept as it was written, since a typed value would round a large number.
		v.Text, err = g.pair.Value.Expand(lookup)
	case v.Typed != nil:
		// It was written as JSON, which has been parsed.
	case g.param.Kind == Argument:
		v.Typed, err = broker.ParseArgument(v.Name, v.Text)
	case g.param.Kind == Header:
		// -H 'name: value' is how curl has taught people to write it. Spaces from a variable are kept.
		written := g.pair.Value[0].Text
		spaces := len(written) - len(strings.TrimLeft(written, " "))
		v.Text = v.Text[spaces:]
	case g.param.Kind == MessageNumber:
		v.Text = strings.TrimPrefix(v.Text, "#") // That is how it was printed.
		err = g.param.check(v.Text)
	default:
		err = g.param.check(v.Text)
	}
	return v, err
}

// ExpandPair expands a header or argument, and parses its value if that is JSON.
func ExpandPair(p syntax.Pair, lookup syntax.Lookup) (Value, error) {
	name, err := p.Name.Expand(lookup)
	if err != nil {
		return Value{}, err
	}
	text, err := p.Value.Expand(lookup)
	if err != nil {
		return Value{}, err
	}
	if !p.JSON {
		return Value{Name: name, Text: text}, nil
	}
	typed, err := broker.ParseJSON([]byte(text))
	if err != nil {
		return Value{}, fmt.Errorf("what follows %s:= must be JSON, such as 5, true, \"text\" or [1,2]: %w", name, err)
	}
	return Value{Name: name, Text: broker.Text(typed), Typed: typed}, nil
}

// Values returns what was given for a parameter.
func (a Args) Values(name string) []Value {
	values, given := a.values[name]
	if !given {
		a.spec.mustDeclare(name)
	}
	return values
}

// Pairs returns the values that have a name, such as headers, of all parameters.
func (a Args) Pairs() (pairs []Value) {
	for _, values := range a.values {
		for _, v := range values {
			if v.Name != "" {
				pairs = append(pairs, v)
			}
		}
	}
	return pairs
}

// NameOf returns the name of the command's first argument of a kind. It reports false if there is none.
func (a Args) NameOf(kind Kind) (string, bool) {
	if a.spec == nil {
		return "", false
	}
	for _, p := range a.spec.Params {
		if p.Kind == kind {
			return p.Name, true
		}
	}
	return "", false
}

// Has reports whether the flag or argument was given.
func (a Args) Has(name string) bool { return len(a.Values(name)) > 0 }

// Texts returns each value of a repeated parameter.
func (a Args) Texts(name string) []string {
	texts := make([]string, len(a.Values(name)))
	for i, v := range a.Values(name) {
		texts[i] = v.Text
	}
	return texts
}

// Text returns a parameter's value, or its values joined by spaces.
func (a Args) Text(name string) string { return strings.Join(a.Texts(name), " ") }

// Int returns a Number, MessageNumber or Integer, or fallback if it was not given.
func (a Args) Int(name string, fallback int) int {
	if n, err := strconv.Atoi(a.Text(name)); err == nil {
		return n
	}
	return fallback
}

// Duration returns a Duration, or fallback if it was not given.
func (a Args) Duration(name string, fallback time.Duration) time.Duration {
	if d, err := time.ParseDuration(a.Text(name)); err == nil {
		return d
	}
	return fallback
}

// Table returns a parameter's arg=value pairs. The last of a repeated name wins.
func (a Args) Table(name string) broker.Table {
	var none, given broker.Table
	for _, v := range a.Values(name) {
		given = append(given, broker.Field{Name: v.Name, Value: v.Typed})
	}
	return none.WithAll(given)
}
