package again

import (
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/commands/bulk/edit"
	"stompsh/shell/internal/message/body"
)

func TestABodyComesBackFromTheEditor(t *testing.T) {
	const msgpack = "application/msgpack"
	for _, c := range []struct {
		name, contentType, body string
		replace                 []string
		want, refusal           string
	}{
		{name: "no line break is added", body: "abc", replace: []string{"abc", "abd"}, want: "abd"},
		{name: "a last line break stays", body: "abc\n", replace: []string{"abc", "abd"}, want: "abd\n"},
		{name: "a body may look like a comment", body: "\n# abc", replace: []string{"abc", "abd"}, want: "\n# abd"},
		{name: "an editor's CRLF is undone", body: "x\nabc", replace: []string{"abc", "abd", "\n", "\r\n"}, want: "x\nabd"},
		{name: "an untouched CRLF stays", body: "x\r\ny", replace: []string{"\r\n", "\n"}, want: "x\r\ny"},
		{name: "untouched JSON keeps its spaces", body: `{"a":  1.0}`, replace: []string{"dest\n", "dest\nk:v\n"}, want: `{"a":  1.0}`},
		{name: "JSON is one line again", body: `{"a":1.0,"b":"<abc>"}`, replace: []string{"abc", "abd"}, want: `{"a":1.0,"b":"<abd>"}`},
		{name: "a body can be emptied", body: "abc", replace: []string{"abc\n", ""}, want: ""},
		{name: "binary is left alone", body: "\x00\xff\n", replace: []string{"dest\n", "dest\nk:v\n"}, want: "\x00\xff\n"},
		{name: "binary is not replaced", body: "\x00", replace: []string{"\n\n", "\n\ntext"}, refusal: "binary body cannot be edited"},
		{name: "the empty line is needed", body: `{"a":1}`, replace: []string{"\n\n", "\n"}, refusal: "line 4"},
		{
			name: "other values keep their types", contentType: msgpack, body: "\x82\xa1a\xcd\x00\x01\xa1b\xa3abc",
			replace: []string{"abc", "abd"}, want: "\x82\xa1a\xcd\x00\x01\xa1b\xa3abd",
		},
		{
			name: "a key is not silently kept", contentType: msgpack, body: "\x81\xa3abc\x01",
			replace: []string{"abc", "abd"}, refusal: "abc cannot be removed",
		},
		{
			name: "the encoding stays", contentType: msgpack, body: "\x81\xa1b\xa3abc",
			replace: []string{"abc", "abd", msgpack, "text/plain"}, refusal: "cannot change with it",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := broker.Message{Properties: broker.Properties{ContentType: c.contentType}, Body: []byte(c.body)}
			draft := NewDraft(Copy{Message: m}, body.Codec{}, "dest")
			changes, err := draft.Read(strings.NewReplacer(c.replace...).Replace(draft.Text()))
			if err == nil && changes.Body != nil {
				err = new(edit.Edits).WithBody(body.Codec{}, changes.Body).Apply(&m)
			}
			switch {
			case c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)):
				t.Errorf("got %v, want %s", err, c.refusal)
			case c.refusal == "" && (err != nil || string(m.Body) != c.want):
				t.Errorf("got %q (%v), want %q", m.Body, err, c.want)
			}
		})
	}
}
