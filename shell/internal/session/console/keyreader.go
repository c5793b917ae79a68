package console

import (
	"io"
	"math"
	"sync/atomic"
	"time"

	prompt "github.com/c-bata/go-prompt"
)

// keyReader is go-prompt's ConsoleParser. Each Read returns one key, and runs on a goroutine that go-prompt starts.
type keyReader struct {
	// keys has room for one, because the first render comes before the reader has started.
	keys chan keyDelivery
	// finished is set once a line's last key has been read. Read must not block after that, because
	// go-prompt then waits for its reading goroutine to stop.
	finished atomic.Bool

	// These belong to the goroutine of ReadLine.
	columns int
	reading bool
}

type keyDelivery struct {
	key   key
	last  bool
	taken chan struct{}
}

// deliver passes a key to Read. last is true if the key makes go-prompt's Input return.
func (r *keyReader) deliver(k key, last bool) {
	taken := make(chan struct{})
	r.keys <- keyDelivery{k, last, taken}
	// go-prompt sleeps for 10 ms whenever it finds no key waiting. To avoid that, give its reading
	// goroutine a moment to pass this key on before returning.
	if r.reading {
		<-taken
		time.Sleep(200 * time.Microsecond)
	}
	r.reading = true
}

func (r *keyReader) Read() ([]byte, error) {
	if r.finished.Load() {
		return nil, io.EOF
	}
	delivery := <-r.keys
	r.finished.Store(delivery.last)
	close(delivery.taken)
	return []byte(delivery.key), nil
}

func (r *keyReader) Setup() error {
	r.reading = false
	r.finished.Store(false)
	return nil
}

func (*keyReader) TearDown() error { return nil }

// GetWinSize claims a huge height, or go-prompt would replace a long line by "too small".
func (r *keyReader) GetWinSize() *prompt.WinSize {
	return &prompt.WinSize{Row: math.MaxUint16, Col: uint16(r.columns)}
}
