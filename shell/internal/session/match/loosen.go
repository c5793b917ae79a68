package match

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/lang/like"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/text/secret"
)

// Loosen returns a pattern for --like that a JSON body matches, and that it would match with other ids and times.
// The pattern is one line. That of an object or an array can be typed as it is, without quotes around it.
// It reports false if the body is not JSON.
func Loosen(text []byte) (pattern string, isJSON bool) {
	if !json.Valid(text) {
		return "", false
	}
	return loosen(gjson.ParseBytes(text), "", 0), true
}

// loosen is given the name of the value's field. An array's elements have the array's.
func loosen(value gjson.Result, name string, depth int) string {
	if placeholder := placeholderFor(value, name); placeholder != "" {
		return placeholder.JSON()
	}
	switch {
	case value.Type == gjson.String:
		return typable(like.Escape(value.Str))
	case value.Type != gjson.JSON:
		return value.Raw
	case depth == body.MaxDepth:
		return like.Any.JSON()
	}
	var members []string
	keys, values := body.Members(value)
	for _, key := range keys {
		if value.IsArray() {
			members = append(members, loosen(values[key], name, depth+1))
		} else if utf8.ValidString(key) && !holdsGenerated(key) {
			members = append(members, typable(key)+": "+loosen(values[key], key, depth+1))
		}
	}
	if value.IsArray() {
		return "[" + strings.Join(members, ", ") + "]"
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// These are the last words of the names of fields that change from run to run.
var (
	idWords   = []string{"id", "ids", "uuid", "guid", "ulid", "nonce", "etag", "seq", "sequence", "offset", "pid", "traceparent"}
	timeWords = []string{"at", "time", "timestamp", "ts", "date", "created", "updated", "expires", "iat", "exp"}
	spanWords = []string{"ms", "us", "ns", "millis", "micros", "nanos", "duration", "elapsed", "latency", "took"}
)

// placeholderFor returns what is to stand for a value, or "" if that is to stay. Where the name does not say what
// the value is, it chooses a wide one: the next random number need not look like a time because this one does.
func placeholderFor(value gjson.Result, name string) like.Placeholder {
	isString, isNumber := value.Type == gjson.String, value.Type == gjson.Number
	if !isString && !isNumber {
		return ""
	}
	word := strings.ToLower(lastWord().FindString(name))
	switch {
	case secret.IsName(name):
		return like.Any
	case isString && like.IsTimeText(value.Str), slices.Contains(timeWords, word) && like.Time.Takes(value):
		return like.Time
	case like.ID.Takes(value) && (slices.Contains(idWords, word) || holdsGenerated(value.Str)):
		return like.ID
	case isNumber && (math.Abs(value.Num) >= 1e9 || slices.Contains(spanWords, word)):
		return like.Number
	case isString && (holdsGenerated(value.Str) || !utf8.ValidString(value.Str)):
		return like.String
	}
	return ""
}

// lastWord finds the id of order_id, order-id, orderId and orderID, but not that of paid.
var lastWord = lazy.Regexp(`(?:[A-Z]?[a-z]+|[A-Z]+s?)$`)

var (
	// generatedPart matches a UUID, a date with its time of day, and a long number.
	generatedPart = lazy.Regexp(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\d{10}`)
	longRun       = lazy.Regexp(`[\w-]{8,}`)
	hexRun        = lazy.Regexp(`(?i)(?:^|[_-])[0-9a-f]{8,}(?:$|[_-])`)
)

// holdsGenerated reports whether some part of a text looks as if a program had made it up.
func holdsGenerated(text string) bool {
	return generatedPart().MatchString(text) || GeneratedName().MatchString(text) ||
		slices.ContainsFunc(longRun().FindAllString(text, -1), looksRandom)
}

// looksRandom tells hex, ULIDs and base64 from words and from names such as OrderCreatedV2, by how often the kind of character changes.
func looksRandom(run string) bool {
	if hex := hexRun().FindString(run); strings.ContainsAny(hex, "0123456789") {
		return true
	}
	changes, longest := 0, 0
	for part := range strings.FieldsFuncSeq(run, func(r rune) bool { return r == '-' || r == '_' }) {
		longest = max(longest, len(part))
		for i := 1; i < len(part); i++ {
			before, c := rune(part[i-1]), rune(part[i])
			if unicode.IsDigit(before) != unicode.IsDigit(c) || unicode.IsLower(before) && unicode.IsUpper(c) {
				changes++
			}
		}
	}
	isOneCase := run == strings.ToUpper(run) || run == strings.ToLower(run)
	return longest >= 20 && isOneCase || len(run) >= 12 && changes >= max(4, len(run)/5)
}

// typable returns a JSON string with nothing in it that the shell or a terminal would act on.
func typable(text string) string {
	var out strings.Builder
	quoted := quoteJSON(text)
	for i, r := range quoted {
		if unicode.IsPrint(r) && !strings.HasPrefix(quoted[i:], "${") && !strings.HasPrefix(quoted[i:], "^@") {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
