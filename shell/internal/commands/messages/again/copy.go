// Package again makes the copy of a message that resend publishes, and the text in which a person edits it.
package again

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/message/death"
	"stompsh/shell/internal/output/event"
)

// Receiver is the broker that a copy is for.
type Receiver struct {
	Dialect dialect.Dialect
	// AMQP is true if it takes a whole message, and not only what a frame can carry.
	AMQP bool
	Now  time.Time
}

// Copy is a message as it can be published again.
type Copy struct {
	broker.Message
	// Home is the destination that it was first published to. If that cannot be seen it is empty, and Homeless says why.
	Home, Homeless string

	to Receiver
	// counted is true if the original's frame had a content-length, which to ActiveMQ and Artemis makes it bytes, not text.
	counted bool
}

// bookkeeping names the headers in which brokers record what has happened to one message. None of it is true of a copy.
var bookkeeping = []string{
	"x-death", guard.DeliveryCount, "x-acquired-count", "x-stream-offset",
	"original-destination", "originalExpiration", "dlqDeliveryFailureCause", "JMSXDeliveryCount", "scheduledJobId",
}

func isBookkeeping(f broker.Field) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(f.Name, prefix) }
	return slices.Contains(bookkeeping, f.Name) ||
		slices.ContainsFunc([]string{"x-first-death-", "x-last-death-", "_AMQ_ORIG_", "_AMQ_ACTUAL_EXPIRY"}, hasPrefix) ||
		stompclient.IsOwnReceipt(frames.Header{Name: f.Name, Value: broker.Text(f.Value)})
}

// CopyOf returns a message without its bookkeeping.
func CopyOf(m event.Message, to Receiver) Copy {
	c := Copy{to: to, counted: m.Frame.Headers.Has("content-length")}
	switch {
	case m.Source != nil:
		c.Message = *m.Source
	case to.Dialect.Exchanges && isAddress(m.Frame.Headers):
		c.Message = *msgfile.FromFrame(m.Frame).Message
	default:
		// The properties are read only under a destination of RabbitMQ's.
		f := m.Frame
		f.Headers = slices.Clone(f.Headers)
		f.Headers.Set("destination", "/queue/unknown")
		c.Message = *msgfile.FromFrame(f).Message
		c.Exchange, c.RoutingKey = "", ""
	}
	if to.Dialect.Exchanges {
		c.findOrigin()
	} else {
		c.adaptToOtherServer(m.Frame.Headers)
	}
	c.Headers = slices.DeleteFunc(slices.Clone(c.Headers), isBookkeeping)
	return c
}

func isAddress(h frames.Headers) bool {
	_, _, err := adapter.AddressOf(h.Get("destination"))
	return err == nil || h.Has("exchange")
}

// findOrigin looks behind a dead letter's address, which is that of its dead-letter exchange.
func (c *Copy) findOrigin() {
	exchange, key := c.Exchange, c.RoutingKey
	first, _ := death.First(&c.Message)
	diedIn, dead := c.Headers.Text("x-first-death-queue")
	if originalExchange, originalKey, known := first.Address(); known {
		exchange, key = originalExchange, originalKey
	} else if cameBy, _ := c.Headers.Text("x-first-death-exchange"); dead && cameBy == "" {
		exchange, key = "", diedIn
	} else if dead {
		c.Homeless = "it died in " + diedIn + ", and STOMP does not carry the x-death header with its key"
		return
	}
	encode := adapter.Destination
	if c.to.Dialect.Name == dialect.RabbitMQ.Name {
		encode = pluginDestination
	}
	switch {
	case exchange != "":
		c.Home = encode(exchange, key)
	case key != "":
		c.Home = "/amq" + encode("", key) // The form /queue/ would declare it again, perhaps with other arguments.
	default:
		c.Homeless = "its destination is no exchange or queue here"
	}
}

// pluginDestination is adapter.Destination for RabbitMQ's plugin, which decodes no escape but that of a slash.
func pluginDestination(exchange, key string) string {
	exchange, key = adapter.EscapeSlashes(exchange), adapter.EscapeSlashes(key)
	switch {
	case exchange == "":
		return "/queue/" + key
	case key == "":
		return "/exchange/" + exchange
	case exchange == "amq.topic":
		return "/topic/" + key
	}
	return "/exchange/" + exchange + "/" + key
}

// adaptToOtherServer is for a server without exchanges, where a destination is only a name.
func (c *Copy) adaptToOtherServer(delivered frames.Headers) {
	c.Home = delivered.Get("destination")
	for _, name := range []string{"original-destination", "_AMQ_ORIG_ADDRESS"} {
		if original := delivered.Get(name); original != "" {
			c.Home = original
		}
	}
	c.Homeless = "it came without a destination"
	if name := c.to.Dialect.Name; name != dialect.ActiveMQ.Name && name != dialect.Artemis.Name {
		return
	}
	// These servers stamp each message themselves, and its expiry is a date, which may have passed. The copy lives as long anew.
	expires, _ := strconv.ParseInt(delivered.Get("expires"), 10, 64)
	c.Headers = c.Headers.Without("expires")
	if c.Timestamp > 0 && expires > c.Timestamp {
		c.Headers = c.Headers.With("expires", broker.String(strconv.FormatInt(c.to.Now.UnixMilli()+expires-c.Timestamp, 10)))
	}
	c.Timestamp = 0
}

// steering are the headers that would mean something to the connection, if a SEND had them.
var steering = []string{"redelivered", "message-id", "receipt", "transaction"}

// Request returns the SEND that publishes the copy, and what the user should know of it.
func (c Copy) Request(destination string) (_ adapter.Request, remarks []string) {
	m := c.Message
	for _, name := range []string{"CC", "BCC"} {
		if m.Headers.Get(name) != nil {
			m.Headers = m.Headers.Without(name)
			remarks = append(remarks, "the "+name+" header is stripped, or the broker would send further copies by it")
		}
	}
	if !c.to.AMQP {
		var retyped []string
		if m.Headers, retyped = asText(m.Headers); retyped != nil {
			remarks = append(remarks, "STOMP carries only text, so the copy has no types for: "+strings.Join(retyped, ", "))
		}
	}
	f := adapter.FrameOf(broker.Delivery{Message: &m})
	f.Command = frames.Send
	f.Headers = slices.DeleteFunc(f.Headers, func(h frames.Header) bool {
		return slices.Contains(steering, h.Name) || h.Name == "content-length"
	})
	f.Headers.Set("destination", destination)
	if c.counted && !c.to.Dialect.Exchanges {
		f.Headers.Add("content-length", strconv.Itoa(len(m.Body)))
	}
	if c.to.AMQP {
		return adapter.Request{Frame: f, Exact: &m}, remarks
	}
	if m.ReplyTo != "" {
		f.Headers.Set("reply-to", m.ReplyTo)
	}
	return adapter.Request{Frame: f}, remarks
}

func asText(headers broker.Table) (texts broker.Table, retyped []string) {
	for _, f := range headers {
		if _, isText := f.Value.(broker.String); !isText {
			retyped = append(retyped, f.Name)
		}
		texts = append(texts, broker.Field{Name: f.Name, Value: broker.String(broker.Text(f.Value))})
	}
	return texts, retyped
}
