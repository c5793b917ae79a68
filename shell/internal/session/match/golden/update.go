package golden

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/secret"
)

// Update gathers the bodies that one run has for its snapshots. It writes only at the end,
// when it is known that no two steps disagree. It is safe for concurrent use, and the zero Update is ready.
type Update struct {
	mu sync.Mutex // guards drafts and what they hold
	// drafts is by each file's real path.
	drafts map[string]*draft
}

// draft is what a snapshot is to hold, according to the first step that came to it.
type draft struct {
	snapshot *Snapshot
	content  []byte
	step     syntax.Pos
	disputed bool
}

// Record notes the decoded body that a step has for a snapshot. It fails if the run has had another. Any error is one of usage.
func (u *Update) Record(s *Snapshot, body []byte, step syntax.Pos, secrets *secret.Masker) error {
	content, err := s.contentFor(body, secrets)
	if err != nil {
		return fail.Usage("the snapshot %s cannot be made: %w", s.Path, err)
	}
	key := realPath(s.Path)
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.drafts == nil {
		u.drafts = map[string]*draft{}
	}
	first := u.drafts[key]
	if first == nil {
		u.drafts[key] = &draft{snapshot: s, content: content, step: step}
		return nil
	}
	differences := contentDifferences(first.content, content)
	if differences == nil {
		return nil
	}
	first.disputed = true
	err = fail.Usage("this run has had another body for the snapshot %s, at %s, so it is not written; "+
		"give each body a file of its own, or --ignore what varies", s.Path, first.step)
	return fail.Explain(err, match.Marked(differences)...)
}

func contentDifferences(a, b []byte) []string {
	if json.Valid(a) && json.Valid(b) {
		return match.ValueDifferences(a, b, ".json")
	}
	return match.TextDifferences(a, b)
}

// realPath gives one name to a file that scripts reach by different ways. The file and its folders need not exist.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if filepath.Dir(path) == path {
		return path
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

// Write writes the snapshots that are missing or differ, and returns a sentence about each. One that fails does not stop the others.
func (u *Update) Write() (done []string, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(u.drafts)) {
		d := u.drafts[key]
		s := d.snapshot
		if d.disputed || s.Exists && contentDifferences(s.content, d.content) == nil {
			continue
		}
		switch failure := write(s.Path, d.content); {
		case failure != nil:
			err = errors.Join(err, failure)
		case s.Exists:
			done = append(done, "updated the snapshot "+s.Path)
		default:
			done = append(done, "made the snapshot "+s.Path)
		}
	}
	return done, err
}

func write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return fail.AsUsage(err)
	}
	file := outfile.File{Path: path, Name: path, Kind: outfile.Body}
	return file.Save(append(bytes.Clone(content), '\n'), outfile.Consent{Overwrite: true}) // --update is the consent.
}
