package wiretap

import (
	"bytes"
	"errors"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/amqpwire"
)

const (
	headerSize = len(amqp10.ProtocolHeader)
	// maxLinkBytes limits what is remembered of one connection's sessions and links. Each counts as itemBytes beside its names.
	maxLinkBytes = 4 << 20
	itemBytes    = 256
)

// Session is a session of AMQP 1.0. All its frames, in both directions, have the same pointer.
type Session struct {
	// channel is the client's number for it. The broker has one of its own.
	channel uint16
	// links are by direction and handle, since each end chooses its own handles.
	links [2]map[uint32]*Link
	// unanswered holds the links that only one end has attached.
	unanswered map[linkName]*Link
}

type linkName struct {
	name      string
	publishes bool
}

// Link is a link of AMQP 1.0. All its frames, in both directions, have the same pointer.
type Link struct {
	Name string
	// Publishes is true if the client is its sender.
	Publishes bool
	// Address is that of the broker's end. It is empty if each message names its own, or until the broker has chosen one.
	Address string

	// arriving is the message whose last transfer has yet to come, or nil.
	arriving *arrival
}

// IsManagement reports whether the link carries requests to the broker itself, or their answers.
func (l *Link) IsManagement() bool {
	return l.Address == amqp10.ManagementAddress || l.Address == claimsAddress
}

// arrival is a message that comes in several transfers.
type arrival struct {
	first     amqp10.Transfer
	encoded   []byte
	size      int
	transfers int
	tooLarge  bool
}

// amqp10Connection decodes both directions, since the broker's frames name sessions and links that the client's have begun.
type amqp10Connection struct {
	sink   Sink
	cutter amqp10.Cutter
	// headers holds the first protocol header of each direction.
	headers [2]string
	// sessions are by direction and channel. unanswered holds those that the broker has yet to begin, by the client's channel.
	sessions   [2]map[uint16]*Session
	unanswered map[uint16]*Session
	// linkBytes counts towards maxLinkBytes, and kept the bytes of each direction's unfinished messages towards MaxBody.
	linkBytes int
	kept      [2]int
	tokens    tokenRequests
	frame     Frame
	// latest spares the transfers of one link, which mostly come in a row, the look-ups.
	latest [2]transferPlace
}

// transferPlace is where a transfer was. It is zero again once a link has ended.
type transferPlace struct {
	channel uint16
	handle  uint32
	session *Session
	link    *Link
}

func newAMQP10Connection(sink Sink) *amqp10Connection {
	return &amqp10Connection{
		sink:       sink,
		cutter:     amqp10.Cutter{MaxSize: MaxBody + maxHead},
		sessions:   [2]map[uint16]*Session{{}, {}},
		unanswered: map[uint16]*Session{},
	}
}

func isAMQP10Header(header string) bool {
	return header == amqp10.SASLHeader || header == amqp10.ProtocolHeader
}

// take returns the size of the first frame in p, as far as that is known, and handles the frame if it is all there.
func (c *amqp10Connection) take(d Direction, p []byte) (int, error) {
	if len(p) < headerSize {
		return headerSize, nil
	}
	if p[0] == 'A' { // No frame is so large as to start with that.
		return headerSize, c.header(d, string(p[:headerSize]))
	}
	f, size, err := c.cutter.Cut(p)
	if err != nil {
		// The codec's own error may quote the bytes.
		return 0, fmt.Errorf("a frame of AMQP 1.0 is malformed, or beyond the limit of %d MiB", MaxBody>>20)
	}
	if size > len(p) {
		return size, nil
	}
	c.frame = Frame{Direction: d, Channel: f.Channel, Performative: f.Performative}
	c.handle(&c.frame, f.Payload)
	c.frame.Performative, c.frame.Encoded, c.frame.fields = nil, nil, nil // They may be large.
	if c.linkBytes > maxLinkBytes {
		return 0, fmt.Errorf("its sessions and links take more than the limit of %d MiB", maxLinkBytes>>20)
	}
	return size, nil
}

