package program

import (
	"bytes"
	"regexp"
	"slices"
	"sync"
)

// maxTail is how much of a stream's end a Tail keeps, and the longest line that it searches whole.
const maxTail = 64 << 10

// Tail keeps the end of what a program writes, and can look out for a line. It is safe for concurrent use.
type Tail struct {
	// Wanted, if it is set, is what a line should match, and OnFound is called once when one does.
	// A line that is not yet complete counts too.
	Wanted  *regexp.Regexp
	OnFound func()

	mu   sync.Mutex // guards all below
	text []byte
	// lineStart is where the last line begins.
	lineStart int
	found     bool
}

// Write never fails.
func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if t.Wanted != nil && !t.found {
		t.search()
	}
	if excess := len(t.text) - maxTail; excess > maxTail {
		t.text = slices.Clone(t.text[excess:])
		t.lineStart = max(0, t.lineStart-excess)
	}
	return len(p), nil
}

func (t *Tail) search() {
	for line := range bytes.Lines(t.text[t.lineStart:]) {
		if t.Wanted.Match(bytes.TrimRight(line, "\r\n")) {
			t.found = true
			t.OnFound()
			return
		}
		if bytes.HasSuffix(line, []byte("\n")) {
			t.lineStart += len(line)
		}
	}
}

// Found reports whether a line has matched.
func (t *Tail) Found() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.found
}

// String returns what is kept.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text[max(0, len(t.text)-maxTail):])
}
