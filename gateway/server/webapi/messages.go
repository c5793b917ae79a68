package webapi

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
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

// payload is the body of a published message. It is decoded straight from the request, without a string in between.
type payload struct {
	// isBase64 and maxSize are set before decoding.
	isBase64 bool
	maxSize  int

	given bool
	body  []byte
}

func (p *payload) UnmarshalText(text []byte) error {
	p.given = true
	size := len(text)
	if p.isBase64 {
		size = decodedSize(text)
	}
	// The engine would refuse it in these words too, but only after it had been copied.
	if size > p.maxSize {
		return broker.Refuse(broker.PreconditionFailed,
			"message size %d is larger than configured max size %d", size, p.maxSize)
	}
	if !p.isBase64 {
		p.body = bytes.Clone(text)
		return nil
	}
	p.body = make([]byte, size)
	if _, err := base64.StdEncoding.Decode(p.body, text); err != nil {
		return errors.New("the payload is not base64")
	}
	return nil
}

// decodedSize returns the number of bytes that base64 stands for. Line breaks and padding stand for none.
func decodedSize(text []byte) int {
	digits := len(text)
	for _, ignored := range []string{"\r", "\n", "="} {
		digits -= bytes.Count(text, []byte(ignored))
	}
	return base64.RawStdEncoding.DecodedLen(digits)
}

// jsonSize is the number of bytes in which a JSON value is written.
type jsonSize int

func (s *jsonSize) UnmarshalJSON(text []byte) error {
	*s = jsonSize(len(text))
	return nil
}

// checkPublishSize refuses a publish in which anything but the payload is large.
func checkPublishSize(text []byte) error {
	if len(text) <= maxObject {
		return nil
	}
	var sizes struct {
		Payload jsonSize `json:"payload"`
	}
	if json.Unmarshal(text, &sizes) != nil {
		return errNotJSON
	}
	if len(text)-int(sizes.Payload) > maxObject {
		return tooLarge("the body without its payload", maxObject)
	}
	return nil
}

func (r *request) decodeMessage(exchange string) (*broker.Message, error) {
	if err := checkPublishSize(r.body); err != nil {
		return nil, err
	}
	var given struct {
		RoutingKey string          `json:"routing_key"`
		Properties json.RawMessage `json:"properties"`
		Payload    payload         `json:"payload"`
	}
	encoding := gjson.GetBytes(r.body, "payload_encoding").Str
	given.Payload = payload{isBase64: encoding == "base64", maxSize: r.engine.MaxBody()}
	// The payload is not among the required keys, because looking for one copies its value.
	if err := unmarshal(r.body, &given, "properties", "routing_key", "payload_encoding"); err != nil {
		return nil, err
	}
	if !given.Payload.given {
		return nil, missingKey("payload")
	}
	if encoding != "string" && encoding != "base64" {
		return nil, badRequest("payload_encoding is string or base64")
	}
	decoded, err := decodeProperties(given.Properties)
	if err != nil {
		return nil, err
	}
	return &broker.Message{
		Exchange:   exchange,
		RoutingKey: given.RoutingKey,
		Properties: decoded,
		Body:       given.Payload.body,
	}, nil
}

func publish(r *request) error {
	exchange := r.exchange("exchange")
	if _, err := r.vhost().ExchangeReport(exchange); err != nil {
		return missing("exchange")
	}
	return r.withBody(maxBody, func() error {
		m, err := r.decodeMessage(exchange)
		if err != nil {
			return err
		}
		return r.publishAsUser(m)
	})
}

func (r *request) publishAsUser(m *broker.Message) error {
	return r.asClient(func(conn *engine.Conn) error {
		confirmed := make(chan broker.Outcome, 1)
		conn.Publish(r.Context(), m, func(o broker.Outcome) { confirmed <- o })
		outcome := <-confirmed
		if refusal, refused := errors.AsType[*broker.Refusal](outcome.Err); refused {
			return badRequest(refusal.Error())
		}
		return answer(r, map[string]bool{"routed": outcome.Routed}, outcome.Err)
	})
}
