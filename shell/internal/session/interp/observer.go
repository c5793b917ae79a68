package interp

import (
	"context"

	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/link"
)

// Observer follows a session without taking part in it. Its methods are called on the session's goroutine.
type Observer interface {
	// BeforeStep is called once the connection that a step will run on is known.
	BeforeStep(*Step, *link.Conn)
	// Event is called for each event, before it is printed.
	Event(event.Event)
	// AfterStep is called when a step has ended, and what arrived because of it has been shown.
	AfterStep(context.Context, Outcome)
}

// Outcome is how a step ended.
type Outcome struct {
	Step *Step
	Err  error
	// Settled is the message that it acknowledged or rejected, or nil.
	Settled *Settlement
	// Consented holds the harms that answers at the prompt have consented to. A script needs their flags.
	Consented []guard.Harm
	// Locals are the variables of the loops and sourced files that it ran in.
	Locals map[string]string
	// Sourced is true if it ran in a sourced file.
	Sourced bool
}

// Settlement is an ack or a nack of one message.
type Settlement struct {
	// N is the message's number.
	N int
	// Headers are those that the step added to the frame.
	Headers []params.Value
	// Discards is true of a nack that does not requeue.
	Discards bool
}

// Hooks is an Observer made of functions. Any of them may be nil.
type Hooks struct {
	Before  func(*Step, *link.Conn)
	OnEvent func(event.Event)
	After   func(context.Context, Outcome)
}

// BeforeStep calls Before.
func (h Hooks) BeforeStep(st *Step, conn *link.Conn) {
	if h.Before != nil {
		h.Before(st, conn)
	}
}

// Event calls OnEvent.
func (h Hooks) Event(e event.Event) {
	if h.OnEvent != nil {
		h.OnEvent(e)
	}
}

// AfterStep calls After.
func (h Hooks) AfterStep(ctx context.Context, outcome Outcome) {
	if h.After != nil {
		h.After(ctx, outcome)
	}
}

// observedOutput shows each event to the observers, and then prints it.
type observedOutput struct {
	event.Output
	observers []Observer
	// muted keeps events from the printer, but not from the observers.
	muted bool
}

func (o *observedOutput) Emit(e event.Event) {
	for _, observer := range o.observers {
		observer.Event(e)
	}
	if !o.muted {
		o.Output.Emit(e)
	}
}

// Observe adds an observer, which lasts until the session ends or is reopened.
func (s *Session) Observe(o Observer) { s.out.observers = append(s.out.observers, o) }

// Observers returns the observers, in the order that they were added.
func (s *Session) Observers() []Observer { return s.out.observers }

// Silently runs work without printing anything. Observers still see it all.
func (s *Session) Silently(work func() error) error {
	s.out.muted = true
	defer func() { s.out.muted = false }()
	return work()
}

func (s *Session) afterStep(ctx context.Context, outcome Outcome) {
	for _, observer := range s.out.observers {
		observer.AfterStep(ctx, outcome)
	}
}
