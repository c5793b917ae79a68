package gateway

import (
	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/internal/adapter"
)

// The types of a STOMP session in this process.
type (
	// Session is one STOMP connection to a broker.
	Session = adapter.Session
	// Client is whoever a Session works for.
	Client = adapter.Client
	// Request is a client's frame.
	Request = adapter.Request
	// Subscription is what a SUBSCRIBE became.
	Subscription = adapter.Subscription
	// Ending says how a subscription ended.
	Ending = adapter.Ending
	// AckMode is the value of SUBSCRIBE's ack header.
	AckMode = adapter.AckMode
	// Tally sums up the broker's answers to a run of SENDs.
	Tally = adapter.Tally
	// DeclareError is the failure of a declare that a frame implied.
	DeclareError = adapter.DeclareError
)

// The ack modes.
const (
	AckAuto       = adapter.AckAuto
	AckClient     = adapter.AckClient
	AckIndividual = adapter.AckIndividual
)

// NewSession returns a session that awaits CONNECT. name labels its connection at the broker, and
// id is its STOMP session id.
func NewSession(b broker.Broker, client Client, name, id string) *Session {
	return adapter.New(b, client, name, id)
}

// Destination returns the STOMP destination that leads to an exchange with a routing key.
func Destination(exchange, key string) string { return adapter.Destination(exchange, key) }

// MessageOf returns the message that a SEND would publish, or the refusal that it would meet in the gateway.
func MessageOf(send Request) (*broker.Message, error) { return adapter.MessageOf(send) }

// FrameOf returns a delivery as a MESSAGE frame, without the headers that a subscription adds.
func FrameOf(d broker.Delivery) frames.Frame { return adapter.FrameOf(d) }

// Plan returns what a SUBSCRIBE would become in the gateway, as far as that is known without a broker.
func Plan(subscribe Request) (Subscription, error) { return adapter.Plan(subscribe) }