// header reports a broker that answers with another header than the client's, which is how it refuses that.
func (c *amqp10Connection) header(d Direction, header string) error {
	if !isAMQP10Header(header) && (d == ToBroker || header != amqpwire.ProtocolHeader) {
		return errors.New("it is not AMQP 0-9-1 or 1.0")
	}
	if c.headers[d] != "" {
		return nil
	}
	c.headers[d] = header
	if d == ToBroker || c.headers[ToBroker] == "" || c.headers[ToBroker] == header {
		return nil
	}
	wanted := "AMQP 0-9-1"
	switch header {
	case amqp10.SASLHeader:
		wanted = "AMQP 1.0 with SASL"
	case amqp10.ProtocolHeader:
		wanted = "AMQP 1.0 without SASL"
	}
	c.sink.Frame(&Frame{Direction: d, Name: OtherProtocol, fields: broker.Table{{Name: "wanted", Value: broker.String(wanted)}}})
	return nil
}

func (c *amqp10Connection) handle(f *Frame, payload []byte) {
	if f.Performative == nil {
		f.Name = HeartBeat
		c.sink.Frame(f)
		return
	}
	f.Name = f.Performative.Descriptor().String()
	d, channel := f.Direction, f.Channel
	switch p := f.Performative.(type) {
	case *amqp10.Transfer:
		if c.place(f, p); f.Link == nil || c.transfer(f, p, payload) {
			c.sink.Frame(f) // One without a link is shown without its message, which might be a token.
		}
		return
	case *amqp10.Begin:
		c.begin(d, channel, p)
	case *amqp10.Close:
		c.tokens.mask(p.Error)
		c.sink.Frame(f)
		return
	}
	s := c.sessions[d][channel]
	if s == nil {
		c.sink.Frame(f)
		return
	}
	f.Session, f.Channel = s, s.channel
	switch p := f.Performative.(type) {
	case *amqp10.Flow:
		if p.Handle.Present {
			f.Link = s.links[d][p.Handle.Value]
		}
	case *amqp10.Attach:
		f.Link = c.attach(d, s, p)
	case *amqp10.Detach:
		c.tokens.mask(p.Error)
		f.Link = s.links[d][p.Handle]
		c.detach(d, s, p.Handle)
	case *amqp10.End:
		c.tokens.mask(p.Error)
		c.end(d, channel)
	}
	c.sink.Frame(f)
}

// place gives a transfer's frame its session and its link, as far as they exist.
func (c *amqp10Connection) place(f *Frame, t *amqp10.Transfer) {
	at := &c.latest[f.Direction]
	if at.link == nil || at.channel != f.Channel || at.handle != t.Handle {
		s := c.sessions[f.Direction][f.Channel]
		if s == nil {
			return
		}
		*at = transferPlace{f.Channel, t.Handle, s, s.links[f.Direction][t.Handle]}
	}
	f.Session, f.Link, f.Channel = at.session, at.link, at.session.channel
}

func (c *amqp10Connection) begin(d Direction, channel uint16, p *amqp10.Begin) {
	c.end(d, channel)
	var s *Session
	if d == ToClient && p.RemoteChannel.Present {
		s = c.unanswered[p.RemoteChannel.Value]
		delete(c.unanswered, p.RemoteChannel.Value)
	} else if p.RemoteChannel.Present {
		s = c.sessions[ToClient][p.RemoteChannel.Value]
	}
	if s == nil || s.links[d] != nil {
		s = &Session{channel: channel, unanswered: map[linkName]*Link{}}
		if d == ToBroker {
			c.unanswered[channel] = s
		}
	}
	s.links[d] = map[uint32]*Link{}
	c.sessions[d][channel] = s
	c.linkBytes += itemBytes
}

// end forgets one direction of a session.
func (c *amqp10Connection) end(d Direction, channel uint16) {
	s := c.sessions[d][channel]
	if s == nil {
		return
	}
	for handle := range s.links[d] {
		c.detach(d, s, handle)
	}
	for _, l := range s.unanswered {
		c.linkBytes -= l.bytes()
	}
	clear(s.unanswered)
	delete(c.sessions[d], channel)
	c.linkBytes -= itemBytes
}

func (l *Link) bytes() int { return itemBytes + len(l.Name) + len(l.Address) }

