// Package event defines the shell's output records. Package render formats them as text or JSON.
//
// The JSON names here are what programs read, so they must not change.
package event

import (
	"encoding/json"
	"time"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/message/body"
)

// Event is one output record.
type Event interface {
	// Type is the "type" of its JSON object.
	Type() string
}

// Output is where events are written. It may buffer them until Flush.
type Output interface {
	Emit(Event)
	// Flush returns nil once the events so far have been handed to the user.
	Flush() error
}

// Step echoes a step of a script before it runs.
type Step struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Text   string `json:"text"`
	Prompt string `json:"-"`
}

// Note tells the user something worth knowing when nothing has failed.
type Note struct {
	Text    string   `json:"text"`
	Details []string `json:"details,omitempty"`
	// Warning is true if an expectation passed without proving anything. The test command repeats such a note.
	Warning bool `json:"warning,omitempty"`
}

// Effect is what a step would do, in a dry run.
type Effect struct {
	// Does is what the step's words ask for, and Harms are what it would do beyond them.
	Does  string `json:"does"`
	Harms []Harm `json:"harms"`
	// ReadOnly is true if the step would be refused because its broker is read-only.
	ReadOnly bool `json:"read_only"`
}

// Harm is one way in which a step would go beyond its words.
type Harm struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
	// Seen is false for a harm that only cannot be ruled out.
	Seen bool `json:"seen"`
	// Flag consents to it, and Allowed is true if the step has that flag.
	Flag    string `json:"flag"`
	Allowed bool   `json:"allowed"`
}

// Error is a failed step, or a lost connection.
type Error struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text"`
	// Code is the broker's reply code, if it gave one.
	Code broker.Code `json:"code,omitempty"`
	// Details are lines on the cause and the fix.
	Details []string `json:"details,omitempty"`
	// Expected is true if the next step is an "expect error".
	Expected bool `json:"expected,omitempty"`
}

// Passed is an expectation that held.
type Passed struct {
	Text string `json:"text"`
}

// Echo is the output of echo.
type Echo struct {
	Text string `json:"text"`
}

// Help is a page of help.
type Help struct {
	Text string `json:"text"`
}

// Layer is where a Trace comes from.
type Layer string

// The layers.
const (
	FrameOut Layer = "frame out"
	FrameIn  Layer = "frame in"
	AMQP     Layer = "amqp"
	Engine   Layer = "engine"
	// PerformativeOut and PerformativeIn are the frames of the shell's own connections of AMQP 1.0.
	PerformativeOut Layer = "amqp10 out"
	PerformativeIn  Layer = "amqp10 in"
)

// Trace is a frame, a method, or something that the engine did.
type Trace struct {
	Connection string `json:"connection,omitempty"`
	// Outside is true if the connection is another program's, made to one of the shell's listeners.
	Outside bool         `json:"outside,omitempty"`
	Layer   Layer        `json:"layer"`
	Name    string       `json:"name"`
	Fields  broker.Table `json:"fields"`
	Body    []byte       `json:"-"`
}

// Connected is a connection that opened.
type Connected struct {
	Connection string `json:"connection"`
	Broker     string `json:"broker"`
	Vhost      string `json:"vhost"`
	Version    string `json:"version"`
	// Transport says what a WebSocket connection runs over, with its subprotocol.
	Transport string `json:"transport,omitempty"`
	// OverAMQP is true if the broker is spoken to in AMQP. Version is then the STOMP in which frames are typed.
	OverAMQP bool `json:"over_amqp,omitempty"`
	// OverAMQP10 is true if that AMQP is 1.0, or if the engine takes the messages as those of 1.0.
	OverAMQP10 bool `json:"over_amqp10,omitempty"`
}

// Disconnected is a connection that was closed or crashed.
type Disconnected struct {
	Connection string `json:"connection"`
	Crashed    bool   `json:"crashed"`
	// Of its unsettled messages, Requeued went back to a queue, and Discarded were deleted with theirs.
	Requeued  int `json:"requeued"`
	Discarded int `json:"discarded,omitempty"`
	// MayBeDiscarded counts those of which the shell cannot tell whether their queue outlived it.
	MayBeDiscarded int `json:"may_be_discarded,omitempty"`
	// Deleted are the queues that were deleted when it closed.
	Deleted []string `json:"deleted_queues,omitempty"`
}

// Subscribed is a new subscription.
type Subscribed struct {
	Connection  string `json:"connection"`
	ID          string `json:"subscription"`
	Destination string `json:"destination"`
	// Queue is empty if the broker does not reveal the queue's name.
	Queue    string          `json:"queue,omitempty"`
	Private  bool            `json:"private"`
	Created  bool            `json:"created"`
	Binding  *broker.Binding `json:"binding,omitempty"`
	Ack      string          `json:"ack"`
	Prefetch int             `json:"prefetch"`
	// Declared is the queue's declaration, if this subscription created it.
	Declared *broker.Queue `json:"declared,omitempty"`
}

