package server

import (
	"bytes"
	"testing"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqp10"
)

func TestAMQP10MessagesSurviveARestartInAQueueAndInADelay(t *testing.T) {
	options := engine.Options{DataDir: t.TempDir(), DelayedMessages: true}
	sections := amqp10.Sections{
		Properties: &amqp10.Properties{MessageID: amqp10.Ulong(7), Subject: "s"},
		Body:       amqp10.AppendSection(nil, amqp10.DescribesValue, amqp10.Symbol("v")),
	}
	// The store must read back the deepest annotation that the engine takes.
	var deep amqp10.Value
	for range broker.MaxNesting - 1 {
		deep = amqp10.List{deep}
	}
	sent := amqp10.Message{
		Header:      amqp10.Header{Durable: true},
		Annotations: amqp10.Map{}.With("x-delay", amqp10.Int(20_000)).With("x-deep", deep),
		Bare:        sections.Append(nil),
	}
	withRig(t, options, Options{}, func(r rig) {
		brokertest.Must(r.own.DeclareExchange(r.Context(), broker.Exchange{
			Name: "later", Type: "x-delayed-message", Durable: true,
			Arguments: broker.Table{{Name: "x-delayed-type", Value: broker.String("fanout")}},
		}))
		check(r.T, r.own.Bind(r.Context(), broker.Binding{Source: "later", Destination: "q", To: broker.KindQueue}))
		c := r.connect()
		for id, address := range []string{"/queues/q", "/exchanges/later"} {
			id := uint32(id)
			c.attach(sender(id, address))
			var w amqp10.Writer
			appendTransfers(&w, 0, id, id, sent.Append(nil))
			c.write(w.Bytes)
			c.wantOutcome(id, id, amqp10.Accepted)
		}
	})
	withRig(t, options, Options{}, func(r rig) {
		r.holds(1, 0)
		time.Sleep(time.Minute)
		c := r.connect()
		c.attach(receiver(0, "/queues/q"))
		c.send(credit(0, 2))
		for range 2 {
			next[*amqp10.Transfer](c)
			got := brokertest.Must(amqp10.ParseMessage(c.payload))
			if !bytes.Equal(got.Bare, sent.Bare) || amqp10.Text(got.Annotations.Get("x-deep")) != amqp10.Text(deep) {
				r.Errorf("got %+v, want %+v", got, sent)
			}
		}
	})
}
