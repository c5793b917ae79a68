// Package compose builds frames and messages from the arguments of a step.
package compose

import (
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/params"
)

// Request returns a frame with these headers. Of a repeated name, only the first keeps its type, as STOMP
// lets the first win.
func Request(verb frames.Command, headers []params.Value) adapter.Request {
	r := adapter.Request{Frame: frames.Frame{Command: verb}}
	seen := map[string]bool{}
	for _, h := range headers {
		if h.Typed != nil && !seen[h.Name] {
			r.Typed = append(r.Typed, broker.Field{Name: h.Name, Value: h.Typed})
		}
		seen[h.Name] = true
		r.Headers.Add(h.Name, h.Text)
	}
	return r
}

// Message returns what a SEND with these headers would publish to an exchange.
func Message(exchange, key string, headers []params.Value) (*broker.Message, error) {
	return adapter.MessageTo(exchange, key, Request(frames.Send, headers))
}

// AddressOf returns the exchange and key that a DEST stands for. One without a leading slash is a queue.
func AddressOf(destination string) (exchange, key string, err error) {
	if !strings.HasPrefix(destination, "/") {
		return "", destination, nil
	}
	return adapter.AddressOf(destination)
}

// DestinationForms are the ways that a destination can start, for completion.
var DestinationForms = []string{"/queue/", "/topic/", "/exchange/", "/amq/queue/"}
