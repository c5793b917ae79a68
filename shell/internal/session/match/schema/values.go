package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

var (
	pointerEscapes   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescapes = strings.NewReplacer("~0", "~", "~1", "/")
)

// exact returns a number without rounding, or nil if its exponent has more than four digits.
// No floating-point type goes so far, and a few bytes such as 1e999999 would take long to multiply out.
func exact(number json.Number) *big.Rat {
	if e := strings.IndexAny(string(number), "eE"); e >= 0 && len(strings.TrimLeft(string(number[e+1:]), "+-0")) > 4 {
		return nil
	}
	value, _ := new(big.Rat).SetString(string(number))
	return value
}

func typeOf(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case json.Number:
		return "number"
	case bool:
		return "boolean"
	}
	return "null"
}

// hasType takes the name of a type, or a list of them. An integer may be written as 1.0.
func hasType(value, types any) bool {
	if list, isList := types.([]any); isList {
		return slices.ContainsFunc(list, func(name any) bool { return hasType(value, name) })
	}
	if written, isNumber := value.(json.Number); isNumber && types == "integer" {
		number := exact(written)
		return number != nil && number.IsInt()
	}
	return types == typeOf(value)
}

func describeTypes(types any) string {
	if name, isOne := types.(string); isOne {
		return name
	}
	return strings.Join(texts(types), " or ")
}

// texts returns the strings in a list, and nothing for any other value.
func texts(list any) (found []string) {
	items, _ := list.([]any)
	for _, item := range items {
		if text, ok := item.(string); ok {
			found = append(found, text)
		}
	}
	return found
}

// fingerprint is the same for two values just when JSON Schema calls them equal, as it does 1 and 1.0.
func fingerprint(value any) string {
	return string(appendFingerprint(nil, value))
}

func appendFingerprint(text []byte, value any) []byte {
	switch value := value.(type) {
	case map[string]any:
		text = append(text, '{')
		for _, name := range slices.Sorted(maps.Keys(value)) {
			text = appendFingerprint(strconv.AppendQuote(text, name), value[name])
		}
		return append(text, '}')
	case []any:
		text = append(text, '[')
		for _, item := range value {
			text = appendFingerprint(text, item)
		}
		return append(text, ']')
	case string:
		return strconv.AppendQuote(text, value)
	case json.Number:
		if number := exact(value); number != nil {
			return fmt.Appendf(text, "%x/%x,", number.Num(), number.Denom())
		}
	}
	return fmt.Appendf(text, "%v,", value)
}

// describeChoice says what const or enum allows, unless that would take an object or an array to show.
func describeChoice(keyword string, values []any) string {
	var shown []string
	for _, value := range values {
		switch value := value.(type) {
		case map[string]any, []any:
			return quote(keyword) + " failed"
		case string:
			shown = append(shown, quote(value))
		case nil:
			shown = append(shown, "null")
		default:
			shown = append(shown, fmt.Sprint(value))
		}
	}
	if len(shown) == 1 {
		return "value must be " + shown[0]
	}
	return "value must be one of " + strings.Join(shown, ", ")
}

var toSingleQuotes = strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`)

func quote(text string) string {
	escaped := strconv.Quote(text)
	return "'" + toSingleQuotes.Replace(escaped[1:len(escaped)-1]) + "'"
}

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return strings.Join(quoted, ", ")
}
