package wiretap

import (
	"bytes"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/amqpwire"
)

// The names of what is neither a STOMP frame nor an AMQP method.
const (
	HeartBeat = "heart-beat"
	// HTTPRequest has the fields method and path, HTTPResponse has status, and both have their headers in lower case.
	HTTPRequest  = "http.request"
	HTTPResponse = "http.response"
	// WebSocketClose has the fields code and reason. SockJS's own close is reported as one too.
	WebSocketClose = "websocket.close"
	// OtherProtocol is a broker's refusal of an AMQP 1.0 client's protocol header. The field wanted says what it would take.
	OtherProtocol = "protocol.refused"
)

// Frame is a STOMP frame, an AMQP method with its content, or a performative of AMQP 1.0. A message that comes in
// several transfers is one Frame. Its headers may hold passwords and tokens.
type Frame struct {
	Direction Direction
	// Name is a command such as SEND, a method such as basic.publish, a performative such as attach, or one of the names above.
	Name string
	// Channel is the client's number for a session of AMQP 1.0, in both directions.
	Channel uint16
	// Size is that of the whole body. Body is nil if it was too large to keep.
	// For a transfer, Size is that of the whole message, and Encoded takes the place of Body.
	Size int
	Body []byte
	// Miscounted is true of a STOMP frame whose body goes on beyond its content-length.
	Miscounted bool

	// Performative is nil but in AMQP 1.0. That of a login holds its password. Session and Link are nil if it is about none.
	Performative amqp10.Performative
	Session      *Session
	Link         *Link
	// Encoded is a transfer's message. It is nil if that was aborted or too large to keep, and on a management link.
	Encoded []byte
	// transfers counts those that a message came in, if there were several.
	transfers int

	// One of head, call and fields holds the rest.
	head   *stompHead
	call   *amqpwire.Call
	fields broker.Table
	// properties is the encoded part of an AMQP content header, or nil.
	properties []byte
}

// Text returns a STOMP header or a string field, or "". It allocates nothing if the frame before had the same.
func (f *Frame) Text(name string) string {
	switch {
	case f.head != nil:
		return f.head.get(name)
	case f.call == nil:
		text, _ := f.fields.Text(name)
		return text
	case f.call.Has(name):
		return f.call.Text(name)
	}
	return ""
}

// Number returns an integer field, or 0.
func (f *Frame) Number(name string) uint64 {
	if f.call != nil && f.call.Has(name) {
		return f.call.Number(name)
	}
	n, _ := f.fields.Int(name)
	return uint64(n)
}

// Flag returns a bit field, or false.
func (f *Frame) Flag(name string) bool {
	return f.Number(name) != 0 || f.fields.Get(name) == broker.Bool(true)
}

// Table returns a table field, or nil.
func (f *Frame) Table(name string) broker.Table {
	if f.call != nil && f.call.Has(name) {
		return f.call.Table(name)
	}
	table, _ := f.fields.Get(name).(broker.Table)
	return table
}

// Fields returns a copy of the fields, without AMQP's secrets or flags that are off. A STOMP frame has none.
func (f *Frame) Fields() broker.Table {
	if f.call != nil {
		return f.call.Fields()
	}
	if f.Performative != nil && f.fields == nil {
		return f.fields10()
	}
	return slices.Clone(f.fields)
}

// Headers returns a copy of a STOMP frame's headers, unescaped.
func (f *Frame) Headers() frames.Headers {
	if f.head == nil {
		return nil
	}
	return f.head.all()
}

// Message returns a copy of an AMQP method's content or a transfer's message, or nil if it has none that can be read.
func (f *Frame) Message() *broker.Message {
	if f.Encoded != nil {
		return f.message10()
	}
	if f.properties == nil {
		return nil
	}
	m := &broker.Message{Exchange: f.Text("exchange"), RoutingKey: f.Text("routing-key"), Body: bytes.Clone(f.Body)}
	d := amqpwire.NewDecoder(f.properties)
	d.Properties(&m.Properties) // Those after a malformed one are left empty, and the broker will refuse the frame.
	return m
}

// Head returns a STOMP frame's headers, or the properties of a message of 0-9-1, still encoded. It is valid as long as the frame is.
func (f *Frame) Head() []byte {
	if f.head != nil {
		return f.head.text
	}
	return f.properties
}

// Redelivered reports whether an AMQP delivery says that its message may have been delivered before.
func (f *Frame) Redelivered() bool {
	if f.Encoded == nil || f.Direction == ToBroker {
		return f.Flag("redelivered")
	}
	m, _ := amqp10.ParseMessage(amqp10.OutlineOf(f.Encoded).Header) // One that is malformed has the default header.
	return !m.Header.FirstAcquirer
}

// Content returns the body of a frame of any protocol. It is valid as long as the frame is.
func (f *Frame) Content() []byte {
	if f.Encoded == nil {
		return f.Body
	}
	if m := f.message10(); m != nil {
		return m.Body
	}
	return nil
}

// Method returns the name of the method that an AMQP close blames, or "".
func (f *Frame) Method() string {
	id := amqpwire.Method(f.Number("class-id")<<16 | f.Number("method-id"))
	if id == 0 {
		return ""
	}
	return id.String()
}

// User returns the name that a CONNECT frame, a connection.start-ok or a sasl-init logs in with, or "".
func (f *Frame) User() string {
	if init, isInit := f.Performative.(*amqp10.SASLInit); isInit {
		return saslUser(init)
	}
	if f.call != nil && f.call.Method == amqpwire.ConnectionStartOK {
		return f.call.Login().User
	}
	return f.Text("login")
}
