package fail

import (
	"fmt"

	"stompsh/gateway/broker"
)

// Local is a refusal by the shell itself. The broker was not asked.
type Local struct{ error }

// Unwrap returns the refusal.
func (e Local) Unwrap() error { return e.error }

// Locally marks a refusal as the shell's own.
func Locally(refusal error) error { return Local{refusal} }

// Refuse returns a refusal of the shell's own, which expect error can catch like the broker's.
func Refuse(title, format string, args ...any) error {
	return Local{&broker.Refusal{Title: title, Reason: fmt.Sprintf(format, args...)}}
}

// NoRoute is the refusal for a message that had to reach a queue, and did not.
func NoRoute(m *broker.Message) error {
	return broker.Refuse(broker.NoRoute, "the message to exchange '%s' with key '%s' reached no queue",
		m.Exchange, m.RoutingKey)
}
