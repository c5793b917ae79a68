// Package amqp10test draws values of AMQP 1.0 for property tests. It may change in any release.
package amqp10test

import (
	"math/rand/v2"
	"strings"

	"stompsh/gateway/formats/amqp10"
)

// scalarTypes is how many types Scalar knows.
const scalarTypes = 21

// Scalar returns a value of any type that holds no other, often at the edge of an encoding. It is never NaN, so that it equals itself.
func Scalar(r *rand.Rand) amqp10.Value { return scalarOfType(r, r.IntN(scalarTypes)) }

func scalarOfType(r *rand.Rand, kind int) amqp10.Value {
	n := []uint64{0, 1, 127, 128, 255, 256, 1<<64 - 1, 1<<64 - 128, 1<<64 - 129, 1 << 63, r.Uint64()}[r.IntN(11)]
	text := strings.Repeat("a", []int{0, 1, 7, 254, 255, 256}[r.IntN(6)])
	return [scalarTypes]amqp10.Value{
		nil, amqp10.Bool(n%2 == 0), amqp10.Ubyte(n), amqp10.Ushort(n), amqp10.Uint(n), amqp10.Ulong(n),
		amqp10.Byte(n), amqp10.Short(n), amqp10.Int(n), amqp10.Long(n), amqp10.Float(int8(n)) / 4, amqp10.Double(int32(n)) / 8,
		amqp10.Decimal32{byte(n)}, amqp10.Decimal64{1, byte(n)}, amqp10.Decimal128{2, byte(n)}, amqp10.Char('é'),
		amqp10.Timestamp(n >> 23), amqp10.UUID{3, byte(n)}, amqp10.Binary("\xff" + text), amqp10.String(text), amqp10.Symbol(text),
	}[kind]
}

// Value returns a value of any type, nested at most so deep.
func Value(r *rand.Rand, depth int) amqp10.Value {
	if depth == 0 {
		return Scalar(r)
	}
	length := r.IntN(4)
	switch r.IntN(6) {
	case 0:
		list := amqp10.List{}
		for range length {
			list = append(list, Value(r, depth-1))
		}
		return list
	case 1:
		pairs := amqp10.Map{}
		for i := range length {
			pairs = append(pairs, amqp10.Pair{Key: amqp10.Symbol(rune('a' + i)), Value: Value(r, depth-1)})
		}
		return pairs
	case 2:
		return array(r, length)
	case 3:
		return amqp10.Described{Descriptor: amqp10.Symbol("example:type"), Value: Value(r, depth-1)}
	}
	return Scalar(r)
}

func array(r *rand.Rand, length int) amqp10.Array {
	kind, wrapping := r.IntN(scalarTypes), r.IntN(5)
	elements := amqp10.Array{}
	for range length {
		v := scalarOfType(r, kind)
		elements = append(elements, []amqp10.Value{
			v, v, amqp10.List{v}, amqp10.Array{v, v}, amqp10.Described{Descriptor: amqp10.Ulong(1000), Value: v},
		}[wrapping])
	}
	return elements
}
