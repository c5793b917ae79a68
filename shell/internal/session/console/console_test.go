package console

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTwoShellsShareAHistoryFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "history")
	first, second := loadHistory(path), loadHistory(path)
	first.add("queues")
	first.add("queues") // a repeat is not kept
	second.add("SEND\n\na\tb\n^@")
	second.add(strings.Repeat("x", maxEntrySize+1))
	first.add("graph")
	want := []string{"queues", "SEND\n\na\tb\n^@", "graph"}
	if got := loadHistory(path).entries; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestTheHistoryKeepsItsOwnSymbolsAsText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	const step = "peek a␤exit ␉ ␛␤ ␛\n␛\t"
	loadHistory(path).add(step)
	if got := loadHistory(path).entries; !slices.Equal(got, []string{step}) {
		t.Fatalf("got %q, want %q", got, step)
	}
}

func TestPlainReadsLinesUntilEOF(t *testing.T) {
	var out strings.Builder
	plain := NewPlain(strings.NewReader("one\r\n\nlast"), &out, nil)
	for _, want := range []string{"one", "", "last"} {
		if got, err := plain.ReadLine(t.Context(), "> "); got != want || err != nil {
			t.Fatalf("got %q, %v, want %q", got, err, want)
		}
	}
	if _, err := plain.ReadLine(t.Context(), "> "); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v, want EOF", err)
	}
	if out.String() != "> > > > " {
		t.Fatalf("got prompts %q, want four", out.String())
	}
}
