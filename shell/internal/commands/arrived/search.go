package arrived

import (
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
)

// unsearched are the headers that a delivery gets by itself. Their counters would match most numbers.
var unsearched = []string{"ack", "subscription", "content-length"}

// mentions reports whether a message's decoded body, its key or a header's value holds a text, in either case.
func mentions(m event.Message, text string) bool {
	decoded, _ := m.Decode() // What cannot be decoded is searched as far as it could be.
	places := []string{string(decoded.Bytes)}
	for _, h := range m.Frame.Headers {
		isDeliveryID := h.Name == "message-id" && m.Source != nil
		if !isDeliveryID && !slices.Contains(unsearched, h.Name) {
			places = append(places, h.Value)
		}
	}
	if m.Source != nil {
		// A destination has its key escaped, and STOMP cannot carry every header.
		places = append(places, m.Source.RoutingKey, m.Source.MessageID)
		for _, f := range m.Source.Headers {
			places = append(places, broker.Text(f.Value))
		}
	}
	text = strings.ToLower(text)
	return slices.ContainsFunc(places, func(place string) bool { return strings.Contains(strings.ToLower(place), text) })
}
