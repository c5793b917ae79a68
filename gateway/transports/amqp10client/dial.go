// Package amqp10client reaches a live broker over AMQP 1.0, with RabbitMQ's addresses and its management link.
//
// It serves the shell, and may change from release to release.
package amqp10client

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/transports/amqpclient"
	"stompsh/gateway/transports/socket"
)

const (
	closeTimeout = 2 * time.Second
	heartBeat    = 10 * time.Second
	frameMax     = 128 << 10
)

// Broker is a live broker of AMQP 1.0. It implements broker.Broker, and has the settings of one of 0-9-1, whose port it shares.
type Broker amqpclient.Broker

// ErrNotSpoken is wrapped by the error for a broker that lacks AMQP 1.0, or RabbitMQ 4's addresses for it.
var ErrNotSpoken = errors.New("AMQP 1.0 takes RabbitMQ 4.0 or later")

// Tracer is a broker.Watcher that is shown each frame of its connection, under the same rules. It must not keep the frame.
// A login's frames come with their passwords, which amqp10.Fields leaves out.
type Tracer interface {
	Trace(sent bool, f amqp10.Frame)
}

// Connect tries the nodes in random order, and logs in to the first that answers. A wrong login or
// vhost is a *broker.Refusal. If no node answers, it returns the error from the last one.
func (b Broker) Connect(ctx context.Context, login broker.Login, watcher broker.Watcher) (broker.Conn, error) {
	if watcher == nil {
		watcher = broker.NoWatcher{}
	}
	return amqpclient.Broker(b).TryNodes(ctx, login, func(node amqpclient.Broker, accepted broker.Login) (broker.Conn, error) {
		w, err := Broker(node).dial(ctx, accepted, watcher)
		if err != nil {
			return nil, err
		}
		return newConn(w, &companion{node: node, login: login}), nil
	})
}

