package body

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"stompsh/gateway/lazy"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Change gives one place in a structured body a value.
type Change struct {
	// Path holds the keys and array indexes that lead to the place.
	Path []string
	// Value is JSON or, unless Strict, any text.
	Value string
	// Strict takes Value as JSON even where it replaces a string.
	Strict bool
	// LikeFilter is true if the path was written as .json.KEY, which is how a filter names a key of the body.
	LikeFilter bool
}

// pathPart matches one key or index, with the dot before it: ["any key"], [0], or a bare key.
var pathPart = lazy.Regexp(`^\.?(?:\["([^"\\]*)"\]|\[(\d+)\]|((?:[^.\[\]"\\]|\\.)+))`)

var escaped = lazy.Regexp(`\\(.)`)

// ParsePath splits a path such as order.items.0.sku at its dots. A backslash keeps a dot inside a key.
// It also takes the form that jq has, as in .order.items[0]["unit-price"].
func ParsePath(text string) ([]string, error) {
	var path []string
	for rest := text; rest != "" || path == nil; {
		part := pathPart().FindStringSubmatch(rest)
		if part == nil {
			return nil, fmt.Errorf("the path %q cannot be read; write it as order.items.0.sku", text)
		}
		path = append(path, part[1]+part[2]+escaped().ReplaceAllString(part[3], "$1"))
		rest = rest[len(part[0]):]
	}
	return path, nil
}

// repeats reports whether an object has a key twice. Readers differ in which of the two they take.
func repeats(object gjson.Result, key string) bool {
	found := 0
	for name := range object.ForEach {
		if name.Str == key {
			found++
		}
	}
	return found > 1
}

// fitTo checks that the path can be followed in a JSON document, and returns the change with its Value as JSON.
// Text that replaces a string stays a string, even if it looks like a number.
func (c Change) fitTo(document []byte) (Change, error) {
	at := gjson.ParseBytes(document)
	// Such a path would leave the key that was meant as it is, and add an object named json beside it.
	if c.LikeFilter && !at.Get("json").Exists() && at.Get(gjson.Escape(c.Path[1])).Exists() {
		return c, fmt.Errorf("a path starts inside the body, so write %s; to add a key named json, write json.%[1]s",
			strings.Join(c.Path[1:], "."))
	}
	for i, key := range c.Path {
		where := "the body"
		if i > 0 {
			where = strings.Join(c.Path[:i], ".")
		}
		if at.IsArray() {
			length := int(at.Get("#").Int())
			if index, err := strconv.Atoi(key); err != nil || index < 0 || index > length {
				return c, fmt.Errorf("%s is an array of %d, so it has no place %s", where, length, key)
			}
		} else if at.Exists() && !at.IsObject() {
			return c, fmt.Errorf("%s is neither an object nor an array, so it has no place %s", where, key)
		}
		if repeats(at, key) {
			return c, fmt.Errorf("%s has the key %s twice", where, key)
		}
		at = at.Get(gjson.Escape(key))
	}
	keepsString := at.Type == gjson.String && !strings.HasPrefix(c.Value, `"`)
	if !c.Strict && (keepsString || !json.Valid([]byte(c.Value))) {
		c.Value = string(quote(c.Value))
	}
	return c, nil
}

// quote writes a JSON string, and leaves <, > and & readable.
func quote(text string) []byte {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return []byte(strings.TrimSuffix(out.String(), "\n"))
}

// ErrNotJSON is the error for a body that is neither JSON nor decoded into it.
var ErrNotJSON = errors.New("the body is not JSON")

// plainJSON is a body that is JSON text.
type plainJSON struct{}

func (plainJSON) toJSON(data []byte) ([]byte, error) {
	if !json.Valid(data) {
		return nil, ErrNotJSON
	}
	return data, nil
}

// set keeps every byte outside the value.
func (plainJSON) set(data []byte, change Change) ([]byte, error) {
	// sjson drops the space around a document that it adds a key to.
	inner := strings.TrimSpace(string(data))
	before, after, _ := strings.Cut(string(data), inner)

	keys := make([]string, len(change.Path))
	at := gjson.Parse(inner)
	for i, key := range change.Path {
		keys[i] = gjson.Escape(key)
		next := at.Get(keys[i])
		if !at.IsArray() {
			keys[i] = ":" + keys[i] // Without the colon, sjson would make an array for a key that is a number.
		}
		at = next
	}
	edited, err := sjson.SetRaw(inner, strings.Join(keys, "."), change.Value)
	return []byte(before + edited + after), err
}
