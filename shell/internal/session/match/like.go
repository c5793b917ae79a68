package match

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"stompsh/shell/internal/lang/like"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/message/body"
)

// fits reports whether a value is what a pattern has in its place.
func fits(want, got gjson.Result) bool {
	if want.Type != gjson.String {
		return sameValue(want, got)
	}
	placeholder, text := like.Read(want.Str)
	if placeholder != "" {
		return placeholder.Takes(got)
	}
	return got.Type == gjson.String && got.Str == text
}

// likeCondition takes a pattern that like.Expand has returned.
func (f *Filter) likeCondition(pattern string) condition {
	rules := body.Rules{Same: fits, FurtherKeys: true}
	isString := gjson.Parse(pattern).Type == gjson.String
	differences := func(s *subject) []string {
		text := s.text()
		// A pattern that is one string, such as <id>, is also about a body of plain text.
		if isString && s.decodeErr == nil && utf8.Valid(text) {
			asString := rules.Diff([]byte(pattern), []byte(quoteJSON(string(text))))
			if asString == nil || !json.Valid(text) {
				return describe(asString, f.Root(), patternJSON)
			}
		}
		if !s.isJSON() {
			s.markUnreadUnlessJSON()
			return []string{"it is not JSON"}
		}
		return describe(rules.Diff([]byte(pattern), text), f.Root(), patternJSON)
	}
	return f.itemized("a "+f.noun()+" like "+shortJSON(pattern), differences)
}

// patternJSON shows a value of a pattern so that a placeholder cannot be taken for the text that looks like it.
func patternJSON(value string) string {
	parsed := gjson.Parse(value)
	if parsed.Type != gjson.String {
		return shortJSON(value)
	}
	placeholder, text := like.Read(parsed.Str)
	switch {
	case placeholder != "":
		return string(placeholder)
	case text != parsed.Str:
		return "the text " + quoteJSON(text)
	}
	return shortJSON(value)
}

func quoteJSON(text string) string { return `"` + syntax.EscapeJSON(text) + `"` }
