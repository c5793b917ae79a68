package amqp10client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/transports/amqp10client"
)

// withhold relays one connection, but for some of the broker's frames.
func withhold(t *testing.T, b amqp10client.Broker, isWithheld func(amqp10.Performative) bool) amqp10client.Broker {
	listener := brokertest.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	server := brokertest.Must(net.Dial("tcp", b.Address))
	t.Cleanup(func() { _ = server.Close() })
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = client.Close() }()
		go func() { _, _ = io.Copy(server, client) }()
		for {
			frame, p, err := readFrame(server)
			if err != nil {
				return
			}
			if !isWithheld(p) {
				_, _ = client.Write(frame)
			}
		}
	}()
	b.Address = listener.Addr().String()
	return b
}

// readFrame reads a frame or a protocol header, which has no performative.
func readFrame(from io.Reader) (frame []byte, _ amqp10.Performative, _ error) {
	frame = make([]byte, len(amqp10.ProtocolHeader))
	if _, err := io.ReadFull(from, frame); err != nil || frame[0] == 'A' {
		return frame, nil, err
	}
	cutter := amqp10.Cutter{MaxSize: 1 << 20}
	for {
		f, size, err := cutter.Cut(frame)
		if err != nil || size <= len(frame) {
			return frame, f.Performative, err
		}
		rest := make([]byte, size-len(frame))
		if _, err := io.ReadFull(from, rest); err != nil {
			return nil, nil, err
		}
		frame = append(frame, rest...)
	}
}

// allSlots is the size of a body that leaves no room for another unconfirmed publish.
const allSlots = 16<<20 - 1<<10

func TestAnAbandonedPublishWithoutAnOutcomeFreesItsRoom(t *testing.T) {
	t.Parallel()
	b := serve(t)
	queue := client{brokertest.Connect(t, b), t, b}.declare(broker.Queue{})
	abandoned, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	conn := brokertest.Connect(t, withhold(t, b, func(p amqp10.Performative) bool {
		d, isDisposition := p.(*amqp10.Disposition)
		if !isDisposition || d.First != 0 {
			return false
		}
		giveUp()
		return true
	}))
	conn.Publish(abandoned, &broker.Message{RoutingKey: queue, Body: make([]byte, allSlots)}, func(broker.Outcome) {})

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	outcome := make(chan broker.Outcome, 1)
	conn.Publish(ctx, &broker.Message{RoutingKey: queue}, func(o broker.Outcome) { outcome <- o })
	if o := <-outcome; !o.Routed {
		t.Errorf("the next publish is not routed: %v", o.Err)
	}
}

func TestAbandonedPublishesWithoutCreditHoldUpNoOthers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		count, size int
		givesUpLate bool
	}{
		"given up before the next":  {count: 3},
		"given up after the next":   {count: 3, givesUpLate: true},
		"holding all of the memory": {count: 1, size: allSlots},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := serve(t)
			direct := client{brokertest.Connect(t, b), t, b}
			stuck, healthy := direct.declare(broker.Queue{}), direct.declare(broker.Queue{})
			conn := brokertest.Connect(t, withhold(t, b, func(p amqp10.Performative) bool {
				flow, isFlow := p.(*amqp10.Flow) // RabbitMQ gives no more credit for a queue that lacks its majority.
				return isFlow && flow.Handle == amqp10.Some[uint32](0)
			}))
			outcomes := make(chan broker.Outcome, c.count+1)
			collect := func(o broker.Outcome) { outcomes <- o }

			abandoned, giveUp := context.WithCancel(t.Context())
			defer giveUp()
			for range c.count {
				conn.Publish(abandoned, &broker.Message{RoutingKey: stuck, Body: make([]byte, c.size)}, collect)
			}
			if !c.givesUpLate {
				giveUp()
			}
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			conn.Publish(ctx, &broker.Message{RoutingKey: healthy}, collect)
			giveUp()

			for range c.count + 1 {
				select {
				case o := <-outcomes:
					if isHealthy := o.Message.RoutingKey == healthy; o.Routed != isHealthy || errors.Is(o.Err, context.Canceled) == isHealthy {
						t.Errorf("to the healthy queue: %v; routed %v, %v", isHealthy, o.Routed, o.Err)
					}
				case <-ctx.Done():
					t.Fatal("a publish has had no outcome")
				}
			}
			direct.wantReady(stuck, 0)
			direct.wantReady(healthy, 1)
		})
	}
}
