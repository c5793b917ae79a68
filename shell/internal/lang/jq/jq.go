// Package jq compiles and runs the user's jq expressions, within limits on time and memory.
//
// It departs from jq so that a condition is never true by accident. A number and numeric text compare as numbers.
// Any other ordering of different types cannot be judged, and neither can a result such as 0 or [false].
package jq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"stompsh/gateway/lazy"

	"github.com/itchyny/gojq"
)

// Unjudged is the error for an input of which an expression is neither true nor false. Its text says why.
type Unjudged string

func (u Unjudged) Error() string { return string(u) }

// Value is what jq works on: nil, a bool, a number, a string, []any or map[string]any.
type Value = any

// Query is a compiled expression.
type Query struct {
	Text string
	code *gojq.Code
	// condition compiles the expression for Holds, on first use.
	condition func() (*gojq.Code, error)
	// clauses splits the expression on first use.
	clauses func() []Clause
}

// Compile reads an expression. The error for a mistake of syntax says where it is.
// An expression can reach neither files nor the environment.
//
// An assignment such as .id = 5 is refused. It gives its whole input, which would count as true.
func Compile(text string) (*Query, error) {
	parsed, err := gojq.Parse(text)
	if mistake, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fmt.Errorf("%w at column %d of: %s", err, mistake.Offset-len(mistake.Token)+1, text)
	}
	if err != nil {
		return nil, err
	}
	if slices.Contains(updateOperators, parsed.Op) || endsInAssignment(parsed) {
		return nil, fmt.Errorf("an assignment gives its input, not true or false; to compare, write == in: %s", text)
	}
	code, err := compileAs(parsed, asValue)
	if err != nil {
		return nil, fmt.Errorf("%w in: %s%s", err, text, quotingHint(text))
	}
	query := &Query{Text: text, code: code}
	query.condition = sync.OnceValues(func() (*gojq.Code, error) {
		fresh, _ := gojq.Parse(text) // It has been parsed once.
		return compileAs(fresh, asCondition)
	})
	query.clauses = sync.OnceValue(query.split)
	return query, nil
}

// updateOperators are |=, += and their like. After a pipe they can be useful for making a key, so they are allowed there.
var updateOperators = []gojq.Operator{
	gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateSub, gojq.OpUpdateMul,
	gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt,
}

// endsInAssignment reports whether an = gives the expression's result, or one of the conditions that make it up.
func endsInAssignment(q *gojq.Query) bool {
	switch q.Op {
	case gojq.OpAssign:
		return true
	case gojq.OpPipe:
		return endsInAssignment(q.Right)
	case gojq.OpAnd, gojq.OpOr, gojq.OpComma, gojq.OpAlt:
		return endsInAssignment(q.Left) || endsInAssignment(q.Right)
	default:
		return q.Term != nil && termEndsInAssignment(q.Term)
	}
}

// takesCondition names the jq functions whose last argument is a condition.
var takesCondition = []string{"select", "any", "all"}

func termEndsInAssignment(t *gojq.Term) bool {
	if t.Func != nil && len(t.Func.Args) > 0 && slices.Contains(takesCondition, t.Func.Name) {
		return endsInAssignment(t.Func.Args[len(t.Func.Args)-1])
	}
	inParentheses := t.Type == gojq.TermTypeQuery && len(t.SuffixList) == 0
	return inParentheses && endsInAssignment(t.Query)
}

var bareComparison = lazy.Regexp(`[=!]=\s*\pL`)

// quotingHint spots a string whose quotes the shell has taken, which jq then reads as a function.
func quotingHint(text string) string {
	if bareComparison().MatchString(text) {
		return `; strings need double quotes, so put the whole expression in single ones, as in '.json.state == "new"'`
	}
	return ""
}

// Run passes each output of the expression to yield, until that returns false. size is that of the message's body.
// It ends with Unjudged at an output that rests on a comparison which cannot be judged.
func (q *Query) Run(input Value, size int, yield func(Value) bool) error {
	var unjudged error
	err := q.run(q.code, input, size, func(output Value) bool {
		if why, isDoubt := output.(doubt); isDoubt {
			unjudged = Unjudged(why)
			return false
		}
		return yield(output)
	})
	return cmp.Or(err, unjudged)
}

// Holds reports whether any output of the expression is true. If none is, and one cannot be judged, the error is Unjudged.
func (q *Query) Holds(input Value, size int) (bool, error) {
	code, err := q.condition()
	if err != nil {
		return false, err
	}
	holds := false
	var unjudged error
	err = q.run(code, input, size, func(output Value) bool {
		if why, isDoubt := output.(doubt); isDoubt && unjudged == nil {
			unjudged = Unjudged(why)
		}
		holds = output == true
		return !holds
	})
	if holds {
		return true, nil
	}
	return false, cmp.Or(err, unjudged)
}

func (q *Query) run(code *gojq.Code, input Value, size int, yield func(Value) bool) error {
	ctx := startWatch(size)
	defer ctx.end()
	outputs := code.RunWithContext(ctx, input)
	for {
		output, more := outputs.Next()
		err, failed := output.(error)
		halt, halted := output.(*gojq.HaltError)
		switch {
		case failed && ctx.Err() != nil:
			return fmt.Errorf("%w for one message: %s", context.Cause(ctx), q.Text)
		case halted && halt.Value() == (tooLarge{}), !failed && more && weightOf(output) > maxMemory:
			return fmt.Errorf("%w for one message: %s", errMemory(maxMemory), q.Text)
		case halted && isText(halt.Value()):
			return Unjudged(fmt.Sprint(halt.Value()))
		case failed:
			return err
		case !more || !yield(output):
			return nil
		}
	}
}

// Marshal writes a value as JSON, with an object's keys in order.
func Marshal(v Value) []byte {
	text, _ := gojq.Marshal(v) // It fails on no Value.
	return text
}
