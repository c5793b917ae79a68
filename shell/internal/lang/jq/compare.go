package jq

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"stompsh/gateway/lazy"

	"github.com/itchyny/gojq"
)

// decimal is a number of any size, exactly. Its value is sign × 0.digits × 10^exponent.
type decimal struct {
	sign     int
	exponent int64
	// digits has no zero at either end.
	digits string
}

var numeral = lazy.Regexp(`^([+-]?)(\d*)\.?(\d*)(?:[eE]([+-]?\d{1,18}))?$`)

func parseDecimal(text string) (decimal, bool) {
	parts := numeral().FindStringSubmatch(text)
	if parts == nil || parts[2]+parts[3] == "" {
		return decimal{}, false
	}
	sign, whole, fraction := parts[1], parts[2], parts[3]
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return decimal{}, true
	}
	exponent, _ := strconv.ParseInt(cmp.Or(parts[4], "0"), 10, 64) // The pattern has checked it.
	d := decimal{sign: 1, exponent: exponent + int64(len(digits)-len(fraction)), digits: strings.TrimRight(digits, "0")}
	if sign == "-" {
		d.sign = -1
	}
	return d, true
}

// decimalOf reads a number or numeric text. It reports false for any other value, and for NaN.
func decimalOf(v Value) (decimal, bool) {
	switch v := v.(type) {
	case string:
		return parseDecimal(v)
	case json.Number:
		return parseDecimal(v.String())
	case int, *big.Int:
		return parseDecimal(fmt.Sprint(v))
	case float64:
		if math.IsInf(v, 0) {
			return decimal{sign: cmp.Compare(v, 0), exponent: math.MaxInt64}, true
		}
		if v == math.Trunc(v) && math.Abs(v) <= math.MaxUint64 {
			return parseDecimal(strconv.FormatFloat(v, 'f', 0, 64))
		}
		// The shortest form is the one that was written, so that 0.1 equals "0.1".
		return parseDecimal(strconv.FormatFloat(v, 'e', -1, 64))
	}
	return decimal{}, false
}

func (d decimal) compare(other decimal) int {
	if d.sign != other.sign {
		return cmp.Compare(d.sign, other.sign)
	}
	return d.sign * cmp.Or(cmp.Compare(d.exponent, other.exponent), strings.Compare(d.digits, other.digits))
}

// compareAsNumbers reports false unless each value is a number or numeric text.
func compareAsNumbers(a, b Value) (int, bool) {
	x, ok := decimalOf(a)
	if !ok {
		return 0, false
	}
	y, ok := decimalOf(b)
	if !ok {
		return 0, false
	}
	if !isText(a) && !isText(b) {
		return gojq.Compare(a, b), true
	}
	return x.compare(y), true
}

func isText(v Value) bool {
	_, text := v.(string)
	return text
}

func isNumericText(v Value) bool {
	_, numeric := decimalOf(v)
	return numeric && isText(v)
}

// order compares two values, and reports false if they have no order. jq would put null before every
// number, and every number before all text.
func order(a, b Value) (int, bool) {
	if result, numeric := compareAsNumbers(a, b); numeric {
		return result, true
	}
	kind := gojq.TypeOf(a)
	if kind != gojq.TypeOf(b) || kind == "null" || kind == "number" {
		return 0, false
	}
	left, isArray := a.([]Value)
	if !isArray {
		return gojq.Compare(a, b), true
	}
	right, _ := b.([]Value)
	for i := range min(len(left), len(right)) {
		if result, ordered := order(left[i], right[i]); result != 0 || !ordered {
			return result, ordered
		}
	}
	return cmp.Compare(len(left), len(right)), true
}

// equal reports whether two values are the same, and whether that can be judged. It cannot for true and "true":
// the author has mistaken the type, and either answer would hide that.
func equal(a, b Value) (same, judged bool) {
	switch left := a.(type) {
	case []Value:
		right, isArray := b.([]Value)
		if !isArray || len(left) != len(right) {
			return false, true
		}
		return allEqual(left, right)
	case map[string]Value:
		right, isObject := b.(map[string]Value)
		if !isObject || len(left) != len(right) {
			return false, true
		}
		return allEqual(keysAndValues(left), keysAndValues(right))
	}
	if isText(a) != isText(b) {
		if result, numeric := compareAsNumbers(a, b); numeric {
			return result == 0, true
		}
		if spells(a, b) || spells(b, a) {
			return false, false
		}
	}
	return gojq.Compare(a, b) == 0, true
}

// spells reports whether text is "true" or "false", and other is a boolean.
func spells(text, other Value) bool {
	_, isBoolean := other.(bool)
	return isBoolean && (text == "true" || text == "false")
}

func allEqual(left, right []Value) (same, judged bool) {
	judged = true
	for i := range left {
		pairSame, pairJudged := equal(left[i], right[i])
		if pairJudged && !pairSame {
			return false, true
		}
		judged = judged && pairJudged
	}
	return judged, judged
}

func keysAndValues(object map[string]Value) (flat []Value) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		flat = append(flat, key, object[key])
	}
	return flat
}

// readsAsNo reports whether a value is false, null, zero or empty, spells one of those, or holds nothing else.
// An array with a false in it counts too, since it is most likely a list of answers.
func readsAsNo(v Value) bool {
	readsAsYes := func(element Value) bool { return !readsAsNo(element) }
	switch v := v.(type) {
	case nil:
		return true
	case bool:
		return !v
	case []Value:
		return slices.Contains(v, false) || !slices.ContainsFunc(v, readsAsYes)
	case map[string]Value:
		return !slices.ContainsFunc(slices.Collect(maps.Values(v)), readsAsYes)
	case string:
		if v == "" || strings.EqualFold(v, "false") || v == "null" {
			return true
		}
	}
	number, numeric := decimalOf(v)
	if !numeric {
		return !isText(v) // What is left besides text is NaN.
	}
	return number.sign == 0
}
