package edit

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/message/body"
)

// editsOf returns the edits that the words of a step state.
func editsOf(texts ...string) (*Edits, error) {
	var words []syntax.Word
	for _, text := range texts {
		words = append(words, syntax.Plain(text))
	}
	call, err := (&params.Spec{Flags: Flags}).Bind(words, false)
	if err != nil {
		return nil, err
	}
	args, err := call.Expand(nil)
	if err != nil {
		return nil, err
	}
	return Parse(args, body.Codec{})
}

func TestHeadersAndPropertiesAreSetAndRemoved(t *testing.T) {
	edits, err := editsOf(strings.Fields("--remove-header x-* --remove-header user-id --remove-header priority " +
		"--set-header type:new --set-header persistent:false --set-header timestamp:0 --set-header tries:=0")...)
	if err != nil {
		t.Fatal(err)
	}
	shared := broker.Table{{Name: "x-a", Value: broker.Int(1)}, {Name: "tries", Value: broker.Int(3)}}
	m := &broker.Message{Properties: broker.Properties{
		UserID: "u", Type: "old", AppID: "app", HasPriority: true, Priority: 3, DeliveryMode: broker.Persistent, Timestamp: 7, Headers: shared,
	}}
	want := broker.Properties{Type: "new", AppID: "app", Headers: broker.Table{{Name: "tries", Value: broker.Int(0)}}}
	if err := edits.Apply(m); err != nil || !reflect.DeepEqual(m.Properties, want) || shared[0].Name != "x-a" {
		t.Errorf("got %+v, %v, and the original has %v", m.Properties, err, shared)
	}
}

// FuzzSet checks that a --set which is accepted leaves JSON with the value at its path, and the original alone.
func FuzzSet(f *testing.F) {
	f.Add(`{"order": {"state": "old"}}`, "order.state=new")
	f.Add(` {"items": [{"sku": 1}]} `, `.items[1]["unit-price"]:=2.5`)
	f.Add(`{"a.b": null}`, `a\.b=7`)
	f.Add(`[]`, `0.7.x=<y>`)
	f.Fuzz(func(t *testing.T, document, assignment string) {
		edits, err := editsOf("--set", assignment)
		if err != nil || !utf8.ValidString(document+assignment) {
			return
		}
		original := []byte(document)
		m := &broker.Message{Body: original}
		err = edits.Apply(m)
		if string(original) != document {
			t.Fatalf("the original became %q", original)
		}
		if err != nil {
			return
		}
		if !json.Valid(m.Body) {
			t.Fatalf("%q is not JSON", m.Body)
		}
		change := edits.changes[0]
		got := valueAt(m.Body, change.Path)
		var text string
		isText := json.Unmarshal(got, &text) == nil && text == change.Value
		if !isText && string(got) != strings.TrimSpace(change.Value) {
			t.Fatalf("%q has %q at %q, want %q", m.Body, got, change.Path, change.Value)
		}
	})
}

// valueAt follows a path with encoding/json, which the edits do not use. It returns nil if there is no such place.
func valueAt(value json.RawMessage, path []string) json.RawMessage {
	for _, key := range path {
		var object map[string]json.RawMessage
		if json.Unmarshal(value, &object) == nil {
			value = object[key]
			continue
		}
		var array []json.RawMessage
		index, err := strconv.Atoi(key)
		if err != nil || json.Unmarshal(value, &array) != nil || index < 0 || index >= len(array) {
			return nil
		}
		value = array[index]
	}
	return value
}
