// Package amqpwire encodes and decodes AMQP 0-9-1's frames, fields, tables and properties, with
// RabbitMQ's choice of type tags.
//
// It serves the shell, and may change from release to release.
package amqpwire

import (
	"encoding/binary"
	"math"

	"stompsh/gateway/broker"
)

// Decoder reads fields from a payload. After the first error every read gives a zero value, so
// that a method's fields can be read in a row and Err checked once.
type Decoder struct {
	Err error
	// MaxNesting limits how deep tables and arrays may lie within one another.
	MaxNesting int

	rest []byte
	// bits holds the unread flags of the current octet, lowest first. A marker bit is set above them,
	// so a value of 1 or 0 means that none are left.
	bits  uint16
	depth int
}

// NewDecoder returns a decoder of payload. Decoded values are copies, so payload may be reused afterwards.
func NewDecoder(payload []byte) Decoder { return Decoder{rest: payload, MaxNesting: broker.MaxNesting} }

func (d *Decoder) fail(format string, args ...any) {
	d.rest = nil
	if d.Err == nil {
		d.Err = broker.Refuse(broker.SyntaxError, format, args...)
	}
}

var zeros [8]byte

// take consumes n bytes. If there are too few, it fails and returns enough zeros for any integer.
func (d *Decoder) take(n uint32) []byte {
	d.bits = 0 // any other field ends a run of flags
	if uint64(n) > uint64(len(d.rest)) {
		d.fail("a field runs past the end of its frame")
		return zeros[:min(n, 8)]
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

// Octet, Short, Long and LongLong read unsigned integers of 8, 16, 32 and 64 bits.
func (d *Decoder) Octet() uint8     { return d.take(1)[0] }
func (d *Decoder) Short() uint16    { return binary.BigEndian.Uint16(d.take(2)) }
func (d *Decoder) Long() uint32     { return binary.BigEndian.Uint32(d.take(4)) }
func (d *Decoder) LongLong() uint64 { return binary.BigEndian.Uint64(d.take(8)) }

// ShortString reads a string of up to 255 bytes.
func (d *Decoder) ShortString() string { return string(d.take(uint32(d.Octet()))) }

// LongString reads a string of any length.
func (d *Decoder) LongString() string { return string(d.take(d.Long())) }

// Rest returns the payload that has not been read. It is not a copy.
func (d *Decoder) Rest() []byte { return d.rest }

// Flag reads a bit. Consecutive bits share an octet.
func (d *Decoder) Flag() bool {
	if d.bits <= 1 {
		d.bits = uint16(d.Octet()) | 0x100
	}
	set := d.bits&1 == 1
	d.bits >>= 1
	return set
}

// readItems reads the length of a table or array, and calls readItem until that many bytes are consumed.
func (d *Decoder) readItems(readItem func()) {
	items := d.take(d.Long())
	d.depth++
	if d.depth > d.MaxNesting {
		d.fail("tables and arrays are nested deeper than the limit of %d", d.MaxNesting)
	}
	after := d.rest
	d.rest = items
	for len(d.rest) > 0 && d.Err == nil {
		readItem()
	}
	d.depth--
	if d.Err != nil {
		d.rest = nil
		return
	}
	d.rest = after
}

// Table reads a field table.
func (d *Decoder) Table() (t broker.Table) {
	d.readItems(func() { t = append(t, broker.Field{Name: d.ShortString(), Value: d.value()}) })
	return t
}

func (d *Decoder) value() broker.Value {
	switch tag := d.Octet(); tag {
	case 'S':
		return broker.String(d.LongString())
	case 'x':
		return broker.Bytes(d.LongString())
	case 't':
		return broker.Bool(d.Octet() != 0)
	case 'b':
		return broker.Int8(d.Octet())
	case 'B':
		return broker.Uint8(d.Octet())
	case 's':
		return broker.Int16(d.Short())
	case 'u':
		return broker.Uint16(d.Short())
	case 'I':
		return broker.Int32(d.Long())
	case 'i':
		return broker.Uint32(d.Long())
	case 'l', 'L':
		return broker.Int(d.LongLong())
	case 'f':
		return broker.Float32(math.Float32frombits(d.Long()))
	case 'd':
		return broker.Float(math.Float64frombits(d.LongLong()))
	case 'D':
		return broker.Decimal{Scale: d.Octet(), Digits: int32(d.Long())}
	case 'T':
		return broker.Timestamp(d.LongLong())
	case 'F':
		return d.Table()
	case 'A':
		items := broker.Array{}
		d.readItems(func() { items = append(items, d.value()) })
		return items
	case 'V':
		return broker.Void{}
	default:
		d.fail("a table has a field of the unknown type %q", tag)
		return broker.Void{}
	}
}
