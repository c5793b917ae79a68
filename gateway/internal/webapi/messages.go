package webapi

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"unicode/utf8"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/engine"
)

func messageRoutes() []route {
	return []route{
		{"POST exchanges/{vhost}/{exchange}/publish", broker.Management, publish},
		{"POST queues/{vhost}/{queue}/get", broker.Management, get},
	}
}

// properties are a message's, under the API's names.
type properties struct {
	ContentType     string       `json:"content_type,omitempty"`
	ContentEncoding string       `json:"content_encoding,omitempty"`
	CorrelationID   string       `json:"correlation_id,omitempty"`
	ReplyTo         string       `json:"reply_to,omitempty"`
	Expiration      string       `json:"expiration,omitempty"`
	MessageID       string       `json:"message_id,omitempty"`
	Type            string       `json:"type,omitempty"`
	UserID          string       `json:"user_id,omitempty"`
	AppID           string       `json:"app_id,omitempty"`
	Headers         broker.Table `json:"headers,omitzero"`
	Timestamp       int64        `json:"timestamp,omitempty"`
	DeliveryMode    uint8        `json:"delivery_mode,omitempty"`
	Priority        uint8        `json:"-"`
	HasPriority     bool         `json:"-"`
}

// withPriority adds the one property for which zero is not none.
type withPriority struct {
	properties
	Given *uint8 `json:"priority,omitempty"`
}

// noProperties is how RabbitMQ writes an empty set of them.
const noProperties = "[]"

func encodeProperties(p broker.Properties) json.RawMessage {
	all := withPriority{properties: properties(p)}
	if p.HasPriority {
		all.Given = &p.Priority
	}
	if text := encode(all); string(text) != "{}" {
		return text
	}
	return json.RawMessage(noProperties)
}

func decodeProperties(text json.RawMessage) (broker.Properties, error) {
	var all withPriority
	if string(text) != noProperties && json.Unmarshal(text, &all) != nil {
		return broker.Properties{}, badRequest("a property has a value of the wrong type")
	}
	if all.Given != nil {
		all.Priority = *all.Given
		all.HasPriority = true
	}
	return broker.Properties(all.properties), nil
}

// payload is the part that a published and a fetched message share.
type payload struct {
	RoutingKey string          `json:"routing_key"`
	Properties json.RawMessage `json:"properties"`
	Payload    string          `json:"payload"`
	Encoding   string          `json:"payload_encoding"`
}

func (p payload) message(exchange string) (m *broker.Message, err error) {
	m = &broker.Message{Exchange: exchange, RoutingKey: p.RoutingKey}
	switch p.Encoding {
	case "string":
		m.Body = []byte(p.Payload)
	case "base64":
		if m.Body, err = base64.StdEncoding.DecodeString(p.Payload); err != nil {
			return nil, badRequest("the payload is not base64")
		}
	default:
		return nil, badRequest("payload_encoding is string or base64")
	}
	m.Properties, err = decodeProperties(p.Properties)
	return m, err
}

func publish(r *request) error {
	if _, err := r.vhost().ExchangeReport(r.exchange("exchange")); err != nil {
		return missing("exchange")
	}
	var given payload
	if err := decode(r, &given, "properties", "routing_key", "payload", "payload_encoding"); err != nil {
		return err
	}
	m, err := given.message(r.exchange("exchange"))
	if err != nil {
		return err
	}
	return r.asUser(func(conn *engine.Conn) error {
		confirmed := make(chan broker.Outcome, 1)
		conn.Publish(r.Context(), m, func(o broker.Outcome) { confirmed <- o })
		outcome := <-confirmed
		if refusal, refused := errors.AsType[*broker.Refusal](outcome.Err); refused {
			return badRequest(refusal.Error())
		}
		return answer(r, map[string]bool{"routed": outcome.Routed}, outcome.Err)
	})
}

// maxFetched ends a get early, once its messages have this many bytes.
const maxFetched = 8 << 20

var verdicts = map[string]broker.Verdict{
	"ack_requeue_true": broker.Requeue, "ack_requeue_false": broker.Ack, "reject_requeue_true": engine.Failed, "reject_requeue_false": broker.Reject,
}

type fetched struct {
	payload
	Size        int    `json:"payload_bytes"`
	Redelivered bool   `json:"redelivered"`
	Exchange    string `json:"exchange"`
	Left        int    `json:"message_count"`
}

type getOptions struct {
	Count    json.Number `json:"count"`
	AckMode  string      `json:"ackmode"`
	Encoding string      `json:"encoding"`
	Truncate json.Number `json:"truncate"`
}

func (o getOptions) describe(d *broker.Delivery, left int) fetched {
	body := d.Body
	if limit, err := o.Truncate.Int64(); err == nil && limit >= 0 {
		body = body[:min(int64(len(body)), limit)]
	}
	p := payload{RoutingKey: d.RoutingKey, Properties: encodeProperties(d.Properties), Payload: string(body), Encoding: "string"}
	if o.Encoding == "base64" || !utf8.Valid(body) {
		p.Payload = base64.StdEncoding.EncodeToString(body)
		p.Encoding = "base64"
	}
	return fetched{p, len(d.Body), d.Redelivered, d.Exchange, left}
}

// get settles the messages only after the answer has been written, so that a client which has gone loses none.
func get(r *request) error {
	if _, err := r.vhost().QueueReport(r.values["queue"], false); err != nil {
		return missing("queue")
	}
	var options getOptions
	if err := decode(r, &options, "count", "ackmode", "encoding"); err != nil {
		return err
	}
	count, err := options.Count.Int64()
	verdict, known := verdicts[options.AckMode]
	if err != nil || !known || options.Encoding != "auto" && options.Encoding != "base64" {
		return badRequest("count is a whole number, encoding is auto or base64, and ackmode is ack_requeue_true or one of its like")
	}
	return r.asUser(func(conn *engine.Conn) error {
		channel, err := conn.GetChannel()
		if err != nil {
			return err
		}
		all := []fetched{}
		for size := 0; int64(len(all)) < count && size < maxFetched; {
			d, left, err := channel.Get(r.values["queue"], false)
			if err != nil {
				return err
			}
			if d == nil {
				break
			}
			one := options.describe(d, left)
			all = append(all, one)
			size += len(one.Payload) + len(one.Properties) + 256
		}
		writeJSON(r.writer, http.StatusOK, all)
		if cmp.Or(http.NewResponseController(r.writer).Flush(), r.Context().Err()) == nil {
			_ = channel.Settle(0, true, verdict) // If the connection has ended, they are back in the queue.
		}
		return nil
	})
}
