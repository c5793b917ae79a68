package console

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"stompsh/shell/internal/files/outfile"

	prompt "github.com/c-bata/go-prompt"
)

// Limits on the history.
const (
	maxEntries   = 2000
	maxEntrySize = 16 << 10
)

// history is a file of entries, one a line. Each is appended as it is made, so that shells running
// at once all keep theirs. It is a convenience: trouble with the file is not worth stopping for.
type history struct {
	path    string
	entries []string
}

func loadHistory(path string) *history {
	h := &history{path: path}
	saved, _ := os.ReadFile(path)
	for line := range strings.Lines(string(saved)) {
		if entry := strings.Map(printable, line); entry != "" {
			h.entries = append(h.entries, entry)
		}
	}
	overgrown := len(h.entries) > 2*maxEntries
	h.trim()
	if overgrown {
		_ = outfile.WriteState(path, []byte(strings.Join(h.entries, "\n")+"\n"))
	}
	return h
}

func (h *history) trim() { h.entries = h.entries[max(0, len(h.entries)-maxEntries):] }

func (h *history) add(entry string) {
	if len(entry) > maxEntrySize || len(h.entries) > 0 && h.entries[len(h.entries)-1] == entry {
		return
	}
	h.entries = append(h.entries, entry)
	h.trim()
	if h.path == "" || os.MkdirAll(filepath.Dir(h.path), 0o700) != nil {
		return
	}
	if file, err := outfile.Append(h.path); err == nil {
		outfile.MakePrivate(file)
		_, _ = file.WriteString(entry + "\n")
		_ = file.Close()
	}
}

// search is a Ctrl-R in progress.
type search struct {
	query, original string
	// at is the index of the match, or the number of entries before there is one.
	at     int
	failed bool
}

func (s *search) prompt() string {
	if s.failed {
		return "(no match for '" + s.query + "') "
	}
	return "(search '" + s.query + "') "
}

// searchKey handles a key during a search. It returns "" if the key ends the search and should then be
// handled as usual.
func (e *editor) searchKey(k key) key {
	s := e.search
	entries := e.terminal.history.entries
	before := min(s.at+1, len(entries)) // only entries before this index are searched
	switch {
	case k.isText():
		s.query += string(k)
	case k == keyCtrlR:
		before = s.at
	case k == keyBackspace || k == keyCtrlH:
		query := []rune(s.query)
		s.query = string(query[:max(0, len(query)-1)])
		before = len(entries)
	case k == keyCtrlG:
		e.search = nil
		e.pendingEdit = func(b *prompt.Buffer) { setText(b, s.original) }
		return keyNoOp
	default:
		e.search = nil
		return ""
	}
	s.failed = true
	for at, entry := range slices.Backward(entries[:before]) {
		if strings.Contains(entry, s.query) {
			s.at = at
			s.failed = false
			e.pendingEdit = func(b *prompt.Buffer) { setText(b, entry) }
			break
		}
	}
	return keyNoOp
}
