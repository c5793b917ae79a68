package like

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"stompsh/gateway/lazy"
)

// Placeholder stands for any value of a kind. It is written with its angle brackets.
type Placeholder string

// The placeholders.
const (
	ID     Placeholder = "<id>"
	Time   Placeholder = "<time>"
	Number Placeholder = "<number>"
	String Placeholder = "<string>"
	Any    Placeholder = "<any>"
)

var placeholders = []string{string(ID), string(Time), string(Number), string(String), string(Any)}

// JSON returns the placeholder as it stands in a pattern.
func (p Placeholder) JSON() string { return `"` + string(p) + `"` }

// Takes reports whether a value is of the placeholder's kind. None takes a value that is absent.
func (p Placeholder) Takes(value gjson.Result) bool {
	isString, isNumber := value.Type == gjson.String, value.Type == gjson.Number
	switch p {
	case ID:
		return isString && isToken(value.Str) || isNumber && value.Num == math.Trunc(value.Num)
	case Time:
		return isString && (IsTimeText(value.Str) || isEpoch(value.Str)) || isNumber && isEpoch(value.Raw)
	case Number:
		return isNumber
	case String:
		return isString
	}
	return p == Any && value.Exists()
}

var token = lazy.Regexp(`^[\w.:=+/@~|#$*{}-]+$`)

// unsetIDs are what programs print for an id that they do not have.
var unsetIDs = []string{"null", "nil", "none", "undefined", "nan"}

// isToken asks for no digit and no length, since a test would then fail whenever a random id happened to lack them.
func isToken(text string) bool {
	return token().MatchString(text) && strings.Trim(text, "_.:=+/@~|#$*{}-") != "" && !slices.Contains(unsetIDs, strings.ToLower(text))
}

// isEpoch reports whether a number is a time from 1973 to 2286, in seconds, milliseconds, microseconds or nanoseconds since 1970.
func isEpoch(number string) bool {
	n, err := strconv.ParseFloat(number, 64)
	return err == nil && slices.ContainsFunc([]float64{1, 1e3, 1e6, 1e9}, func(perSecond float64) bool {
		return n >= 1e8*perSecond && n < 1e10*perSecond
	})
}

// isoTime matches ISO 8601, and the forms near it that SQL, Go and Java print. Its groups are the date and the time of day.
var isoTime = lazy.Regexp(`^(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d)(?::(?:[0-5]\d|60)(?:[.,]\d+)?)?` +
	`(?: ?(?:[Zz]|[+-]\d\d(?::?\d\d)?))?(?: [A-Z]{2,5}| [+-]\d+|\[[\w/+-]+\])?(?: m=[+-][\d.]+)?)?$`)

// otherLayouts are those of HTTP, mail, C, date(1) and ISO 8601 without its dashes.
var otherLayouts = []string{
	"Mon, 2 Jan 2006 15:04:05 MST", "Mon, 2 Jan 2006 15:04:05 -0700", time.ANSIC, time.UnixDate, time.RubyDate,
	"20060102T150405Z0700", "20060102T150405", time.TimeOnly,
}

// IsTimeText reports whether a text is a date, a time of day or both, in one of the usual forms.
func IsTimeText(text string) bool {
	if parts := isoTime().FindStringSubmatch(text); parts != nil {
		return parses(time.DateOnly, parts[1]) && (parts[2] == "" || parses("15:04", parts[2]))
	}
	return slices.ContainsFunc(otherLayouts, func(layout string) bool { return parses(layout, text) })
}

func parses(layout, text string) bool {
	_, err := time.Parse(layout, text)
	return err == nil
}
