package command

import (
	"fmt"
	"slices"

	"github.com/itchyny/gojq"

	"stompsh/shell/internal/jq"
)

// checkExpression refuses a jq expression that does not compile, or that has = where == was meant.
// An assignment gives its whole input, which jq takes to be true, so such a condition would always hold.
func checkExpression(text string) error {
	if _, err := jq.Compile(text); err != nil {
		return err
	}
	parsed, _ := gojq.Parse(text) // It has been compiled.
	if endsInAssignment(parsed) {
		return fmt.Errorf("%s is an assignment, not true or false; to compare, write ==", text)
	}
	return nil
}

// takesCondition names the jq functions whose last argument is a condition.
var takesCondition = []string{"select", "any", "all"}

// endsInAssignment reports whether the result of an assignment is the query's result, or one of its conditions.
func endsInAssignment(q *gojq.Query) bool {
	switch q.Op {
	case gojq.OpAssign:
		return true
	case gojq.OpPipe:
		return endsInAssignment(q.Right) // The left side may prepare the input with one.
	case gojq.OpAnd, gojq.OpOr, gojq.OpComma, gojq.OpAlt:
		return endsInAssignment(q.Left) || endsInAssignment(q.Right)
	default:
		return q.Term != nil && termEndsInAssignment(q.Term)
	}
}

func termEndsInAssignment(t *gojq.Term) bool {
	if t.Func != nil && len(t.Func.Args) > 0 && slices.Contains(takesCondition, t.Func.Name) {
		return endsInAssignment(t.Func.Args[len(t.Func.Args)-1])
	}
	inParentheses := t.Query != nil && len(t.SuffixList) == 0
	return inParentheses && endsInAssignment(t.Query)
}
