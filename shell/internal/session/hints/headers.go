package hints

import (
	"fmt"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/shell/internal/text/wording"
)

// queueHeaders describe the queue that a SEND or SUBSCRIBE declares.
var queueHeaders = slices.Concat([]string{"durable", "auto-delete", "exclusive"}, adapter.QueueHeaders)

// KnownHeaders are those that mean something in each frame, for completion and for spotting typos.
var KnownHeaders = map[frames.Command][]string{
	frames.Connect: {"accept-version", "host", "login", "passcode", "heart-beat"},
	frames.Stomp:   {"accept-version", "host", "login", "passcode", "heart-beat"},
	frames.Send: append([]string{
		"destination", "exchange", "routing_key", "content-type", "content-encoding", "content-length",
		"correlation-id", "reply-to",
		"expiration", "persistent", "priority", "timestamp", "type", "user-id", "app-id", "amqp-message-id",
		"transaction", "receipt",
	}, queueHeaders...),
	frames.Subscribe: append([]string{
		"destination", "id", "ack", "prefetch-count", "exchange", "routing_key", "receipt", "persistent", "selector",
		"x-queue-name",
		"x-priority", "x-stream-offset", "x-stream-filter", "x-stream-match-unfiltered",
	}, queueHeaders...),
	frames.Unsubscribe: {"id", "destination", "durable", "persistent", "receipt"},
	frames.Ack:         {"id", "message-id", "subscription", "transaction", "receipt"},
	frames.Nack:        {"id", "message-id", "subscription", "requeue", "transaction", "receipt"},
	frames.Begin:       {"transaction", "receipt"},
	frames.Commit:      {"transaction", "receipt"},
	frames.Abort:       {"transaction", "receipt"},
	frames.Disconnect:  {"receipt"},
}

// UnpassedArguments are queue arguments that RabbitMQ's STOMP plugin silently drops.
var UnpassedArguments = []string{
	"x-overflow", "x-single-active-consumer", "x-delivery-limit", "x-consumer-timeout", "x-message-deduplication",
	"x-queue-mode",
}

// IgnoredHeaders returns a note on each header of a frame that a broker would ignore without a word.
func IgnoredHeaders(f frames.Frame) []string {
	const most = 64 // This is more than anyone types, and keeps a generated frame cheap.
	var notes []string
	for _, h := range f.Headers[:min(most, len(f.Headers))] {
		if note := whyIgnored(f, h.Name); note != "" {
			notes = append(notes, note)
		}
		if h.Name == "destination" && strings.Contains(h.Value, `\c`) {
			notes = append(notes, `\c is how the wire writes a colon, but a typed header is taken as it stands; `+
				"for a colon write destination:"+strings.ReplaceAll(h.Value, `\c`, ":"))
		}
	}
	return notes
}

func whyIgnored(f frames.Frame, name string) string {
	destination := f.Headers.Get("destination")
	subscribes := f.Command == frames.Subscribe
	routes := name == "exchange" || name == "routing_key"
	switch {
	case routes && f.Command == frames.Unsubscribe:
		return ""
	case routes && subscribes && strings.HasPrefix(destination, "/"):
		return name + " is ignored, because the destination starts with a slash"
	case name == "routing_key" && subscribes && !f.Headers.Has("exchange"):
		return "routing_key binds nothing without an exchange header"
	case slices.Contains(queueHeaders, name) && strings.HasPrefix(destination, "/amq/queue/"):
		return name + " does not change the queue, which is used as it stands"
	case slices.Contains(KnownHeaders[f.Command], name):
		return ""
	case subscribes && slices.Contains(UnpassedArguments, name):
		return name + " is ignored, as RabbitMQ's STOMP plugin ignores it; give it to queue declare"
	}
	if meant := meantHeader(f.Command, name); meant != "" {
		return fmt.Sprintf("the header %s means nothing to the broker; did you mean %s?", name, meant)
	}
	return ""
}

var punctuation = strings.NewReplacer("-", "", "_", "")

// meantHeader returns the known header that name looks like a typo for, or "".
func meantHeader(verb frames.Command, name string) string {
	for _, known := range KnownHeaders[verb] {
		if strings.EqualFold(punctuation.Replace(name), punctuation.Replace(known)) {
			return known
		}
	}
	closest := wording.Closest(name, KnownHeaders[verb])
	if len(closest) == 0 {
		return ""
	}
	// A SEND may carry any header of the user's own, so only a long name that is one letter off counts.
	const longEnoughToTell = 8
	if verb == frames.Send && (len(name) < longEnoughToTell || wording.Distance(name, closest[0]) > 1) {
		return ""
	}
	return closest[0]
}
