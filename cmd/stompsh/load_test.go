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

// rawAMQP writes and reads frames in bulk, with no client library in the way.
type rawAMQP struct {
	*bufio.ReadWriter
	net.Conn
}

func shortString(text string) string { return string([]byte{byte(len(text))}) + text }

func appendFrame(to []byte, kind, channel byte, payload string) []byte {
	to = binary.BigEndian.AppendUint32(append(to, kind, 0, channel), uint32(len(payload)))
	return append(append(to, payload...), 0xce)
}

func method(channel, class, id byte, fields string) []byte {
	return appendFrame(nil, 1, channel, string([]byte{0, class, 0, id})+fields)
}

// next returns a frame's type and its payload, which is valid until the next call.
func (c rawAMQP) next() (kind byte, payload []byte) {
	size := 8 + int(binary.BigEndian.Uint32(must(c.Peek(7))[3:]))
	frame := must(c.Peek(size))
	must(c.Discard(size))
	return frame[0], frame[7 : size-1]
}

func (c rawAMQP) call(request []byte) {
	must(c.Writer.Write(request))
	check(c.Flush())
	const channelClose, connectionClose = "\x00\x14\x00\x28", "\x00\x0a\x00\x32"
	_, answer := c.next()
	if id := string(answer[:4]); id == channelClose || id == connectionClose {
		panic(string(answer))
	}
}

const noTable = "\x00\x00\x00\x00"

// dialRawAMQP logs in as guest, and opens channel 1.
func dialRawAMQP(address string) rawAMQP {
	conn := must(net.Dial("tcp", must(url.Parse(address)).Host))
	check(conn.SetDeadline(time.Now().Add(2 * time.Minute)))
	c := rawAMQP{bufio.NewReadWriter(bufio.NewReaderSize(conn, 1<<16), bufio.NewWriterSize(conn, 1<<16)), conn}
	c.call([]byte("AMQP\x00\x00\x09\x01"))
	response := "\x00\x00\x00" + shortString("\x00guest\x00guest") // a long string
	c.call(method(0, 10, 11, noTable+shortString("PLAIN")+response+shortString("en_US")))
	const oneChannel, frameMax, noHeartbeat = "\x00\x01", "\x00\x02\x00\x00", "\x00\x00"
	tuneOK := method(0, 10, 31, oneChannel+frameMax+noHeartbeat)
	open := method(0, 10, 40, shortString("/")+"\x00\x00")
	c.call(append(tuneOK, open...))
	c.call(method(1, 20, 10, "\x00"))
	return c
}

// publishFrames returns the frames of a message, and the part of them that is its body.
func publishFrames(queue string) (frames, body []byte) {
	blank := string(appendBody(nil, 0))
	frames = method(1, 60, 40, "\x00\x00"+shortString("")+shortString(queue)+"\x00")
	const classAndWeight, noProperties = "\x00\x3c\x00\x00", "\x00\x00"
	bodySize := string(binary.BigEndian.AppendUint64(nil, uint64(len(blank))))
	frames = appendFrame(frames, 2, 1, classAndWeight+bodySize+noProperties)
	frames = appendFrame(frames, 3, 1, blank)
	return frames, frames[len(frames)-1-len(blank):]
}

func rawAMQPRate(address string, count int) float64 {
	from, to := dialRawAMQP(address), dialRawAMQP(address)
	defer func() { _, _ = from.Close(), to.Close() }()
	queue := fmt.Sprint("load-", time.Now().UnixNano())
	const exclusiveAutoDelete, noAck = "\x0c", "\x02"
	to.call(method(1, 50, 10, "\x00\x00"+shortString(queue)+exclusiveAutoDelete+noTable))
	to.call(method(1, 60, 20, "\x00\x00"+shortString(queue)+shortString("load")+noAck+noTable))
	return float64(count) * 1000 / timed(func() {
		go func() {
			frames, body := publishFrames(queue)
			for n := range count {
				appendBody(body[:0], n)
				must(from.Writer.Write(frames))
			}
			check(from.Flush())
		}()
		for n := 0; n < count; {
			if kind, payload := to.next(); kind == 3 {
				wantBody(payload, n)
				n++
			}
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

// durableRate publishes persistent messages of 1,000 bytes to a quorum queue, with up to 256 awaiting their confirms.
// RabbitMQ syncs that kind of queue to disk before it confirms.
func durableRate(address string, count int) float64 {
	conn := must(amqp.Dial(address))
	defer func() { _ = conn.Close() }()
	ch := must(conn.Channel())
	queue := fmt.Sprint("durable-", time.Now().UnixNano())
	must(ch.QueueDeclare(queue, true, false, false, false, amqp.Table{"x-queue-type": "quorum"}))
	defer func() { must(ch.QueueDelete(queue, false, false, false)) }()
	check(ch.Confirm(false))
	message := amqp.Publishing{DeliveryMode: amqp.Persistent, Body: make([]byte, 1000)}
	window := make(chan *amqp.DeferredConfirmation, 256)
	return float64(count) * 1000 / timed(func() {
		go func() {
			for range count {
				window <- must(ch.PublishWithDeferredConfirm("", queue, false, false, message))
			}
		}()
		for range count {
			if !(<-window).Wait() {
				panic("a publish was not confirmed")
			}
		}
	})
}
