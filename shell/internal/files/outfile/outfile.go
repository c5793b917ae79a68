// Package outfile is the one way to write a file. It replaces none unasked, unless that loses nothing,
// and leaves the earlier file whole until the new one is on disk.
package outfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"stompsh/gateway/engine/store"

	"stompsh/shell/internal/output/fail"
)

// Consent is what the user has said, or can be asked, about a file that is in the way.
type Consent struct {
	// Overwrite is true if --overwrite was given.
	Overwrite bool
	// Ask puts a question of yes or no. It is nil if there is nobody to ask.
	Ask func(question string) bool
}

// File is a file that the user has named as an output. Its errors are of usage.
type File struct {
	Path string
	// Name is the path as the user wrote it.
	Name string
	Kind Kind

	// written is the file as the last Write left it, and allowed is the file that the last Claim got consent to replace.
	written, allowed fs.FileInfo
}

// Claim finds out, before any work is done, whether the file can and may be written. It changes nothing.
func (f *File) Claim(consent Consent) error {
	f.allowed = nil
	present, err := f.inTheWay()
	if err != nil {
		return err
	}
	if present != nil {
		if !consent.Overwrite && (consent.Ask == nil || !consent.Ask(f.Name+" exists. Overwrite it?")) {
			return f.refusal()
		}
		f.allowed = present
	}
	if isStream(f.Path) {
		return nil
	}
	draft, err := f.Begin()
	if err != nil {
		return err
	}
	draft.Discard()
	return nil
}

// inTheWay describes the file at the path if to replace it would lose something. Otherwise it returns nil.
func (f *File) inTheWay() (fs.FileInfo, error) {
	info, err := os.Stat(f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fail.AsUsage(err)
	case info.IsDir():
		return nil, fail.Usage("%s is a directory; name a file in it", f.Name)
	case isStream(f.Path), info.Size() == 0:
		return nil, nil
	case isUnchanged(f.written, info), isUnchanged(f.allowed, info), f.Kind.canMakeAgain(f.Path, info):
		return nil, nil
	}
	return info, nil
}

func isUnchanged(then, now fs.FileInfo) bool {
	return then != nil && os.SameFile(then, now) && then.Size() == now.Size() && then.ModTime().Equal(now.ModTime())
}

func (f *File) refusal() error {
	if f.Kind == Results {
		return fail.Usage("%s exists, and was left as it is; add to it with >>, or choose another name", f.Name)
	}
	if f.Kind == Messages {
		return fail.Usage("%s exists, and may hold the only copy of its messages; "+
			"add --append or --overwrite, or choose another name", f.Name)
	}
	return fail.Usage("%s exists, and may be the only copy of what it holds; add --overwrite, or choose another name", f.Name)
}

// Save is Claim and then Write. It needs no consent if the file holds that content already.
func (f *File) Save(content []byte, consent Consent) error {
	if info, err := os.Stat(f.Path); err == nil && info.Mode().IsRegular() && info.Size() == int64(len(content)) {
		present, _ := os.ReadFile(f.Path) // What cannot be read differs.
		consent.Overwrite = consent.Overwrite || bytes.Equal(present, content)
	}
	if err := f.Claim(consent); err != nil {
		return err
	}
	return f.Write(content)
}

// Write gives the file its content. It refuses if something has come in the way since Claim, or since the last Write.
func (f *File) Write(content []byte) error { return f.CopyFrom(bytes.NewReader(content)) }

// CopyFrom is Write for a content that need not fit in memory.
func (f *File) CopyFrom(content io.Reader) error {
	if isStream(f.Path) {
		return fail.AsUsage(writeStream(f.Path, content))
	}
	draft, err := f.Begin()
	if err != nil {
		return err
	}
	if err := draft.finish(content); err != nil {
		return fail.Usage("%s could not be written: %w", f.Name, err)
	}
	if f.Kind == Body {
		return nil // The next body is another message's, so this one cannot be made again.
	}
	f.written, err = os.Stat(f.Path)
	return fail.AsUsage(err)
}

// AddFrom adds to the end of the file, and returns nil once that is on disk.
func (f *File) AddFrom(content io.Reader) error {
	if isStream(f.Path) {
		return fail.AsUsage(writeStream(f.Path, content))
	}
	file, err := Append(f.Path)
	if err != nil {
		return fail.AsUsage(err)
	}
	_, err = io.Copy(file, content)
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return fail.Usage("%s could not be written: %w", f.Name, err)
	}
	return nil
}

// Begin starts the file's next content, for a writer that must sync it to disk.
func (f *File) Begin() (*Draft, error) {
	present, err := f.inTheWay()
	if err != nil {
		return nil, err
	}
	if present != nil {
		return nil, f.refusal()
	}
	draft, err := newDraft(f.Path, f.Kind)
	return draft, fail.AsUsage(err)
}

// Append opens a file to read it and add to it. It makes a new one its owner's alone.
func Append(path string) (*os.File, error) {
	if err := requireRegular(path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, ownerOnly)
	if err != nil {
		return nil, err
	}
	if err := store.SyncFolder(filepath.Dir(path)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// MakePrivate keeps others from reading a file. One that belongs to another user, or to a file system without modes, stays as it is.
func MakePrivate(file *os.File) { _ = file.Chmod(ownerOnly) }

// WriteState replaces one of the shell's own files, such as the history, and makes its folder if need be.
func WriteState(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := newDraft(path, Script)
	if err != nil {
		return err
	}
	return draft.finish(bytes.NewReader(content))
}

func requireRegular(path string) error {
	if isStream(path) {
		return fmt.Errorf("%s is not a regular file, so nothing could be synced to it", path)
	}
	return nil
}
