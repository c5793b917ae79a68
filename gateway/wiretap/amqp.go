package wiretap

import (
	"errors"
	"fmt"

	"stompsh/gateway/formats/amqpwire"
)

// maxChannels limits the channels of one connection that have carried messages and are still open.
const maxChannels = 4096

// content is a channel's latest method that has a message, and as much of that as has come.
type content struct {
	call amqpwire.Call
	// expecting is the type of the frame that must come next, or 0 once the message is complete.
	expecting  amqpwire.FrameType
	properties []byte
	body       []byte
	// size is what the header announced, and missing how much of it has yet to come.
	size, missing uint64
	tooLarge      bool
}

type amqpStream struct {
	sink      Sink
	direction Direction
	started   bool
	// version10 is shared by the two directions. isVersion10 is true once this one's header has chosen it.
	version10   *amqp10Connection
	isVersion10 bool
	// partial holds the start of a frame whose end has not come.
	partial  []byte
	channels map[uint16]*content
	// latest caches the entry of channels for latestChannel.
	latest        *content
	latestChannel uint16
	// kept counts the bytes of unfinished messages towards MaxBody.
	kept  int
	call  amqpwire.Call
	frame Frame
}

func (s *amqpStream) write(p []byte) error {
	for len(s.partial) > 0 && len(p) > 0 {
		size, err := s.take(s.partial)
		if err != nil {
			return err
		}
		more := min(len(p), size-len(s.partial))
		s.partial = append(s.partial, p[:more]...)
		p = p[more:]
		size, err = s.take(s.partial)
		if err != nil {
			return err
		}
		if size == len(s.partial) {
			s.partial = reuse(s.partial)
		}
	}
	for len(p) > 0 {
		size, err := s.take(p)
		if err != nil {
			return err
		}
		if size > len(p) {
			s.partial = append(s.partial, p...)
			break
		}
		p = p[size:]
	}
	return nil
}

// take returns the size of the first frame in p, as far as that is known, and handles the frame if it is all there.
func (s *amqpStream) take(p []byte) (int, error) {
	if s.isVersion10 {
		return s.version10.take(s.direction, p)
	}
	if !s.started && (s.direction == ToBroker || p[0] == 'A') {
		return s.takeHeader(p)
	}
	s.started = true
	f, size, err := amqpwire.Cut(p, MaxBody)
	if err != nil || size > len(p) {
		return size, err
	}
	switch f.Type {
	case amqpwire.MethodFrame:
		return size, s.method(f)
	case amqpwire.HeaderFrame, amqpwire.BodyFrame:
		return size, s.content(f)
	case amqpwire.HeartbeatFrame:
		s.sink.Frame(&Frame{Direction: s.direction, Name: HeartBeat})
		return size, nil
	}
	return 0, fmt.Errorf("a frame has the unknown type %d", f.Type)
}

// takeHeader learns the version. A broker of 0-9-1 sends a header only to refuse the client's.
func (s *amqpStream) takeHeader(p []byte) (int, error) {
	if startsLikeHeader(p) && len(p) < headerSize {
		return headerSize, nil
	}
	header := string(p[:min(len(p), headerSize)])
	if s.direction == ToBroker && header == amqpwire.ProtocolHeader {
		s.started = true
		return headerSize, nil
	}
	s.isVersion10 = true
	return headerSize, s.version10.header(s.direction, header)
}

func (s *amqpStream) contentOf(channel uint16) *content {
	if s.latest == nil || s.latestChannel != channel {
		s.latest = s.channels[channel]
		s.latestChannel = channel
	}
	return s.latest
}

func (s *amqpStream) method(f amqpwire.Frame) error {
	d := amqpwire.NewDecoder(f.Payload)
	m := amqpwire.Method(d.Long())
	c := s.contentOf(f.Channel)
	if c != nil && c.expecting != 0 {
		return errors.New("a method came in the middle of a message")
	}
	switch m {
	case amqpwire.BasicPublish, amqpwire.BasicDeliver, amqpwire.BasicGetOK, amqpwire.BasicReturn:
		if c == nil {
			if len(s.channels) >= maxChannels {
				return fmt.Errorf("it has more than the limit of %d channels", maxChannels)
			}
			c = &content{}
			s.channels[f.Channel] = c
		}
		c.expecting = amqpwire.HeaderFrame
		return c.call.Read(m, &d)
	case amqpwire.ChannelClose, amqpwire.ChannelCloseOK:
		delete(s.channels, f.Channel)
		s.latest = nil
	}
	if err := s.call.Read(m, &d); err != nil {
		return err
	}
	s.frame = Frame{Direction: s.direction, Name: s.call.Name(), Channel: f.Channel, call: &s.call}
	s.sink.Frame(&s.frame)
	return nil
}

func (s *amqpStream) content(f amqpwire.Frame) error {
	c := s.contentOf(f.Channel)
	if c == nil || c.expecting != f.Type {
		return errors.New("a part of a message came out of order")
	}
	var body []byte
	var err error
	if f.Type == amqpwire.HeaderFrame {
		err = s.readHeader(c, f.Payload)
	} else {
		body, err = s.readBody(c, f.Payload)
	}
	if err != nil || c.missing > 0 {
		return err
	}
	s.frame = Frame{
		Direction:  s.direction,
		Name:       c.call.Name(),
		Channel:    f.Channel,
		Size:       int(c.size),
		Body:       body,
		call:       &c.call,
		properties: c.properties,
	}
	s.sink.Frame(&s.frame)
	s.frame.Body = nil
	s.kept -= len(c.body) + len(c.properties)
	c.body = nil
	c.expecting = 0
	const usualProperties = 1 << 10
	if cap(c.properties) > usualProperties {
		c.properties = nil
	}
	return nil
}

func (s *amqpStream) readHeader(c *content, payload []byte) error {
	d := amqpwire.NewDecoder(payload)
	d.Long() // These are the class and the weight.
	c.size = d.LongLong()
	if d.Err != nil || len(d.Rest()) == 0 {
		return errors.New("a message's header is cut short")
	}
	c.properties = append(c.properties[:0], d.Rest()...)
	s.kept += len(c.properties)
	if s.kept > 2*MaxBody {
		return errors.New("too many messages are unfinished at once")
	}
	c.missing = c.size
	c.tooLarge = c.size > MaxBody
	c.expecting = amqpwire.BodyFrame
	return nil
}

// readBody returns the body so far, or nil if it is too large to keep.
func (s *amqpStream) readBody(c *content, piece []byte) ([]byte, error) {
	if uint64(len(piece)) > c.missing {
		return nil, errors.New("a body is longer than its header said")
	}
	c.missing -= uint64(len(piece))
	if uint64(len(piece)) == c.size {
		return piece, nil // It has come in one piece, and need not be copied.
	}
	c.tooLarge = c.tooLarge || s.kept-len(c.properties)+len(piece) > MaxBody
	if c.tooLarge {
		return nil, nil
	}
	c.body = append(c.body, piece...)
	s.kept += len(piece)
	return c.body, nil
}
