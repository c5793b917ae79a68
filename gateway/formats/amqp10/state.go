package amqp10

import "fmt"

// State is how far a delivery has come, such as its outcome. The zero State is none.
type State struct {
	// Kind is Accepted, Rejected, Released or Modified. It may also be Received, Declared or Transactional, whose fields are not kept.
	Kind Descriptor
	// Error is for Rejected, and may be nil.
	Error *Error
	// The rest are for Modified.
	DeliveryFailed, UndeliverableHere bool
	Annotations                       Map
}

// IsOutcome reports whether the state is one of the four that end a delivery.
func (s *State) IsOutcome() bool { return s.Kind >= Accepted && s.Kind <= Modified }

func (s *State) Descriptor() Descriptor { return s.Kind }

func (s *State) walk(w *walker) {
	if s.Kind == Rejected {
		nested(w, &s.Error)
	}
	if s.Kind == Modified {
		w.flag(&s.DeliveryFailed)
		w.flag(&s.UndeliverableHere)
		w.mapping(&s.Annotations)
	}
}

func (w *walker) state(s *State) {
	if w.writes(s.Kind != 0) {
		w.write(s)
		w.wrote(w.out)
	}
	if w.reads() {
		s.Kind = w.descriptor()
		if !s.IsOutcome() && s.Kind != Received && s.Kind != Declared && s.Kind != Transactional {
			w.refuseField("must be a delivery's state")
		}
		w.readFields(s)
	}
}

// Error is why a link, a session or a connection has ended, or a delivery was rejected.
type Error struct {
	Condition   Symbol
	Description string
	Info        Map
}

// The standard's conditions.
const (
	InternalError         Symbol = "amqp:internal-error"
	NotFound              Symbol = "amqp:not-found"
	UnauthorizedAccess    Symbol = "amqp:unauthorized-access"
	DecodeError           Symbol = "amqp:decode-error"
	ResourceLimitExceeded Symbol = "amqp:resource-limit-exceeded"
	NotAllowed            Symbol = "amqp:not-allowed"
	InvalidField          Symbol = "amqp:invalid-field"
	NotImplemented        Symbol = "amqp:not-implemented"
	ResourceLocked        Symbol = "amqp:resource-locked"
	PreconditionFailed    Symbol = "amqp:precondition-failed"
	ResourceDeleted       Symbol = "amqp:resource-deleted"
	IllegalState          Symbol = "amqp:illegal-state"
	ConnectionForced      Symbol = "amqp:connection:forced"
	FramingError          Symbol = "amqp:connection:framing-error"
	WindowViolation       Symbol = "amqp:session:window-violation"
	HandleInUse           Symbol = "amqp:session:handle-in-use"
	UnattachedHandle      Symbol = "amqp:session:unattached-handle"
	TransferLimitExceeded Symbol = "amqp:link:transfer-limit-exceeded"
	MessageSizeExceeded   Symbol = "amqp:link:message-size-exceeded"
)

// Fail returns an error with a condition.
func Fail(condition Symbol, format string, args ...any) *Error {
	return &Error{Condition: condition, Description: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	if e.Description == "" {
		return string(e.Condition)
	}
	return string(e.Condition) + ": " + e.Description
}

func (*Error) Descriptor() Descriptor { return DescribesError }

func (e *Error) walk(w *walker) {
	text(w, &e.Condition, codeSymbol8, true)
	w.string(&e.Description)
	w.mapping(&e.Info)
}
