package server

import (
	"net/url"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// The capabilities with which a dynamic terminus asks for a queue of its own, and for direct replies.
const (
	temporaryQueue amqp10.Symbol = "temporary-queue"
	volatileQueue  amqp10.Symbol = "rabbitmq:volatile-queue"
)

// target is what an address means. As a source, the key is that of a binding.
type target struct {
	exchange, key string
	// isQueue is true if the key is the name of a queue, and declares if that is made where it is missing.
	isQueue, declares bool
	// bySubject is true if each message's subject is its key, and isAnonymous if its to is its address.
	bySubject, isAnonymous bool
}

func isV2(address string) bool {
	return strings.HasPrefix(address, "/queues/") || strings.HasPrefix(address, "/exchanges/")
}

// parseV2 reads /queues/Q, /exchanges/E or /exchanges/E/K.
func parseV2(address string) (t target, ok bool) {
	if queue, isQueue := strings.CutPrefix(address, "/queues/"); isQueue {
		name, err := url.QueryUnescape(queue)
		return target{key: name, isQueue: true}, err == nil && name != ""
	}
	rest, isExchange := strings.CutPrefix(address, "/exchanges/")
	exchange, key, _ := strings.Cut(rest, "/")
	if !isExchange || exchange == "" || exchange == "amq.default" || strings.Contains(key, "/") {
		return t, false
	}
	exchange, exchangeErr := url.QueryUnescape(exchange)
	key, keyErr := url.QueryUnescape(key)
	return target{exchange: exchange, key: key}, exchangeErr == nil && keyErr == nil
}

// parseV1 reads the addresses of RabbitMQ 3, in which only a slash is escaped.
func parseV1(address string) (t target, ok bool) {
	parts := strings.Split(address, "/")
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(part, "%2F", "/")
	}
	last := parts[len(parts)-1]
	is := func(count int, prefix string) bool { return len(parts) == count && strings.HasPrefix(address, prefix) }
	switch {
	case address == "/queue":
		return target{bySubject: true}, true
	case len(parts) == 1, is(3, "/queue/"):
		return target{key: last, isQueue: true, declares: true}, last != ""
	case is(4, "/amq/queue/"):
		return target{key: last, isQueue: true}, last != ""
	case is(3, "/topic/"):
		return target{exchange: "amq.topic", key: last}, last != ""
	case is(3, "/exchange/"):
		return target{exchange: last, bySubject: true}, last != ""
	case is(4, "/exchange/"):
		return target{exchange: parts[2], key: last, bySubject: last == ""}, parts[2] != ""
	}
	return t, false
}

// resolve reads a terminus's address, and checks or declares the queue that it names.
func (l *link10) resolve(terminus *amqp10.Terminus) (target, error) {
	c := l.session.conn
	parse := parseV2
	if !isV2(terminus.Address) {
		if c.server.engine.Follows43() {
			return target{}, badAddress(terminus.Address, "RabbitMQ 4.3 refuses the addresses of version 1")
		}
		parse = parseV1
	}
	t, ok := parse(terminus.Address)
	const longestName = 255
	switch {
	case !ok:
		return t, badAddress(terminus.Address, "write /queues/QUEUE or /exchanges/EXCHANGE/KEY, with each part percent-encoded")
	case len(t.exchange) > longestName || len(t.key) > longestName:
		return t, badAddress(terminus.Address, "a name or a key may have at most 255 bytes")
	case t.declares:
		_, err := c.engineConn.DeclareNode(broker.Queue{Name: t.key, Durable: terminus.Durable > 0})
		return t, err
	case t.isQueue:
		return t, c.engineConn.CheckNode(broker.KindQueue, t.key)
	case !isV2(terminus.Address): // In version 1, a missing exchange comes before a missing permission.
		return t, c.engineConn.CheckNode(broker.KindExchange, t.exchange)
	}
	return t, nil
}

func badAddress(address, advice string) error {
	return amqp10.Fail(amqp10.InvalidField, "bad address %.200q: %s", address, advice)
}

// findTarget sets where a sender's messages go. It changes a dynamic terminus into what it has made.
func (l *link10) findTarget(terminus *amqp10.Terminus) (err error) {
	conn := l.session.conn.engineConn
	switch {
	case terminus.Dynamic:
		if err := conn.CheckTarget(""); err != nil {
			return err
		}
		err = l.declareDynamic(terminus)
		l.target = target{key: l.dynamicQueue, isQueue: true}
		return err
	case terminus.Address == "":
		l.target = target{isAnonymous: true}
		return nil
	}
	l.target, err = l.resolve(terminus)
	if err != nil {
		return err
	}
	return conn.CheckTarget(l.target.exchange)
}

// findSource returns the queue that a receiver reads. It changes a dynamic terminus into what it has made.
func (l *link10) findSource(source *amqp10.Source) (queue string, err error) {
	if source.Dynamic {
		source.DistributionMode = "move"
		source.Filter = nil
		if l.wantsReplies(source) {
			describeDynamic(&source.Terminus, volatileQueue)
			return broker.DirectReplyTo, nil
		}
		err = l.declareDynamic(&source.Terminus)
		return l.dynamicQueue, err
	}
	if strings.HasPrefix(source.Address, "/exchanges/") || source.Address == "/queue" {
		return "", badAddress(source.Address, "a source must be a queue, as in /queues/QUEUE")
	}
	if source.Address == "/queues/" {
		return "", amqp10.Fail(amqp10.NotFound, "the source's address names no queue")
	}
	t, err := l.resolve(&source.Terminus)
	if err != nil || t.isQueue {
		return t.key, err
	}
	c := l.session.conn
	queue, err = c.engineConn.DeclareNode(broker.Queue{Durable: source.Durable > 0})
	if err != nil {
		return "", err
	}
	return queue, c.engineConn.Bind(c.ctx, broker.Binding{Source: t.exchange, Destination: queue, To: broker.KindQueue, Key: t.key})
}

func (l *link10) wantsReplies(source *amqp10.Source) bool {
	isVolatile := source.Durable == 0 && source.ExpiryPolicy == "link-detach" && source.Timeout == 0
	return source.Address == "" && isVolatile && l.mode == amqp10.SendsSettled && slices.Contains(source.Capabilities, volatileQueue)
}

func (l *link10) declareDynamic(terminus *amqp10.Terminus) error {
	if terminus.Address != "" || !slices.Contains(terminus.Capabilities, temporaryQueue) {
		return amqp10.Fail(amqp10.NotImplemented,
			"a dynamic terminus needs no address and the capability %s; a settled source that expires at link-detach may have %s",
			temporaryQueue, volatileQueue)
	}
	queue, err := l.session.conn.engineConn.DeclareNode(broker.Queue{Exclusive: true})
	if err != nil {
		return err
	}
	l.dynamicQueue = queue
	describeDynamic(terminus, temporaryQueue)
	terminus.Address = amqp10.QueueAddress(queue)
	return nil
}

func describeDynamic(terminus *amqp10.Terminus, capability amqp10.Symbol) {
	deleteOnClose := amqp10.Described{Descriptor: amqp10.Symbol("amqp:delete-on-close:list"), Value: amqp10.List{}}
	*terminus = amqp10.Terminus{
		ExpiryPolicy: "link-detach",
		Dynamic:      true,
		DynamicNodeProperties: amqp10.Map{}.
			With("lifetime-policy", deleteOnClose).
			With("supported-dist-modes", amqp10.Array{amqp10.Symbol("move")}),
		Capabilities: []amqp10.Symbol{capability},
	}
}
