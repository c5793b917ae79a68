package broker

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Value is an AMQP field value: one of the types declared beside it. A value keeps its exact type
// from publisher to consumer.
type Value interface {
	// Type is RabbitMQ's name for the type, as its error messages give it.
	Type() string
}

// The types of Value.
type (
	// String is text, though AMQP does not insist on UTF-8.
	String string
	// Bytes is binary data.
	Bytes []byte
	// Bool is true or false.
	Bool bool
	// Int8 is a signed 8-bit integer.
	Int8 int8
	// Uint8 is an unsigned 8-bit integer.
	Uint8 uint8
	// Int16 is a signed 16-bit integer.
	Int16 int16
	// Uint16 is an unsigned 16-bit integer.
	Uint16 uint16
	// Int32 is a signed 32-bit integer.
	Int32 int32
	// Uint32 is an unsigned 32-bit integer.
	Uint32 uint32
	// Int is a signed 64-bit integer.
	Int int64
	// Float32 is a single-precision number.
	Float32 float32
	// Float is a double-precision number.
	Float float64
	// Timestamp is seconds since 1970.
	Timestamp int64
	// Decimal is Digits divided by ten to the power of Scale.
	Decimal struct {
		Scale  uint8
		Digits int32
	}
	// Void is a field with no value.
	Void struct{}
	// Array is a list of values.
	Array []Value
	// Table is named values, in order.
	Table []Field
)

// Field is one entry of a Table.
type Field struct {
	Name  string
	Value Value
}

func (String) Type() string    { return "longstr" }
func (Bytes) Type() string     { return "binary" }
func (Bool) Type() string      { return "bool" }
func (Int8) Type() string      { return "byte" }
func (Uint8) Type() string     { return "unsignedbyte" }
func (Int16) Type() string     { return "short" }
func (Uint16) Type() string    { return "unsignedshort" }
func (Int32) Type() string     { return "signedint" }
func (Uint32) Type() string    { return "unsignedint" }
func (Int) Type() string       { return "long" }
func (Float32) Type() string   { return "float" }
func (Float) Type() string     { return "double" }
func (Timestamp) Type() string { return "timestamp" }
func (Decimal) Type() string   { return "decimal" }
func (Void) Type() string      { return "void" }
func (Array) Type() string     { return "array" }
func (Table) Type() string     { return "table" }

// Integer returns v's value if it is an integer of any width.
func Integer(v Value) (int64, bool) {
	switch n := v.(type) {
	case Int:
		return int64(n), true
	case Int32:
		return int64(n), true
	case Int16:
		return int64(n), true
	case Int8:
		return int64(n), true
	case Uint32:
		return int64(n), true
	case Uint16:
		return int64(n), true
	case Uint8:
		return int64(n), true
	}
	return 0, false
}

// Equivalent compares as RabbitMQ compares arguments: integer width and the order of a table's
// fields do not count, but 1 differs from "1". A nil value is equivalent only to nil.
func Equivalent(a, b Value) bool {
	if n, ok := Integer(a); ok {
		m, ok := Integer(b)
		return ok && n == m
	}
	switch x := a.(type) {
	case Bytes:
		y, ok := b.(Bytes)
		return ok && slices.Equal(x, y)
	case Array:
		y, ok := b.(Array)
		return ok && slices.EqualFunc(x, y, Equivalent)
	case Table:
		y, ok := b.(Table)
		return ok && slices.EqualFunc(x.Sorted(), y.Sorted(), func(f, g Field) bool {
			return f.Name == g.Name && Equivalent(f.Value, g.Value)
		})
	}
	return a == b
}

// Text returns v for people to read: a string as it is, anything else much as JSON would have it.
func Text(v Value) string {
	switch x := v.(type) {
	case String:
		return string(x)
	case Bytes:
		return fmt.Sprintf("0x%x", []byte(x))
	case Timestamp:
		return time.Unix(int64(x), 0).UTC().Format(time.RFC3339)
	case Decimal:
		return strconv.FormatFloat(float64(x.Digits)/math.Pow10(int(x.Scale)), 'f', int(x.Scale), 64)
	case Void, nil:
		return "null"
	case Array, Table:
		return string(appendJSON(nil, v))
	}
	return fmt.Sprint(v)
}

// Get returns the first value of name, or nil.
func (t Table) Get(name string) Value {
	for i := range t {
		if t[i].Name == name {
			return t[i].Value
		}
	}
	return nil
}

// Int returns the value of name if it is an integer.
func (t Table) Int(name string) (int64, bool) { return Integer(t.Get(name)) }

// Text returns the value of name if it is a string.
func (t Table) Text(name string) (string, bool) {
	s, ok := t.Get(name).(String)
	return string(s), ok
}

// With returns a copy of t in which name has the given value.
func (t Table) With(name string, v Value) Table {
	return append(t.Without(name), Field{name, v})
}

// WithAll is like With for each of the fields in turn, but its time grows only with their number and the table's size.
func (t Table) WithAll(fields Table) Table {
	if len(fields) == 0 {
		return t
	}
	last := make(map[string]int, len(fields))
	for i, f := range fields {
		last[f.Name] = i
	}
	merged := slices.DeleteFunc(slices.Clone(t), func(f Field) bool {
		_, replaced := last[f.Name]
		return replaced
	})
	for i, f := range fields {
		if last[f.Name] == i {
			merged = append(merged, f)
		}
	}
	return merged
}

// Without returns a copy of t that lacks name.
func (t Table) Without(name string) Table {
	return slices.DeleteFunc(slices.Clone(t), func(f Field) bool { return f.Name == name })
}

// Sorted returns a copy of t in order of name.
func (t Table) Sorted() Table {
	return slices.SortedStableFunc(slices.Values(t), func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
}

// Index returns a function like Get, whose time does not grow with the table.
func (t Table) Index() func(name string) Value {
	byName := make(map[string]Value, len(t))
	for _, f := range slices.Backward(t) {
		byName[f.Name] = f.Value
	}
	return func(name string) Value { return byName[name] }
}
