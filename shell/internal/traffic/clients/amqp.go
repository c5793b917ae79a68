package clients

import (
	"cmp"
	"strings"
	"time"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/finding"
)

// pollingAfter is how many gets in a row must find a queue empty.
const pollingAfter = 10

// amqpRules follow an AMQP connection.
type amqpRules struct {
	*client
	channels map[uint16]*channel
	// latest is the channel of the last frame, and lastAsking that of the last request.
	latest, lastAsking *channel
	// opened counts the channels so far, and singleUses those that carried one message.
	opened     int
	singleUses streak
	// emptyGets counts, for each queue, the gets in a row that found nothing, on any channel.
	emptyGets map[string]int
}

type channel struct {
	id     uint16
	serial int
	window *window
	// consumers are by tag, and getters by queue.
	consumers, getters map[string]*subscription
	// latest is the consumer of the last delivery.
	latest *subscription
	// starting waits for its consume-ok, and getting for its get-ok.
	starting, getting *subscription
	prefetch          int
	lastQueue         string
	// request is the latest method that has an answer, and published the latest publish.
	request, published Request
	publishedLast      bool
	messages           int
	// transactional is true after tx.select, when a rollback lets the client settle a message again.
	transactional bool
	// closing is true once the broker has closed it. The client's frames until its close-ok are discarded.
	closing bool
}

func (r *amqpRules) channel(id uint16) *channel {
	if r.latest != nil && r.latest.id == id {
		return r.latest
	}
	r.latest = r.channels[id]
	if r.latest == nil {
		r.latest = &channel{id: id, window: newWindow(), consumers: map[string]*subscription{}, getters: map[string]*subscription{}}
		r.opened++
		r.latest.serial = r.opened
		r.channels[id] = r.latest
		r.remember()
	}
	return r.latest
}

func (r *amqpRules) frame(f *wiretap.Frame) {
	ch := r.channel(f.Channel)
	switch {
	case f.Name == "channel.close-ok":
		r.closeChannel(ch)
	case f.Direction == wiretap.ToClient:
		r.fromBroker(ch, f)
	case !ch.closing:
		r.lastAsking = ch
		r.fromClient(ch, f)
	}
}

func (r *amqpRules) lastRequest() Request {
	switch {
	case r.lastAsking == nil:
		return Request{}
	case r.lastAsking.publishedLast:
		return r.lastAsking.published
	}
	return r.lastAsking.request
}

func (r *amqpRules) fromClient(ch *channel, f *wiretap.Frame) {
	switch f.Name {
	case "basic.publish":
		key := routeKey{f.Text("exchange"), f.Text("routing-key")}
		r.publish(key, f, f.Flag("mandatory"))
		ch.messages++
		ch.publishedLast = true
		ch.published.Name = f.Name
		if route := r.routes.latest; route != nil {
			ch.published.Target = route.destination
		}
		return
	case "basic.ack", "basic.nack", "basic.reject":
		r.acknowledge(ch, f)
		return
	case "connection.close-ok":
		return
	}
	ch.publishedLast = false
	ch.request = requestOf(f)
	r.checkMethod43(f)
	r.followSettings(ch, f)
	r.followTopology(ch.lastQueue, f)
	r.followConsumers(ch, f)
}

func (r *amqpRules) followSettings(ch *channel, f *wiretap.Frame) {
	switch f.Name {
	case "connection.tune-ok":
		for d := range r.sides {
			r.sides[d].heartbeat = time.Duration(f.Number("heartbeat")) * time.Second
		}
	case "connection.open":
		r.vhost = f.Text("virtual-host")
		r.recogniseStudent()
	case "connection.close":
		r.leaving = true
	case "tx.select":
		ch.transactional = true
	case "basic.qos":
		if !f.Flag("global") {
			ch.prefetch = int(f.Number("prefetch-count"))
		}
	}
}

func (r *amqpRules) followConsumers(ch *channel, f *wiretap.Frame) {
	queue := cmp.Or(f.Text("queue"), ch.lastQueue)
	switch f.Name {
	case "basic.consume":
		s := &subscription{id: f.Text("consumer-tag"), destination: queue, queue: queue, autoAck: f.Flag("no-ack"), window: ch.window}
		if !s.autoAck {
			s.prefetch = ch.prefetch
		}
		ch.starting = s
		if f.Flag("no-wait") {
			r.startConsumer(ch, s.id)
		}
	case "basic.cancel":
		if f.Flag("no-wait") {
			r.endConsumer(ch, f.Text("consumer-tag"))
		}
	case "basic.get":
		ch.getting = ch.getters[queue]
		if ch.getting == nil {
			ch.getting = &subscription{id: f.Name, destination: queue, queue: queue, window: ch.window}
		}
		ch.getting.autoAck = f.Flag("no-ack")
	case "basic.recover", "basic.recover-async":
		for d := range ch.window.take(ch.window.last, true) {
			r.settle(d, true)
		}
	}
}

func (r *amqpRules) startConsumer(ch *channel, tag string) {
	if s := ch.starting; s != nil {
		ch.starting = nil
		s.id = tag
		ch.consumers[tag] = s
		r.subscribe(s)
		r.useQueue(s.queue)
	}
}

func (r *amqpRules) endConsumer(ch *channel, tag string) {
	if s := ch.consumers[tag]; s != nil {
		delete(ch.consumers, tag)
		ch.latest = nil
		r.unsubscribe(s)
	}
}

