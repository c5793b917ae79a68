package adapter

import (
	"slices"
	"strconv"
	"strings"

	"stompsh/gateway/broker"
)

// QueueHeaders are the headers that RabbitMQ's plugin passes on as queue arguments. It ignores all others.
var QueueHeaders = []string{
	"x-message-ttl", "x-expires", "x-max-length", "x-max-length-bytes", "x-max-priority", "x-max-age",
	"x-dead-letter-exchange", "x-dead-letter-routing-key", "x-queue-type",
	"x-stream-max-segment-size-bytes", "x-stream-filter-size-bytes",
}

func badNumber(name, value string) error {
	return refuse("Processing error", "%s must be a whole number, not '%s'", name, value)
}

// value returns a header's typed value if it has one, and otherwise its text.
func (r Request) value(header, text string) broker.Value {
	if typed := r.Typed.Get(header); typed != nil {
		return typed
	}
	return broker.String(text)
}

// addArgument appends a header to a queue's arguments, with the type that brokers require if the argument
// is a known one. One of QueueHeaders that is given both with the X-Q- prefix and without is added only once.
func (r Request) addArgument(to *broker.Table, name, header, text string) error {
	value := r.Typed.Get(header)
	if value == nil {
		var err error
		value, err = broker.ParseArgument(name, text)
		if err != nil {
			return refuse("Processing error", "%v", err)
		}
	}
	if !slices.Contains(QueueHeaders, name) || to.Get(name) == nil {
		*to = append(*to, broker.Field{Name: name, Value: value})
	}
	return nil
}

// applyQueueHeaders applies a frame's flag and argument headers to a queue's declaration.
func (r Request) applyQueueHeaders(q broker.Queue, f form) (broker.Queue, error) {
	for _, h := range r.Headers.Distinct() {
		name, prefixed := strings.CutPrefix(h.Name, "X-Q-")
		if (prefixed && f == formClassic) || slices.Contains(QueueHeaders, h.Name) {
			if err := r.addArgument(&q.Arguments, name, h.Name, h.Value); err != nil {
				return q, err
			}
		}
	}
	r.readFlag(&q.Durable, "durable")
	r.readFlag(&q.Exclusive, "exclusive")
	r.readFlag(&q.AutoDelete, "auto-delete")
	return q, nil
}

// readFlag sets flag from a boolean header. It leaves flag alone if the header is missing or has another value.
func (r Request) readFlag(flag *bool, header string) {
	if value, given := ParseFlag(r.Headers.Get(header)); given {
		*flag = value
	}
}

// ParseFlag reads a boolean header as RabbitMQ's plugin does, which also takes Python's spelling.
func ParseFlag(text string) (value, given bool) {
	value = text == "true" || text == "True"
	return value, value || text == "false" || text == "False"
}

// durable reports whether a SUBSCRIBE or UNSUBSCRIBE is about a durable subscription.
func (r Request) durable() (durable bool) {
	r.readFlag(&durable, "persistent")
	r.readFlag(&durable, "durable")
	return durable
}

func (r Request) bindingArguments() (arguments broker.Table) {
	for _, h := range r.Headers.Distinct() {
		if name, ok := strings.CutPrefix(h.Name, "X-B-"); ok {
			arguments = append(arguments, broker.Field{Name: name, Value: r.value(h.Name, h.Value)})
		}
	}
	return arguments
}

func (r Request) consumerArguments() (arguments broker.Table, err error) {
	for _, h := range r.Headers {
		var value broker.Value
		switch h.Name {
		case "x-priority":
			n, err := strconv.ParseInt(h.Value, 10, 32)
			if err != nil {
				return nil, badNumber(h.Name, h.Value)
			}
			value = broker.Int(n)
		case "x-stream-offset":
			value, err = streamOffset(h.Value)
			if err != nil {
				return nil, err
			}
		case "x-stream-filter":
			var filters broker.Array
			for filter := range strings.SplitSeq(h.Value, ",") {
				filters = append(filters, broker.String(filter))
			}
			value = filters
		case "x-stream-match-unfiltered":
			unfiltered, _ := ParseFlag(h.Value)
			value = broker.Bool(unfiltered)
		}
		if value != nil && arguments.Get(h.Name) == nil {
			arguments = append(arguments, broker.Field{Name: h.Name, Value: value})
		}
	}
	return arguments, nil
}

// streamOffset parses x-stream-offset. It is strict, because RabbitMQ closes the whole connection
// when it cannot read an offset.
func streamOffset(text string) (broker.Value, error) {
	kind, digits, _ := strings.Cut(text, "=")
	n, err := strconv.ParseUint(digits, 10, 63)
	switch {
	case text == "first" || text == "last" || text == "next":
		return broker.String(text), nil
	case kind == "offset" && err == nil:
		return broker.Int(n), nil
	case kind == "timestamp" && err == nil:
		return broker.Timestamp(n), nil
	}
	return nil, refuse("Invalid header",
		"x-stream-offset must be first, last, next, offset=N or timestamp=SECONDS, not '%s'", text)
}
