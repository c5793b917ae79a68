package body

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// This file reads and edits a body of AMQP 1.0 that is no data section. The other protocols get that still encoded.

// encodedBody is such a body, taken apart.
type encodedBody struct {
	kind amqp10.Descriptor
	// value is that of an amqp-value, or a list of all the values of the amqp-sequence sections.
	value amqp10.Value
	// sections counts those, and footer is what follows them.
	sections int
	footer   []byte
}

func parseEncoded(data []byte) (encodedBody, error) {
	s, err := amqp10.ParseSections(data)
	if err != nil {
		return encodedBody{}, err
	}
	if s.BodyKind == 0 {
		return encodedBody{}, convert.ErrNoBody
	}
	values, err := amqp10.SectionValues(s.Body)
	if err != nil {
		return encodedBody{}, err
	}
	e := encodedBody{kind: s.BodyKind, value: values[0], sections: len(values), footer: s.Footer}
	switch s.BodyKind {
	case amqp10.DescribesData:
		e.value = amqp10.Binary(s.Data())
	case amqp10.DescribesSequence:
		joined := amqp10.List{}
		for _, v := range values {
			list, _ := v.(amqp10.List)
			joined = append(joined, list...)
		}
		e.value = joined
	default:
	}
	return e, nil
}

func (e encodedBody) with(value amqp10.Value) []byte {
	return append(amqp10.AppendSection(nil, e.kind, value), e.footer...)
}

func (c Codec) isEncoded(b Body) bool { return b.Type == convert.EncodedType && c.Forced != None }

// enclosedIn returns the body inside a value that is only a string or binary, and what encloses a changed one in the same way.
// enclose is nil for any other body.
func (c Codec) enclosedIn(b Body) (inner Body, enclose func([]byte) []byte) {
	if !c.isEncoded(b) {
		return b, nil
	}
	e, _ := parseEncoded(b.Bytes) // The structure reports a failure.
	inner = Body{ContentType: b.ContentType, ContentEncoding: b.ContentEncoding}
	switch content := e.value.(type) {
	case amqp10.String:
		inner.Bytes = []byte(content)
		return inner, func(changed []byte) []byte { return e.with(amqp10.String(changed)) }
	case amqp10.Binary:
		inner.Bytes = content
		return inner, func(changed []byte) []byte { return e.with(amqp10.Binary(changed)) }
	}
	return b, nil
}

// amqpValues is the structure of a body whose value is neither a string nor binary.
type amqpValues struct{}

func (amqpValues) toJSON(data []byte) ([]byte, error) {
	e, err := parseEncoded(data)
	if err != nil {
		return nil, err
	}
	return AppendAMQP10AsJSON(nil, e.value), nil
}

func (amqpValues) set(data []byte, change Change) ([]byte, error) {
	e, err := parseEncoded(data)
	if err != nil {
		return nil, err
	}
	if e.sections > 1 {
		return nil, errors.New("a body of several amqp-sequence sections cannot be edited")
	}
	changed, err := setInValue(e.value, change.Path, gjson.Parse(change.Value))
	if err != nil {
		return nil, err
	}
	return e.with(changed), nil
}

// AppendAMQP10AsJSON appends a value with binary in base64, a time as a date, and a described value as that value.
func AppendAMQP10AsJSON(dst []byte, v amqp10.Value) []byte {
	switch x := v.(type) {
	case amqp10.Described:
		return AppendAMQP10AsJSON(dst, x.Value)
	case amqp10.Array:
		return AppendAMQP10AsJSON(dst, amqp10.List(x))
	case amqp10.List:
		dst = append(dst, '[')
		for i, item := range x {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = AppendAMQP10AsJSON(dst, item)
		}
		return append(dst, ']')
	case amqp10.Map:
		dst = append(dst, '{')
		for i, p := range x {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = append(append(dst, quote(keyOf(p))...), ':')
			dst = AppendAMQP10AsJSON(dst, p.Value)
		}
		return append(dst, '}')
	}
	text, _ := marshalScalar(goScalar(v)) // Those that JSON lacks have become text.
	return append(dst, text...)
}

func keyOf(p amqp10.Pair) string {
	if name, isText := amqp10.Name(p.Key); isText {
		return name
	}
	return amqp10.Text(p.Key)
}

func goScalar(v amqp10.Value) any {
	switch x := v.(type) {
	case amqp10.String:
		return string(x)
	case amqp10.Symbol:
		return string(x)
	case amqp10.Char:
		return string(rune(x))
	case amqp10.Binary:
		return base64.StdEncoding.EncodeToString(x)
	case amqp10.Float:
		return float32(x)
	case amqp10.Double:
		return float64(x)
	case amqp10.Timestamp, amqp10.UUID, amqp10.Decimal32, amqp10.Decimal64, amqp10.Decimal128:
		return amqp10.Text(v)
	}
	return v
}

