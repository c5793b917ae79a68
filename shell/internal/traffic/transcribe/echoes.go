package transcribe

import (
	"fmt"
	"hash/maphash"
	"slices"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
)

// echoes tells which deliveries are of messages that a watched client has published, and that have been recorded then.
// Where it cannot tell, it says no, so that a message is rather recorded twice than not at all.
type echoes struct {
	seed maphash.Seed
	// published counts the messages by their fingerprints, and delivered counts how many of each a consumer has had.
	published map[uint64]int
	delivered map[receipt]int
}

// receipt is a fingerprint, as one consumer gets it.
type receipt struct {
	fingerprint uint64
	consumer    string
}

func newEchoes() *echoes {
	return &echoes{seed: maphash.MakeSeed(), published: map[uint64]int{}, delivered: map[receipt]int{}}
}

// ofTheBroker are the headers that a broker may add, remove or rewrite on a message's way.
var ofTheBroker = []string{
	"destination", "subscription", "ack", "message-id", "redelivered", "content-length", "receipt", "transaction",
	"timestamp", "timestamp_in_ms", "expires", "priority", "persistent", "reply-to", "BCC",
	"x-delivery-count", "x-acquired-count", "x-stream-offset",
}

// fingerprint covers a message's address, headers and body. toOneQueue is true if it can have reached no more than one.
func (e *echoes) fingerprint(m event.Message) (_ uint64, toOneQueue bool) {
	address := m.Frame.Headers.Get("destination")
	// A broker may deliver under another spelling of the destination.
	if exchange, key, err := adapter.AddressOf(address); err == nil {
		address = adapter.Destination(exchange, key)
		toOneQueue = exchange == ""
	}
	var headers []string
	for _, h := range m.Frame.Headers {
		if !slices.Contains(ofTheBroker, h.Name) {
			headers = append(headers, h.Name+":"+h.Value)
		}
	}
	if m.Source != nil {
		for _, f := range m.Source.Headers {
			if !slices.Contains(ofTheBroker, f.Name) && !m.Frame.Headers.Has(f.Name) {
				headers = append(headers, f.Name+":"+broker.Text(f.Value))
			}
		}
	}
	slices.Sort(headers)
	var hash maphash.Hash
	hash.SetSeed(e.seed)
	_, _ = fmt.Fprintf(&hash, "%q %q", address, headers) // Hashing never fails.
	_, _ = hash.Write(m.Frame.Body)
	return hash.Sum64(), toOneQueue
}

func (e *echoes) notePublish(m event.Message) {
	if len(e.published)+len(e.delivered) >= maxRemembered {
		clear(e.published)
		clear(e.delivered)
	}
	fingerprint, _ := e.fingerprint(m)
	e.published[fingerprint]++
}

// isEcho counts a delivery. Each consumer can get each published message once, apart from redeliveries.
func (e *echoes) isEcho(delivery event.Frame, m event.Message) bool {
	fingerprint, toOneQueue := e.fingerprint(m)
	got := receipt{fingerprint: fingerprint}
	if !toOneQueue {
		tag, _ := delivery.Fields.Text("consumer-tag")
		got.consumer = fmt.Sprint(delivery.Connection, " ", delivery.Channel, " ", tag, delivery.Link.Name, m.Frame.Headers.Get("subscription"))
	}
	if e.delivered[got] < e.published[fingerprint] {
		e.delivered[got]++
		return true
	}
	return e.published[fingerprint] > 0 && m.Frame.Headers.Get("redelivered") == "true"
}
