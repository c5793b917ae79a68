package filter

import (
	"cmp"
	"math"
	"math/big"

	"stompsh/gateway/formats/amqp10"
)

// value is what a filter computes with: a bool, a string, a finite float64, an int64, a *big.Int that no int64 holds, or nil for unknown.
// RabbitMQ forgets the exact types, so a symbol, a binary and a uuid are strings, and a timestamp and a char are integers.
type value any

// valueOf returns nil for what has no simple value: a null, a decimal, a list or the like.
func valueOf(v amqp10.Value) value {
	switch v := v.(type) {
	case amqp10.Bool:
		return bool(v)
	case amqp10.String:
		return string(v)
	case amqp10.Symbol:
		return string(v)
	case amqp10.Binary:
		return string(v)
	case amqp10.UUID:
		return string(v[:])
	case amqp10.Float:
		return finite(float64(v))
	case amqp10.Double:
		return finite(float64(v))
	case amqp10.Timestamp:
		return int64(v)
	case amqp10.Char:
		return int64(uint32(v))
	case amqp10.Ulong:
		return narrow(new(big.Int).SetUint64(uint64(v)))
	}
	if n, isInteger := amqp10.Integer(v); isInteger {
		return n
	}
	return nil
}

func finite(f float64) value {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return nil
	}
	return f
}

func narrow(n *big.Int) value {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

// asInteger returns nil for what is no integer.
func asInteger(v value) *big.Int {
	if n, isSmall := v.(int64); isSmall {
		return big.NewInt(n)
	}
	n, _ := v.(*big.Int)
	return n
}

// asExact returns a number without rounding it, or nil for what is no number.
func asExact(v value) *big.Float {
	if f, isFloat := v.(float64); isFloat {
		return big.NewFloat(f)
	}
	if n := asInteger(v); n != nil {
		return new(big.Float).SetInt(n)
	}
	return nil
}

// order compares two numbers or two strings. Other values have no order.
func order(a, b value) (sign int, isOrdered bool) {
	switch a := a.(type) {
	case string:
		b, isString := b.(string)
		return cmp.Compare(a, b), isString
	case int64:
		if b, isSmall := b.(int64); isSmall {
			return cmp.Compare(a, b), true
		}
	}
	x, y := asExact(a), asExact(b)
	if x == nil || y == nil {
		return 0, false
	}
	return x.Cmp(y), true
}

// equal is false if either is unknown.
func equal(a, b value) bool {
	if truth, isBool := a.(bool); isBool {
		return b == truth
	}
	sign, isOrdered := order(a, b)
	return isOrdered && sign == 0
}

// compare is unknown if either side is. Values of different types are unequal, and neither is the greater.
func compare(operator string, a, b value) value {
	switch {
	case a == nil || b == nil:
		return nil
	case operator == "=":
		return equal(a, b)
	case operator == "<>" || operator == "!=":
		return !equal(a, b)
	}
	switch sign, isOrdered := order(a, b); {
	case !isOrdered:
		return false
	case sign < 0:
		return operator == "<" || operator == "<="
	case sign > 0:
		return operator == ">" || operator == ">="
	}
	return operator == "<=" || operator == ">="
}

// calculate is unknown for what is no number, for a division by zero, and for a float that overflows. Integers never overflow.
func calculate(operator string, a, b value) value {
	if x, y := asInteger(a), asInteger(b); x != nil && y != nil && operator != "/" {
		return calculateIntegers(operator, x, y)
	}
	x, y := asFloat(a), asFloat(b)
	switch operator {
	case "+":
		return finite(x + y)
	case "-":
		return finite(x - y)
	case "*":
		return finite(x * y)
	case "/":
		return finite(x / y)
	}
	return nil // Only integers have a remainder.
}

func calculateIntegers(operator string, x, y *big.Int) value {
	result := new(big.Int)
	switch {
	case operator == "+":
		result.Add(x, y)
	case operator == "-":
		result.Sub(x, y)
	case operator == "*":
		result.Mul(x, y)
	case y.Sign() == 0:
		return nil
	default:
		result.Rem(x, y)
	}
	return narrow(result)
}

// asFloat returns NaN for what is no number.
func asFloat(v value) float64 {
	switch v := v.(type) {
	case float64:
		return v
	case int64:
		return float64(v)
	case *big.Int:
		f, _ := v.Float64()
		return f
	}
	return math.NaN()
}
