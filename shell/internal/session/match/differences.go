package match

import (
	"fmt"
	"strings"

	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
)

// Differences lists each way in which a message falls short of the filter. The fewer there are, the nearer it came.
func (f *Filter) Differences(m event.Message) (lines []string) {
	s := f.subjectOf(m)
	for _, c := range f.conditions {
		instead := c.check(s)
		switch {
		case instead == "":
		case c.itemize != nil:
			lines = append(lines, c.itemize(s)...)
		default:
			lines = append(lines, instead+", not "+c.wantBeside(instead))
		}
	}
	return lines
}

// wantBeside shortens "JSON id=3" to "3" if instead starts with "JSON id=" too.
func (c condition) wantBeside(instead string) string {
	if strings.HasPrefix(instead, c.label) {
		return strings.TrimPrefix(c.want, c.label)
	}
	return c.want
}

// failedClauses names each clause that does not hold, with the value that it compared.
func (s *subject) failedClauses(clauses []jq.Clause) (lines []string) {
	for _, clause := range clauses {
		holds, err := s.satisfies(clause.Query)
		if holds {
			continue
		}
		if fail.Is[jq.Unjudged](err) {
			lines = append(lines, err.Error())
			continue
		}
		line := "it fails " + clause.Text
		if clause.Subject != nil {
			// The whole expression has reported any error already.
			_ = s.run(clause.Subject, func(value jq.Value) bool {
				line = fmt.Sprintf("%s is %.200s, which fails %s", clause.Subject.Text, jq.Marshal(value), clause.Text)
				return false
			})
		}
		lines = append(lines, line)
	}
	return lines
}

// MisplacedField returns a field of m's body that --where looks for in the message itself, as .id does for .json.id, or "".
func (f *Filter) MisplacedField(m event.Message) string {
	for _, c := range f.conditions {
		if c.clauses == nil {
			continue
		}
		document := f.subjectOf(m).document()
		for _, clause := range c.clauses() {
			if name := clause.LeadingField(); onlyInBody(name, document) {
				return name
			}
		}
	}
	return ""
}
