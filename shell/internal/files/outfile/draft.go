package outfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"stompsh/gateway/engine/store"
)

// Draft is a file that is being written. If an earlier file has something to lose, the draft lies beside it until Commit.
type Draft struct {
	*os.File
	// path is where it was made, with no link in it.
	path string
	// replaces is the path of that earlier file, or "" if the draft is in its place already.
	replaces string
	// created is true if there was no file of the draft's name before.
	created   bool
	committed bool
}

func newDraft(path string, kind Kind) (*Draft, error) {
	if err := requireRegular(path); err != nil {
		return nil, err
	}
	private := kind.isPrivate()
	mode := fs.FileMode(0o666)
	if private {
		mode = ownerOnly
	}
	flags := os.O_WRONLY
	if kind == Messages {
		flags |= os.O_APPEND // Another program that has begun the same file must not write over these messages.
	}
	_, missing := os.Stat(path)
	// This also refuses a file that is write-protected, which a rename would not.
	file, err := os.OpenFile(path, flags|os.O_CREATE, mode)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil {
		path, err = filepath.EvalSymlinks(path) // A link is to stay a link.
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if info.Size() == 0 {
		if private {
			MakePrivate(file)
		}
		return &Draft{File: file, path: path, created: missing != nil}, nil
	}
	_ = file.Close() // Nothing was written.
	beside := filepath.Join(filepath.Dir(path), ".stompsh-"+rand.Text()[:10])
	file, err = os.OpenFile(beside, flags|os.O_CREATE|os.O_EXCL, ownerOnly)
	if err != nil {
		return nil, err
	}
	if !private {
		_ = file.Chmod(info.Mode().Perm()) // Some file systems have no modes.
	}
	return &Draft{File: file, path: beside, replaces: path, created: true}, nil
}

// Commit returns nil once all that has been written is on disk, under the file's own name. More may be written after it.
func (d *Draft) Commit() error {
	if err := d.Sync(); err != nil || d.committed {
		return err
	}
	if d.replaces != "" {
		if err := os.Rename(d.path, d.replaces); err != nil {
			return err
		}
	}
	d.committed = true
	return store.SyncFolder(filepath.Dir(d.path))
}

// IsBeside reports whether an earlier file is still in the draft's place.
func (d *Draft) IsBeside() bool { return d.replaces != "" && !d.committed }

// Discard closes the draft. Unless that has been committed, it leaves the folder as it was before.
func (d *Draft) Discard() {
	_ = d.Close()
	switch {
	case d.committed:
	case d.created:
		_ = os.Remove(d.path)
	default:
		_ = os.Truncate(d.path, 0)
	}
}

func (d *Draft) finish(content io.Reader) error {
	defer d.Discard()
	if _, err := io.Copy(d.File, content); err != nil {
		return err
	}
	return d.Commit()
}
