// Package wiretap watches a client's connection to a broker without changing it. A Proxy or Wrap shows the
// bytes to a Tap, and a Decoder turns them into frames.
//
// It serves the shell, and may change from release to release.
package wiretap

import (
	"errors"
	"net"
	"os"
	"sync"
)

// Protocol is what a connection speaks.
type Protocol string

// The protocols, named as their URLs start. WebSocket carries STOMP, with or without SockJS's framing.
// A Decoder tells the two versions of AMQP apart by itself, on a WebSocket too.
const (
	AMQP10    Protocol = "amqp10"
	AMQP      Protocol = "amqp"
	STOMP     Protocol = "stomp"
	WebSocket Protocol = "ws"
)

// Direction is the way that bytes go.
type Direction int

// The directions.
const (
	ToBroker Direction = iota
	ToClient
)

// String returns to_broker or to_client.
func (d Direction) String() string {
	if d == ToBroker {
		return "to_broker"
	}
	return "to_client"
}

// Tap sees one connection. The two directions call it from different goroutines, and wait for it to return.
type Tap interface {
	// Listening says whether bytes would now be taken at once. Only then is silence the sender's own.
	Listening(d Direction, listening bool)
	// Bytes is called before the bytes are passed on. p is valid only during the call.
	Bytes(d Direction, p []byte)
	// Ended is called when a sender has closed its side, or has been lost.
	Ended(d Direction)
	// Closed is called once, when the whole connection is over. The cause is nil unless a Proxy ended it.
	Closed(cause error)
}

// Wrap returns a broker's end of a connection, which shows its traffic to a tap.
func Wrap(conn net.Conn, tap Tap) net.Conn { return &tappedConn{Conn: conn, tap: tap} }

type tappedConn struct {
	net.Conn
	tap    Tap
	closed sync.Once
}

func (c *tappedConn) Read(p []byte) (int, error) {
	c.tap.Listening(ToBroker, true)
	n, err := c.Conn.Read(p)
	c.tap.Listening(ToBroker, false)
	if n > 0 {
		c.tap.Bytes(ToBroker, p[:n])
	}
	// net/http interrupts its own reads with a deadline, which does not end the connection.
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.tap.Ended(ToBroker)
	}
	return n, err
}

func (c *tappedConn) Write(p []byte) (int, error) {
	c.tap.Bytes(ToClient, p)
	return c.Conn.Write(p)
}

func (c *tappedConn) CloseWrite() error {
	c.tap.Ended(ToClient)
	return closeWrite(c.Conn)
}

func (c *tappedConn) Close() error {
	c.closed.Do(func() { c.tap.Closed(nil) })
	return c.Conn.Close()
}

// closeWrite ends one direction of a TCP or TLS connection.
func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}
