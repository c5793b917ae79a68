//go:build bench && linux

package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net"
	"net/url"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The load is one producer, one consumer and one queue. Each body is its own number, so that a loss or a swap shows.

func appendBody(to []byte, n int) []byte {
	var number [8]byte
	binary.BigEndian.PutUint64(number[:], uint64(n))
	return hex.AppendEncode(to, number[:])
}

func wantBody(got []byte, n int) {
	var want [16]byte
	if !bytes.HasSuffix(got, appendBody(want[:0], n)) {
		panic(fmt.Sprintf("in place of message %d came %q", n, got))
	}
}

// stompClient has no codec, so that it takes as little as it can of the processors that the broker needs.
type stompClient struct {
	*bufio.ReadWriter
	net.Conn
}

func dialSTOMP(address string) stompClient {
	conn := must(net.Dial("tcp", must(url.Parse(address)).Host))
	check(conn.SetDeadline(time.Now().Add(2 * time.Minute)))
	c := stompClient{bufio.NewReadWriter(bufio.NewReaderSize(conn, 1<<16), bufio.NewWriterSize(conn, 1<<16)), conn}
	c.ask("STOMP\naccept-version:1.2\nhost:/", "CONNECTED")
	return c
}

func (c stompClient) frame() []byte {
	text := must(c.ReadSlice(0))
	return text[:len(text)-1]
}

func (c stompClient) ask(head, answer string) {
	must(c.WriteString(head + "\n\n\x00"))
	check(c.Flush())
	if got := c.frame(); !bytes.Contains(got, []byte(answer)) {
		panic(string(got))
	}
}

func stompRate(address string, count int) float64 {
	from, to := dialSTOMP(address), dialSTOMP(address)
	defer func() { _, _ = from.Close(), to.Close() }()
	to.ask("SUBSCRIBE\ndestination:/queue/load\nid:load\nreceipt:ready", "RECEIPT")
	return float64(count) * 1000 / timed(func() {
		go func() {
			for n := range count {
				frame := append(from.AvailableBuffer(), "SEND\ndestination:/queue/load\n\n"...)
				must(from.Writer.Write(append(appendBody(frame, n), 0)))
			}
			check(from.Flush())
		}()
		for n := range count {
			wantBody(to.frame(), n)
		}
		to.ask("DISCONNECT\nreceipt:gone", "RECEIPT")
	})
}

func amqpRate(address string, count int) float64 {
	from, to := must(amqp.Dial(address)), must(amqp.Dial(address))
	defer func() { _, _ = from.Close(), to.Close() }()
	out, in := must(from.Channel()), must(to.Channel())
	queue := must(in.QueueDeclare("", false, false, true, false, nil))
	arrivals := must(in.Consume(queue.Name, "", true, true, false, false, nil))
	return float64(count) * 1000 / timed(func() {
		go func() {
			for n := range count {
				check(out.Publish("", queue.Name, false, false, amqp.Publishing{Body: appendBody(nil, n)}))
			}
		}()
		for n := range count {
			wantBody((<-arrivals).Body, n)
		}
	})
}

// consumeBare acknowledges as the shell's ack:auto does: by hand, several at a time, under the same prefetch.
func consumeBare(address, queue string, count int) {
	const prefetch, batch = 1000, 100
	conn := must(amqp.Dial(address))
	ch := must(conn.Channel())
	check(ch.Qos(prefetch, 0, false))
	arrivals := must(ch.Consume(queue, "", false, false, false, false, nil))
	for n := 1; n <= count; n++ {
		if d := <-arrivals; n%batch == 0 || n == count {
			check(d.Ack(true))
		}
	}
	check(conn.Close())
}
