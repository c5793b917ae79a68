package adapter

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

// autoPrefetch limits how many of an ack:auto subscription's messages may be between the queue and the client.
const autoPrefetch = 1000

// maxID limits a subscription's id and its destination, of which it keeps several copies.
const maxID = 2 << 10

const tagPrefix = "T_"

// ConsumerTag returns the tag that the adapter and RabbitMQ's plugin give a subscription's consumer.
func ConsumerTag(id string) string { return tagPrefix + id }

// SubscriptionID undoes ConsumerTag. Any other tag is returned as it is, with false.
func SubscriptionID(tag string) (id string, isSubscription bool) {
	return strings.CutPrefix(tag, tagPrefix)
}

// destinationTag is the consumer tag of a subscription that has no id.
func destinationTag(destination string) string { return "Q_" + destination }

// ackModeOf returns a SUBSCRIBE's ack mode, which may be invalid.
func ackModeOf(h frames.Headers) AckMode { return AckMode(cmp.Or(h.Get("ack"), string(AckAuto))) }

func (s *Session) subscribe(ctx context.Context, r Request) error {
	d, err := destinationOf(frames.Subscribe, r.Headers)
	if err != nil {
		return err
	}
	sub, err := s.newSubscription(r, d)
	if err != nil {
		return err
	}
	if err := planQueue(sub, r, d); err != nil {
		return err
	}
	if key := bindingKey(d); key != d.key && !s.hintedWildcard {
		s.hintedWildcard = true
		s.client.Hint("> is ActiveMQ's wildcard, read here as #. " +
			"RabbitMQ's own STOMP plugin takes only " + Destination(d.exchange, key))
	}
	arguments, err := r.consumerArguments()
	if err != nil {
		return err
	}
	return s.start(ctx, sub, d.form, arguments, r.Headers)
}

// Plan returns what a SUBSCRIBE would become, as far as that is known without a broker.
func Plan(r Request) (Subscription, error) {
	d, err := destinationOf(frames.Subscribe, r.Headers)
	if err != nil {
		return Subscription{}, err
	}
	sub := &subscription{}
	sub.ID, sub.hasID = r.Headers.Lookup("id")
	sub.Ack = ackModeOf(r.Headers)
	err = planQueue(sub, r, d)
	if sub.Binding != nil {
		sub.Binding.Destination = sub.Queue.Name
	}
	return sub.Subscription, err
}

func (s *Session) newSubscription(r Request, d destination) (*subscription, error) {
	sub := &subscription{limit: uint64(r.Limit), exclusive: r.Exclusive, sql: r.SQL, window: r.Window, brokerPrefetch: r.FirstPrefetch}
	sub.ID, sub.hasID = r.Headers.Lookup("id")
	sub.Destination = r.Headers.Get("destination")
	sub.Classic = d.form == formClassic
	switch {
	case len(sub.ID) > maxID || len(sub.Destination) > maxID:
		return nil, refuse("Processing error",
			"a subscription's id and its destination have a limit of %d bytes each", maxID)
	case sub.hasID:
		sub.tag = ConsumerTag(sub.ID)
	case sub.Destination == "":
		sub.tag = fmt.Sprint("P_", s.lastSerial+1)
	default:
		sub.tag = destinationTag(sub.Destination)
	}
	if s.lookup(sub.tag) != nil {
		return nil, refuse(TitleDuplicate,
			"A subscription identified by '%s' already exists.", cmp.Or(sub.ID, sub.Destination))
	}
	sub.Ack = ackModeOf(r.Headers)
	if sub.Ack != AckAuto && sub.Ack != AckClient && sub.Ack != AckIndividual {
		return nil, refuse("Processing error", "ack must be auto, client or client-individual, not '%s'", sub.Ack)
	}
	if text, given := r.Headers.Lookup("prefetch-count"); given {
		n, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return nil, refuse("Processing error",
				"prefetch-count must be a whole number from 0 to 65535, not '%s'", text)
		}
		if sub.Ack == AckAuto {
			s.client.Hint("prefetch does not limit a subscription with ack:auto; " +
				"use ack:client or ack:client-individual")
		} else {
			sub.Prefetch = int(n)
		}
	}
	return sub, nil
}

