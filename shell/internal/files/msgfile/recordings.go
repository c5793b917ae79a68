package msgfile

import (
	"errors"
	"path/filepath"
)

// Recordings are the message files that a run appends to, by their absolute paths.
type Recordings map[string]*Writer

// Open returns the writer of a file, which all who name that file share.
func (r Recordings) Open(path string) (*Writer, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if w := r[path]; w != nil {
		return w, nil
	}
	w, err := AppendTo(path)
	if err == nil {
		r[path] = w
	}
	return w, err
}

// Sync returns nil once all that has been written is on disk.
func (r Recordings) Sync() error {
	for _, w := range r {
		if err := w.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// Close closes them all.
func (r Recordings) Close() (err error) {
	for _, w := range r {
		err = errors.Join(err, w.Close())
	}
	return err
}