func (r *amqpRules) fromBroker(ch *channel, f *wiretap.Frame) {
	switch f.Name {
	case "basic.deliver":
		if tag := f.Text("consumer-tag"); ch.latest == nil || ch.latest.id != tag {
			ch.latest = ch.consumers[tag]
		}
		r.deliver(ch, ch.latest, f)
	case "basic.get-ok":
		delete(r.emptyGets, ch.request.Target)
		if s := ch.getting; s != nil && ch.getters[s.queue] == nil {
			ch.getters[s.queue] = s
			r.subscribe(s)
		}
		r.deliver(ch, ch.getting, f)
	case "basic.get-empty":
		r.countEmptyGet(ch.request.Target)
	case "basic.consume-ok":
		r.startConsumer(ch, f.Text("consumer-tag"))
	case "basic.cancel-ok":
		r.endConsumer(ch, f.Text("consumer-tag"))
	case "queue.declare-ok":
		ch.lastQueue = f.Text("queue")
		r.useQueue(ch.lastQueue)
	default:
		r.followRefusals(ch, f)
	}
}

func (r *amqpRules) countEmptyGet(queue string) {
	if r.emptyGets == nil || len(r.emptyGets) > maxRoutes {
		r.emptyGets = map[string]int{}
	}
	r.emptyGets[queue]++
	if r.emptyGets[queue] >= pollingAfter {
		r.find(finding.Polling, queue, "it asks the empty queue %s for a message again and again; "+
			"use basic.consume, and the broker sends each as it comes", queue)
	}
}

func (r *amqpRules) followRefusals(ch *channel, f *wiretap.Frame) {
	switch f.Name {
	case "basic.return":
		m := f.Message()
		m.Body = nil
		r.reportUnrouted(m, 1, "reached no queue, and the broker returned it")
	case "basic.nack":
		r.find(finding.Refused, f.Name, "the broker nacked a publish, and the latest was to %s; "+
			"a queue is full and rejects more, or could not store it, so publish it again later", ch.published.Target)
	case "basic.cancel":
		if s := ch.consumers[f.Text("consumer-tag")]; s != nil {
			r.find(finding.Refused, s.queue, "the broker cancelled its consumer of %s, since the queue was deleted or its node went down; "+
				"declare it and consume again", s.queue)
		}
		r.endConsumer(ch, f.Text("consumer-tag"))
	case "channel.close":
		ch.closing = true
		r.reportClose(ch, f)
		r.wasRefused = false // The connection goes on.
	case "connection.close":
		r.reportClose(cmp.Or(r.lastAsking, ch), f)
	}
}

func (r *amqpRules) reportClose(ch *channel, f *wiretap.Frame) {
	code := broker.Code(f.Number("reply-code"))
	reason := strings.TrimPrefix(f.Text("reply-text"), strings.ToUpper(code.String())+" - ")
	refusal := broker.ReadRefusal(code, "", reason)
	request := Request{Name: f.Method()}
	switch request.Name {
	case "":
		r.refuse(refusal, r.lastRequest(), false)
		return
	case ch.request.Name:
		request = ch.request
	case "basic.publish":
		request = ch.published
		if refusal.Cause == broker.Missing {
			// Publishes have no answer, so the client may have gone on to other exchanges.
			request.Target = adapter.Destination(refusal.Resource.Name, "")
		}
	}
	r.refuse(refusal, request, true)
}

func (r *amqpRules) deliver(ch *channel, s *subscription, f *wiretap.Frame) {
	tag := f.Number("delivery-tag")
	ch.window.last = max(ch.window.last, tag)
	ch.messages++
	if s == nil {
		// It was on its way when its consumer was cancelled, and may still be settled.
		s = &subscription{destination: "a cancelled consumer", window: ch.window}
	}
	key := routeKey{f.Text("exchange"), f.Text("routing-key")}
	r.receive(delivery{to: s, tag: tag}, key, f.Flag("redelivered"), f.Body)
}

func (r *amqpRules) acknowledge(ch *channel, f *wiretap.Frame) {
	tag, multiple := f.Number("delivery-tag"), f.Flag("multiple")
	if multiple && tag == 0 {
		tag = ch.window.last // This stands for all that the channel holds.
	} else if _, held := ch.window.held[tag]; !held {
		r.reportUnknownTag(ch, f.Name, tag)
		return
	}
	requeued := f.Flag("requeue")
	for d := range ch.window.take(tag, multiple) {
		r.settle(d, requeued)
	}
}

func (r *amqpRules) reportUnknownTag(ch *channel, method string, tag uint64) {
	if ch.transactional && tag <= ch.window.last {
		return
	}
	for _, other := range r.channels {
		if _, held := other.window.held[tag]; held && tag > ch.window.last {
			r.find(finding.BadAck, "channel", "its %s on channel %d names delivery %d, which came on channel %d; "+
				"settle a message on the channel that delivered it", method, ch.id, tag, other.id)
			return
		}
	}
	if tag > ch.window.last {
		r.find(finding.BadAck, "unknown", "its %s names delivery %d, which channel %d has not had; "+
			"a tag does not outlive its channel, so drop those of one that has closed", method, tag, ch.id)
		return
	}
	r.find(finding.BadAck, "twice", "its %s names delivery %d, which is settled already, or came with no-ack; "+
		"settle each message once", method, tag)
}

func (r *amqpRules) closeChannel(ch *channel) {
	var own []*subscription
	for _, s := range r.subscriptions {
		if s.window == ch.window {
			own = append(own, s)
		}
	}
	r.reportUnacked(own, "their channel closed")
	for _, d := range ch.window.held {
		r.forget(d.ackID)
	}
	for _, s := range own {
		s.unacked = 0
		r.unsubscribe(s)
	}
	delete(r.channels, ch.id)
	r.latest = nil
	r.forget()
	r.checkChannelChurn(ch)
}
