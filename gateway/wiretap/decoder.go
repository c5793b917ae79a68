package wiretap

import (
	"errors"

	"stompsh/frames"
)

// MaxBody is the most that a Decoder keeps of the bodies that are arriving in one direction.
// It also limits an AMQP frame and a WebSocket message.
const MaxBody = 16 << 20

// maxHead limits a STOMP frame's headers, and those of an HTTP request or response.
const maxHead = 256 << 10

// Sink is told what a Decoder finds.
type Sink interface {
	// Frame is called for each frame. It, and its body, are valid only during the call.
	Frame(*Frame)
	// BadText reports a WebSocket text frame that is not UTF-8, after the frames in it.
	BadText(Direction)
	// Undecodable says why nothing more will be decoded in a direction. The reason quotes none of the bytes.
	Undecodable(d Direction, reason error)
}

// FrameFunc is a Sink that wants only the frames, as a trace does.
type FrameFunc func(*Frame)

func (fn FrameFunc) Frame(f *Frame)            { fn(f) }
func (FrameFunc) BadText(Direction)            {}
func (FrameFunc) Undecodable(Direction, error) {}

// stream decodes one direction. After an error it is not used again.
type stream interface {
	write(p []byte) error
}

// Decoder turns the two directions of a connection into frames. It is not safe for concurrent use.
type Decoder struct {
	sink    Sink
	streams [2]stream
}

// NewDecoder returns a decoder for a connection that has yet to send its first byte.
func NewDecoder(protocol Protocol, sink Sink) *Decoder {
	decoder := &Decoder{sink: sink}
	version := new(frames.V12)
	version10 := newAMQP10Connection(sink)
	for _, d := range []Direction{ToBroker, ToClient} {
		stomp := &stompStream{sink: sink, direction: d, version: version}
		amqp := &amqpStream{sink: sink, direction: d, channels: map[uint16]*content{}, version10: version10}
		switch protocol {
		case AMQP, AMQP10:
			decoder.streams[d] = amqp
		case WebSocket:
			decoder.streams[d] = &webStream{sink: sink, direction: d, carried: stomp, amqp: amqp}
		default:
			decoder.streams[d] = stomp
		}
	}
	return decoder
}

// Write decodes the next bytes of a direction. They may end anywhere.
func (c *Decoder) Write(d Direction, p []byte) {
	if c.streams[d] == nil {
		return
	}
	err := c.streams[d].write(p)
	if err == nil {
		return
	}
	c.streams[d] = nil
	if !errors.Is(err, errNoUpgrade) {
		c.sink.Undecodable(d, err)
	}
}

// reuse empties a buffer, and lets go of it if one large frame has made it big.
func reuse(buffer []byte) []byte {
	if cap(buffer) > 2*copySize {
		return nil
	}
	return buffer[:0]
}
