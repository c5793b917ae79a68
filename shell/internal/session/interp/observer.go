package interp

import (
	"context"
	"slices"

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
	// Named holds the messages that it acted on by their numbers, or is nil.
	Named *Naming
	// Consented holds the harms that answers at the prompt have consented to. A script needs their flags.
	Consented []guard.Harm
	// Locals are the variables of the loops and sourced files that it ran in.
	Locals map[string]string
	// FileVariables names the variables in the file that it expanded.
	FileVariables []string
	// Sourced is true if it ran in a sourced file.
	Sourced bool
	// Implied is true if it ran at the end of a test or a try, as it will in any run of that block.
	Implied bool
	// Taken is nil unless it is an expectation that has taken messages.
	Taken *Taking
}

// Taking says which messages an expectation has taken.
type Taking struct {
	// Subscription is where it looked, or "" for its whole connection.
	Subscription string
	// Matched and Skipped hold their numbers.
	Matched, Skipped []int
	// Wants reports whether another message would have matched.
	Wants func(event.Message) bool
}

// Naming says which messages a step's parameter N stood for. Numbers depend on the order of arrival, so they may differ in a replay.
type Naming struct {
	Numbers []int
	// Restated, if it is set, takes the place of the step's other words.
	Restated *Restatement
}

// Restatement holds the arguments that do again what a step has done.
type Restatement struct {
	// On is the connection that the step must name, or "" if it need name none.
	On string
	// Toggles are the names of flags that take no value.
	Toggles []string
	// Values are named after their flags. One without a name is an argument that follows N.
	Values []params.Value
}

// Hooks is an Observer made of functions. Any of them may be nil.
type Hooks struct {
	Before  func(*Step, *link.Conn)
	OnEvent func(event.Event)
	After   func(context.Context, Outcome)
	OnTry   func(*Step) (forget func())
}

// BeforeTry calls OnTry.
func (h Hooks) BeforeTry(retry *Step) (forget func()) {
	if h.OnTry == nil {
		return func() {}
	}
	return h.OnTry(retry)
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
	// diversion is nil except within Divert.
	diversion *diversion
	// held is nil unless events are being kept back.
	held *[]event.Event
}

// maxHeld limits the events that are kept back. Any more are printed.
const maxHeld = 10_000

// hold keeps events from the printer until release is called, if wanted is true. Given a heading, release prints them
// under that, and given nil it drops them. Messages are never kept back, since they are acknowledged for having been shown.
func (o *observedOutput) hold(wanted bool) (release func(heading event.Event)) {
	if !wanted {
		return func(event.Event) {}
	}
	outer, held := o.held, &[]event.Event{}
	o.held = held
	return func(heading event.Event) {
		o.held = outer
		if heading != nil {
			for _, e := range slices.Insert(*held, 0, heading) {
				o.print(e)
			}
		}
	}
}

func (o *observedOutput) print(e event.Event) {
	_, isMessage := e.(event.Message)
	switch {
	case o.muted:
	case o.held != nil && !isMessage && len(*o.held) < maxHeld:
		*o.held = append(*o.held, e)
	default:
		o.Output.Emit(e)
	}
}

func (o *observedOutput) Emit(e event.Event) {
	if d := o.diversion; d != nil && answersAStep(e) && !d.hub.ActsByItself() {
		o.emitTo(d.results, e)
	} else {
		o.emitTo(nil, e)
	}
}

// emitTo prints an event on another output, or on the usual one if that is nil.
func (o *observedOutput) emitTo(other event.Output, e event.Event) {
	for _, observer := range o.observers {
		observer.Event(e)
	}
	switch {
	case other == nil:
		o.print(e)
	case !o.muted:
		other.Emit(e)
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
