package shell

import "stompsh/shell/internal/event"

// tee shows each event to a listener as well, if there is one.
type tee struct {
	event.Output
	listener func(event.Event)
	// muted leaves only the listener.
	muted bool
}

func (t *tee) Emit(e event.Event) {
	if t.listener != nil {
		t.listener(e)
	}
	if !t.muted {
		t.Output.Emit(e)
	}
}
