package msgfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
)

// parseObject reads one JSON object of any known kind. It returns a nil Message for one of the shell's other events.
func parseObject(o gjson.Result) (Record, error) {
	switch {
	case !o.IsObject():
		return Record{}, errors.New("it is JSON, but not an object")
	case o.Get("stompsh").Exists():
		return parseRecord(o)
	case o.Get("payload_encoding").Exists():
		return parseAPIMessage(o)
	case o.Get("RoutingKey").Exists():
		return parseRabtap(o)
	case o.Get("type").Str == "message" && o.Get("headers").IsObject():
		return parseShellOutput(o)
	case o.Get("type").Type == gjson.String && o.Get("type").Str != "message":
		return Record{}, nil
	}
	return Record{}, errors.New("it is JSON, but no message; to send each line as a body, use send --lines")
}

// deliveryHeaders describe one delivery of a message over STOMP, and are no part of the message.
var deliveryHeaders = []string{"destination", "subscription", "message-id", "ack", "redelivered", "content-length"}

func isOfDelivery(h frames.Header) bool {
	return stompclient.IsOwnReceipt(h) || slices.Contains(deliveryHeaders, h.Name)
}

// FromFrame returns what a MESSAGE frame tells of its message. The exchange and key are empty if the
// destination is not one of RabbitMQ's forms.
func FromFrame(f frames.Frame) Record {
	destination := f.Headers.Get("destination")
	own := slices.DeleteFunc(slices.Clone(f.Headers.Distinct()), isOfDelivery)
	headers := append(frames.Headers{{Name: "destination", Value: destination}}, own...)
	m, err := adapter.MessageOf(adapter.Request{Frame: frames.Frame{Command: f.Command, Headers: headers, Body: f.Body}})
	if err != nil {
		// This is another broker's destination, or a header that does not fit the AMQP property of its name.
		m = &broker.Message{Body: f.Body}
		for _, h := range own {
			m.Headers = append(m.Headers, broker.Field{Name: h.Name, Value: broker.String(h.Value)})
		}
	}
	m.ReplyTo = strings.TrimPrefix(m.ReplyTo, "/reply-queue/")
	if f.Headers.Get("persistent") == "1" {
		m.DeliveryMode = 1
	}
	return Record{Message: m, Destination: destination}
}

// parseBody reads the field that holds a body. One that is absent, or is not a string, is never taken for empty.
func parseBody(o gjson.Result, field, encoding string) ([]byte, error) {
	value := o.Get(field)
	switch {
	case !value.Exists():
		return nil, fmt.Errorf("it has no %s", field)
	case value.Type != gjson.String:
		return nil, fmt.Errorf("%s: it must be a string", field)
	case encoding == "string":
		return []byte(value.Str), nil
	case encoding != "base64":
		return nil, fmt.Errorf("%s: its encoding must be string or base64, not %.20q", field, encoding)
	}
	body, err := parseBase64(value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return body, nil
}

func parseShellOutput(o gjson.Result) (Record, error) {
	field, encoding := "body", "string"
	if o.Get("body_base64").Exists() {
		field, encoding = "body_base64", "base64"
	}
	body, err := parseBody(o, field, encoding)
	if err != nil {
		return Record{}, err
	}
	f := frames.Frame{Command: frames.Message, Body: body}
	for name, value := range o.Get("headers").ForEach {
		f.Headers.Add(name.Str, value.String())
	}
	r := FromFrame(f)
	r.Origin = ShellOutput
	typed, err := parsePlainTable(o.Get("typed_headers"))
	r.Headers = r.Headers.WithAll(typed)
	return r, err
}

// parseAPIMessage reads an element of the answer to POST /api/queues/VHOST/NAME/get.
func parseAPIMessage(o gjson.Result) (Record, error) {
	m := &broker.Message{Exchange: o.Get("exchange").Str, RoutingKey: o.Get("routing_key").Str}
	r := Record{Message: m, Origin: ManagementAPI}
	var err error
	m.Body, err = parseBody(o, "payload", o.Get("payload_encoding").String())
	if err != nil {
		return r, err
	}
	if size := o.Get("payload_bytes"); size.Exists() && int(size.Int()) != len(m.Body) {
		return r, fmt.Errorf("the payload has %d of its %d bytes; get it again without truncate", len(m.Body), size.Int())
	}
	for name, value := range o.Get("properties").ForEach {
		switch name.Str {
		case "headers":
			m.Headers, err = parsePlainTable(value)
		case "cluster_id": // AMQP 0-9-1 reserves it, and no client can send it.
		default:
			err = parseProperty(name.Str, value, &m.Properties)
		}
		if err != nil {
			return r, fmt.Errorf("properties: %.40s: %w", name.Str, err)
		}
	}
	return r, nil
}

// parsePlainTable reads headers that were written without their types. The times in x-death get theirs back,
// since consumers and brokers read those.
func parsePlainTable(fields gjson.Result) (broker.Table, error) {
	var table broker.Table
	if !fields.Exists() {
		return nil, nil
	}
	if err := table.UnmarshalJSON([]byte(fields.Raw)); err != nil {
		return nil, errNotObject
	}
	deaths, _ := table.Get("x-death").(broker.Array)
	for i, entry := range deaths {
		death, isTable := entry.(broker.Table)
		if !isTable {
			continue
		}
		text := broker.Text(death.Get("time"))
		if date, err := time.Parse(time.RFC3339, text); err == nil {
			deaths[i] = death.With("time", broker.Timestamp(date.Unix()))
		} else if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
			deaths[i] = death.With("time", broker.Timestamp(seconds))
		}
	}
	return table, nil
}
