package console

import (
	"errors"
	"sync"
	"time"

	prompt "github.com/c-bata/go-prompt"
	"github.com/muesli/cancelreader"

	"stompsh/shell/internal/session/console/editor"
)

// keyboard reads the terminal at all times, so that Ctrl-C reaches a running step. It stops only for another program.
type keyboard struct {
	terminal *Terminal

	mu sync.Mutex // guards the rest
	// input is nil while it is stopped.
	input  cancelreader.CancelReader
	reader sync.WaitGroup
}

func (k *keyboard) start() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	input, err := cancelreader.NewReader(k.terminal.screen.in)
	if err != nil {
		return err
	}
	k.input = input
	k.reader.Go(func() { k.read(input) })
	return nil
}

func (k *keyboard) stop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.input != nil && k.input.Cancel() {
		k.reader.Wait()
		_ = k.input.Close() // It closes only what it has opened to be woken by.
	}
	k.input = nil
}

// read edits on its own goroutine, since handing each key to another would double the time to its echo.
func (k *keyboard) read(input cancelreader.CancelReader) {
	t := k.terminal
	defer t.restoreOnPanic()
	var decoder editor.Decoder
	buffer := make([]byte, 32<<10)
	for {
		n, err := input.Read(buffer)
		if errors.Is(err, cancelreader.ErrCanceled) {
			return
		}
		presses := decoder.Decode(string(buffer[:max(0, n)]), time.Now())
		t.change(func() {
			for _, press := range presses {
				t.receive(press)
			}
			t.inputEnded = err != nil
		})
		if err != nil {
			return
		}
	}
}

// receive queues a key, unless it acts at once. The caller holds mu.
func (t *Terminal) receive(press editor.Press) {
	switch press.Key {
	case editor.Named(prompt.ControlZ):
		t.screen.suspend()
		return
	case editor.Named(prompt.ControlC):
		if t.reading == nil {
			t.typedAhead = nil // It assumed that the running step would succeed.
		}
		if t.options.Interrupt() {
			return
		}
	}
	t.typedAhead = append(t.typedAhead, press)
}
