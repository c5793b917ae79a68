package mailbox

import (
	"context"
	"errors"
	"testing"

	"stompsh/shell/internal/output/event"
)

// printed counts trace lines, and keeps the latest note.
type printed struct {
	lines int
	note  string
}

func (p *printed) Flush() error { return nil }

func (p *printed) Emit(e event.Event) {
	if note, isNote := e.(event.Note); isNote {
		p.note = note.Text
		return
	}
	p.lines++
}

func TestUnprintedLinesAreLimitedInBytes(t *testing.T) {
	var out printed
	box := New(&out)
	line := event.Trace{Body: make([]byte, maxUnprintedBytes/64)}
	for round := 1; round <= 2; round++ {
		out = printed{}
		for range 100 {
			box.PostEvent(line)
		}
		box.Work(t.Context())
		if out.lines != 64 || out.note != "36 more lines came too fast to keep" {
			t.Errorf("round %d printed %+v", round, out)
		}
	}
}

func TestWorkThatIsPostedByWorkWaitsForTheNextRound(t *testing.T) {
	box, done := New(&printed{}), 0
	box.Post(func(context.Context) { box.Post(func(context.Context) { done++ }) })
	<-box.Woken()
	if !box.Work(t.Context()) || done != 0 {
		t.Fatal("the first round was not just the first work")
	}
	<-box.Woken()
	if !box.Work(t.Context()) || done != 1 || box.Work(t.Context()) {
		t.Fatal("the second round was not just the second work")
	}
}

func TestAnInterruptEndsOnlyTheRunningStep(t *testing.T) {
	box, blocked := New(&printed{}), errors.New("blocked")
	box.InterruptStep(blocked)
	step, end := box.BeginStep(t.Context())
	defer end()
	if step.Err() != nil {
		t.Fatal("an earlier interrupt has ended the step")
	}
	box.InterruptStep(blocked)
	if cause := context.Cause(step); !errors.Is(cause, blocked) {
		t.Fatalf("the step ended with %v", cause)
	}
}
