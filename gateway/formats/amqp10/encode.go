package amqp10

import (
	"encoding/binary"
	"math"
)

// Append appends a value in its shortest encoding. An Array whose values differ in type is written as a list.
func Append(b []byte, v Value) []byte {
	switch x := v.(type) {
	case nil:
		return append(b, codeNull)
	case Bool:
		return appendBool(b, bool(x))
	case Uint:
		return appendUint(b, uint32(x))
	case Ulong:
		return appendUlong(b, uint64(x))
	case Int:
		if x == Int(int8(x)) {
			return append(b, codeSmallInt, byte(x))
		}
	case Long:
		if x == Long(int8(x)) {
			return append(b, codeSmallLong, byte(x))
		}
	case Binary:
		return appendBytes(b, codeBinary8, x)
	case String:
		return appendBytes(b, codeString8, x)
	case Symbol:
		return appendBytes(b, codeSymbol8, x)
	case Described:
		return Append(Append(append(b, codeDescribed), x.Descriptor), x.Value)
	case Array:
		if !x.isUniform() {
			return Append(b, List(x))
		}
	}
	start := len(b)
	b = appendContent(append(b, wideCode(v)), v)
	if b[start] >= codeList32 {
		return narrow(b, start)
	}
	return b
}

func appendBool(b []byte, v bool) []byte {
	if v {
		return append(b, codeTrue)
	}
	return append(b, codeFalse)
}

func appendUint(b []byte, n uint32) []byte {
	switch {
	case n == 0:
		return append(b, codeUint0)
	case n <= math.MaxUint8:
		return append(b, codeSmallUint, byte(n))
	}
	return binary.BigEndian.AppendUint32(append(b, codeUint), n)
}

func appendUlong(b []byte, n uint64) []byte {
	switch {
	case n == 0:
		return append(b, codeUlong0)
	case n <= math.MaxUint8:
		return append(b, codeSmallUlong, byte(n))
	}
	return binary.BigEndian.AppendUint64(append(b, codeUlong), n)
}

// appendBytes appends a binary, a string or a symbol. code is that of its short form.
func appendBytes[T ~string | ~[]byte](b []byte, code byte, content T) []byte {
	if len(content) <= math.MaxUint8 {
		return append(append(b, code, byte(len(content))), content...)
	}
	return appendSized(append(b, code|widening), content)
}

func appendSized[T ~string | ~[]byte](b []byte, content T) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(content))), content...)
}

func appendDescriptor(b []byte, d Descriptor) []byte {
	return append(b, codeDescribed, codeSmallUlong, byte(d))
}

// wideCode returns the code that fits every value of v's type, as an array needs it. v is not Described.
func wideCode(v Value) byte {
	switch v.(type) {
	case Bool:
		return codeBool
	case Ubyte:
		return codeUbyte
	case Ushort:
		return codeUshort
	case Uint:
		return codeUint
	case Ulong:
		return codeUlong
	case Byte:
		return codeByte
	case Short:
		return codeShort
	case Int:
		return codeInt
	case Long:
		return codeLong
	case Float:
		return codeFloat
	case Double:
		return codeDouble
	case Decimal32:
		return codeDecimal32
	case Decimal64:
		return codeDecimal64
	case Decimal128:
		return codeDecimal128
	case Char:
		return codeChar
	case Timestamp:
		return codeTimestamp
	case UUID:
		return codeUUID
	case Binary:
		return codeBinary32
	case String:
		return codeString32
	case Symbol:
		return codeSymbol32
	case List:
		return codeList32
	case Map:
		return codeMap32
	case Array:
		return codeArray32
	}
	return codeNull
}

