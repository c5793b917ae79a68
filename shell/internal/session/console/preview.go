package console

import (
	"context"
	"sync"
	"time"
)

// previewer asks for the line below the text, off the path of the keys. The terminal's lock guards its fields.
type previewer struct {
	terminal *Terminal
	// asked is the text of the latest question, and stop ends that.
	asked string
	stop  context.CancelFunc
	// turn is held by the question that is being answered.
	turn sync.Mutex
}

// staleAfter is how long the line of an earlier text stays while the next is awaited. Removing it at once would flicker.
const staleAfter = 100 * time.Millisecond

func (p *previewer) ask(before string) {
	if p.terminal.options.Preview == nil || before == p.asked {
		return
	}
	p.cancel()
	ctx, stop := context.WithCancel(context.Background())
	p.asked, p.stop = before, stop
	go p.answer(ctx, before)
}

func (p *previewer) cancel() {
	if p.stop != nil {
		p.stop()
	}
	p.asked, p.stop = "", nil
}

func (p *previewer) answer(ctx context.Context, before string) {
	t := p.terminal
	defer t.restoreOnPanic()
	isAnswered := false
	show := func(line string, isAnswer bool) {
		t.change(func() {
			if ctx.Err() == nil && !isAnswered {
				t.entries.SetPreview(line)
				isAnswered = isAnswer
			}
		})
	}
	wipe := time.AfterFunc(staleAfter, func() { show("", false) })
	defer wipe.Stop()
	p.turn.Lock()
	defer p.turn.Unlock()
	if ctx.Err() == nil {
		show(t.options.Preview(ctx, before), true)
	}
}