// planQueue decides which queue a subscription reads, and what must be declared and bound for it.
func planQueue(sub *subscription, r Request, d destination) error {
	switch d.form {
	case formExisting, formReply:
		sub.Queue.Name = d.key
		if d.key == broker.DirectReplyTo && sub.Ack != AckAuto {
			return broker.Refuse(broker.PreconditionFailed, "reply consumer cannot acknowledge")
		}
		return nil
	case formQueue:
		sub.Queue = broker.Queue{Name: d.key, Durable: true}
	case formClassic:
		planClassicQueue(sub, r, d)
	default:
		if r.durable() && !sub.hasID {
			return refuse("Missing Header", "Header 'id' required for durable subscription")
		}
		planBoundQueue(sub, r, d)
	}
	sub.Declared = true
	r.readFlag(&sub.Queue.Durable, "persistent")
	var err error
	sub.Queue, err = r.applyQueueHeaders(sub.Queue, d.form)
	return err
}

// privateQueue is a server-named queue that lasts only as long as its subscription.
func privateQueue() broker.Queue { return broker.Queue{Exclusive: true, AutoDelete: true} }

// planClassicQueue plans a subscription in the classic form, whose queue name and exchange are both optional.
func planClassicQueue(sub *subscription, r Request, d destination) {
	if d.key == "" {
		sub.Queue = privateQueue()
	} else {
		sub.Queue = broker.Queue{Name: d.key, Durable: true}
	}
	if d.exchange != "" {
		sub.Binding = &broker.Binding{
			Source:    d.exchange,
			To:        broker.KindQueue,
			Key:       r.Headers.Get("routing_key"),
			Arguments: r.bindingArguments(),
		}
	}
}

// planBoundQueue plans a subscription to a /topic or an /exchange.
func planBoundQueue(sub *subscription, r Request, d destination) {
	sub.Binding = &broker.Binding{Source: d.exchange, To: broker.KindQueue, Key: bindingKey(d)}
	name := r.Headers.Get("x-queue-name")
	switch {
	case name != "":
		sub.Queue = broker.Queue{Name: name, Durable: true, AutoDelete: true}
	case r.durable():
		sub.Queue = broker.Queue{Name: durableName(d.key, sub.ID), AutoDelete: true, Exclusive: d.form == formExchange}
	default:
		sub.Queue = privateQueue()
	}
}

// bindingKey returns the destination's key. In a topic, ActiveMQ's trailing wildcard > becomes RabbitMQ's #.
func bindingKey(d destination) string {
	endsInWildcard := d.key == ">" || strings.HasSuffix(d.key, ".>")
	if d.form == formTopic && endsInWildcard {
		return strings.TrimSuffix(d.key, ">") + "#"
	}
	return d.key
}

// durableName is the name that RabbitMQ's plugin gives a durable subscription's queue, so that a
// client finds the same queue through the plugin and through this adapter. The name holds the MD5
// of {Key, Id} in Erlang's external term format.
func durableName(key, id string) string {
	const version, smallTuple, emptyList, byteList = 131, 104, 106, 107
	term := []byte{version, smallTuple, 2}
	for _, text := range []string{key, id} {
		if text == "" {
			term = append(term, emptyList)
		} else {
			term = append(term, byteList)
			term = binary.BigEndian.AppendUint16(term, uint16(len(text)))
			term = append(term, text...)
		}
	}
	sum := md5.Sum(term)
	return pluginPrefix + base64.RawURLEncoding.EncodeToString(sum[:])
}

// start declares, binds and consumes. If any of it fails, a queue that it made is deleted again.
// headers are those of the SUBSCRIBE, if there is one.
func (s *Session) start(
	ctx context.Context, sub *subscription, f form, arguments broker.Table, headers frames.Headers,
) error {
	s.lastSerial++
	sub.session = s
	sub.serial = s.lastSerial
	sub.idPrefix = fmt.Sprintf("%s@@%s.%d@@", sub.tag, s.id, sub.serial)
	sub.hasAckHeader = sub.Ack != AckAuto && s.version == frames.V12
	sub.brokerPrefetch = cmp.Or(sub.brokerPrefetch, sub.neededPrefetch())
	if err := s.declareSubscriptionQueue(ctx, sub, f); err != nil {
		return err
	}
	if err := s.bindAndConsume(ctx, sub, arguments, headers); err != nil {
		if sub.Created {
			s.declared.forget(sub.Queue.Name)
			_, _ = s.conn.DeleteQueue(ctx, sub.Queue.Name, broker.Condition{}) // the first error is the one to report
		}
		return err
	}
	return nil
}

