package wiretap

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"stompsh/gateway/transports/socket"
)

const (
	// maxClients limits the connections that one Proxy forwards at once.
	maxClients  = 10_000
	dialTimeout = 5 * time.Second
	copySize    = 32 << 10
	// drainTimeout is how long one side has to take what the other sent before it went.
	drainTimeout = 5 * time.Second
)

// ErrCut is the cause with which Cut and Close end a connection.
var ErrCut = errors.New("the proxy cut the connection")

// ProxyOptions say where a Proxy listens, and where it forwards to.
type ProxyOptions struct {
	// Listen is host:port, or a port alone for loopback. Port 0 takes a free one.
	Listen string
	// Broker is host:port, or several with commas between them, which are tried in order.
	Broker string
	// ClientTLS is served to clients, and BrokerTLS used towards the broker. Each is nil for plain TCP.
	// A client certificate in BrokerTLS is lent to every client, so Listen must then be on loopback.
	ClientTLS, BrokerTLS *tls.Config
	// Open returns the tap for a new client. It must not be nil.
	Open func(peer string) Tap
}

// Proxy forwards bytes between clients and a broker, and can make faults. It is safe for concurrent use.
type Proxy struct {
	options  ProxyOptions
	listener net.Listener
	running  sync.WaitGroup

	mu   sync.Mutex // guards the rest
	cuts map[net.Conn]context.CancelCauseFunc
	// resumed is closed by Resume, and then replaced.
	resumed chan struct{}
	delay   time.Duration
	stalled bool
	closed  bool
}

// NewProxy starts listening. The caller must Close the proxy.
func NewProxy(options ProxyOptions) (*Proxy, error) {
	address, err := socket.ParseListenAddress(options.Listen)
	if err != nil {
		return nil, err
	}
	if config := options.BrokerTLS; config != nil && len(config.Certificates) > 0 && !address.IsLoopback() {
		return nil, errors.New("a proxy that has a client certificate lends it to every client, so it must listen on loopback")
	}
	listener, err := address.Listen()
	if err != nil {
		return nil, err
	}
	p := &Proxy{options: options, listener: listener, cuts: map[net.Conn]context.CancelCauseFunc{}, resumed: make(chan struct{})}
	p.running.Go(p.accept)
	return p, nil
}

// Addr returns the address that the proxy listens at.
func (p *Proxy) Addr() net.Addr { return p.listener.Addr() }

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // The process is most likely out of file descriptors.
			continue
		}
		p.running.Go(func() { p.serve(client) })
	}
}

func (p *Proxy) serve(client net.Conn) {
	ctx, cut := context.WithCancelCause(context.Background())
	defer cut(nil)
	context.AfterFunc(ctx, func() { _ = client.Close() })
	tap := p.options.Open(client.RemoteAddr().String())
	if err := p.admit(client, cut); err != nil {
		tap.Closed(err)
		return
	}
	defer p.forget(client)
	err := p.relay(ctx, client, tap)
	tap.Closed(cmp.Or(context.Cause(ctx), err))
}

func (p *Proxy) admit(client net.Conn, cut context.CancelCauseFunc) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return ErrCut
	}
	if len(p.cuts) >= maxClients {
		return fmt.Errorf("the proxy has reached its limit of %d connections", maxClients)
	}
	p.cuts[client] = cut
	return nil
}

func (p *Proxy) forget(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.cuts, client)
}

// relay connects a client to the broker, and returns when both directions have ended.
func (p *Proxy) relay(ctx context.Context, client net.Conn, tap Tap) error {
	if p.options.ClientTLS != nil {
		secured := tls.Server(client, p.options.ClientTLS)
		limited, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		if err := secured.HandshakeContext(limited); err != nil {
			return fmt.Errorf("the client's TLS handshake with the proxy failed: %w", err)
		}
		client = secured
	}
	broker, err := p.dial(ctx)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = broker.Close() })
	var toBroker sync.WaitGroup
	toBroker.Go(func() { p.forward(ctx, ToBroker, client, broker, tap) })
	p.forward(ctx, ToClient, broker, client, tap)
	toBroker.Wait()
	return nil
}

func (p *Proxy) dial(ctx context.Context) (conn net.Conn, err error) {
	for address := range strings.SplitSeq(p.options.Broker, ",") {
		limited, cancel := context.WithTimeout(ctx, dialTimeout)
		conn, err = socket.Dial(limited, address, p.options.BrokerTLS)
		cancel()
		if err == nil {
			break
		}
	}
	return conn, err
}

// forward copies one direction until its sender ends it.
func (p *Proxy) forward(ctx context.Context, d Direction, from, to net.Conn, tap Tap) {
	buffer := make([]byte, copySize)
	for {
		tap.Listening(d, true)
		n, readErr := from.Read(buffer)
		tap.Listening(d, false)
		p.hold(ctx)
		if ctx.Err() != nil {
			return
		}
		if n > 0 {
			tap.Bytes(d, buffer[:n])
			if _, err := to.Write(buffer[:n]); err != nil {
				// The receiver has gone. What it said last is still on its way in the other direction,
				// which would wait for ever on a sender that is stuck in a write and does not read.
				_ = from.SetWriteDeadline(time.Now().Add(drainTimeout))
				return
			}
		}
		if readErr == nil {
			continue
		}
		tap.Ended(d)
		if errors.Is(readErr, io.EOF) {
			_ = closeWrite(to)
		} else {
			_ = to.Close()
		}
		return
	}
}

// hold waits out a delay and a stall.
func (p *Proxy) hold(ctx context.Context) {
	delay, stalled, resumed := p.faults()
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-resumed:
		case <-ctx.Done():
		}
		_, stalled, resumed = p.faults()
	}
	if stalled {
		select {
		case <-resumed:
		case <-ctx.Done():
		}
	}
}

func (p *Proxy) faults() (delay time.Duration, stalled bool, resumed <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.delay, p.stalled, p.resumed
}

// Cut drops every connection, with whatever is on its way, and returns how many there were. New ones are still taken.
func (p *Proxy) Cut() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	count := len(p.cuts)
	for _, cut := range p.cuts {
		cut(ErrCut)
	}
	clear(p.cuts)
	return count
}

// Stall stops forwarding until Resume. Connections stay open, and nothing is lost.
func (p *Proxy) Stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalled = true
}

// Delay holds each piece that the proxy reads for this long, in both directions.
func (p *Proxy) Delay(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = d
}

// Resume ends a stall and a delay, also for what is being held.
func (p *Proxy) Resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = 0
	p.stalled = false
	close(p.resumed)
	p.resumed = make(chan struct{})
}

// Close stops listening, cuts every connection, and waits until their taps have been closed.
func (p *Proxy) Close() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	err := p.listener.Close()
	p.Cut()
	p.running.Wait()
	return err
}
