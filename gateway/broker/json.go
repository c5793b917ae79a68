package broker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
)

// ParseJSON returns the value that a JSON text stands for. Whole numbers become Int, and an object
// becomes a Table in the same order. It fails unless text is exactly one valid JSON value.
func ParseJSON(text []byte) (Value, error) {
	// Unmarshal checks the whole text. The decoder alone would ignore what follows the first value.
	var whole json.RawMessage
	if err := json.Unmarshal(text, &whole); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(whole))
	decoder.UseNumber()
	return decodeJSON(decoder)
}

func decodeJSON(d *json.Decoder) (Value, error) {
	token, err := d.Token()
	if err != nil {
		return nil, err
	}
	switch t := token.(type) {
	case string:
		return String(t), nil
	case bool:
		return Bool(t), nil
	case json.Number:
		if n, err := t.Int64(); err == nil {
			return Int(n), nil
		}
		f, err := t.Float64()
		return Float(f), err
	case json.Delim:
		return decodeContainer(d, t)
	}
	return Void{}, nil
}

// decodeContainer reads the rest of an array or an object, whose opening delimiter has been read.
func decodeContainer(d *json.Decoder, open json.Delim) (Value, error) {
	items := Array{}
	for d.More() {
		item, err := decodeJSON(d)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := d.Token(); err != nil { // the closing delimiter
		return nil, err
	}
	if open == '[' {
		return items, nil
	}
	// An object's items are names and values in turn.
	table := make(Table, 0, len(items)/2)
	for i := 0; i < len(items); i += 2 {
		table = append(table, Field{Text(items[i]), items[i+1]})
	}
	return table, nil
}

// UnmarshalJSON reads an object. It also accepts null, and [], which is how RabbitMQ writes some
// empty objects. It fails on anything else.
func (t *Table) UnmarshalJSON(text []byte) error {
	value, err := ParseJSON(text)
	if err != nil {
		return err
	}
	table, isTable := value.(Table)
	if !isTable && !Equivalent(value, Array{}) && !Equivalent(value, Void{}) {
		return errors.New("arguments must be a JSON object")
	}
	*t = table
	return nil
}

// MarshalJSON writes an object. Values that JSON has no type for become strings.
func (t Table) MarshalJSON() ([]byte, error) { return appendJSON(nil, t), nil }

// FormatJSON writes what ParseJSON reads.
func FormatJSON(v Value) []byte { return appendJSON(nil, v) }

func appendJSON(dst []byte, v Value) []byte {
	switch x := v.(type) {
	case Table:
		dst = append(dst, '{')
		for i, f := range x {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(dst, String(f.Name))
			dst = append(dst, ':')
			dst = appendJSON(dst, f.Value)
		}
		return append(dst, '}')
	case Array:
		dst = append(dst, '[')
		for i, item := range x {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(dst, item)
		}
		return append(dst, ']')
	case Float32:
		return appendJSON(dst, Float(x))
	case Float:
		if math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
			return fmt.Appendf(dst, `"%v"`, x)
		}
		// Brokers tell 1.0 from 1, so a whole number keeps its point.
		if text := Text(x); !strings.ContainsAny(text, ".e") {
			return append(dst, text+".0"...)
		}
	case String, Bytes, Timestamp:
		quoted, _ := json.Marshal(Text(v)) // a string always marshals
		return append(dst, quoted...)
	}
	return append(dst, Text(v)...)
}