// setInValue returns a copy of v with one place changed. All else keeps its type.
func setInValue(v amqp10.Value, path []string, to gjson.Result) (amqp10.Value, error) {
	if described, is := v.(amqp10.Described); is {
		inner, err := setInValue(described.Value, path, to)
		return amqp10.Described{Descriptor: described.Descriptor, Value: inner}, err
	}
	if len(path) == 0 {
		return valueLike(v, to)
	}
	switch container := v.(type) {
	case amqp10.List:
		items, err := setInItems(container, path, to)
		return amqp10.List(items), err
	case amqp10.Array:
		items, err := setInItems(container, path, to)
		return amqp10.Array(items), err
	}
	pairs, _ := v.(amqp10.Map) // A null is a map that the path leads through, but that is not there yet.
	pairs = slices.Clone(pairs)
	at := slices.IndexFunc(pairs, func(p amqp10.Pair) bool { return keyOf(p) == path[0] })
	if at < 0 {
		at = len(pairs)
		pairs = append(pairs, amqp10.Pair{Key: amqp10.String(path[0])})
	}
	var err error
	pairs[at].Value, err = setInValue(pairs[at].Value, path[1:], to)
	return pairs, err
}

func setInItems(items []amqp10.Value, path []string, to gjson.Result) ([]amqp10.Value, error) {
	index, err := strconv.Atoi(path[0])
	if err != nil {
		return nil, err
	}
	items = slices.Clone(items)
	if index == len(items) {
		items = append(items, nil)
	}
	items[index], err = setInValue(items[index], path[1:], to)
	return items, err
}

// valueLike returns JSON as a value. A number that replaces a number, or text that replaces what is shown as text, keeps that type.
func valueLike(was amqp10.Value, to gjson.Result) (amqp10.Value, error) {
	plain := amqp10ValueOf(to)
	var kept amqp10.Value
	switch to.Type {
	case gjson.Number:
		kept = numberLike(was, plain, to)
	case gjson.String:
		kept = textLike(was, to.Str)
	default:
		return plain, nil
	}
	if kept == nil {
		return nil, fmt.Errorf("%s does not fit the %s that it would replace", to.Raw, was.Type())
	}
	return kept, nil
}

// numberLike returns nil if the number does not fit.
func numberLike(was, plain amqp10.Value, to gjson.Result) amqp10.Value {
	n := to.Int()
	var kept amqp10.Value
	switch was.(type) {
	case amqp10.Float:
		return amqp10.Float(to.Num)
	case amqp10.Double:
		return amqp10.Double(to.Num)
	case amqp10.Ubyte:
		kept = amqp10.Ubyte(n)
	case amqp10.Ushort:
		kept = amqp10.Ushort(n)
	case amqp10.Uint:
		kept = amqp10.Uint(n)
	case amqp10.Ulong:
		kept = amqp10.Ulong(to.Uint())
	case amqp10.Byte:
		kept = amqp10.Byte(n)
	case amqp10.Short:
		kept = amqp10.Short(n)
	case amqp10.Int:
		kept = amqp10.Int(n)
	case amqp10.Long:
		kept = amqp10.Long(n)
	default:
		return plain
	}
	if amqp10.Text(kept) != to.Raw {
		return nil
	}
	return kept
}

// textLike returns nil if the text does not fit.
func textLike(was amqp10.Value, text string) amqp10.Value {
	switch was.(type) {
	case amqp10.Symbol:
		return amqp10.Symbol(text)
	case amqp10.Char:
		if characters := []rune(text); len(characters) == 1 {
			return amqp10.Char(characters[0])
		}
	case amqp10.Binary:
		if data, err := base64.StdEncoding.DecodeString(text); err == nil {
			return amqp10.Binary(data)
		}
	case amqp10.Timestamp:
		if at, err := time.Parse(time.RFC3339, text); err == nil {
			return amqp10.Timestamp(at.UnixMilli())
		}
	case amqp10.UUID:
		if id, err := uuid.Parse(text); err == nil {
			return amqp10.UUID(id)
		}
	default:
		return amqp10.String(text)
	}
	return nil
}

// amqp10ValueOf returns JSON as a value of AMQP 1.0. A whole number is a long, or a ulong if it is too large for that.
func amqp10ValueOf(value gjson.Result) amqp10.Value {
	if value.IsArray() {
		list := amqp10.List{}
		for _, item := range value.ForEach {
			list = append(list, amqp10ValueOf(item))
		}
		return list
	}
	if value.IsObject() {
		pairs := amqp10.Map{}
		for key, item := range value.ForEach {
			pairs = append(pairs, amqp10.Pair{Key: amqp10.String(key.Str), Value: amqp10ValueOf(item)})
		}
		return pairs
	}
	switch scalar := goValue(value).(type) {
	case int64:
		return amqp10.Long(scalar)
	case uint64:
		return amqp10.Ulong(scalar)
	case float64:
		return amqp10.Double(scalar)
	case string:
		return amqp10.String(scalar)
	case bool:
		return amqp10.Bool(scalar)
	}
	return nil
}
