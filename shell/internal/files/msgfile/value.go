package msgfile

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"stompsh/gateway/broker"
)

// object builds a JSON object whose keys keep their order.
type object struct {
	text  []byte
	empty bool
}

func (o *object) open() {
	o.text = append(o.text, '{')
	o.empty = true
}

func (o *object) key(name string) {
	if !o.empty {
		o.text = append(o.text, ',')
	}
	o.empty = false
	o.text = append(appendQuoted(o.text, name), ':')
}

func (o *object) number(name string, n int64) {
	o.key(name)
	o.text = strconv.AppendInt(o.text, n, 10)
}

func (o *object) string(name, text string) {
	o.key(name)
	o.text = appendString(o.text, text)
}

// appendQuoted writes valid UTF-8 as a JSON string. Beyond what JSON demands, it escapes whatever
// a terminal would act on, since people print these files.
func appendQuoted(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r >= ' ' && r <= '~':
			dst = append(dst, byte(r))
		case r == '\n':
			dst = append(dst, `\n`...)
		case r == '\t':
			dst = append(dst, `\t`...)
		case r == '\r':
			dst = append(dst, `\r`...)
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}

func appendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// appendString writes any string. AMQP does not insist on UTF-8, and some clients put raw bytes in an id.
func appendString(dst []byte, text string) []byte {
	if utf8.ValidString(text) {
		return appendQuoted(dst, text)
	}
	return append(appendBase64(append(dst, `{"string_base64":`...), []byte(text)), '}')
}

// encodedName starts the name of a header that is not UTF-8, or that starts with this itself.
const encodedName = "base64:"

func appendTable(dst []byte, table broker.Table) []byte {
	fields := object{text: dst}
	fields.open()
	for _, f := range table {
		name := f.Name
		if !utf8.ValidString(name) || strings.HasPrefix(name, encodedName) {
			name = encodedName + base64.StdEncoding.EncodeToString([]byte(name))
		}
		fields.key(name)
		fields.text = appendValue(fields.text, f.Value)
	}
	return append(fields.text, '}')
}

// appendValue writes a string, a boolean, void and an array as JSON's own. Any other value is an
// object whose one key is its type.
func appendValue(dst []byte, value broker.Value) []byte {
	switch v := value.(type) {
	case broker.String:
		return appendString(dst, string(v))
	case broker.Bool:
		return strconv.AppendBool(dst, bool(v))
	case broker.Array:
		dst = append(dst, '[')
		for i, item := range v {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendValue(dst, item)
		}
		return append(dst, ']')
	case broker.Table:
		return append(appendTable(append(dst, `{"table":`...), v), '}')
	case broker.Bytes:
		return append(appendBase64(append(dst, `{"bytes":`...), v), '}')
	case broker.Int8:
		return fmt.Appendf(dst, `{"int8":%d}`, v)
	case broker.Uint8:
		return fmt.Appendf(dst, `{"uint8":%d}`, v)
	case broker.Int16:
		return fmt.Appendf(dst, `{"int16":%d}`, v)
	case broker.Uint16:
		return fmt.Appendf(dst, `{"uint16":%d}`, v)
	case broker.Int32:
		return fmt.Appendf(dst, `{"int32":%d}`, v)
	case broker.Uint32:
		return fmt.Appendf(dst, `{"uint32":%d}`, v)
	case broker.Int:
		return fmt.Appendf(dst, `{"int64":%d}`, v)
	case broker.Timestamp:
		return fmt.Appendf(dst, `{"timestamp":%d}`, int64(v))
	case broker.Float32:
		return fmt.Appendf(dst, `{"float32":%s}`, floatText(float64(v), 32))
	case broker.Float:
		return fmt.Appendf(dst, `{"float64":%s}`, floatText(float64(v), 64))
	case broker.Decimal:
		return fmt.Appendf(dst, `{"decimal":[%d,%d]}`, v.Digits, v.Scale)
	}
	return append(dst, "null"...)
}

// floatText quotes NaN and the infinities, which JSON has no number for.
func floatText(f float64, bits int) string {
	text := strconv.FormatFloat(f, 'g', -1, bits)
	if strings.ContainsAny(text, "NI") {
		return strconv.Quote(text)
	}
	return text
}

var errNotObject = errors.New("it must be an object")

