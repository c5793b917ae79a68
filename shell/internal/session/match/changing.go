package match

import (
	"strconv"

	"github.com/tidwall/gjson"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/message/body"
)

// This file tells which parts of a message Loosen takes to change from run to run.

// Changes reports whether a value of this name, such as a header's, looks like an id or a time.
func Changes(name, value string) bool {
	return placeholderFor(gjson.Result{Type: gjson.String, Str: value}, name) != ""
}

var plainKey = lazy.Regexp(`^[\w-]+$`)

// EachChanging visits the values that Loosen replaces in a JSON body, if their paths need no escapes.
func EachChanging(text []byte, visit func(path, value string)) {
	var walk func(value gjson.Result, path, name string, depth int)
	walk = func(value gjson.Result, path, name string, depth int) {
		if value.Type != gjson.JSON {
			if path != "" && placeholderFor(value, name) != "" {
				visit(path[1:], JSONText(value))
			}
			return
		}
		index := 0
		for key, member := range value.ForEach {
			switch {
			case depth == body.MaxDepth:
			case value.IsArray():
				walk(member, path+"."+strconv.Itoa(index), name, depth+1)
			case plainKey().MatchString(key.Str):
				walk(member, path+"."+key.Str, key.Str, depth+1)
			}
			index++
		}
	}
	if gjson.ValidBytes(text) {
		walk(gjson.ParseBytes(text), "", "", 0)
	}
}

// IsLike reports whether a JSON body matches a pattern of Loosen's.
func IsLike(pattern string, text []byte) bool {
	return body.Rules{Same: fits, FurtherKeys: true}.Diff([]byte(pattern), text) == nil
}
