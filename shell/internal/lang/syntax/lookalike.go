package syntax

import (
	"strings"

	"stompsh/gateway/lazy"
)

// quotedVariable matches $${, or a variable with a well-formed name. Any other ${ in single quotes is plain text.
var quotedVariable = lazy.Regexp(`\$\$\{|\$\{([\pL_][\pL\pN_-]*(?:\.[^}]+)?)\}`)

// WithQuotedVariables returns the word with the variables inside its single quotes found too. Their parts are Verbatim.
func (w Word) WithQuotedVariables() (found Word) {
	for _, p := range w {
		if !p.Verbatim {
			found = append(found, p)
			continue
		}
		from := 0
		for _, at := range quotedVariable().FindAllStringSubmatchIndex(p.Text, -1) {
			found = append(found, Verbatim(p.Text[from:at[0]])...)
			if isEscape := at[2] < 0; isEscape {
				found = append(found, Verbatim("${")...)
			} else {
				found = append(found, Part{Text: p.Text[at[2]:at[3]], Variable: true, Verbatim: true})
			}
			from = at[1]
		}
		found = append(found, Verbatim(p.Text[from:])...)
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
			found = append(found, Lookalike{Written: "${" + p.Text + "}", Name: p.Text})
		} else if !p.Variable {
			found = append(found, ForeignVariables(p.Text)...)
		}
	}
	return found
}
