package amqp10

import (
	"encoding/binary"
	"math"
)

// Limits on what is decoded. Both are checked before any memory is allocated for it.
const (
	// MaxDepth limits how deep values are nested.
	MaxDepth = 100
	// MaxValues limits the values in one frame, in one section, or in all of a body. An array of nulls can claim any number in a few bytes.
	MaxValues = 1 << 20
)

// Decode returns the first value in p, and the bytes after it. Its error is an *Error.
func Decode(p []byte) (v Value, rest []byte, err error) {
	d := decoder{in: p}
	v = d.value()
	return v, d.in, d.failure()
}

// decoder reads values. After its first failure it reads only nulls and zeros, so callers check once, at their end.
type decoder struct {
	in     []byte
	err    *Error
	depth  int
	values int
	// emptyValues counts the elements of arrays that take no bytes.
	emptyValues int
}

func (d *decoder) failure() error {
	if d.err == nil {
		return nil
	}
	return d.err
}

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = Fail(DecodeError, format, args...)
	}
	d.in = nil
}

// take returns the next n bytes, or nil if there are fewer.
func (d *decoder) take(n uint64) []byte {
	if n > uint64(len(d.in)) {
		d.fail("a value is cut short")
		return nil
	}
	taken := d.in[:n:n]
	d.in = d.in[n:]
	return taken
}

// unsigned reads a number of up to 8 bytes.
func (d *decoder) unsigned(width uint64) uint64 { return number(d.take(width)) }

func number(p []byte) uint64 {
	switch len(p) {
	case 1:
		return uint64(p[0])
	case 2:
		return uint64(binary.BigEndian.Uint16(p))
	case 4:
		return uint64(binary.BigEndian.Uint32(p))
	case 8:
		return binary.BigEndian.Uint64(p)
	}
	return 0
}

func (d *decoder) code() byte {
	if len(d.in) == 0 {
		d.fail("a value is cut short")
		return codeNull
	}
	code := d.in[0]
	d.in = d.in[1:]
	return code
}

// sizeWidth returns how many bytes the size and the count take in a value of varying length.
func sizeWidth(code byte) uint64 {
	if code&widening != 0 {
		return 4
	}
	return 1
}

// content returns the bytes of the value that follows a code, without its size.
func (d *decoder) content(code byte) []byte {
	switch {
	case code < codeNull:
		d.fail("0x%02x is no type's code", code)
		return nil
	case code < codeUbyte:
		return nil
	case code < codeBinary8:
		return d.take(1 << (code>>4 - codeUbyte>>4))
	}
	return d.take(d.unsigned(sizeWidth(code)))
}

func (d *decoder) value() Value {
	code := d.code()
	if code != codeDescribed {
		return d.valueOf(code)
	}
	if !d.descend() {
		return nil
	}
	described := Described{Descriptor: d.value(), Value: d.value()}
	d.depth--
	return described
}

func (d *decoder) descend() bool {
	d.depth++
	if d.depth > MaxDepth {
		d.fail("values are nested deeper than the limit of %d", MaxDepth)
	}
	return d.err == nil
}

// valueOf reads the value that follows a code.
func (d *decoder) valueOf(code byte) Value {
	p := d.content(code)
	if d.err != nil {
		return nil
	}
	switch code {
	case codeNull:
		return nil
	case codeList0, codeList8, codeList32, codeMap8, codeMap32, codeArray8, codeArray32:
		return d.compound(code, p)
	}
	v := scalar(code, p)
	if v == nil {
		d.fail("0x%02x is no type's code", code)
	}
	return v
}

// scalar returns the value of a code and its content, or nil if that is no scalar's code.
func scalar(code byte, p []byte) Value {
	switch code {
	case codeTrue, codeFalse, codeBool:
		return Bool(code == codeTrue || number(p) != 0)
	case codeUbyte:
		return Ubyte(p[0])
	case codeUshort:
		return Ushort(number(p))
	case codeUint0, codeSmallUint, codeUint:
		return Uint(number(p))
	case codeUlong0, codeSmallUlong, codeUlong:
		return Ulong(number(p))
	case codeByte:
		return Byte(p[0])
	case codeShort:
		return Short(number(p))
	case codeSmallInt:
		return Int(int8(p[0]))
	case codeInt:
		return Int(number(p))
	case codeSmallLong:
		return Long(int8(p[0]))
	case codeLong:
		return Long(number(p))
	case codeFloat:
		return Float(math.Float32frombits(uint32(number(p))))
	case codeDouble:
		return Double(math.Float64frombits(number(p)))
	case codeDecimal32:
		return Decimal32(p)
	case codeDecimal64:
		return Decimal64(p)
	case codeDecimal128:
		return Decimal128(p)
	case codeChar:
		return Char(number(p))
	case codeTimestamp:
		return Timestamp(number(p))
	case codeUUID:
		return UUID(p)
	case codeBinary8, codeBinary32:
		return Binary(p)
	case codeString8, codeString32:
		return String(p)
	case codeSymbol8, codeSymbol32:
		return Symbol(p)
	}
	return nil
}

