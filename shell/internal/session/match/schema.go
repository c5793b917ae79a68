package match

import (
	"stompsh/shell/internal/session/match/schema"
)

// maxViolations limits how many of a body's violations of a schema are listed.
const maxViolations = 5

// Require adds the condition that the body fits a schema.
func (f *Filter) Require(s *schema.Schema) {
	violations := func(m *subject) []string {
		if !m.isJSON() {
			m.markUnreadUnlessJSON()
			return []string{"a body that is not JSON"}
		}
		all := s.Violations(parseJSON(m.text()))
		return all[:min(len(all), maxViolations)]
	}
	check := func(m *subject) string {
		if len(violations(m)) > 0 {
			return "a body that does not fit the schema"
		}
		return ""
	}
	f.conditions = append(f.conditions, condition{want: "a " + f.noun() + " that fits " + s.Path, check: check, itemize: violations})
}
