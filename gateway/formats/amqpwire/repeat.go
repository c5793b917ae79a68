package amqpwire

import (
	"bytes"
	"encoding/binary"
)

// A content header's payload is its class and weight, the size of the body, and then the properties.
const (
	bodySizeAt   = 4
	propertiesAt = bodySizeAt + 8
)

// publishHead holds the payloads of the last basic.publish that was read, and of its content header.
type publishHead struct {
	channel        uint16
	method, header []byte
}

// remember keeps f, if it is a basic.publish or the header that belongs to one.
func (h *publishHead) remember(f Frame) {
	switch {
	case f.Type == MethodFrame && len(f.Payload) >= 4 && Method(binary.BigEndian.Uint32(f.Payload)) == BasicPublish:
		h.channel = f.Channel
		h.method = append(h.method[:0], f.Payload...)
		h.header = h.header[:0]
	case f.Type == HeaderFrame && f.Channel == h.channel:
		h.header = append(h.header[:0], f.Payload...)
	}
}

// ReadRepeat reads the next publish and returns its body, if it differs only in its body from the one that was
// just read on channel, and has arrived whole with one body frame. Otherwise it consumes nothing. It never waits
// for input, and the caller owns the body.
func (r *Reader) ReadRepeat(channel uint16) (body []byte, ok bool) {
	last := &r.lastPublish
	if last.channel != channel || len(last.header) < propertiesAt {
		return nil, false
	}
	buffered, _ := r.In.Peek(r.In.Buffered()) // Peek and Discard cannot fail on bytes that are buffered.
	method, rest := r.cutPayload(buffered, MethodFrame, channel)
	if !bytes.Equal(method, last.method) {
		return nil, false
	}
	header, rest := r.cutPayload(rest, HeaderFrame, channel)
	if len(header) != len(last.header) || !bytes.Equal(header[propertiesAt:], last.header[propertiesAt:]) {
		return nil, false
	}
	piece, rest := r.cutPayload(rest, BodyFrame, channel)
	if len(piece) == 0 || uint64(len(piece)) != binary.BigEndian.Uint64(header[bodySizeAt:]) {
		return nil, false
	}
	body = make([]byte, len(piece))
	copy(body, piece)
	_, _ = r.In.Discard(len(buffered) - len(rest))
	return body, true
}

// cutPayload returns the payload of the first frame in p, and what follows the frame. Both are nil unless
// the frame is whole, and has the given type and channel.
func (r *Reader) cutPayload(p []byte, t FrameType, channel uint16) (payload, rest []byte) {
	f, size, err := Cut(p, r.MaxPayload)
	if err != nil || f.Type != t || f.Channel != channel {
		return nil, nil
	}
	return f.Payload, p[size:]
}