// dial connects and logs in to b.Address, which must be a single node.
func (b Broker) dial(ctx context.Context, login broker.Login, watcher broker.Watcher) (*wire, error) {
	timeout := cmp.Or(b.ConnectTimeout, socket.ConnectTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	plain, err := socket.Dial(ctx, b.Address, b.TLS)
	if err != nil {
		return nil, err
	}
	w := newWire(plain, watcher)
	w.in.MaxSize = uint32(max(amqp10.MinMaxFrameSize, cmp.Or(b.FrameMax, frameMax)))
	w.heartbeat = cmp.Or(b.Heartbeat, heartBeat)
	stopWatching := context.AfterFunc(ctx, func() { _ = plain.Close() })
	err = b.logIn(w, login)
	if err == nil {
		err = b.open(w, login)
	}
	if !stopWatching() {
		err = fmt.Errorf("cannot log in to %s: %w; is that the AMQP port?", b.Address, context.Cause(ctx))
	}
	if err != nil {
		_ = plain.Close()
		return nil, err
	}
	w.start()
	return w, nil
}

func (b Broker) logIn(w *wire, login broker.Login) error {
	if err := b.exchangeHeaders(w, amqp10.SASLHeader); err != nil {
		return err
	}
	offer, err := expect[*amqp10.SASLMechanisms](w)
	if err != nil {
		return b.strangeAnswer(err)
	}
	choice := &amqp10.SASLInit{Mechanism: "PLAIN", Response: []byte("\x00" + login.User + "\x00" + login.Password)}
	if b.ByCertificate {
		choice = &amqp10.SASLInit{Mechanism: "EXTERNAL", Response: []byte{}}
	}
	if !slices.Contains(offer.Mechanisms, choice.Mechanism) {
		return broker.Refuse(broker.AccessRefused,
			"Access refused for user '%s': the broker takes no passwords; it may want a client certificate", login.User)
	}
	w.send(0, choice)
	outcome, err := expect[*amqp10.SASLOutcome](w)
	switch {
	case err != nil && !isHangUp(err):
		return b.strangeAnswer(err)
	case err != nil || outcome.Code == amqp10.WrongLogin:
		return broker.Refuse(broker.AccessRefused, "Access refused for user '%s': wrong user name or password", login.User)
	case outcome.Code != amqp10.LoggedIn:
		return fmt.Errorf("%s could not check the login (SASL outcome %d)", b.Address, outcome.Code)
	}
	return nil
}

func (b Broker) open(w *wire, login broker.Login) error {
	if err := b.exchangeHeaders(w, amqp10.ProtocolHeader); err != nil {
		return err
	}
	ours := &amqp10.Open{
		ContainerID:  cmp.Or(login.Name, "stompsh-"+rand.Text()),
		Hostname:     "vhost:" + login.Vhost,
		MaxFrameSize: amqp10.Some(w.in.MaxSize),
		IdleTimeOut:  uint32(w.heartbeat.Milliseconds()),
		Properties:   amqp10.Map{}.With("product", amqp10.String("stompsh")).With("connection_name", amqp10.String(login.Name)),
	}
	if b.ChannelMax > 0 {
		ours.ChannelMax = amqp10.Some(b.ChannelMax)
	}
	w.send(0, ours)
	theirs, err := expect[*amqp10.Open](w)
	if closed, isClose := errors.AsType[*amqp10.Error](err); isClose && closed.Condition != amqp10.FramingError {
		return broker.Refuse(broker.NotAllowed, "Virtual host '%s' cannot be opened: %s", login.Vhost, closed.Description)
	}
	if isHangUp(err) {
		return amqpclient.RefuseVhost(login)
	}
	if err != nil {
		return b.strangeAnswer(err)
	}
	w.peer = theirs
	w.channelMax = min(theirs.ChannelMax.Or(0xffff), ours.ChannelMax.Or(0xffff))
	w.frameMax = max(amqp10.MinMaxFrameSize, min(theirs.MaxFrameSize.Or(frameMax), w.in.MaxSize))
	if w.property("product") == "RabbitMQ" && !w.release().Since("4.0.0") {
		return fmt.Errorf("%s is RabbitMQ %s, whose plugin lacks the addresses and the management link; %w",
			b.Address, w.release().Version, ErrNotSpoken)
	}
	return nil
}

// exchangeHeaders sends a protocol header, and expects the same back. A broker that lacks the protocol answers with its own.
func (b Broker) exchangeHeaders(w *wire, header string) error {
	if _, err := io.WriteString(w.socket, header); err != nil {
		return b.strangeAnswer(err)
	}
	answer := make([]byte, len(header))
	_, err := io.ReadFull(w.in.In, answer)
	switch {
	case err != nil:
		return b.strangeAnswer(err)
	case string(answer) == header:
		return nil
	case string(answer[:4]) == "AMQP" && answer[5] != 1:
		return fmt.Errorf("%s speaks only AMQP 0-9-1; %w", b.Address, ErrNotSpoken)
	}
	return b.strangeAnswer(fmt.Errorf("it sent %q", answer))
}

func (b Broker) strangeAnswer(err error) error {
	return fmt.Errorf("%s did not answer as an AMQP 1.0 broker (%w); check the port, and whether it wants TLS", b.Address, err)
}

// expect writes what has been sent, and reads the next frame of the handshake. A close gives its error.
func expect[P amqp10.Performative](w *wire) (none P, _ error) {
	if _, err := w.socket.Write(w.out.Bytes); err != nil {
		return none, err
	}
	w.out.Bytes = nil
	for {
		f, err := w.in.Read()
		if err != nil {
			return none, err
		}
		w.trace(false, f)
		if f.Performative == nil {
			continue
		}
		if wanted, is := f.Performative.(P); is {
			return wanted, nil
		}
		if closing, is := f.Performative.(*amqp10.Close); is && closing.Error != nil {
			return none, closing.Error
		}
		return none, fmt.Errorf("it sent %s out of turn", f.Performative.Descriptor())
	}
}

func isHangUp(err error) bool {
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || errors.Is(err, io.EOF)
}

func newReader(conn net.Conn) amqp10.Reader {
	return amqp10.Reader{In: bufio.NewReaderSize(conn, 64<<10)}
}
