// Package dialect holds what differs between STOMP servers, and recognises a server by its CONNECTED frame.
//
// It serves the shell, and may change from release to release.
package dialect

import (
	"errors"
	"fmt"
	"strings"

	"stompsh/gateway/adapter"

	"stompsh/frames"
)

// Receipts says whether a server answers a frame's receipt header.
type Receipts int

// The possibilities.
const (
	// Unknown is found out from the first frame.
	Unknown Receipts = iota
	// Always means that a missing receipt is a fault, such as a blocked connection.
	Always
	Never
)

// Nack is what a server does with a message that gets a NACK.
type Nack int

// The possibilities.
const (
	// Unspecified is all that STOMP itself promises.
	Unspecified Nack = iota
	// Requeues gives the message back, unless the frame has requeue:false.
	Requeues
	// Discards drops the message, or dead-letters it.
	Discards
	// Acknowledges takes the message as consumed.
	Acknowledges
	// Ignores is what a server without acknowledgements does.
	Ignores
)

// Dialect is one kind of server.
type Dialect struct {
	// Name is the value of --dialect, and Title the name in a sentence.
	Name, Title string
	Receipts    Receipts
	Nack        Nack
	// NacksOne is true of a server whose NACK covers no earlier message, even under ack:client.
	NacksOne bool
	// PrefetchHeader limits a subscription's unsettled messages. It is empty if no header is known to.
	PrefetchHeader string
	// ExclusiveHeader makes a subscription the only one to which its queue delivers, beside those that it already has.
	ExclusiveHeader string
	// WindowHeader limits them in bytes. It must be lifted where the shell holds back acknowledgements.
	WindowHeader string
	// IgnoresSelectors is true of a server that accepts a selector header, and sends every message all the same.
	IgnoresSelectors bool
	// ImplicitReplies is true of a server that subscribes to a reply-to of /temp-queue/… by itself.
	ImplicitReplies bool
	// Browses is true of a server that shows a queue's messages without taking them, under browser:true.
	Browses bool
	// Exchanges is true of a server with AMQP's exchanges and queue arguments behind its destinations.
	Exchanges bool
	// AnyWords are the wildcards for any number of words, the usual one first. It is empty if none is known.
	AnyWords []string
	// Separator stands between words. Where it is a slash, * also matches part of a word.
	Separator string
	// Prefixes start the destinations that the server tells apart. It is empty where its configuration decides that.
	Prefixes []string
	// Unprefixed says what a destination is taken for that has none of them. It is empty if that is refused.
	Unprefixed string
	// DurableHeaders let a subscription to a topic outlive its connection. The usual one is first.
	DurableHeaders []string
	// DurableNeedsClientID is true if such a subscription belongs to the client-id of a CONNECT.
	DurableNeedsClientID bool
}

// The dialects. LavinMQ speaks no STOMP, so the shell's gateway stands before it, with RabbitMQ's rules.
var (
	RabbitMQ = Dialect{
		Name: "rabbitmq", Title: "RabbitMQ", Receipts: Always, Nack: Requeues,
		PrefetchHeader: "prefetch-count", IgnoresSelectors: true, ImplicitReplies: true, Exchanges: true,
		AnyWords: []string{"#"}, Separator: ".",
		Prefixes:       []string{"/queue/", "/topic/", "/exchange/", "/amq/queue/", "/temp-queue/", "/reply-queue/"},
		DurableHeaders: []string{"durable", "persistent", "x-queue-name"},
	}
	Gateway  = gatewayDialect()
	ActiveMQ = Dialect{
		Name: "activemq", Title: "ActiveMQ", Receipts: Always, Nack: Discards, NacksOne: true,
		PrefetchHeader: "activemq.prefetchSize", ExclusiveHeader: "activemq.exclusive", Browses: true,
		AnyWords: []string{">"}, Separator: ".",
		Prefixes:       []string{"/queue/", "/topic/", "/temp-queue/", "/temp-topic/", "/remote-temp-queue/", "/remote-temp-topic/"},
		Unprefixed:     "the name of a queue",
		DurableHeaders: []string{"activemq.subscriptionName"}, DurableNeedsClientID: true,
	}
	Artemis = Dialect{
		Name: "artemis", Title: "Artemis", Receipts: Always, Nack: Acknowledges, WindowHeader: "consumer-window-size",
		AnyWords: []string{"#"}, Separator: ".",
		DurableHeaders:       []string{"durable-subscription-name", "durable-subscriber-name", "activemq.subscriptionName"},
		DurableNeedsClientID: true,
	}
	// Spring is its simple broker. An application that relays to another broker has that one's dialect.
	Spring = Dialect{
		Name: "spring", Title: "Spring's simple broker", Receipts: Never, Nack: Ignores,
		AnyWords: []string{"**"}, Separator: "/",
	}
	Generic = Dialect{Name: "generic", Title: "this server"}
)

// gatewayDialect has RabbitMQ's rules, but reads ActiveMQ's wildcard too.
func gatewayDialect() Dialect {
	d := RabbitMQ
	d.Name = "stompsh"
	d.Title = "the gateway, like RabbitMQ,"
	d.AnyWords = []string{"#", ">"}
	return d
}

// BadText explains a WebSocket text frame that is not UTF-8.
const BadText = "a WebSocket text frame was not UTF-8, and a browser closes the connection over that, with 1006. " +
	"Send such bodies as text, or have the server use binary frames: for RabbitMQ, web_stomp.ws_frame = binary"

var all = []Dialect{RabbitMQ, ActiveMQ, Artemis, Spring, Gateway, Generic}

// Named returns the dialect that --dialect names.
func Named(name string) (Dialect, error) {
	if name == "lavinmq" {
		return Dialect{}, errors.New("LavinMQ speaks no STOMP; reach it by amqp://, and --api recognises it")
	}
	var names []string
	for _, d := range all {
		if d.Name == name {
			return d, nil
		}
		names = append(names, d.Name)
	}
	return Dialect{}, fmt.Errorf("there is no dialect %q; there are: %s", name, strings.Join(names, ", "))
}

// Recognise returns the dialect of the server that sent a CONNECTED frame. Spring does not name itself, so it is Generic.
func Recognise(connected frames.Headers) Dialect {
	server := connected.Get("server")
	switch {
	case strings.HasPrefix(server, "RabbitMQ"):
		return RabbitMQ
	case server == "" && strings.HasPrefix(connected.Get("session"), "session-"):
		return RabbitMQ // It can be set to hide its name, but its sessions give it away.
	case server == "stompsh":
		return Gateway
	case strings.HasPrefix(server, "ActiveMQ-Artemis"):
		return Artemis
	case strings.HasPrefix(server, "ActiveMQ"):
		return ActiveMQ
	}
	return Generic
}

// NackOutcome names what a NACK with these headers has done, and adds a remark where that may be a surprise.
func (d Dialect) NackOutcome(nack frames.Headers) (outcome, remark string) {
	switch d.Nack {
	case Requeues:
		if requeue, given := adapter.ParseFlag(nack.Get("requeue")); given && !requeue {
			return "rejected", ""
		}
		return "requeued", ""
	case Discards:
		return "rejected", d.Title + " does not give a message back on NACK: it dead-letters a persistent one, and discards any other. " +
			"To give messages back, end the connection without settling them"
	case Acknowledges:
		return "acknowledged", d.Title + " takes a NACK as an ACK, so the message is gone"
	case Ignores:
		return "nacked", d.Title + " has no acknowledgements, so a NACK does nothing"
	}
	return "nacked", "STOMP leaves it to the server whether a message is given back or discarded on NACK"
}
