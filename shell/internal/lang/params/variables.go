package params

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/lang/syntax"
)

// expandJQ gives an expression's variables their values. One in single quotes, or in a string of jq's, is always a value.
// Any other may hold part of the expression, as in --where "${condition}".
func expandJQ(word syntax.Word, lookup syntax.Lookup) (string, error) {
	var expression jq.Builder
	for _, part := range word {
		var err error
		if part.Variable {
			err = addVariable(&expression, part, lookup)
		} else {
			err = addCode(&expression, part.Text, lookup)
		}
		if err != nil {
			return "", err
		}
		if expression.Len() > syntax.MaxValue {
			return "", fmt.Errorf("with its variables expanded, it is longer than the limit of %d MiB", syntax.MaxValue>>20)
		}
	}
	return expression.String(), nil
}

func addCode(expression *jq.Builder, code string, lookup syntax.Lookup) error {
	if stray, found := firstSet(syntax.ForeignVariables(expression.Code(code)), lookup); found {
		return fmt.Errorf(`%s is plain text in a string; write ${%s} for the variable, or \u%04x%s for the text`,
			stray.Written, stray.Name, stray.Written[0], stray.Written[1:])
	}
	return nil
}

func addVariable(expression *jq.Builder, variable syntax.Part, lookup syntax.Lookup) error {
	value, err := variable.Value(lookup)
	switch {
	case err != nil:
		return err
	case variable.Verbatim || expression.InString():
		if err := expression.Value(value); err != nil {
			return fmt.Errorf("${%s} cannot be used: %w", variable.Text, err)
		}
		return nil
	case expression.AfterComparison() && !json.Valid([]byte(value)) && strings.IndexAny(value, ".($") != 0:
		// As code, a date would be a subtraction, and "5 or true" would hold of everything.
		return fmt.Errorf("${%s} is neither JSON nor a path, and would be read as code; "+
			"put the expression in single quotes to compare with its text, or write (${%[1]s}) if it is code", variable.Text)
	}
	expression.Code(value)
	return nil
}

// checkJQ finds a mistake of syntax before the variables have values, unless one of them may hold code.
func checkJQ(p *Param, word syntax.Word) error {
	var expression jq.Builder
	for _, part := range word {
		switch {
		case !part.Variable:
			expression.Code(part.Text)
		case !part.Verbatim && !expression.InString():
			return nil
		default:
			_ = expression.Value(part.Text) // Running the step reports a value that cannot stand here.
		}
	}
	return p.check(expression.String())
}

// checkLookalikes refuses text that was most likely meant as a variable, since one of that name is set.
func (g given) checkLookalikes(lookup syntax.Lookup) error {
	stray, found := firstSet(slices.Concat(g.pair.Name, g.pair.Value).Lookalikes(), lookup)
	if !found {
		return nil
	}
	return fmt.Errorf(`%s: %s is plain text here, so a check could pass for the wrong reason; `+
		`write "${%s}" in double quotes for the variable, or \%[2]s outside quotes for the text`, g.param.label(), stray.Written, stray.Name)
}

// firstSet returns the first lookalike that names a variable with a value. lookup is nil until the step runs.
func firstSet(lookalikes []syntax.Lookalike, lookup syntax.Lookup) (syntax.Lookalike, bool) {
	if lookup == nil {
		return syntax.Lookalike{}, false
	}
	for _, lookalike := range lookalikes {
		if _, err := lookup(lookalike.Name); err == nil {
			return lookalike, true
		}
	}
	return syntax.Lookalike{}, false
}
