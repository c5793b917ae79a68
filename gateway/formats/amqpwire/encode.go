package amqpwire

import (
	"encoding/binary"
	"math"
	"strings"

	"stompsh/gateway/broker"
)

// Buffer holds encoded fields. Each of its methods appends to it and returns the longer buffer.
type Buffer []byte

// Octet, Short, Long and LongLong append unsigned integers of 8, 16, 32 and 64 bits.
func (b Buffer) Octet(n uint8) Buffer     { return append(b, n) }
func (b Buffer) Short(n uint16) Buffer    { return binary.BigEndian.AppendUint16(b, n) }
func (b Buffer) Long(n uint32) Buffer     { return binary.BigEndian.AppendUint32(b, n) }
func (b Buffer) LongLong(n uint64) Buffer { return binary.BigEndian.AppendUint64(b, n) }

// Flags appends up to eight bits as one octet.
func (b Buffer) Flags(flags ...bool) Buffer {
	var octet uint8
	for i, set := range flags {
		if set {
			octet |= 1 << i
		}
	}
	return append(b, octet)
}

// ShortString appends text, truncated to 255 bytes. Only a reply text can be that long, because
// names and keys have been checked earlier.
func (b Buffer) ShortString(text string) Buffer {
	if len(text) > math.MaxUint8 {
		text = strings.ToValidUTF8(text[:math.MaxUint8-3], "") + "..."
	}
	return append(append(b, uint8(len(text))), text...)
}

// LongString appends text of any length.
func (b Buffer) LongString(text string) Buffer { return append(b.Long(uint32(len(text))), text...) }

// patchLength writes the length of b[start:] into the four bytes that were reserved before start.
func (b Buffer) patchLength(start int) Buffer {
	binary.BigEndian.PutUint32(b[start-4:], uint32(len(b)-start))
	return b
}

// Table appends a field table.
func (b Buffer) Table(t broker.Table) Buffer {
	b = b.Long(0)
	start := len(b)
	for _, f := range t {
		b = b.ShortString(f.Name).value(f.Value)
	}
	return b.patchLength(start)
}

func (b Buffer) value(v broker.Value) Buffer {
	switch x := v.(type) {
	case broker.String:
		return b.Octet('S').LongString(string(x))
	case broker.Bytes:
		return b.Octet('x').LongString(string(x))
	case broker.Bool:
		return b.Octet('t').Flags(bool(x))
	case broker.Int8:
		return b.Octet('b').Octet(uint8(x))
	case broker.Uint8:
		return b.Octet('B').Octet(uint8(x))
	case broker.Int16:
		return b.Octet('s').Short(uint16(x))
	case broker.Uint16:
		return b.Octet('u').Short(uint16(x))
	case broker.Int32:
		return b.Octet('I').Long(uint32(x))
	case broker.Uint32:
		return b.Octet('i').Long(uint32(x))
	case broker.Int:
		return b.Octet('l').LongLong(uint64(x))
	case broker.Float32:
		return b.Octet('f').Long(math.Float32bits(float32(x)))
	case broker.Float:
		return b.Octet('d').LongLong(math.Float64bits(float64(x)))
	case broker.Decimal:
		return b.Octet('D').Octet(x.Scale).Long(uint32(x.Digits))
	case broker.Timestamp:
		return b.Octet('T').LongLong(uint64(x))
	case broker.Table:
		return b.Octet('F').Table(x)
	case broker.Array:
		b = b.Octet('A').Long(0)
		start := len(b)
		for _, item := range x {
			b = b.value(item)
		}
		return b.patchLength(start)
	}
	return b.Octet('V')
}
