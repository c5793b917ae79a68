package body

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/tidwall/gjson"
)

// MaxDepth limits how deep the maps and arrays of a body that is taken apart may lie within one another.
const MaxDepth = 64

// maxItems limits a binary body's values. One can be a single byte, and costs a hundred times that to read.
const maxItems = 1_000_000

var errTooDeep = fmt.Errorf("it is nested deeper than the limit of %d", MaxDepth)

type shape int

const (
	scalar shape = iota
	array
	object
)

// node is one encoded item, split one level deep.
type node struct {
	shape shape
	// tags are the bytes before a container's head, which only CBOR has.
	tags []byte
	// children are still encoded. A map's are its keys and values in turn.
	children [][]byte
}

// items is what MessagePack and CBOR differ in.
type items interface {
	// split fails unless data is exactly one item.
	split(data []byte) (node, error)
	join(node) []byte
	// skipHead returns what follows a container's head, or a whole scalar. It returns nil if it cannot.
	skipHead(data []byte) []byte
	// scalarJSON writes binary data as base64, and a time as a date.
	scalarJSON(data []byte) ([]byte, error)
	// encodeScalar encodes a JSON string, number, boolean or null.
	encodeScalar(value gjson.Result) ([]byte, error)
}

// tree reads and edits a binary structure item by item. What an edit does not touch keeps its
// bytes, and so its type, which a round trip through JSON would lose.
type tree struct{ items }

func (t tree) toJSON(data []byte) ([]byte, error) {
	count := 0
	for rest := data; len(rest) > 0; rest = t.skipHead(rest) {
		count++
		if count > maxItems {
			return nil, fmt.Errorf("it has more than the limit of %d values", maxItems)
		}
	}
	return t.appendJSON(nil, data, 0)
}

func (t tree) appendJSON(dst, data []byte, depth int) ([]byte, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	n, err := t.split(data)
	if err != nil {
		return nil, err
	}
	if n.shape == scalar {
		text, err := t.scalarJSON(data)
		return append(dst, text...), err
	}
	brackets := "[]"
	if n.shape == object {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, child := range n.children {
		isKey := n.shape == object && i%2 == 0
		if i > 0 && (isKey || n.shape == array) {
			dst = append(dst, ',')
		}
		if isKey {
			key, err := t.keyText(child)
			if err != nil {
				return nil, err
			}
			dst = append(append(dst, quote(key)...), ':')
			continue
		}
		dst, err = t.appendJSON(dst, child, depth+1)
		if err != nil {
			return nil, err
		}
	}
	return append(dst, brackets[1]), nil
}

// keyText returns a map's key as JSON needs it, so the number 1 becomes "1".
func (t tree) keyText(key []byte) (string, error) {
	if n, err := t.split(key); err != nil || n.shape != scalar {
		return "", errors.New("a map's key is itself a map or an array")
	}
	text, err := t.scalarJSON(key)
	return gjson.ParseBytes(text).String(), err
}

func (t tree) set(data []byte, change Change) ([]byte, error) {
	if len(change.Path) == 0 {
		return t.encode(gjson.Parse(change.Value))
	}
	n := node{shape: object} // This stands for a map that the path leads through, but that is not there yet.
	var err error
	if data != nil {
		n, err = t.split(data)
		if err != nil {
			return nil, err
		}
	}
	at, err := t.placeOf(&n, change.Path[0])
	if err != nil {
		return nil, err
	}
	change.Path = change.Path[1:]
	n.children[at], err = t.set(n.children[at], change)
	return t.join(n), err
}

// placeOf returns the index of the child that a key stands for. It adds a nil child if there is none.
func (t tree) placeOf(n *node, key string) (int, error) {
	switch n.shape {
	case scalar:
		return 0, fmt.Errorf("there is no place %s inside an extension or a tagged value", key)
	case array:
		index, err := strconv.Atoi(key)
		if index == len(n.children) {
			n.children = append(n.children, nil)
		}
		return index, err
	}
	for i := 0; i < len(n.children); i += 2 {
		if text, _ := t.keyText(n.children[i]); text == key {
			return i + 1, nil
		}
	}
	encodedKey, err := t.encodeScalar(gjson.ParseBytes(quote(key)))
	n.children = append(n.children, encodedKey, nil)
	return len(n.children) - 1, err
}

func (t tree) encode(value gjson.Result) ([]byte, error) {
	if !value.IsArray() && !value.IsObject() {
		return t.encodeScalar(value)
	}
	n := node{shape: array}
	var parts []gjson.Result
	for key, child := range value.ForEach {
		if value.IsObject() {
			parts = append(parts, key)
		}
		parts = append(parts, child)
	}
	if value.IsObject() {
		n.shape = object
	}
	for _, part := range parts {
		encoded, err := t.encode(part)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, encoded)
	}
	return t.join(n), nil
}

// goValue returns a JSON scalar as the libraries take it. A whole number stays one.
func goValue(value gjson.Result) any {
	if n, err := strconv.ParseInt(value.Raw, 10, 64); err == nil {
		return n
	}
	if n, err := strconv.ParseUint(value.Raw, 10, 64); err == nil {
		return n
	}
	return value.Value()
}

// marshalScalar writes what the libraries return as JSON. That has no NaN or infinity, so those become strings.
func marshalScalar(value any) ([]byte, error) {
	var number float64
	switch v := value.(type) {
	case string:
		return quote(v), nil
	case float32:
		number = float64(v)
	case float64:
		number = v
	}
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return quote(fmt.Sprint(number)), nil
	}
	return json.Marshal(value)
}
