package adapter

import (
	"errors"
	"fmt"

	"stompsh/gateway/broker"
)

// Overdue sums up the late answers to SENDs that nobody waits for any more. It is not safe for concurrent use.
type Overdue struct {
	// Left counts the SENDs that have had no answer yet.
	Left int

	confirmed, unrouted, refused lateAnswers
}

// lateAnswers are those of one kind.
type lateAnswers struct {
	count       int
	destination string
	// elsewhere is true if some of them had another destination.
	elsewhere bool
	verdict   string
}

// Answer records one outcome. After the last it returns the notes for the user, so that a long run makes only a few.
func (o *Overdue) Answer(destination string, outcome broker.Outcome) (notes []string) {
	switch {
	case errors.Is(outcome.Err, broker.ErrClosed):
		// That is no answer, so the message still may or may not have been delivered.
	case outcome.Err != nil:
		o.refused.add(destination, "failed: "+outcome.Err.Error())
	case outcome.Routed:
		o.confirmed.add(destination, "got through")
	default:
		o.unrouted.add(destination, "reached no queue")
	}
	o.Left--
	if o.Left > 0 {
		return nil
	}
	for _, answers := range []lateAnswers{o.confirmed, o.unrouted, o.refused} {
		if answers.count > 0 {
			notes = append(notes, answers.note())
		}
	}
	return notes
}

func (a *lateAnswers) add(destination, verdict string) {
	if a.count == 0 {
		a.destination = destination
		a.verdict = verdict
	}
	a.elsewhere = a.elsewhere || destination != a.destination
	a.count++
}

func (a *lateAnswers) note() string {
	what := "an earlier message"
	if a.count > 1 {
		what = fmt.Sprintf("%d earlier messages", a.count)
	}
	where := a.destination
	if a.elsewhere {
		where += " and elsewhere"
	}
	return fmt.Sprintf("the broker has answered late: %s to %s %s", what, where, a.verdict)
}

// describeRoute says where a message was published to.
func describeRoute(m *broker.Message) string {
	if m.Exchange == "" {
		return "queue " + m.RoutingKey
	}
	return fmt.Sprintf("exchange '%s' with key '%s'", m.Exchange, m.RoutingKey)
}
