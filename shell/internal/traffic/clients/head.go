package clients

import (
	"bytes"

	"stompsh/gateway/formats/amqp10"
)

// maxHead limits what a link keeps of its latest message.
const maxHead = 1 << 10

// latestHead is what came before the body in a link's latest message. The next mostly has the same, and then need not be decoded.
type latestHead struct {
	// start also has the body's descriptor, so that a message with a further section does not match.
	start []byte
}

// matches is false of the first message, and of one with a large head.
func (h *latestHead) matches(message []byte) bool {
	return len(h.start) > 0 && bytes.HasPrefix(message, h.start)
}

func (h *latestHead) keep(message []byte, outline amqp10.Outline) {
	const shortDescriptor = "\x00\x53"
	size := len(message) - len(outline.Rest) + len(shortDescriptor) + 1
	h.start = h.start[:0]
	if size <= min(maxHead, len(message)) && bytes.HasPrefix(outline.Rest, []byte(shortDescriptor)) {
		h.start = append(h.start, message[:size]...)
	}
}
