package editor

import (
	"slices"
	"strings"

	prompt "github.com/c-bata/go-prompt"
)

// This file has the ways back to an earlier entry: Up, Ctrl-R, and the suggestion.

// recall is a walk through the entries that start with what had been typed, and then those that hold it.
type recall struct {
	draft string
	// found are the entries so far, newest first, and depth is how many of them the walk is into.
	found []string
	depth int
	// shown is the text that it last put in the buffer.
	shown string
}

func (e *Editor) recallOlder() {
	if e.recall == nil {
		e.recall = &recall{draft: e.text, shown: e.text}
		seen := map[string]bool{e.text: true}
		for _, matches := range []func(entry, typed string) bool{strings.HasPrefix, strings.Contains} {
			for _, earlier := range slices.Backward(e.history) {
				if matches(earlier, e.text) && !seen[earlier] {
					seen[earlier] = true
					e.recall.found = append(e.recall.found, earlier)
				}
			}
		}
	}
	e.recallAt(e.recall.depth + 1)
}

func (e *Editor) recallNewer() {
	if e.recall != nil {
		e.recallAt(e.recall.depth - 1)
	}
}

func (e *Editor) recallAt(depth int) {
	r := e.recall
	if depth < 0 || depth > len(r.found) {
		return
	}
	r.depth, r.shown = depth, r.draft
	if depth > 0 {
		r.shown = r.found[depth-1]
	}
	e.buffer = atEndOf(r.shown)
}

// suggestion returns the rest of the latest entry that starts with the text. Without colour it could not be told from the text.
func (e *Editor) suggestion() string {
	isBrowsing := e.menu != nil || e.search != nil || e.recall != nil && e.recall.depth > 0
	if !e.Colour || e.text == "" || e.cursor < len(e.text) || isBrowsing {
		return ""
	}
	for _, earlier := range slices.Backward(e.history) {
		if rest, starts := strings.CutPrefix(earlier, e.text); starts {
			return rest
		}
	}
	return ""
}

func (e *Editor) insertLastArgument() {
	if len(e.history) > 0 {
		latest := atEndOf(e.history[len(e.history)-1])
		e.insert(strings.TrimSpace(latest.text[latest.argumentLeft():]))
	}
}

// search is a Ctrl-R in progress.
type search struct {
	query    string
	original buffer
	// at is the index of the match, or the number of entries before there is one.
	at     int
	failed bool
}

func (e *Editor) startSearch() {
	if len(e.history) > 0 {
		e.search = &search{original: e.buffer, at: len(e.history)}
	}
}

func (s *search) prompt() string {
	if s.failed {
		return "(no match for '" + s.query + "') "
	}
	return "(search '" + s.query + "') "
}

// pressInSearch reports false of a key that ends the search, and then has its usual meaning.
func (e *Editor) pressInSearch(k Key) bool {
	s := e.search
	older := e.history[:min(s.at+1, len(e.history))]
	switch {
	case k.IsText() || k.Code == prompt.BracketedPaste:
		firstLine, _, _ := strings.Cut(k.Text, "\n")
		s.query += firstLine
	case k == Named(prompt.ControlR):
		older = e.history[:s.at]
	case k == Named(prompt.Backspace) || k == Named(prompt.ControlH):
		s.query = s.query[:atEndOf(s.query).left()]
		older = e.history
	case k == Named(prompt.ControlG):
		e.search = nil
		e.buffer = s.original
		return true
	default:
		e.search = nil
		return false
	}
	s.failed = true
	for at, earlier := range slices.Backward(older) {
		isRepeat := k == Named(prompt.ControlR) && earlier == e.text
		if strings.Contains(earlier, s.query) && !isRepeat {
			s.at, s.failed = at, false
			e.buffer = atEndOf(earlier)
			break
		}
	}
	return true
}
