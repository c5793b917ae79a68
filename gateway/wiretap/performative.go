package wiretap

import (
	"bytes"
	"strings"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/amqpwire"
	"stompsh/gateway/formats/convert"
)

// fields10 returns a performative's fields for people to read. Those of a terminus, a state or an error are among the rest.
func (f *Frame) fields10() (fields broker.Table) {
	if _, isAttach := f.Performative.(*amqp10.Attach); f.Link != nil && f.Link.Address != "" && !isAttach {
		fields = append(fields, textField("address", f.Link.Address))
	}
	fields = appendFields(fields, "", amqp10.Fields(f.Performative))
	switch f.Performative.(type) {
	case *amqp10.SASLInit:
		if user := f.User(); user != "" {
			fields = append(fields, textField("user", user))
		}
	case *amqp10.Transfer:
		if f.transfers > 1 {
			fields = append(fields, broker.Field{Name: "transfers", Value: broker.Int(f.transfers)})
		}
		// The other protocols' view of a message lacks these two.
		properties := f.properties10()
		for _, field := range []broker.Field{textField("to", properties.To), textField("subject", properties.Subject)} {
			if field.Value != broker.String("") {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

func roleOf(isReceiver bool) broker.String {
	if isReceiver {
		return "receiver"
	}
	return "sender"
}

func appendFields(fields broker.Table, prefix string, given amqp10.Map) broker.Table {
	for _, pair := range given {
		name, _ := amqp10.Name(pair.Key)
		described, _ := pair.Value.(amqp10.Described)
		inner, isComposite := described.Named()
		number, isNumber := amqp10.Integer(pair.Value)
		switch {
		case name == "challenge", name == "additional-data":
			// A password can be guessed from these.
		case name == "role":
			fields = append(fields, broker.Field{Name: name, Value: roleOf(pair.Value == amqp10.Bool(true))})
		case pair.Value == amqp10.Bool(false), name == "message-format" && number == 0:
		case name == "snd-settle-mode" && isNumber:
			fields = append(fields, textField(name, nameOf(number, "unsettled", "settled", "mixed")))
		case name == "rcv-settle-mode" && isNumber:
			fields = append(fields, textField(name, nameOf(number, "first", "second")))
		case name == "code" && isNumber:
			fields = append(fields, textField(name, nameOf(number, "ok", "auth", "sys", "sys-perm", "sys-temp")))
		case !isComposite:
			fields = append(fields, broker.Field{Name: prefix + name, Value: valueOf(pair.Value)})
		case name == "source", name == "target":
			fields = append(fields, textField(name, plainText(inner.Get("address"))))
			fields = appendFields(fields, name+"-", inner.Without("address"))
		case name == "error":
			fields = appendFields(fields, prefix, inner)
		default:
			fields = append(fields, textField(prefix+name, amqp10.DescriptorOf(described.Descriptor).String()))
			fields = appendFields(fields, prefix, inner)
		}
	}
	return fields
}

func nameOf(number int64, names ...string) string {
	if number < 0 || number >= int64(len(names)) {
		return amqp10.Text(amqp10.Long(number))
	}
	return names[number]
}

func valueOf(v amqp10.Value) broker.Value {
	if number, isNumber := amqp10.Integer(v); isNumber {
		return broker.Int(number)
	}
	if _, isBinary := v.(amqp10.Binary); !isBinary {
		if value := convert.ValueFrom10(v); value != nil {
			return value
		}
	}
	return broker.String(amqp10.Text(v))
}

func textField(name, text string) broker.Field {
	return broker.Field{Name: name, Value: broker.String(text)}
}

// plainText is amqp10.Text, but for a string, which is not quoted, and for null, which is empty.
func plainText(v amqp10.Value) string {
	if text, isText := amqp10.Name(v); isText || v == nil {
		return text
	}
	return amqp10.Text(v)
}

// properties10 returns those of a transfer's message. They are empty if it has none, or cannot be read.
func (f *Frame) properties10() amqp10.Properties { return amqp10.OutlineOf(f.Encoded).ReadProperties() }

func (f *Frame) message10() *broker.Message {
	parsed, err := amqp10.ParseMessage(bytes.Clone(f.Encoded))
	if err != nil || f.properties10().To == tokensPath {
		return nil
	}
	m, err := convert.From10(parsed)
	if err != nil {
		return nil
	}
	if f.Direction == ToBroker {
		m.Exchange, m.RoutingKey, _ = f.Route()
	}
	return m
}

// Route returns the exchange and the key that a client's transfer is published to, if its address is one that RabbitMQ knows.
func (f *Frame) Route() (exchange, key string, isKnown bool) {
	if f.Link.Address == "" {
		to := f.properties10().To
		exchange, key, isKnown = RouteOf(to)
		return exchange, key, isKnown && !IsV1Address(to)
	}
	exchange, key, isKnown = RouteOf(f.Link.Address)
	if key == "" && IsV1Address(f.Link.Address) {
		key = f.properties10().Subject
	}
	return exchange, key, isKnown
}

// IsV1Address reports whether an address is in the form that RabbitMQ had before 4.0, which is that of STOMP's destinations.
func IsV1Address(address string) bool {
	isV2 := strings.HasPrefix(address, "/queues/") || strings.HasPrefix(address, "/exchanges/")
	return !isV2 && address != "" && address != amqp10.ManagementAddress
}

// RouteOf returns the exchange and the key in an address of either form. For a queue's, they are the default exchange and its name.
func RouteOf(address string) (exchange, key string, isKnown bool) {
	if queue, isQueue := strings.CutPrefix(address, "/queues/"); isQueue {
		return "", unescape(queue), queue != ""
	}
	if rest, isExchange := strings.CutPrefix(address, "/exchanges/"); isExchange {
		exchange, key, _ = strings.Cut(rest, "/")
		return unescape(exchange), unescape(key), exchange != "" && !strings.Contains(key, "/")
	}
	if !strings.HasPrefix(address, "/") {
		return "", address, address != ""
	}
	exchange, key, err := adapter.AddressOf(address)
	return exchange, key, err == nil || address == "/queue"
}

func saslUser(p *amqp10.SASLInit) string {
	return amqpwire.LoginOf(string(p.Mechanism), string(p.Response)).User
}
