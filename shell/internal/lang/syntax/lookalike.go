package syntax

import (
	"strings"

	"stompsh/gateway/lazy"
)

// quotedVariable matches $${, or a variable with a well-formed name. Any other ${ in single quotes is plain text.
var quotedVariable = lazy.Regexp(`\$\$\{|\$\{[\pL_][\pL\pN_-]*(?:\.[^}]+|:-[^}]*)?\}`)

// WithQuotedVariables returns the word with the variables inside its single quotes found too. Their parts are Verbatim.
func (w Word) WithQuotedVariables() (found Word) {
	for _, p := range w {
		if !p.Verbatim {
			found = append(found, p)
			continue
		}
		rest := p.Text
		for at := quotedVariable().FindStringIndex(rest); at != nil; at = quotedVariable().FindStringIndex(rest) {
			found = append(found, Verbatim(rest[:at[0]])...)
			written, after := rest[at[0]:at[1]], rest[at[1]:]
			if written == "$${" {
				found = append(found, Verbatim("${")...)
			} else if variable, afterDefault, err := cutVariable(rest[at[0]:]); err == nil {
				variable.Verbatim = true
				found, after = append(found, variable), afterDefault
			} else {
				found = append(found, Verbatim(written)...)
			}
			rest = after
		}
		found = append(found, Verbatim(rest)...)
	}
	return found
}

// Lookalike is text that its author may have meant as a variable.
type Lookalike struct{ Written, Name string }

const plainName = `[\pL_][\pL\pN_]*`

// foreignVariable matches a variable as a POSIX shell, make or a template would have it.
var foreignVariable = lazy.Regexp(`\$` + plainName + `|\$\(` + plainName + `\)|\{\{ *` + plainName + ` *\}\}`)

// ForeignVariables finds $name, $(name) and {{name}} in text.
func ForeignVariables(text string) (found []Lookalike) {
	// Most scripts have none, and so need not compile the pattern.
	if !strings.Contains(text, "$") && !strings.Contains(text, "{{") {
		return nil
	}
	for _, written := range foreignVariable().FindAllString(text, -1) {
		found = append(found, Lookalike{Written: written, Name: strings.Trim(written, "$(){} ")})
	}
	return found
}

// Lookalikes finds each ${name} that single quotes keep as text, and each foreign variable whose first character is not escaped.
func (w Word) Lookalikes() (found []Lookalike) {
	for _, p := range w.WithQuotedVariables() {
		if p.Variable && p.Verbatim {
			found = append(found, Lookalike{Written: p.Reference(), Name: p.Text})
		} else if !p.Variable {
			found = append(found, ForeignVariables(p.Text)...)
		}
	}
	return found
}
