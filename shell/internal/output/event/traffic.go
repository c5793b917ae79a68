package event

import (
	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/finding"
)

// Frame is a frame or method of another program's connection.
type Frame struct {
	// N numbers the frames of all clients together.
	N      int    `json:"-"`
	Client string `json:"client"`
	// Connection numbers the client's connection, since several may have one name.
	Connection int `json:"connection"`
	// Direction is to_broker or to_client.
	Direction string `json:"direction"`
	Name      string `json:"name"`
	Channel   uint16 `json:"channel,omitempty"`
	// Fields are those of an AMQP method or performative, an HTTP message or a WebSocket's close.
	Fields broker.Table `json:"fields"`
	// Size is that of the body, which Content lacks if it was too large to keep.
	Size int `json:"size"`
	// Content has the headers and the body. An AMQP message's properties are named as STOMP's headers are.
	Content Message `json:"-"`
	// Link is zero unless the frame is about a link of AMQP 1.0.
	Link Link `json:"-"`
}

// Link is a link of a client of AMQP 1.0.
type Link struct {
	Name string
	// Publishes is true if the client is its sender.
	Publishes, IsManagement bool
}

// Publishes reports whether the frame carries a message to the broker.
func (f *Frame) Publishes() bool {
	return f.Name == "SEND" || f.Name == "basic.publish" || f.transfersMessage() && f.Link.Publishes
}

// Delivers reports whether the frame carries a message from a queue to the client.
func (f *Frame) Delivers() bool {
	return f.Name == "MESSAGE" || f.Name == "basic.deliver" || f.Name == "basic.get-ok" || f.transfersMessage() && !f.Link.Publishes
}

// transfersMessage is false of a transfer that was aborted, or cannot be read.
func (f *Frame) transfersMessage() bool {
	return f.Name == "transfer" && (f.Content.Source != nil || f.Size > 0)
}

// Finding is something wrong that the shell has noticed, with its cause and its fix.
type Finding struct {
	Code     finding.Code     `json:"code"`
	Severity finding.Severity `json:"severity"`
	// Subject is the client, queue, exchange or policy that it is about.
	Subject string `json:"subject"`
	Text    string `json:"text"`
	// Vhost is set where findings from several vhosts are listed together.
	Vhost string `json:"vhost,omitempty"`
	// Count is how often it happened. It is set only in a Watched.
	Count int `json:"count,omitempty"`
}

// Watched sums up what a proxy or a listener saw.
type Watched struct {
	Connections int       `json:"connections"`
	Frames      int       `json:"frames"`
	Findings    []Finding `json:"findings"`
}

// Client is a row in a listing of the clients of a proxy or a listener.
type Client struct {
	Name          string               `json:"name"`
	Peer          string               `json:"peer"`
	Protocol      string               `json:"protocol"`
	Vhost         string               `json:"vhost"`
	Open          bool                 `json:"open"`
	Subscriptions []ClientSubscription `json:"subscriptions"`
	Published     []Published          `json:"published"`
}

// ClientSubscription is a subscription or consumer of a Client.
type ClientSubscription struct {
	ID string `json:"id"`
	// Destination is a queue's name for an AMQP consumer.
	Destination string `json:"destination"`
	Received    int    `json:"received"`
	Unacked     int    `json:"unacked"`
	// Prefetch is 0 if there is no limit.
	Prefetch int  `json:"prefetch"`
	AutoAck  bool `json:"auto_ack"`
}

// Published counts a client's messages to one destination. An empty one stands for all beyond the limit.
type Published struct {
	Destination string `json:"destination"`
	Count       int    `json:"count"`
}

func (Frame) Type() string   { return "frame" }
func (Finding) Type() string { return "finding" }
func (Watched) Type() string { return "watched" }
func (Client) Type() string  { return "client" }