// Unsubscribed is a subscription that UNSUBSCRIBE ended.
type Unsubscribed struct {
	Connection string `json:"connection"`
	ID         string `json:"subscription"`
	Queue      string `json:"queue,omitempty"`
	Private    bool   `json:"private"`
	Deleted    bool   `json:"deleted"`
	Requeued   int    `json:"requeued"`
	// Discarded counts the messages that were deleted with the queue. It is nil if the broker does not tell.
	Discarded *int `json:"discarded"`
	// MayBeDeleted is true if the shell cannot tell whether the queue was auto-deleted with its last consumer.
	MayBeDeleted bool `json:"may_be_deleted,omitempty"`
}

// Sent sums up one step's confirmed messages.
type Sent struct {
	Connection string `json:"connection"`
	Count      int    `json:"count"`
	Unrouted   int    `json:"unrouted"`
	// Queues are those that the last message reached, if the broker reveals them.
	Queues []string `json:"queues,omitempty"`
	// Blind is true if the broker does not say whether a message was routed.
	Blind bool `json:"routing_unknown,omitempty"`
	// Unconfirmed is true if the server sends no receipts, so that the messages are only known to have been written.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// Message is a message that arrived.
type Message struct {
	N            int
	Connection   string
	Subscription string
	Frame        frames.Frame
	// Source is the AMQP message, or nil if the message came from a remote STOMP broker.
	Source *broker.Message
	// Pattern is the subscription's destination. It is set only if the destination has wildcards that a
	// remote STOMP broker matched by its own rules, with no binding that the shell knows of.
	Pattern string
	// Arrived is when a live broker delivered it to the prompt. It is zero anywhere else.
	Arrived time.Time
	// Part, unless it is nil, is printed in place of the body and the headers.
	Part json.RawMessage
	// Fetched is true if a step has taken it from a queue to look at, so that it came by no subscription.
	Fetched bool
	// Muted is true if it is not to be printed.
	Muted bool
	// Full asks for every header and the whole body.
	Full bool
	// Paced is true if it is acknowledged for having been shown, so that it must be printed even in a flood.
	Paced bool
	// Codec is how its body is to be decoded.
	Codec body.Codec
}

// Decode returns the body as people read it. On failure it also returns the body as far as it could be decoded.
func (m Message) Decode() (body.Decoded, error) {
	h := m.Frame.Headers
	return m.Codec.Decode(body.Body{
		Bytes: m.Frame.Body, ContentType: h.Get("content-type"), ContentEncoding: h.Get("content-encoding"), Type: h.Get("type"),
	})
}

// Settled is an ACK or NACK that took effect.
type Settled struct {
	Connection string `json:"connection"`
	// Verdict is acknowledged, requeued or rejected; or nacked, where the server's dialect does not say what follows.
	Verdict string `json:"verdict"`
	First   int    `json:"first"`
	Last    int    `json:"last"`
	Count   int    `json:"count"`
	// OneByOne is true if each of several messages had a frame of its own.
	OneByOne bool `json:"-"`
}

// Receipt is a RECEIPT frame.
type Receipt struct {
	Connection string `json:"connection"`
	ID         string `json:"id"`
}

// Transaction is a step in a transaction's life.
type Transaction struct {
	Connection string `json:"connection"`
	Name       string `json:"transaction"`
	// Action is begun, held, committed or aborted.
	Action string `json:"action"`
	Frames int    `json:"frames"`
}

// Change is a change to the topology, or to something else that the shell made.
type Change struct {
	// Action is a past participle: declared, exists, deleted, purged, bound, unbound and so on.
	Action   string           `json:"action"`
	Kind     broker.Kind      `json:"kind"`
	Name     string           `json:"name"`
	Queue    *broker.Queue    `json:"queue,omitempty"`
	Exchange *broker.Exchange `json:"exchange,omitempty"`
	Binding  *broker.Binding  `json:"binding,omitempty"`
	// Messages counts the messages that the change affected.
	Messages int    `json:"messages,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

func (Step) Type() string         { return "step" }
func (Effect) Type() string       { return "effect" }
func (Note) Type() string         { return "note" }
func (Error) Type() string        { return "error" }
func (Passed) Type() string       { return "passed" }
func (Echo) Type() string         { return "echo" }
func (Help) Type() string         { return "help" }
func (Trace) Type() string        { return "trace" }
func (Connected) Type() string    { return "connected" }
func (Disconnected) Type() string { return "disconnected" }
func (Subscribed) Type() string   { return "subscribed" }
func (Unsubscribed) Type() string { return "unsubscribed" }
func (Sent) Type() string         { return "sent" }
func (Message) Type() string      { return "message" }
func (Settled) Type() string      { return "settled" }
func (Receipt) Type() string      { return "receipt" }
func (Transaction) Type() string  { return "transaction" }
func (Change) Type() string       { return "change" }

// Progress is how far a long step has come. The zero Progress ends it. Only a terminal shows it.
type Progress struct {
	Verb        string
	Done, Total int
}

// Document is a file's text, for standard output. It is printed under -o raw too.
type Document struct {
	Text string `json:"text"`
}

func (Progress) Type() string { return "progress" }
func (Document) Type() string { return "document" }

// Listening is a listener that takes connections.
type Listening struct {
	URL string `json:"url"`
}

func (Listening) Type() string { return "listening" }

// Version is the answer to stompsh version.
type Version struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (Version) Type() string { return "version" }