// appendContent appends what follows a value's wide code.
func appendContent(b []byte, v Value) []byte {
	order := binary.BigEndian
	switch x := v.(type) {
	case Bool:
		if x {
			return append(b, 1)
		}
		return append(b, 0)
	case Ubyte:
		return append(b, byte(x))
	case Byte:
		return append(b, byte(x))
	case Ushort:
		return order.AppendUint16(b, uint16(x))
	case Short:
		return order.AppendUint16(b, uint16(x))
	case Uint:
		return order.AppendUint32(b, uint32(x))
	case Int:
		return order.AppendUint32(b, uint32(x))
	case Char:
		return order.AppendUint32(b, uint32(x))
	case Float:
		return order.AppendUint32(b, math.Float32bits(float32(x)))
	case Ulong:
		return order.AppendUint64(b, uint64(x))
	case Long:
		return order.AppendUint64(b, uint64(x))
	case Timestamp:
		return order.AppendUint64(b, uint64(x))
	case Double:
		return order.AppendUint64(b, math.Float64bits(float64(x)))
	case Decimal32:
		return append(b, x[:]...)
	case Decimal64:
		return append(b, x[:]...)
	case Decimal128:
		return append(b, x[:]...)
	case UUID:
		return append(b, x[:]...)
	case Binary:
		return appendSized(b, x)
	case String:
		return appendSized(b, x)
	case Symbol:
		return appendSized(b, x)
	case List, Map, Array:
		return appendCompound(b, v)
	}
	return b
}

// sizeAndCount is how many bytes those two take in the wide form of a list, a map or an array.
const sizeAndCount = 8

func appendCompound(b []byte, v Value) []byte {
	start, count := len(b), 0
	b = append(b, make([]byte, sizeAndCount)...)
	switch x := v.(type) {
	case List:
		count = len(x)
		for _, item := range x {
			b = Append(b, item)
		}
	case Map:
		count = 2 * len(x)
		for _, p := range x {
			b = Append(Append(b, p.Key), p.Value)
		}
	case Array:
		count = len(x)
		b = x.appendElements(b)
	}
	putSizeAndCount(b[start:], count)
	return b
}

// putSizeAndCount fills in the start of a compound value that takes all of p.
func putSizeAndCount(p []byte, count int) {
	binary.BigEndian.PutUint32(p, uint32(len(p)-4))
	binary.BigEndian.PutUint32(p[4:], uint32(count))
}

// narrow changes the wide list, map or array that takes b from start on into its short form, if it fits that.
func narrow(b []byte, start int) []byte {
	code, content := b[start], b[start+1+sizeAndCount:]
	count := binary.BigEndian.Uint32(b[start+5:])
	switch {
	case code == codeList32 && count == 0:
		return append(b[:start], codeList0)
	case len(content) >= math.MaxUint8 || count > math.MaxUint8:
		return b
	}
	return append(append(b[:start], code&^widening, byte(len(content)+1), byte(count)), content...)
}

// elementOf splits a value of an array into its descriptor's encoding, which is empty if it has none, and the rest.
func elementOf(v Value) (descriptor string, plain Value) {
	if described, is := v.(Described); is {
		return string(Append([]byte{codeDescribed}, described.Descriptor)), described.Value
	}
	return "", v
}

// isUniform reports whether one constructor can stand for all the values.
func (a Array) isUniform() bool {
	if len(a) == 0 {
		return true
	}
	firstDescriptor, first := elementOf(a[0])
	for _, v := range a {
		descriptor, plain := elementOf(v)
		_, isDescribedTwice := plain.(Described)
		if inner, isArray := plain.(Array); isDescribedTwice || isArray && !inner.isUniform() {
			return false
		}
		if descriptor != firstDescriptor || wideCode(plain) != wideCode(first) {
			return false
		}
	}
	return true
}

func (a Array) appendElements(b []byte) []byte {
	if len(a) == 0 {
		return append(b, codeNull)
	}
	descriptor, first := elementOf(a[0])
	b = append(append(b, descriptor...), wideCode(first))
	for _, v := range a {
		if described, is := v.(Described); is {
			v = described.Value
		}
		b = appendContent(b, v)
	}
	return b
}
