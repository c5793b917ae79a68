package amqp10

import (
	"fmt"
	"strconv"
	"time"
)

// Fields returns the fields of a performative, or of another composite such as *Properties, that are not null. The keys are the
// standard's names, as symbols. A composite inside it is a Described, which Named makes a map too. A login's response is left out.
func Fields(c composite) Map {
	v, _, _ := Decode(appendComposite(nil, c)) // Only one that is beyond the limits fails, and it then has no fields.
	described, _ := v.(Described)
	fields, _ := described.Named()
	return fields.Without("initial-response").Without("response")
}

// Named returns the fields that are not null, if d is one of the standard's composites.
func (d Described) Named() (fields Map, isComposite bool) {
	kind := DescriptorOf(d.Descriptor)
	list, isList := d.Value.(List)
	if !isList || kind == 0 || isBody(kind) {
		return nil, false
	}
	for i, v := range list {
		if v != nil {
			fields = append(fields, Pair{Symbol(fieldName(kind, i)), v})
		}
	}
	return fields, true
}

// Text returns a value for people to read, on one line. A string is quoted, and a symbol is not, unless it needs to be.
func Text(v Value) string { return string(appendText(nil, v)) }

func appendText(b []byte, v Value) []byte {
	switch x := v.(type) {
	case nil:
		return append(b, "null"...)
	case String:
		return strconv.AppendQuote(b, string(x))
	case Symbol:
		if quoted := strconv.Quote(string(x)); x == "" || len(quoted) != len(x)+len(`""`) {
			return append(b, quoted...)
		}
		return append(b, x...)
	case Char:
		return strconv.AppendQuoteRune(b, rune(x))
	case Binary, Decimal32, Decimal64, Decimal128:
		return fmt.Appendf(b, "0x%x", x)
	case Timestamp:
		return time.UnixMilli(int64(x)).UTC().AppendFormat(b, "2006-01-02T15:04:05.000Z")
	case List:
		return appendItems(b, x)
	case Array:
		return appendItems(b, x)
	case Map:
		return appendPairs(b, x)
	case Described:
		return x.appendText(b)
	}
	return fmt.Append(b, v)
}

// String returns the usual form, with four dashes.
func (u UUID) String() string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}

func appendItems(b []byte, items []Value) []byte {
	b = append(b, '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ", "...)
		}
		b = appendText(b, item)
	}
	return append(b, ']')
}

func appendPairs(b []byte, m Map) []byte {
	b = append(b, '{')
	for i, p := range m {
		if i > 0 {
			b = append(b, ", "...)
		}
		b = appendText(append(appendText(b, p.Key), ": "...), p.Value)
	}
	return append(b, '}')
}

func (d Described) appendText(b []byte) []byte {
	fields, isComposite := d.Named()
	if !isComposite {
		return append(appendText(append(appendText(b, d.Descriptor), '('), d.Value), ')')
	}
	b = append(b, DescriptorOf(d.Descriptor).String()...)
	if len(fields) == 0 {
		return b
	}
	return appendPairs(b, fields)
}