func (c *amqp10Connection) attach(d Direction, s *Session, p *amqp10.Attach) *Link {
	c.detach(d, s, p.Handle)
	name := linkName{p.Name, p.IsReceiver == (d == ToClient)}
	address := ""
	if name.publishes && p.Target != nil {
		address = p.Target.Address
	} else if !name.publishes && p.Source != nil {
		address = p.Source.Address
	}
	l := s.unanswered[name]
	switch {
	case l == nil:
		l = &Link{Name: p.Name, Publishes: name.publishes, Address: address}
		s.unanswered[name] = l
		c.linkBytes += l.bytes()
	case d == ToBroker && l.Address != address:
		// The client has used a name again, before the broker's answer.
		c.linkBytes -= l.bytes()
		l = &Link{Name: p.Name, Publishes: name.publishes, Address: address}
		s.unanswered[name] = l
		c.linkBytes += l.bytes()
	default:
		delete(s.unanswered, name)
		c.linkBytes -= l.bytes()
		if l.Address == "" && len(address) <= maxChosenAddress {
			l.Address = address
		}
	}
	s.links[d][p.Handle] = l
	c.linkBytes += l.heldBytes()
	return l
}

// maxChosenAddress is far beyond any name that a broker gives a dynamic node.
const maxChosenAddress = 1 << 10

// heldBytes is what a link counts as for each end that has attached it. It does not change when the broker chooses the address.
func (l *Link) heldBytes() int {
	return itemBytes + len(l.Name) + max(len(l.Address), maxChosenAddress)
}

func (c *amqp10Connection) detach(d Direction, s *Session, handle uint32) {
	l := s.links[d][handle]
	if l == nil {
		return
	}
	if l.arriving != nil && l.Publishes == (d == ToBroker) {
		c.kept[d] -= len(l.arriving.encoded)
		l.arriving = nil
	}
	delete(s.links[d], handle)
	c.latest[d] = transferPlace{}
	c.linkBytes -= l.heldBytes()
}

// transfer gathers a message. It reports whether that has ended, and has then put it in the frame.
func (c *amqp10Connection) transfer(f *Frame, t *amqp10.Transfer, payload []byte) (hasEnded bool) {
	l := f.Link
	if l.Publishes != (f.Direction == ToBroker) {
		f.Link = nil // Its receiver has sent this, which the other end will refuse.
		return true
	}
	f.Size, f.Encoded = len(payload), payload
	if l.arriving != nil || t.More && !t.Aborted {
		a := c.gather(f.Direction, l, t, payload)
		if t.More && !t.Aborted {
			return false
		}
		c.kept[f.Direction] -= len(a.encoded)
		l.arriving = nil
		f.Performative, f.Size, f.Encoded, f.transfers = &a.first, a.size, a.encoded, a.transfers
	}
	switch {
	case t.Aborted:
		f.Size, f.Encoded = 0, nil
	case l.IsManagement():
		c.readManagement(f)
	}
	return true
}

func (c *amqp10Connection) gather(d Direction, l *Link, t *amqp10.Transfer, payload []byte) *arrival {
	if l.arriving == nil {
		const maxTag = 32 // as the standard has it
		l.arriving = &arrival{first: amqp10.Transfer{Handle: t.Handle, DeliveryID: t.DeliveryID, MessageFormat: t.MessageFormat}}
		l.arriving.first.DeliveryTag = bytes.Clone(t.DeliveryTag[:min(len(t.DeliveryTag), maxTag)])
	}
	a := l.arriving
	a.first.Settled = a.first.Settled || t.Settled
	a.first.Aborted = t.Aborted
	a.size += len(payload)
	a.transfers++
	if a.tooLarge || c.kept[d]+len(payload) > MaxBody {
		c.kept[d] -= len(a.encoded)
		a.encoded, a.tooLarge = nil, true
		return a
	}
	a.encoded = append(a.encoded, payload...)
	c.kept[d] += len(payload)
	return a
}

// startsLikeHeader reports whether p could be the start of any protocol header of AMQP.
func startsLikeHeader(p []byte) bool {
	n := min(len(p), len("AMQP"))
	return string(p[:n]) == "AMQP"[:n]
}
