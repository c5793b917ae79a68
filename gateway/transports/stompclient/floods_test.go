//go:build floods

package stompclient_test

import (
	"bufio"
	"net"
	"testing"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
)

// floodSize is how many messages of 1 MiB come before each receipt.
const floodSize = 100

// counter counts messages, and the most that one Pump has delivered.
type counter struct {
	*client
	total, sinceFlush, mostAtOnce int
}

func (c *counter) Message(frames.Frame, *broker.Message) {
	c.total++
	c.sinceFlush++
	c.mostAtOnce = max(c.mostAtOnce, c.sinceFlush)
}

func (c *counter) Flush() error {
	c.sinceFlush = 0
	return nil
}

// flood is a broker that answers each frame after CONNECT with many large messages, and then the receipt.
func flood(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	write := func(command frames.Command, body []byte, headers ...frames.Header) {
		encoded, _ := frames.Append(nil, frames.Frame{Command: command, Headers: headers, Body: body}, frames.V12)
		_, _ = conn.Write(encoded) // The next read fails too.
	}
	reader := frames.NewReader(bufio.NewReader(conn))
	body := make([]byte, 1<<20)
	for {
		f, err := reader.Read()
		if err != nil {
			return
		}
		if f.Command == frames.Connect {
			write(frames.Connected, nil, frames.Header{Name: "version", Value: "1.2"}, frames.Header{Name: "server", Value: "stompsh"})
			continue
		}
		for range floodSize {
			write(frames.Message, body, frames.Header{Name: "content-length", Value: "1048576"})
		}
		write(frames.Receipt, nil, frames.Header{Name: "receipt-id", Value: f.Headers.Get("receipt")})
	}
}

func TestMessagesAheadOfAReceiptDoNotPileUp(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = listener.Close() }()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			flood(conn)
		}
	}()
	c := &counter{client: &client{t: t, lost: make(chan error, 1)}}
	c.session = stompclient.New(stompclient.Endpoint{Address: listener.Addr().String(), Login: guest}, c)
	c.handle(request(frames.Connect, "accept-version:1.2"))
	defer c.session.Drop()

	c.handle(request(frames.Ack, "id:1"))
	check(t, c.session.Pump(t.Context()))
	if c.total != floodSize {
		t.Errorf("%d of %d messages were delivered", c.total, floodSize)
	}
	c.handle(request(frames.Disconnect))
	check(t, c.session.Pump(t.Context()))
	if c.mostAtOnce > 64 {
		t.Errorf("%d MiB were waiting at once", c.mostAtOnce)
	}
}
