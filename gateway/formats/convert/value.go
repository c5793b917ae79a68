package convert

import (
	"strings"
	"unicode/utf8"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// ValueFrom10 returns a value as a field of 0-9-1, or nil for a decimal, which is left out.
func ValueFrom10(v amqp10.Value) broker.Value {
	switch x := v.(type) {
	case nil:
		return broker.Void{}
	case amqp10.Bool:
		return broker.Bool(x)
	case amqp10.Ubyte:
		return broker.Uint8(x)
	case amqp10.Ushort:
		return broker.Uint16(x)
	case amqp10.Uint:
		return broker.Uint32(x)
	case amqp10.Ulong:
		return broker.Int(x)
	case amqp10.Byte:
		return broker.Int8(x)
	case amqp10.Short:
		return broker.Int16(x)
	case amqp10.Int:
		return broker.Int32(x)
	case amqp10.Long:
		return broker.Int(x)
	case amqp10.Float:
		return broker.Float32(x)
	case amqp10.Double:
		return broker.Float(x)
	case amqp10.Timestamp:
		return broker.Timestamp(x / 1000)
	case amqp10.String:
		return broker.String(x)
	case amqp10.Symbol:
		return broker.String(x)
	case amqp10.Binary:
		return broker.String(x)
	case amqp10.Char:
		return broker.String(rune(x))
	case amqp10.UUID:
		return broker.String(x.String())
	case amqp10.List:
		return arrayFrom10(x)
	case amqp10.Array:
		return arrayFrom10(x)
	case amqp10.Map:
		return TableFrom10(x)
	case amqp10.Described:
		return ValueFrom10(x.Value)
	}
	return nil
}

func arrayFrom10(items []amqp10.Value) broker.Array {
	array := broker.Array{}
	for _, item := range items {
		if value := ValueFrom10(item); value != nil {
			array = append(array, value)
		}
	}
	return array
}

// TableFrom10 returns a map as a table. A key that is no text is written as text.
func TableFrom10(m amqp10.Map) broker.Table {
	table := broker.Table{}
	for _, p := range m {
		name, isText := amqp10.Name(p.Key)
		if !isText {
			name = amqp10.Text(p.Key)
		}
		if value := ValueFrom10(p.Value); value != nil && len(name) <= maxShort {
			table = append(table, broker.Field{Name: name, Value: value})
		}
	}
	return table
}

// maxScanned is the length beyond which RabbitMQ takes a string for binary, without looking at it.
const maxScanned = 4096

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

// ValueTo10 returns a field of 0-9-1 as a value of 1.0. A decimal becomes its text.
func ValueTo10(v broker.Value) amqp10.Value {
	switch x := v.(type) {
	case broker.String:
		if len(x) > maxScanned || !isText(string(x)) {
			return amqp10.Binary(x)
		}
		return amqp10.String(x)
	case broker.Bytes:
		return amqp10.Binary(x)
	case broker.Bool:
		return amqp10.Bool(x)
	case broker.Int8:
		return amqp10.Byte(x)
	case broker.Uint8:
		return amqp10.Ubyte(x)
	case broker.Int16:
		return amqp10.Short(x)
	case broker.Uint16:
		return amqp10.Ushort(x)
	case broker.Int32:
		return amqp10.Int(x)
	case broker.Uint32:
		return amqp10.Uint(x)
	case broker.Int:
		return amqp10.Long(x)
	case broker.Float32:
		return amqp10.Float(x)
	case broker.Float:
		return amqp10.Double(x)
	case broker.Timestamp:
		return amqp10.Timestamp(x * 1000)
	case broker.Decimal:
		return amqp10.String(broker.Text(x))
	case broker.Array:
		list := make(amqp10.List, len(x))
		for i, item := range x {
			list[i] = ValueTo10(item)
		}
		return list
	case broker.Table:
		return TableTo10(x)
	}
	return nil
}

// TableTo10 returns a table as a map whose keys are symbols.
func TableTo10(t broker.Table) amqp10.Map {
	m := make(amqp10.Map, len(t))
	for i, f := range t {
		m[i] = amqp10.Pair{Key: amqp10.Symbol(f.Name), Value: ValueTo10(f.Value)}
	}
	return m
}
