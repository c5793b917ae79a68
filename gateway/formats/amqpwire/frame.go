package amqpwire

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"stompsh/gateway/broker"
)

// ProtocolHeader is what a client sends first.
const ProtocolHeader = "AMQP\x00\x00\x09\x01"

// FrameType says what a frame's payload is.
type FrameType uint8

// The frame types.
const (
	MethodFrame    FrameType = 1
	HeaderFrame    FrameType = 2
	BodyFrame      FrameType = 3
	HeartbeatFrame FrameType = 8
)

const (
	headSize = 7
	frameEnd = 0xce
	// frameOverhead is what a frame takes beyond its payload.
	frameOverhead = headSize + 1
	// basicClass is the one class that has content.
	basicClass = 60
)

// Frame is one frame. Its payload is valid until the next is read.
type Frame struct {
	Type    FrameType
	Channel uint16
	Payload []byte
}

// Reader reads frames.
type Reader struct {
	In *bufio.Reader
	// MaxPayload limits a frame's payload. It is checked before any memory is allocated.
	MaxPayload  uint32
	buffer      []byte
	lastPublish publishHead
}

// Read returns the next frame. The error is a *broker.Refusal if the frame is malformed or too large.
func (r *Reader) Read() (Frame, error) {
	head, err := r.In.Peek(headSize)
	if err != nil {
		return Frame{}, err
	}
	_, size, err := Cut(head, r.MaxPayload)
	if err != nil {
		return Frame{}, err
	}
	r.buffer = slices.Grow(r.buffer[:0], size)[:size]
	if _, err := io.ReadFull(r.In, r.buffer); err != nil {
		return Frame{}, err
	}
	f, _, err := Cut(r.buffer, r.MaxPayload)
	r.lastPublish.remember(f)
	return f, err
}

// Cut returns the first frame in p, and how many bytes it takes. If that is more than len(p), the frame has not
// yet arrived whole, and is empty. It fails for a frame that is malformed, or has more than maxPayload bytes.
func Cut(p []byte, maxPayload uint32) (f Frame, size int, err error) {
	if len(p) < headSize {
		return f, headSize, nil
	}
	payload := binary.BigEndian.Uint32(p[3:])
	if payload > maxPayload {
		return f, 0, tooLarge(payload, maxPayload)
	}
	size = int(payload) + frameOverhead
	if len(p) < size {
		return f, size, nil
	}
	if p[size-1] != frameEnd {
		return f, 0, errFrameEnd
	}
	f = Frame{Type: FrameType(p[0]), Channel: binary.BigEndian.Uint16(p[1:]), Payload: p[headSize : size-1]}
	return f, size, nil
}

var errFrameEnd = broker.Refuse(broker.FrameError, "a frame does not end where its size says")

func tooLarge(size, limit uint32) error {
	return broker.Refuse(broker.FrameError, "a frame of %d bytes is beyond the limit of %d", size, limit)
}

// Begin starts a frame, and returns the mark that End needs.
func (b Buffer) Begin(t FrameType, channel uint16) (_ Buffer, mark int) {
	return b.Octet(uint8(t)).Short(channel).Long(0), len(b) + headSize
}

// End completes the frame that began at mark.
func (b Buffer) End(mark int) Buffer { return b.patchLength(mark).Octet(frameEnd) }

// Method appends a method frame. fields may be nil.
func (b Buffer) Method(channel uint16, m Method, fields func(Buffer) Buffer) Buffer {
	b, mark := b.Begin(MethodFrame, channel)
	b = b.Long(uint32(m))
	if fields != nil {
		b = fields(b)
	}
	return b.End(mark)
}

// Content appends a message's header frame, and its body in frames of at most frameMax bytes.
func (b Buffer) Content(channel uint16, m *broker.Message, frameMax int) Buffer {
	b, mark := b.Begin(HeaderFrame, channel)
	b = b.Short(basicClass).Short(0).LongLong(uint64(len(m.Body))) // class id, unused weight, body size
	b = b.Properties(&m.Properties).End(mark)
	pieceSize := frameMax - frameOverhead
	if len(m.Body) > pieceSize {
		// Growing once spares the copies that would be made on the way.
		b = slices.Grow(b, len(m.Body)+frameOverhead*(len(m.Body)/pieceSize+1))
	}
	for piece := range slices.Chunk(m.Body, pieceSize) {
		b, mark = b.Begin(BodyFrame, channel)
		b = append(b, piece...).End(mark)
	}
	return b
}
