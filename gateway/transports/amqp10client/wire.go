package amqp10client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/transports/socket"
)

// wire is one connection, with a goroutine that reads it and one that writes it.
type wire struct {
	socket  net.Conn
	in      amqp10.Reader
	watcher broker.Watcher
	tracer  Tracer // may be nil
	// These are fixed by the handshake.
	peer       *amqp10.Open
	channelMax uint16
	frameMax   uint32
	heartbeat  time.Duration

	// toWrite wakes the writer, and done is closed once the connection has ended.
	toWrite, done chan struct{}
	workers       sync.WaitGroup

	// mu guards the rest, and all of the connection's sessions and links. Their methods expect it to be held,
	// but for those that implement an interface of broker. It is not held during I/O, nor while await waits.
	mu      sync.Mutex
	changed sync.Cond
	out     amqp10.Writer
	// sessions are by our channel, and begun by the broker's.
	sessions, begun map[uint16]*session
	// owing has the receivers whose credit the writer is to bring up to date, so that many settlements share one flow.
	owing []*receiver
	// leaving is true once Close or Drop has been called.
	leaving bool
	// err is why the connection has ended.
	err error
}

func newWire(conn net.Conn, watcher broker.Watcher) *wire {
	w := &wire{
		socket:   conn,
		in:       newReader(conn),
		watcher:  watcher,
		toWrite:  make(chan struct{}, 1),
		done:     make(chan struct{}),
		sessions: map[uint16]*session{},
		begun:    map[uint16]*session{},
	}
	w.tracer, _ = watcher.(Tracer)
	w.changed.L = &w.mu
	return w
}

func (w *wire) start() {
	w.workers.Go(func() { w.lose(w.read()) })
	w.workers.Go(w.write)
}

func (w *wire) property(name string) string {
	text, _ := amqp10.Name(w.peer.Properties.Get(name))
	return text
}

func (w *wire) release() broker.Release {
	return broker.Release{Version: w.property("version")}
}

func (w *wire) trace(sent bool, f amqp10.Frame) {
	if w.tracer != nil && f.Performative != nil {
		w.tracer.Trace(sent, f)
	}
}

func (w *wire) send(channel uint16, p amqp10.Performative) {
	w.trace(true, amqp10.Frame{Channel: channel, Performative: p})
	w.out.Frame(channel, p)
	w.wakeWriter()
}

func (w *wire) wakeWriter() {
	select {
	case w.toWrite <- struct{}{}:
	default:
	}
}

// write sends what has gathered, and an empty frame as often as the broker needs one.
func (w *wire) write() {
	var beats <-chan time.Time
	if idle := time.Duration(w.peer.IdleTimeOut) * time.Millisecond; idle > 0 {
		ticker := time.NewTicker(min(idle/2, w.heartbeat))
		defer ticker.Stop()
		beats = ticker.C
	}
	var batch []byte
	for {
		isBeat := false
		select {
		case <-w.done:
			return
		case <-w.toWrite:
		case <-beats:
			isBeat = true
		}
		w.mu.Lock()
		for _, r := range w.owing {
			r.payCredit()
		}
		w.owing = nil
		batch, w.out.Bytes = w.out.Bytes, batch[:0]
		w.mu.Unlock()
		if isBeat {
			batch = append(batch, amqp10.EmptyFrame...)
		}
		if len(batch) == 0 {
			continue
		}
		if _, err := w.socket.Write(batch); err != nil {
			return // The reader fails too, once it has read the broker's reason.
		}
	}
}

// missedBeats is how many heartbeats may fail to come before the connection counts as lost.
const missedBeats = 3

// read handles frames until the connection ends, and returns why it has.
func (w *wire) read() error {
	var renewed time.Time
	for {
		if now := time.Now(); now.Sub(renewed) > w.heartbeat/10 {
			renewed = now
			_ = w.socket.SetReadDeadline(now.Add(missedBeats * w.heartbeat)) // If the socket is closed, the read says so.
		}
		f, err := w.in.Read()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return fmt.Errorf("%w: the broker has sent no heartbeat for %v", broker.ErrClosed, missedBeats*w.heartbeat)
		}
		if err != nil {
			return fmt.Errorf("%w: %w", broker.ErrClosed, err)
		}
		w.mu.Lock()
		err = w.handle(f)
		w.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

func (w *wire) handle(f amqp10.Frame) error {
	w.trace(false, f)
	if _, isTransfer := f.Performative.(*amqp10.Transfer); !isTransfer {
		w.changed.Broadcast()
	}
	switch p := f.Performative.(type) {
	case nil:
		return nil
	case *amqp10.Close:
		if p.Error == nil {
			return broker.ErrClosed
		}
		return fmt.Errorf("%w: %s", broker.ErrClosed, reasonOf(p.Error))
	case *amqp10.Begin:
		if s := w.sessions[p.RemoteChannel.Value]; s != nil {
			w.begun[f.Channel] = s
		}
	}
	if s := w.begun[f.Channel]; s != nil {
		return s.handle(f)
	}
	return nil
}

// lose ends all that is on the connection.
func (w *wire) lose(cause error) {
	_ = w.socket.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = cause
	if !w.leaving {
		w.watcher.Lost(cause)
	}
	for _, s := range w.sessions {
		s.fail(cause)
	}
	close(w.done)
	w.changed.Broadcast()
}

// await waits for an answer of the broker's, for at most socket.ReplyTimeout.
func (w *wire) await(ctx context.Context, isDone func() bool) error {
	if isDone() {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, socket.ReplyTimeout, errors.New("the broker "+socket.NoAnswer))
	defer cancel()
	stop := context.AfterFunc(ctx, w.wakeWaiters)
	defer stop()
	return w.waitUntil(ctx, isDone)
}

// wakeWaiters has all that wait look again. It takes the lock itself.
func (w *wire) wakeWaiters() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changed.Broadcast()
}

// waitUntil fails if the connection ends first, or if it is woken after ctx has ended.
func (w *wire) waitUntil(ctx context.Context, isDone func() bool) error {
	for !isDone() {
		if w.err != nil {
			return w.err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		w.changed.Wait()
	}
	return nil
}