func parseString(value gjson.Result) (string, error) {
	if value.Type == gjson.String {
		return value.Str, nil
	}
	if encoded := value.Get("string_base64"); encoded.Exists() {
		data, err := parseBase64(encoded)
		return string(data), err
	}
	return "", errors.New("it must be a string")
}

func parseInteger[T ~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64](value gjson.Result) (T, error) {
	n, err := strconv.ParseInt(value.Raw, 10, 64)
	if err != nil || int64(T(n)) != n {
		return 0, fmt.Errorf("%.40s is not a whole number that fits its type", value.Raw)
	}
	return T(n), nil
}

// parseTime reads a time of RFC 3339, which lets a space stand for the T.
func parseTime(value gjson.Result) (time.Time, error) {
	t, err := time.Parse(time.RFC3339Nano, strings.Replace(value.Str, " ", "T", 1))
	if err != nil {
		return t, fmt.Errorf(`%.40s is not a date and a time with its zone, such as "2026-03-01T10:00:00Z"`, value.Raw)
	}
	return t, nil
}

func parseTable(fields gjson.Result, depth int) (broker.Table, error) {
	if !fields.IsObject() {
		return nil, errNotObject
	}
	var table broker.Table
	for key, encoded := range fields.ForEach {
		name := key.Str
		if rest, isEncoded := strings.CutPrefix(name, encodedName); isEncoded {
			decoded, err := base64.StdEncoding.DecodeString(rest)
			if err != nil {
				return nil, fmt.Errorf("%.40s: %w", name, err)
			}
			name = string(decoded)
		}
		value, err := parseValue(encoded, depth)
		if err != nil {
			return nil, fmt.Errorf("%.40s: %w", name, err)
		}
		table = append(table, broker.Field{Name: name, Value: value})
	}
	return table, nil
}

// parseValue also takes a bare number, which a person who edits a file is likely to write.
func parseValue(value gjson.Result, depth int) (broker.Value, error) {
	if depth > broker.MaxNesting {
		return nil, fmt.Errorf("it is nested deeper than the limit of %d", broker.MaxNesting)
	}
	switch {
	case value.Type == gjson.String:
		return broker.String(value.Str), nil
	case value.IsArray():
		items := broker.Array{}
		for _, encoded := range value.ForEach {
			item, err := parseValue(encoded, depth+1)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	case !value.IsObject():
		return broker.ParseJSON([]byte(value.Raw))
	}
	var kinds []string
	var content gjson.Result
	for key, child := range value.ForEach {
		kinds = append(kinds, key.Str)
		content = child
	}
	if len(kinds) != 1 {
		return nil, errors.New(`an object must have one key, which is its type, as in {"int32":5} or {"table":{…}}`)
	}
	return parseTyped(kinds[0], content, depth)
}

func parseTyped(kind string, content gjson.Result, depth int) (broker.Value, error) {
	switch kind {
	case "table":
		return parseTable(content, depth+1)
	case "bytes":
		data, err := parseBase64(content)
		return broker.Bytes(data), err
	case "string_base64":
		data, err := parseBase64(content)
		return broker.String(data), err
	case "int8":
		return parseInteger[broker.Int8](content)
	case "uint8":
		return parseInteger[broker.Uint8](content)
	case "int16":
		return parseInteger[broker.Int16](content)
	case "uint16":
		return parseInteger[broker.Uint16](content)
	case "int32":
		return parseInteger[broker.Int32](content)
	case "uint32":
		return parseInteger[broker.Uint32](content)
	case "int64":
		return parseInteger[broker.Int](content)
	case "timestamp":
		return parseInteger[broker.Timestamp](content)
	case "float32":
		f, err := strconv.ParseFloat(strings.Trim(content.Raw, `"`), 32)
		return broker.Float32(f), err
	case "float64":
		f, err := strconv.ParseFloat(strings.Trim(content.Raw, `"`), 64)
		return broker.Float(f), err
	case "decimal":
		digits, digitsErr := parseInteger[int32](content.Get("0"))
		scale, scaleErr := parseInteger[uint8](content.Get("1"))
		return broker.Decimal{Digits: digits, Scale: scale}, errors.Join(digitsErr, scaleErr)
	}
	return nil, fmt.Errorf("there is no type %.40q", kind)
}