// declareSubscriptionQueue declares the subscription's queue, if it is one that the subscription
// declares, and records what the broker said of it.
func (s *Session) declareSubscriptionQueue(ctx context.Context, sub *subscription, f form) error {
	if !sub.Declared {
		return nil
	}
	var status broker.QueueStatus
	var err error
	isShared := f == formQueue || (f == formClassic && sub.Queue.Name != "")
	if isShared {
		status, err = s.declareShared(ctx, sub)
	} else {
		status, err = s.declareOwn(ctx, sub.Queue)
		if err != nil {
			return &DeclareError{Queue: sub.Queue, Err: err}
		}
	}
	sub.Queue.Name = status.Name
	sub.Created = status.Created
	sub.Rivals = status.Consumers
	return err
}

// pluginPrefix starts the names that RabbitMQ's plugin gives the queues of subscriptions.
const pluginPrefix = "stomp-subscription-"

// declareOwn declares a queue for one subscription. If the user may not have the broker choose its name, it gets
// a name like the plugin's, since a STOMP user's permissions are often written for those alone.
func (s *Session) declareOwn(ctx context.Context, q broker.Queue) (broker.QueueStatus, error) {
	status, err := s.conn.DeclareQueue(ctx, q)
	if q.Name != "" || broker.CodeOf(err) != broker.AccessRefused {
		return status, err
	}
	q.Name = pluginPrefix + rand.Text()
	return s.conn.DeclareQueue(ctx, q)
}

// declareShared declares a queue that the destination names. If this connection has declared it
// before and it still exists, the earlier declaration stands, and replaces sub.Queue.
func (s *Session) declareShared(ctx context.Context, sub *subscription) (broker.QueueStatus, error) {
	earlier, known := s.declared.byName[sub.Queue.Name]
	if !known {
		return s.declare(ctx, sub.Queue)
	}
	status, err := s.conn.CheckQueue(ctx, sub.Queue.Name)
	if broker.CodeOf(err) == broker.NotFound {
		return s.declare(ctx, sub.Queue)
	}
	if err != nil {
		return status, err
	}
	_, err = s.declareOnce(ctx, sub.Queue) // called for the hint that it gives if the arguments differ
	sub.Queue = earlier
	return status, err
}

func (s *Session) bindAndConsume(
	ctx context.Context, sub *subscription, arguments broker.Table, headers frames.Headers,
) error {
	if sub.Binding != nil {
		sub.Binding.Destination = sub.Queue.Name
		if err := s.conn.Bind(ctx, *sub.Binding); err != nil {
			return err
		}
	}
	// Deliveries may come at once, and must not be pumped before the subscription is registered.
	s.pumpMu.Lock()
	defer s.pumpMu.Unlock()
	spec := broker.Consumption{
		Queue:     sub.Queue.Name,
		Tag:       sub.consumerTag(),
		Prefetch:  sub.brokerPrefetch,
		Exclusive: sub.exclusive,
		Arguments: arguments,
		SQL:       sub.sql,
	}
	consumer, err := s.conn.Consume(ctx, spec, sub)
	if err != nil {
		return err
	}
	sub.consumer = consumer
	s.mu.Lock()
	sub.unsettled = map[uint64]struct{}{}
	sub.active.Store(true)
	s.subscriptions[sub.tag] = sub
	s.bySerial[sub.serial] = sub
	if id, asked := headers.Lookup("receipt"); asked {
		s.enqueueReceiptLocked(sub, id)
	}
	s.mu.Unlock()
	s.client.Subscribed(sub.Subscription)
	return nil
}

// enqueueReceiptLocked puts a SUBSCRIBE's receipt ahead of the subscription's first message, because clients
// wait for the receipt before they expect messages. The caller must hold mu.
func (s *Session) enqueueReceiptLocked(sub *subscription, id string) {
	first := slices.IndexFunc(s.events, func(e event) bool { return e.to == sub })
	if first < 0 {
		s.enqueueLocked(s.receiptEvent(id))
		return
	}
	s.events = slices.Insert(s.events, first, s.receiptEvent(id))
}

// neededPrefetch returns the prefetch that keeps a subscription within its window and its limit.
func (sub *subscription) neededPrefetch() int {
	prefetch := sub.Prefetch
	if sub.Ack == AckAuto {
		prefetch = cmp.Or(sub.window, autoPrefetch)
	}
	if sub.limit == 0 {
		return prefetch
	}
	const largest = math.MaxUint16 // AMQP can express no larger one.
	return min(cmp.Or(prefetch, largest), int(sub.limit))
}
