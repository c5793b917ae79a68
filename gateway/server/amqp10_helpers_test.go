package server

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqp10"
)

// rig is a server with the queue q, whose clients come over pipes. Its time is synctest's, so time-outs take none.
type rig struct {
	*testing.T
	server *Server
	engine *engine.Engine
	own    brokertest.Client
}

func withRig(t *testing.T, engineOptions engine.Options, options Options, test func(rig)) {
	synctest.Test(t, func(t *testing.T) {
		e := newEngine(t, engineOptions)
		r := rig{t, brokertest.Must(Listen(e, options)), e, brokertest.Connect(t, e)}
		t.Cleanup(func() { check(t, r.server.Close()) })
		r.declare("q")
		test(r)
	})
}

func withUsualRig(t *testing.T, test func(rig)) { withRig(t, engine.Options{}, Options{}, test) }

func (r rig) declare(name string, arguments ...broker.Field) {
	brokertest.Must(r.own.DeclareQueue(r.Context(), broker.Queue{Name: name, Durable: true, Arguments: arguments}))
}

// fill publishes to q.
func (r rig) fill(count int, body string) {
	for range count {
		check(r.T, r.own.Send(&broker.Message{RoutingKey: "q", Body: []byte(body)}).Err)
	}
}

// holds checks q's counts, once the server has done all that it can.
func (r rig) holds(ready, unacked int) {
	r.Helper()
	synctest.Wait()
	if q := brokertest.Must(r.engine.View("/").Queue(r.Context(), "q")); !q.Ready.Is(ready) || !q.Unacked.Is(unacked) {
		r.Fatalf("q has %s ready and %s unacked, want %d and %d", q.Ready, q.Unacked, ready, unacked)
	}
}

type loopbackPipe struct{ net.Conn }

func (loopbackPipe) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 5} }

// client10 speaks AMQP 1.0 frame by frame. It reads only when it expects something.
type client10 struct {
	*testing.T
	conn    net.Conn
	reader  amqp10.Reader
	channel uint16
	// payload is that of the latest frame.
	payload []byte
	sent    uint32
}

func newClient10(t *testing.T, conn net.Conn) *client10 {
	t.Cleanup(func() { _ = conn.Close() })
	return &client10{T: t, conn: conn, reader: amqp10.Reader{In: bufio.NewReader(conn), Cutter: amqp10.Cutter{MaxSize: frameMax}}}
}

func (r rig) dial() *client10 {
	ours, theirs := net.Pipe()
	r.server.running.Go(func() { r.server.serveAMQP(loopbackPipe{theirs}) })
	return newClient10(r.T, ours)
}

func (c *client10) write(wire []byte) {
	c.Helper()
	_, err := c.conn.Write(wire)
	check(c.T, err)
}

func (c *client10) greet(header, wantBack string) {
	c.Helper()
	c.write([]byte(header))
	got := make([]byte, len(header))
	if _, err := io.ReadFull(c.reader.In, got); string(got) != wantBack {
		c.Fatalf("got the header %q, %v, want %q", got, err, wantBack)
	}
}

func (c *client10) send(p amqp10.Performative) {
	c.Helper()
	var w amqp10.Writer
	w.Frame(c.channel, p)
	c.write(w.Bytes)
}

func (c *client10) logIn(user, password string) amqp10.SASLCode {
	c.greet(amqp10.SASLHeader, amqp10.SASLHeader)
	next[*amqp10.SASLMechanisms](c)
	c.send(&amqp10.SASLInit{Mechanism: "PLAIN", Response: []byte("\x00" + user + "\x00" + password)})
	return next[*amqp10.SASLOutcome](c).Code
}

// open leaves the answer unread.
func (c *client10) open(user string, open *amqp10.Open) *client10 {
	c.logIn(user, user)
	c.greet(amqp10.ProtocolHeader, amqp10.ProtocolHeader)
	c.send(open)
	return c
}

const wide = 1 << 30

func (c *client10) begin(channel uint16, window uint32) *client10 {
	c.Helper()
	c.channel = channel
	c.send(&amqp10.Begin{IncomingWindow: window, OutgoingWindow: wide})
	next[*amqp10.Begin](c)
	return c
}

