// Package amqp10 is the codec of AMQP 1.0, for the listener, the client and the proxy. It may change in any release.
//
// A value keeps its exact type, and a message keeps its bare bytes. What is decoded shares no memory with its input,
// but for binary values, a frame's payload and a message's bare bytes.
package amqp10

import "slices"

// Value is one of the types declared beside it, or nil for null.
type Value interface {
	// Type is the standard's name for the type.
	Type() string
}

// The types of Value.
type (
	// Bool is true or false.
	Bool bool
	// Ubyte is an unsigned 8-bit integer.
	Ubyte uint8
	// Ushort is an unsigned 16-bit integer.
	Ushort uint16
	// Uint is an unsigned 32-bit integer.
	Uint uint32
	// Ulong is an unsigned 64-bit integer.
	Ulong uint64
	// Byte is a signed 8-bit integer.
	Byte int8
	// Short is a signed 16-bit integer.
	Short int16
	// Int is a signed 32-bit integer.
	Int int32
	// Long is a signed 64-bit integer.
	Long int64
	// Float is a single-precision number.
	Float float32
	// Double is a double-precision number.
	Double float64
	// Decimal32 is an IEEE 754 decimal, as its bytes.
	Decimal32 [4]byte
	// Decimal64 is an IEEE 754 decimal, as its bytes.
	Decimal64 [8]byte
	// Decimal128 is an IEEE 754 decimal, as its bytes.
	Decimal128 [16]byte
	// Char is one Unicode character.
	Char rune
	// Timestamp is milliseconds since 1970.
	Timestamp int64
	// UUID is a universally unique id.
	UUID [16]byte
	// Binary is binary data.
	Binary []byte
	// String is text. It should be UTF-8, but nothing here insists on that.
	String string
	// Symbol is a name from a small set, in ASCII.
	Symbol string
	// List is values of any types.
	List []Value
	// Map is keys and their values, in order.
	Map []Pair
	// Array is values of one type. If they are Described, all have the same descriptor.
	Array []Value
	// Described is a value with a descriptor, which says what it means.
	Described struct{ Descriptor, Value Value }
)

// Pair is one entry of a Map.
type Pair struct{ Key, Value Value }

func (Bool) Type() string       { return "boolean" }
func (Ubyte) Type() string      { return "ubyte" }
func (Ushort) Type() string     { return "ushort" }
func (Uint) Type() string       { return "uint" }
func (Ulong) Type() string      { return "ulong" }
func (Byte) Type() string       { return "byte" }
func (Short) Type() string      { return "short" }
func (Int) Type() string        { return "int" }
func (Long) Type() string       { return "long" }
func (Float) Type() string      { return "float" }
func (Double) Type() string     { return "double" }
func (Decimal32) Type() string  { return "decimal32" }
func (Decimal64) Type() string  { return "decimal64" }
func (Decimal128) Type() string { return "decimal128" }
func (Char) Type() string       { return "char" }
func (Timestamp) Type() string  { return "timestamp" }
func (UUID) Type() string       { return "uuid" }
func (Binary) Type() string     { return "binary" }
func (String) Type() string     { return "string" }
func (Symbol) Type() string     { return "symbol" }
func (List) Type() string       { return "list" }
func (Map) Type() string        { return "map" }
func (Array) Type() string      { return "array" }
func (Described) Type() string  { return "described" }

// TypeOf is Value.Type, for null too.
func TypeOf(v Value) string {
	if v == nil {
		return "null"
	}
	return v.Type()
}

// Name returns the text of a string or a symbol.
func Name(v Value) (string, bool) {
	switch text := v.(type) {
	case String:
		return string(text), true
	case Symbol:
		return string(text), true
	}
	return "", false
}

// Integer returns the value of an integer of any width. A ulong that is too large for an int64 is none.
func Integer(v Value) (int64, bool) {
	switch n := v.(type) {
	case Ubyte:
		return int64(n), true
	case Ushort:
		return int64(n), true
	case Uint:
		return int64(n), true
	case Ulong:
		return int64(n), int64(n) >= 0
	case Byte:
		return int64(n), true
	case Short:
		return int64(n), true
	case Int:
		return int64(n), true
	case Long:
		return int64(n), true
	}
	return 0, false
}

func (p Pair) isNamed(name string) bool {
	key, isText := Name(p.Key)
	return isText && key == name
}

// Get returns the first value whose key is that string or symbol, or nil.
func (m Map) Get(name string) Value {
	for _, p := range m {
		if p.isNamed(name) {
			return p.Value
		}
	}
	return nil
}

// Without returns a copy of m that lacks the key which is that string or symbol.
func (m Map) Without(name string) Map {
	return slices.DeleteFunc(slices.Clone(m), func(p Pair) bool { return p.isNamed(name) })
}

// With returns a copy of m that ends in a symbol and its value, as annotations and the properties of frames have them.
func (m Map) With(name string, v Value) Map { return append(m.Without(name), Pair{Symbol(name), v}) }

// Optional is a number that may be absent, and has no default.
type Optional[T uint8 | uint16 | uint32 | int64] struct {
	Value   T
	Present bool
}

// Some returns a number that is present.
func Some[T uint8 | uint16 | uint32 | int64](value T) Optional[T] { return Optional[T]{value, true} }

// Or returns the number, or another if it is absent.
func (o Optional[T]) Or(other T) T {
	if o.Present {
		return o.Value
	}
	return other
}
