package interp

import (
	"strings"

	"stompsh/shell/internal/session/link"
)

// Peek returns the value that a variable would have in a step on a connection, and changes nothing.
// It reports false of one that is not set, or that has a value only once the step runs, such as ${uuid}.
func (v *Variables) Peek(name string, conn *link.Conn) (string, bool) {
	if value, has := v.own(name); has {
		return value, true
	}
	family, _, dotted := strings.Cut(name, ".")
	if name != "wildcard" && (!dotted || family == "now") {
		return "", false
	}
	value, err := v.lookup(name, conn)
	return value, err == nil
}
