//go:build bench && linux

package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"net"
	"net/url"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"stompsh/gateway/formats/amqp10"
)

func BenchmarkServeAMQP10(b *testing.B) {
	url, _ := serve(b, "amqp")
	b.Run("settled", row{
		unit: "msg/s", rounds: 5, target: 10, higherIsBetter: true,
		ours: func() float64 { return rawAMQP10Rate(url, 1_000_000, amqp10.SendsSettled) },
		peer: func() float64 { return rawAMQP10Rate(rabbit("AMQP"), 100_000, amqp10.SendsSettled) },
	}.report)
	b.Run("accepted", row{
		unit: "msg/s", rounds: 5, target: 10, higherIsBetter: true,
		ours: func() float64 { return rawAMQP10Rate(url, 1_000_000, amqp10.SendsUnsettled) },
		peer: func() float64 { return rawAMQP10Rate(rabbit("AMQP"), 100_000, amqp10.SendsUnsettled) },
	}.report)
}

// rawAMQP10 has one session with one link, and writes and reads its transfers in bulk.
type rawAMQP10 struct {
	net.Conn
	reader amqp10.Reader
	out    amqp10.Writer
}

const wideOpen = math.MaxInt32

func dialRawAMQP10(address string, link *amqp10.Attach) *rawAMQP10 {
	conn := must(net.Dial("tcp", must(url.Parse(address)).Host))
	check(conn.SetDeadline(time.Now().Add(2 * time.Minute)))
	c := &rawAMQP10{Conn: conn}
	c.reader = amqp10.Reader{In: bufio.NewReaderSize(conn, 1<<16), Cutter: amqp10.Cutter{MaxSize: 1 << 16}}
	c.greet(amqp10.SASLHeader)
	c.next()
	c.call(&amqp10.SASLInit{Mechanism: "PLAIN", Response: []byte("\x00guest\x00guest")})
	c.greet(amqp10.ProtocolHeader)
	c.call(&amqp10.Open{ContainerID: "load"})
	c.call(&amqp10.Begin{IncomingWindow: wideOpen, OutgoingWindow: wideOpen})
	c.call(link)
	return c
}

func (c *rawAMQP10) greet(header string) {
	must(c.Write([]byte(header)))
	must(c.reader.In.Discard(len(header)))
}

func (c *rawAMQP10) flush() {
	must(c.Write(c.out.Bytes))
	c.out.Bytes = c.out.Bytes[:0]
}

func (c *rawAMQP10) send(p amqp10.Performative) {
	c.out.Frame(0, p)
	c.flush()
}

func (c *rawAMQP10) call(p amqp10.Performative) {
	c.send(p)
	c.next()
}

func (c *rawAMQP10) next() amqp10.Performative {
	p := must(c.reader.Read()).Performative
	switch p.(type) {
	case *amqp10.Detach, *amqp10.End, *amqp10.Close:
		panic(amqp10.Text(amqp10.Fields(p)))
	}
	return p
}

// publish sends as fast as the broker's credit and window allow, and waits for every outcome that is due.
func (c *rawAMQP10) publish(count uint32, settled bool) {
	// The id is the only field that changes, so the frame is encoded once, with one that takes four bytes.
	const placeholder = 0xfffefdfc
	var template amqp10.Writer
	t := &amqp10.Transfer{DeliveryID: amqp10.Some[uint32](placeholder), DeliveryTag: []byte("tag."), MessageFormat: amqp10.Some[uint32](0), Settled: settled}
	template.Transfer(0, t, nil, amqp10.AppendData(nil, appendBody(nil, 0)), 1<<16)
	frame := template.Bytes
	from := func(field []byte) []byte {
		before, _, _ := bytes.Cut(frame, field)
		return frame[len(before):]
	}
	id := from(binary.BigEndian.AppendUint32(nil, placeholder))
	tag := from(t.DeliveryTag)
	body := frame[len(frame)-len(appendBody(nil, 0)):]

	var sent, accepted, creditEnd, windowEnd uint32
	for sent < count || !settled && accepted < count {
		switch p := c.next().(type) {
		case *amqp10.Flow:
			windowEnd = p.NextIncomingID.Value + p.IncomingWindow
			if p.Handle.Present {
				creditEnd = p.DeliveryCount.Value + p.LinkCredit.Value
			}
		case *amqp10.Disposition:
			if p.State.Kind != amqp10.Accepted {
				panic(p.State.Kind)
			}
			accepted += p.Last.Or(p.First) - p.First + 1
		}
		for ; sent < min(count, creditEnd, windowEnd); sent++ {
			binary.BigEndian.PutUint32(id, sent)
			binary.BigEndian.PutUint32(tag, sent)
			appendBody(body[:0], int(sent))
			c.out.Bytes = append(c.out.Bytes, frame...)
		}
		if len(c.out.Bytes) > 0 {
			c.flush()
		}
	}
}

// consume looks only at each transfer's last bytes. Both brokers number a session's deliveries from 0.
func (c *rawAMQP10) consume(count uint32, settled bool) {
	const acceptedAtOnce, descriptorAt = 500, 10
	in := c.reader.In
	for n := uint32(0); n < count; {
		frame := must(in.Peek(int(binary.BigEndian.Uint32(must(in.Peek(4))))))
		if len(frame) <= descriptorAt || amqp10.Descriptor(frame[descriptorAt]) != amqp10.DescribesTransfer {
			c.next()
			continue
		}
		wantBody(frame, int(n))
		must(in.Discard(len(frame)))
		n++
		if !settled && n%acceptedAtOnce == 0 {
			accepted := amqp10.State{Kind: amqp10.Accepted}
			c.send(&amqp10.Disposition{IsReceiver: true, First: n - acceptedAtOnce, Last: amqp10.Some(n - 1), Settled: true, State: accepted})
		}
	}
}

func rawAMQP10Rate(address string, count uint32, mode amqp10.SenderMode) float64 {
	admin := must(amqp.Dial(address))
	defer func() { _ = admin.Close() }()
	ch := must(admin.Channel())
	queue := must(ch.QueueDeclare(fmt.Sprint("load-", time.Now().UnixNano()), true, false, false, false, nil)).Name
	defer func() { must(ch.QueueDelete(queue, false, false, false)) }()

	node := amqp10.Terminus{Address: amqp10.QueueAddress(queue)}
	from := dialRawAMQP10(address, &amqp10.Attach{
		Name: "load", SenderMode: mode, Source: &amqp10.Source{}, Target: &amqp10.Target{Terminus: node}, InitialDeliveryCount: amqp10.Some[uint32](0),
	})
	to := dialRawAMQP10(address, &amqp10.Attach{Name: "load", IsReceiver: true, SenderMode: mode, Source: &amqp10.Source{Terminus: node}})
	defer func() { _, _ = from.Close(), to.Close() }()
	to.send(&amqp10.Flow{IncomingWindow: wideOpen, OutgoingWindow: wideOpen, Handle: amqp10.Some[uint32](0), LinkCredit: amqp10.Some(count)})
	return float64(count) * 1000 / timed(func() {
		var publisher sync.WaitGroup
		publisher.Go(func() { from.publish(count, mode == amqp10.SendsSettled) })
		to.consume(count, mode == amqp10.SendsSettled)
		publisher.Wait()
	})
}
