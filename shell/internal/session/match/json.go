package match

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/text/wording"
)

// JSONAt returns the value at a gjson path. It finds nothing in a body that is not JSON as a whole.
// The body is checked with encoding/json, because that limits nesting and gjson does not.
func JSONAt(body []byte, path string) gjson.Result {
	if !json.Valid(body) {
		return gjson.Result{}
	}
	return gjson.GetBytes(body, path)
}

func jsonCondition(j params.Value) condition {
	label := "JSON " + j.Name + "="
	return condition{want: label + j.Text, label: label, check: func(s *subject) string {
		found := JSONAt(s.text(), j.Name)
		if !found.Exists() {
			s.markUnreadUnlessJSON()
			return fmt.Sprintf("no JSON at %s in body %s", j.Name, quoteBody(string(s.text())))
		}
		// With = a string may be written without its quotes. With := the value is strictly JSON.
		if j.Typed == nil && JSONText(found) == j.Text {
			return ""
		}
		equal := json.Valid([]byte(j.Text)) && byValue.Diff([]byte(j.Text), []byte(found.Raw)) == nil
		return wording.If(!equal, "JSON %s=%s", j.Name, quoteBody(found.Raw))
	}}
}

// byValue has JSON compared by what it means, and not by how it is written.
var byValue = body.Rules{Same: sameValue}

func sameValue(a, b gjson.Result) bool {
	switch {
	case a.Type != b.Type || a.Exists() != b.Exists() || a.Type == gjson.JSON:
		return false
	case a.Type == gjson.Number:
		return canonicalNumber(a.Raw) == canonicalNumber(b.Raw)
	}
	return a.Str == b.Str
}

// canonicalNumber writes a JSON number as digits and an exponent, the same for 5, 5.0 and 50e-1.
// It is exact, where a float64 would take two large ids for the same.
func canonicalNumber(text string) string {
	unsigned, negative := strings.CutPrefix(strings.ToLower(text), "-")
	mantissa, written, _ := strings.Cut(unsigned, "e")
	exponent, err := strconv.ParseInt(cmp.Or(written, "0"), 10, 32)
	if err != nil {
		return text
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	exponent += int64(len(digits) - len(significant) - len(fraction))
	return fmt.Sprint(negative, " ", significant, "e", exponent)
}

// JSONText returns a string without its quotes, and any other value as it is written.
func JSONText(found gjson.Result) string {
	if found.Type == gjson.String {
		return found.Str
	}
	return found.Raw
}
