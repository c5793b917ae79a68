package definitions

import (
	"fmt"

	"stompsh/gateway/broker"
)

// mistakes are those of one file, in the order in which they were found.
type mistakes []*broker.MalformedEntry

// first returns nil if there are none.
func (m mistakes) first() error {
	if len(m) == 0 {
		return nil
	}
	return m[0]
}

// MalformedFile is the error for a file in which some entries lack a field, or have one of the wrong type.
type MalformedFile struct {
	Mistakes []*broker.MalformedEntry
	// Rest is what could be read, and is good only for finding further faults. Other entries refer to a vhost, exchange,
	// queue or user by its name, so a malformed one is there if it has a name, with defaults for its bad fields.
	Rest *Contents
}

// Error locates the first mistake, and counts the others.
func (e *MalformedFile) Error() string {
	if more := len(e.Mistakes) - 1; more > 0 {
		return fmt.Sprintf("%v; lint lists this mistake and %d more", e.Mistakes[0], more)
	}
	return e.Mistakes[0].Error()
}
