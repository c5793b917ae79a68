package console

import (
	"io"
	"math"
	"sync/atomic"
	"time"

	prompt "github.com/c-bata/go-prompt"
)

// feed is go-prompt's ConsoleParser. It hands over one key a Read, which runs on a goroutine of go-prompt's.
type feed struct {
	// keys has room for one, because the first render comes before the reader has started.
	keys chan handed
	// spent is set by a line's last key. Read must not block after it: go-prompt waits to stop its reader.
	spent atomic.Bool

	// These belong to the goroutine of ReadLine.
	columns int
	reading bool
}

type handed struct {
	key   key
	last  bool
	taken chan struct{}
}

func (f *feed) hand(k key, last bool) {
	taken := make(chan struct{})
	f.keys <- handed{k, last, taken}
	// Letting the reader pass the key on first saves the 10 ms that go-prompt sleeps when it finds none.
	if f.reading {
		<-taken
		time.Sleep(200 * time.Microsecond)
	}
	f.reading = true
}

func (f *feed) Read() ([]byte, error) {
	if f.spent.Load() {
		return nil, io.EOF
	}
	h := <-f.keys
	f.spent.Store(h.last)
	close(h.taken)
	return []byte(h.key), nil
}

func (f *feed) Setup() error {
	f.reading = false
	f.spent.Store(false)
	return nil
}

func (*feed) TearDown() error { return nil }

// GetWinSize claims a huge height, or go-prompt would replace a long line by "too small".
func (f *feed) GetWinSize() *prompt.WinSize {
	return &prompt.WinSize{Row: math.MaxUint16, Col: uint16(f.columns)}
}