// enter makes the content of a list, a map or an array the input, and reads its count. leave takes what it returns as rest.
func (d *decoder) enter(code byte, content []byte) (count int, rest []byte) {
	rest = d.in
	d.in = content
	if !d.descend() || code == codeList0 {
		return 0, rest
	}
	claimed := d.unsigned(sizeWidth(code))
	switch {
	case claimed > uint64(MaxValues-d.values):
		d.fail("there are more values than the limit of %d", MaxValues)
	case code < codeArray8 && claimed > uint64(len(d.in)):
		d.fail("a list or a map of %d bytes claims %d values", len(d.in), claimed)
	default:
		d.values += int(claimed)
		count = int(claimed)
	}
	return count, rest
}

func (d *decoder) leave(rest []byte) {
	if len(d.in) > 0 {
		d.fail("a list, a map or an array has %d bytes after its last value", len(d.in))
	}
	d.depth--
	if d.err == nil {
		d.in = rest
	}
}

func (d *decoder) compound(code byte, content []byte) Value {
	count, rest := d.enter(code, content)
	defer d.leave(rest)
	switch code {
	case codeMap8, codeMap32:
		return d.pairs(count)
	case codeArray8, codeArray32:
		return d.elements(count)
	}
	list := make(List, count)
	for i := range list {
		list[i] = d.value()
	}
	return list
}

func (d *decoder) pairs(count int) Map {
	if count%2 != 0 {
		d.fail("a map has a key without a value")
		return nil
	}
	m := make(Map, count/2)
	for i := range m {
		m[i] = Pair{Key: d.value(), Value: d.value()}
	}
	return m
}

// maxEmptyValues limits the elements that take no bytes, so that a few bytes cannot ask for megabytes.
const maxEmptyValues = 4096

// elements reads an array's one constructor, and its values.
func (d *decoder) elements(count int) Array {
	if count == 0 && len(d.in) == 0 {
		return Array{} // Some encoders leave the constructor out of an empty array.
	}
	var descriptor Value
	code := d.code()
	isDescribed := code == codeDescribed
	if isDescribed {
		descriptor = d.value()
		code = d.code()
		// Every element repeats it, so a large one would cost far more to show than to send.
		_, isNumber := descriptor.(Ulong)
		if name, isSymbol := descriptor.(Symbol); !isNumber && (!isSymbol || len(name) > math.MaxUint8) {
			d.fail("an array's descriptor must be a ulong or a short symbol")
		}
	}
	if code < codeUbyte {
		d.emptyValues += count
	}
	if d.emptyValues > maxEmptyValues || code >= codeUbyte && count > len(d.in) {
		d.fail("an array of %d bytes claims %d values", len(d.in), count)
	}
	if d.err != nil {
		return nil
	}
	array := make(Array, count)
	for i := range array {
		array[i] = d.valueOf(code)
		if isDescribed {
			array[i] = Described{descriptor, array[i]}
		}
	}
	return array
}

// skip passes over one value, without looking inside a list, a map or an array.
func (d *decoder) skip() {
	for left := 1; left > 0 && d.err == nil; left-- {
		if code := d.code(); code == codeDescribed {
			left += 2
		} else {
			d.content(code)
		}
	}
}

// descriptor reads the start of a described value. It fails unless that is of a type that this package knows.
func (d *decoder) descriptor() Descriptor {
	if code := d.code(); code != codeDescribed {
		d.fail("a described value should start here, not one with the code 0x%02x", code)
		return 0
	}
	if len(d.in) >= 2 && d.in[0] == codeSmallUlong { // A section in its usual form needs no Value.
		if known := Descriptor(d.in[1]); known >= DescribesHeader && known <= DescribesFooter {
			d.in = d.in[2:]
			return known
		}
	}
	written := d.value()
	known := DescriptorOf(written)
	if known == 0 {
		d.fail("the descriptor %.80s is unknown", Text(written))
	}
	return known
}
