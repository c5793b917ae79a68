package jq

import (
	"github.com/itchyny/gojq"

	"stompsh/gateway/lazy"
)

// Clause is one of the conditions that an expression joins with and.
type Clause struct {
	*Query
	// Subject is the left side of a comparison, or nil.
	Subject *Query
	// Starts are the fields that it starts with, or that its parts do if it has ors or parentheses.
	Starts []string
	// Uses is what Fields returns.
	Uses []string
}

// Clauses splits an expression at its outermost ands. One without any is its own clause.
// The result is shared between calls, and must not be changed.
func (q *Query) Clauses() []Clause { return q.clauses() }

func (q *Query) split() []Clause {
	parsed, _ := gojq.Parse(q.Text) // It has been compiled.
	return clausesOf(parsed)
}

func clausesOf(parsed *gojq.Query) []Clause {
	isPlain := len(parsed.FuncDefs) == 0
	if isPlain && parsed.Op == gojq.OpAnd {
		return append(clausesOf(parsed.Left), clausesOf(parsed.Right)...)
	}
	whole, err := Compile(parsed.String())
	if err != nil {
		return nil
	}
	clause := Clause{Query: whole, Starts: startsOf(parsed), Uses: whole.Fields()}
	switch parsed.Op {
	case gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe:
		clause.Subject, _ = Compile(parsed.Left.String()) // It stays nil if it needs a function of the whole.
	default:
	}
	return []Clause{clause}
}

func startsOf(parsed *gojq.Query) []string {
	if parsed.Op == gojq.OpAnd || parsed.Op == gojq.OpOr {
		return append(startsOf(parsed.Left), startsOf(parsed.Right)...)
	}
	if parsed.Term != nil && parsed.Term.Type == gojq.TermTypeQuery {
		return startsOf(parsed.Term.Query)
	}
	if name := leadingFieldOf(parsed.String()); name != "" {
		return []string{name}
	}
	return nil
}

// fieldOrString captures the name of a field. Its first alternative passes over strings.
var fieldOrString = lazy.Regexp(`"(?:[^"\\]|\\.)*"|(?:^|[^\w\])?"])\.(?:\[?")?([a-zA-Z_]\w*)"?`)

// Fields returns the names that an expression looks up in its input, as ready in .ready or .["ready"].
func (q *Query) Fields() (names []string) {
	parsed, _ := gojq.Parse(q.Text) // It has been compiled. Printing it again evens out its spaces.
	for _, found := range fieldOrString().FindAllStringSubmatch(parsed.String(), -1) {
		if found[1] != "" {
			names = append(names, found[1])
		}
	}
	return names
}

var leadingField = lazy.Regexp(`^\.([a-zA-Z_]\w*)`)

// LeadingField returns the name that an expression starts with, as id in .id == 7, or "".
func (q *Query) LeadingField() string { return leadingFieldOf(q.Text) }

func leadingFieldOf(text string) string {
	if found := leadingField().FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}
