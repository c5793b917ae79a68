package console

import (
	"os"
	"path/filepath"
	"strings"

	"stompsh/shell/internal/files/outfile"
)

// Limits on the history.
const (
	maxEntries   = 2000
	maxEntrySize = 1 << 20
	maxAllSize   = 4 << 20
)

// history is a file of entries, one a line. Each is appended as it is made, so that shells running
// at once all keep theirs. It is a convenience: trouble with the file is not worth stopping for.
type history struct {
	path    string
	entries []string
}

// In the file, these symbols stand for a tab and a line break. After ␛ a symbol stands for itself,
// or a name that holds one would come back as two steps.
var (
	fromSymbols = strings.NewReplacer("␉", "\t", "␤", "\n", "␛␉", "␉", "␛␤", "␤", "␛␛", "␛")
	toSymbols   = strings.NewReplacer("\t", "␉", "\n", "␤", "␉", "␛␉", "␤", "␛␤", "␛", "␛␛")
)

func loadHistory(path string) *history {
	h := &history{path: path}
	saved, _ := os.ReadFile(path)
	for line := range strings.Lines(string(saved)) {
		if entry := strings.TrimRight(line, "\r\n"); entry != "" {
			h.entries = append(h.entries, fromSymbols.Replace(entry))
		}
	}
	overgrown := len(h.entries) > 2*maxEntries || len(saved) > 2*maxAllSize
	h.trim()
	if overgrown {
		var kept []byte
		for _, entry := range h.entries {
			kept = append(kept, toSymbols.Replace(entry)+"\n"...)
		}
		_ = outfile.WriteState(path, kept)
	}
	return h
}

// trim keeps the latest entries that are within the limits.
func (h *history) trim() {
	first, size := len(h.entries), 0
	for first > 0 && len(h.entries)-first < maxEntries && size+len(h.entries[first-1]) <= maxAllSize {
		first--
		size += len(h.entries[first])
	}
	h.entries = h.entries[first:]
}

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
		_, _ = file.WriteString(toSymbols.Replace(entry) + "\n")
		_ = file.Close()
	}
}
