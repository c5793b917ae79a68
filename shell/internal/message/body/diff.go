package body

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"stompsh/gateway/lazy"
)

// Difference is a place at which two JSON documents differ.
type Difference struct {
	// Path holds the keys and array indexes that lead to it, and JQ is the same as jq writes it, such as .items[0].sku.
	Path []string
	JQ   string
	// Was and Now are compact JSON. Each is empty if its document has nothing there.
	Was, Now string
}

// Rules say which differences count. The order of keys, and white space, never do.
type Rules struct {
	// Same, unless it is nil, alone judges two values that are not both objects or both arrays. Either may be absent.
	// Without it a number must be written alike, and what lies deeper than MaxDepth is compared as text.
	Same func(was, now gjson.Result) bool
	// FurtherKeys lets the second document's objects have keys that the first one's lack.
	FurtherKeys bool
	// Ignored, unless it is nil, tells the places at which any two values are the same, as long as both are there.
	Ignored func(path []string) bool
}

// Diff lists the places at which two valid JSON documents differ.
func Diff(was, now []byte) []Difference { return Rules{}.Diff(was, now) }

// Diff lists the differences that count under the rules.
func (r Rules) Diff(was, now []byte) []Difference {
	return r.diff(Difference{}, gjson.ParseBytes(was), gjson.ParseBytes(now))
}

func (r Rules) diff(at Difference, was, now gjson.Result) (found []Difference) {
	if r.Ignored != nil && was.Exists() && now.Exists() && r.Ignored(at.Path) {
		return nil
	}
	bothObjects, bothArrays := was.IsObject() && now.IsObject(), was.IsArray() && now.IsArray()
	goesDeeper := bothObjects || bothArrays
	if r.Same == nil {
		if was.Raw == now.Raw || was.Type == gjson.String && now.Type == gjson.String && was.Str == now.Str {
			return nil
		}
		goesDeeper = goesDeeper && len(at.Path) < MaxDepth
	} else if !goesDeeper && r.Same(was, now) {
		return nil
	}
	if !goesDeeper {
		at.Was, at.Now = compact(was.Raw), compact(now.Raw)
		return []Difference{at}
	}
	keys, wasAt := Members(was)
	nowKeys, nowAt := Members(now)
	if bothArrays || !r.FurtherKeys {
		keys = append(keys, slices.DeleteFunc(nowKeys, func(key string) bool { return wasAt[key].Exists() })...)
	}
	for _, key := range keys {
		step := "[" + key + "]"
		if bothObjects {
			step = JQKey(key)
		}
		inner := Difference{Path: append(slices.Clip(at.Path), key), JQ: at.JQ + step}
		found = append(found, r.diff(inner, wasAt[key], nowAt[key])...)
	}
	return found
}

// Members returns an object's keys, or an array's indexes, and the value of each. Of a repeated key the last counts, as in jq.
func Members(container gjson.Result) (keys []string, values map[string]gjson.Result) {
	values = map[string]gjson.Result{}
	for name, value := range container.ForEach {
		key := name.Str
		if container.IsArray() {
			key = strconv.Itoa(len(keys))
		}
		if !values[key].Exists() {
			keys = append(keys, key)
		}
		values[key] = value
	}
	return keys, values
}

func compact(text string) string {
	var out bytes.Buffer
	_ = json.Compact(&out, []byte(text)) // Only an absent value is not JSON, and it stays empty.
	return out.String()
}

var identifier = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)

// JQKey returns the step that takes an object's key in jq: .id, or ."unit-price".
func JQKey(key string) string {
	if identifier().MatchString(key) {
		return "." + key
	}
	return "." + string(quote(key))
}

// Replace returns the body that decodes to text, encoded as the original came.
// In a binary structure, the values that have not changed keep their bytes, and so their types.
func (c Codec) Replace(b Body, text []byte) ([]byte, error) {
	if inner, enclose := c.enclosedIn(b); enclose != nil {
		replaced, err := c.Replace(inner, text)
		return enclose(replaced), err
	}
	name, _ := c.structureOf(b)
	if name == "" {
		if packing := c.compressionOf(b); packing != "" {
			return repack(packing, text, b.Bytes)
		}
		return text, nil
	}
	was, err := c.Decode(b)
	if err != nil {
		return nil, err
	}
	if !json.Valid(text) {
		return nil, fmt.Errorf("a body of %s must be written as JSON", name)
	}
	var changes []Change
	for _, d := range Diff(was.Bytes, text) {
		switch {
		case d.Path == nil:
			return nil, errors.New("only the values inside a body of " + string(name) + " can be changed")
		case d.Now == "":
			return nil, fmt.Errorf("%s cannot be removed from a body of %s; set it to null", strings.Join(d.Path, "."), name)
		}
		changes = append(changes, Change{Path: d.Path, Value: d.Now, Strict: true})
	}
	return c.Edit(b, changes)
}
