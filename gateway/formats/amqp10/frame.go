package amqp10

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
)

// What each end sends first: before the login, and again after it.
const (
	SASLHeader     = "AMQP\x03\x01\x00\x00"
	ProtocolHeader = "AMQP\x00\x01\x00\x00"
)

// MinMaxFrameSize is the least that a peer may limit its frames to.
const MinMaxFrameSize = 512

// EmptyFrame keeps an idle connection open.
const EmptyFrame = "\x00\x00\x00\x08\x02\x00\x00\x00"

const (
	headSize = 8
	// wordSize is the unit in which a frame says where its body starts.
	wordSize  = 4
	amqpFrame = 0
	saslFrame = 1
)

// Frame is one frame.
type Frame struct {
	Channel uint16
	// Performative is nil in an empty frame.
	Performative Performative
	// Payload is what follows a Transfer.
	Payload []byte
}

// Cutter cuts frames from bytes. To spare allocations, a frame's *Transfer, *Flow or *Disposition is valid only until the next is cut.
type Cutter struct {
	// MaxSize limits a frame. It is checked before any memory is allocated.
	MaxSize uint32

	walker      walker
	transfer    Transfer
	flow        Flow
	disposition Disposition
}

// Cut returns the first frame in p, and how many bytes it takes. If that is more than len(p), the frame has not
// yet arrived whole, and is empty. It fails with an *Error. The size is then 0, unless only the frame's body is malformed.
func (c *Cutter) Cut(p []byte) (f Frame, size int, err error) {
	size, err = c.sizeOf(p)
	if err != nil || len(p) < size {
		return f, size, err
	}
	f.Channel = binary.BigEndian.Uint16(p[6:])
	body := p[int(p[4])*wordSize : size]
	if len(body) == 0 {
		return f, size, nil
	}
	if payload, isPlain := c.transfer.readPlain(body); isPlain && p[5] == amqpFrame {
		f.Performative, f.Payload = &c.transfer, payload
		return f, size, nil
	}
	w := &c.walker
	*w = walker{decoder: decoder{in: body}}
	kind := w.descriptor()
	performative := c.fresh(kind)
	if performative == nil || isSASL(kind) != (p[5] == saslFrame) {
		w.fail("%s cannot be the body of a frame of type %d", kind, p[5])
		return f, size, w.err
	}
	w.readFields(performative)
	if w.err != nil {
		return f, size, w.err
	}
	f.Performative = performative
	f.Payload = w.in
	return f, size, nil
}

// sizeOf checks a frame's head.
func (c *Cutter) sizeOf(p []byte) (int, error) {
	if len(p) < headSize {
		return headSize, nil
	}
	size, bodyAt := binary.BigEndian.Uint32(p), uint32(p[4])*wordSize
	switch {
	case size > c.MaxSize:
		return 0, Fail(FramingError, "a frame of %d bytes is beyond the limit of %d", size, c.MaxSize)
	case bodyAt < headSize || bodyAt > size:
		return 0, Fail(FramingError, "a frame of %d bytes says that its body starts at byte %d", size, bodyAt)
	case p[5] > saslFrame:
		return 0, Fail(FramingError, "a frame has the unknown type %d", p[5])
	}
	return int(size), nil
}

func isSASL(kind Descriptor) bool { return kind >= DescribesSASLMechanisms }

// fresh returns an empty performative of a kind, or nil if that is no performative.
func (c *Cutter) fresh(kind Descriptor) Performative {
	switch kind {
	case DescribesTransfer:
		c.transfer = Transfer{}
		return &c.transfer
	case DescribesFlow:
		c.flow = Flow{}
		return &c.flow
	case DescribesDisposition:
		c.disposition = Disposition{}
		return &c.disposition
	case DescribesOpen:
		return &Open{}
	case DescribesBegin:
		return &Begin{}
	case DescribesAttach:
		return &Attach{}
	case DescribesDetach:
		return &Detach{}
	case DescribesEnd:
		return &End{}
	case DescribesClose:
		return &Close{}
	case DescribesSASLMechanisms:
		return &SASLMechanisms{}
	case DescribesSASLInit:
		return &SASLInit{}
	case DescribesSASLChallenge:
		return &SASLChallenge{}
	case DescribesSASLResponse:
		return &SASLResponse{}
	case DescribesSASLOutcome:
		return &SASLOutcome{}
	default:
		return nil
	}
}

// Reader reads frames. A transfer's payload and tag, and all that Cutter reuses, are valid until the next is read.
type Reader struct {
	In *bufio.Reader
	Cutter
	buffer []byte
}

// Read returns the next frame. The error is an *Error if the frame is malformed or too large.
func (r *Reader) Read() (Frame, error) {
	head, err := r.In.Peek(headSize)
	if err != nil {
		return Frame{}, err
	}
	size, err := r.sizeOf(head)
	if err != nil {
		return Frame{}, err
	}
	r.buffer = slices.Grow(r.buffer[:0], size)[:size]
	if _, err := io.ReadFull(r.In, r.buffer); err != nil {
		return Frame{}, err
	}
	f, _, err := r.Cut(r.buffer)
	if mayBeKept(f.Performative) {
		r.buffer = nil // Its binary values lie in the buffer.
	}
	return f, err
}

// mayBeKept is false of the frequent performatives, unless they have values of their own.
func mayBeKept(p Performative) bool {
	switch p := p.(type) {
	case nil, *Transfer:
		return false
	case *Flow:
		return p.Properties != nil
	case *Disposition:
		return p.State.Annotations != nil || p.State.Error != nil
	}
	return true
}

// Writer gathers frames. The zero Writer is ready.
type Writer struct {
	// Bytes holds the frames so far. The caller sends and empties it.
	Bytes  []byte
	walker walker
}

// Frame appends a frame that has no payload.
func (w *Writer) Frame(channel uint16, p Performative) {
	w.end(w.begin(channel, p))
}

// Transfer appends one frame of at most maxSize bytes, with as much of a message as fits, and returns the rest. It sets t.More.
// The message is given in two parts, so that its head need not be joined to its bare bytes first.
func (w *Writer) Transfer(channel uint16, t *Transfer, head, tail []byte, maxSize uint32) (restOfHead, restOfTail []byte) {
	t.More = false
	start := w.begin(channel, t)
	room := int(min(maxSize, 1<<31-1)) - (len(w.Bytes) - start)
	if len(head)+len(tail) > room {
		t.More = true
		w.Bytes = w.Bytes[:start]
		w.begin(channel, t)
	}
	ofHead := min(len(head), room)
	ofTail := min(len(tail), room-ofHead)
	w.Bytes = append(append(w.Bytes, head[:ofHead]...), tail[:ofTail]...)
	w.end(start)
	return head[ofHead:], tail[ofTail:]
}

func (w *Writer) begin(channel uint16, p Performative) (start int) {
	start = len(w.Bytes)
	var frameType byte = amqpFrame
	if isSASL(p.Descriptor()) {
		frameType = saslFrame
	}
	w.Bytes = append(w.Bytes, 0, 0, 0, 0, headSize/wordSize, frameType, byte(channel>>8), byte(channel))
	if t, isTransfer := p.(*Transfer); isTransfer && t.isPlain() {
		w.Bytes = t.appendPlain(w.Bytes)
		return start
	}
	w.walker.isWriting = true
	w.walker.out = w.Bytes
	w.walker.write(p)
	w.Bytes = w.walker.out
	w.walker.out = nil
	return start
}

func (w *Writer) end(start int) {
	binary.BigEndian.PutUint32(w.Bytes[start:], uint32(len(w.Bytes)-start))
}
