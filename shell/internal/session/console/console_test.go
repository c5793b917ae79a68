package console

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestDecoderSplitsReadsIntoKeys(t *testing.T) {
	tests := []struct {
		name  string
		reads []string
		want  []key
	}{
		{"text and keys", []string{"ab\t\x1b[A\r"}, []key{"ab", keyTab, keyUp, keyEnter}},
		{"split escape sequence", []string{"\x1b", "[", "B"}, []key{keyDown}},
		{"split character", []string{"\xc3", "\xa9"}, []key{"é"}},
		{"split CRLF", []string{"\r", "\n", "\n"}, []key{keyEnter, keyEnter}},
		{"application mode arrow", []string{"\x1bOA"}, []key{keyUp}},
		{"NUL ends a frame", []string{"\x00"}, []key{"^@"}},
		{"paste", []string{"\x1b[200~a\t\x03\n\x1b[201~", "\t"}, []key{"a", tabSymbol, keyEnter, keyTab}},
		{"Ctrl-C in an unfinished paste", []string{"\x1b[200~", "\x03"}, []key{keyCtrlC}},
	}
	for _, test := range tests {
		var d decoder
		var got []key
		for _, read := range test.reads {
			got = append(got, d.decode([]byte(read))...)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestOnlyPlainLinesBypassTheEditor(t *testing.T) {
	q := newKeyQueue()
	for _, k := range []key{"que", "ues", keyEnter, "se", "n", keyTab, keyEnter} {
		q.push(k)
	}
	q.close()
	if line, whole := q.wholeLine(); line != "queues" || !whole {
		t.Fatalf("got %q, %v, want the first line", line, whole)
	}
	if line, whole := q.wholeLine(); whole {
		t.Fatalf("%q bypassed the editor, though it holds a Tab", line)
	}
	for _, want := range []key{"sen", keyTab, keyEnter, ""} {
		if got, closed := q.pop(); got != want || closed != (want == "") {
			t.Fatalf("got %q (closed: %v), want %q", got, closed, want)
		}
	}
}

func TestTwoShellsShareAHistoryFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "history")
	first, second := loadHistory(path), loadHistory(path)
	first.add("queues")
	first.add("queues") // a repeat is not kept
	second.add("bindings")
	second.add(strings.Repeat("x", maxEntrySize+1))
	first.add("graph")
	want := []string{"queues", "bindings", "graph"}
	if got := loadHistory(path).entries; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestPlainReadsLinesUntilEOF(t *testing.T) {
	var out strings.Builder
	plain := NewPlain(strings.NewReader("one\r\n\nlast"), &out)
	for _, want := range []string{"one", "", "last"} {
		if got, err := plain.ReadLine("> "); got != want || err != nil {
			t.Fatalf("got %q, %v, want %q", got, err, want)
		}
	}
	if _, err := plain.ReadLine("> "); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v, want EOF", err)
	}
	if out.String() != "> > > > " {
		t.Fatalf("got prompts %q, want four", out.String())
	}
}
