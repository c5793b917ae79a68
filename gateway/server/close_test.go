package server

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqpwire"
)

// wireClient speaks AMQP with no library in the way.
type wireClient struct {
	t      *testing.T
	conn   net.Conn
	reader amqpwire.Reader
}

// logInOnWire gets as far as connection.start-ok, in which it claims no capabilities.
func logInOnWire(t *testing.T, s *Server, password string) *wireClient {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.AMQPURL(), "amqp://"))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	c := &wireClient{t: t, conn: conn, reader: amqpwire.Reader{In: bufio.NewReader(conn), MaxPayload: frameMax}}
	_, err = io.WriteString(conn, amqpwire.ProtocolHeader)
	check(t, err)
	c.expect(amqpwire.ConnectionStart)
	c.send(0, amqpwire.ConnectionStartOK, func(b buffer) buffer {
		return b.Table(nil).ShortString("PLAIN").LongString("\x00guest\x00" + password).ShortString("en_US")
	})
	return c
}

func openOnWire(t *testing.T, s *Server, maxChannels uint16) *wireClient {
	t.Helper()
	c := logInOnWire(t, s, "guest")
	c.expect(amqpwire.ConnectionTune)
	c.send(0, amqpwire.ConnectionTuneOK, func(b buffer) buffer { return b.Short(maxChannels).Long(frameMax).Short(0) })
	c.send(0, amqpwire.ConnectionOpen, func(b buffer) buffer { return b.ShortString("/").ShortString("").Flags(false) })
	c.expect(amqpwire.ConnectionOpenOK)
	return c
}

func (c *wireClient) send(channel uint16, m amqpwire.Method, fields func(buffer) buffer) {
	c.t.Helper()
	_, err := c.conn.Write(buffer(nil).Method(channel, m, fields))
	check(c.t, err)
}

func (c *wireClient) sendClose() {
	c.t.Helper()
	c.send(0, amqpwire.ConnectionClose, func(b buffer) buffer { return b.Short(200).ShortString("").Long(0) })
}

func (c *wireClient) openChannel(id uint16) {
	c.t.Helper()
	c.send(id, amqpwire.ChannelOpen, func(b buffer) buffer { return b.ShortString("") })
}

// expect reads a method, and returns a decoder of its fields.
func (c *wireClient) expect(want amqpwire.Method) *amqpwire.Decoder {
	c.t.Helper()
	f, err := c.reader.Read()
	check(c.t, err)
	d := amqpwire.NewDecoder(f.Payload)
	if got := amqpwire.Method(d.Long()); got != want {
		c.t.Fatalf("got %s, want %s", got, want)
	}
	return &d
}

func (c *wireClient) expectEOF() {
	c.t.Helper()
	if f, err := c.reader.Read(); !errors.Is(err, io.EOF) {
		c.t.Errorf("got %v, %v, want the end of the stream", f, err)
	}
}

func TestCleanClosesReportNoError(t *testing.T) {
	t.Parallel()
	s := startServer(t, Options{})
	failed := 0
	for range 500 {
		conn, err := amqp.Dial(s.AMQPURL())
		check(t, err)
		closed := conn.NotifyClose(make(chan *amqp.Error, 1))
		_, err = conn.Channel()
		check(t, err)
		if conn.Close() != nil || <-closed != nil {
			failed++
		}
	}
	if failed > 0 {
		t.Errorf("%d of 500 clean closes reported an error", failed)
	}
}

func TestTheClientClosesTheSocketAfterCloseOK(t *testing.T) {
	t.Parallel()
	s := startServer(t, Options{})
	c := openOnWire(t, s, channelMax)
	c.sendClose()
	c.expect(amqpwire.ConnectionCloseOK)
	check(t, c.conn.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	if _, err := c.reader.Read(); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v, want a socket that stays open", err)
	}
	// A client that never closes it does not keep the server from stopping.
	check(t, c.conn.SetReadDeadline(time.Time{}))
	check(t, s.Close())
	c.expectEOF()
}

func TestClosesThatCrossAreBothAnswered(t *testing.T) {
	t.Parallel()
	s := startServer(t, Options{})
	c := openOnWire(t, s, channelMax)
	s.engine.Restart()
	c.expect(amqpwire.ConnectionClose)
	c.sendClose()
	c.expect(amqpwire.ConnectionCloseOK)
	c.send(0, amqpwire.ConnectionCloseOK, nil)
	c.expectEOF()
}

func TestChannelMaxLimitsTheCountAndNotTheNumber(t *testing.T) {
	t.Parallel()
	c := openOnWire(t, startServer(t, Options{}), 1)
	c.openChannel(65535)
	c.expect(amqpwire.ChannelOpenOK)
	c.openChannel(1)
	fields := c.expect(amqpwire.ConnectionClose)
	code := broker.Code(fields.Short())
	text := fields.ShortString()
	if code != broker.NotAllowed || !strings.Contains(text, "(1) has reached the negotiated channel_max (1)") {
		t.Errorf("got %d %s", code, text)
	}
}

func TestARefusedLoginGetsNoCloseWithoutTheCapability(t *testing.T) {
	t.Parallel()
	s := startServer(t, Options{})
	logInOnWire(t, s, "").expectEOF()
}