// connect returns a client with a session on channel 0.
func (r rig) connect() *client10 {
	c := r.dial().open("guest", &amqp10.Open{})
	next[*amqp10.Open](c)
	return c.begin(0, wide)
}

// next reads a performative of one type. It passes over empty frames, and over flows unless it wants one.
func next[P amqp10.Performative](c *client10) P {
	c.Helper()
	for {
		f, err := c.reader.Read()
		check(c.T, err)
		c.payload = f.Payload
		if wanted, is := f.Performative.(P); is {
			return wanted
		}
		if _, isFlow := f.Performative.(*amqp10.Flow); !isFlow && f.Performative != nil {
			c.Fatalf("got %s %s, want %T", f.Performative.Descriptor(), amqp10.Text(amqp10.Fields(f.Performative)), *new(P))
		}
	}
}

func (c *client10) hearsNothing() {
	c.Helper()
	check(c.T, c.conn.SetReadDeadline(time.Now().Add(time.Second/10)))
	if f, err := c.reader.Read(); !errors.Is(err, os.ErrDeadlineExceeded) {
		c.Fatalf("got %+v, %v, want silence", f.Performative, err)
	}
	check(c.T, c.conn.SetReadDeadline(time.Time{}))
}

func (c *client10) expectEOF() {
	c.Helper()
	if f, err := c.reader.Read(); !errors.Is(err, io.EOF) {
		c.Fatalf("got %+v, %v, want the end of the stream", f.Performative, err)
	}
}

func (c *client10) wantError(got *amqp10.Error, condition amqp10.Symbol, text string) {
	c.Helper()
	if got == nil || got.Condition != condition || !strings.Contains(got.Description, text) {
		c.Fatalf("got %v, want %s with %q", got, condition, text)
	}
}

func sender(handle uint32, address string) *amqp10.Attach {
	return &amqp10.Attach{Handle: handle, SenderMode: amqp10.SendsMixed, Target: &amqp10.Target{Terminus: amqp10.Terminus{Address: address}}}
}

func receiver(handle uint32, address string) *amqp10.Attach {
	return &amqp10.Attach{Handle: handle, IsReceiver: true, Source: &amqp10.Source{Terminus: amqp10.Terminus{Address: address}}}
}

func (c *client10) attach(link *amqp10.Attach) *amqp10.Attach {
	c.Helper()
	c.send(link)
	answer := next[*amqp10.Attach](c)
	if !link.IsReceiver && answer.Target != nil {
		next[*amqp10.Flow](c)
	}
	return answer
}

// credit allows messages up to a total for the link.
func credit(handle, total uint32) *amqp10.Flow {
	return &amqp10.Flow{IncomingWindow: wide, Handle: amqp10.Some(handle), LinkCredit: amqp10.Some(total)}
}

func appendTransfers(w *amqp10.Writer, channel uint16, handle, id uint32, payload []byte) {
	t := &amqp10.Transfer{Handle: handle, DeliveryID: amqp10.Some(id), DeliveryTag: []byte{}, More: true}
	for t.More {
		_, payload = w.Transfer(channel, t, nil, payload, frameMax)
	}
}

// publish sends unsettled messages in one write.
func (c *client10) publish(handle uint32, bodies ...string) {
	c.Helper()
	var w amqp10.Writer
	for _, body := range bodies {
		appendTransfers(&w, c.channel, handle, c.sent, amqp10.AppendData(nil, []byte(body)))
		c.sent++
	}
	c.write(w.Bytes)
}

func (c *client10) wantOutcome(first, last uint32, kind amqp10.Descriptor) amqp10.State {
	c.Helper()
	d := next[*amqp10.Disposition](c)
	if d.First != first || d.Last.Or(d.First) != last || d.State.Kind != kind {
		c.Fatalf("got %+v, want %s for %d to %d", d, kind, first, last)
	}
	return d.State
}

func settle(first, last uint32, kind amqp10.Descriptor) *amqp10.Disposition {
	return &amqp10.Disposition{IsReceiver: true, First: first, Last: amqp10.Some(last), Settled: true, State: amqp10.State{Kind: kind}}
}
