package bulk

import (
	"context"
	"io"
	"os"

	"stompsh/shell/internal/session/interp"
)

// rewindable is an input that can be read a second time.
type rewindable struct {
	io.Reader
	// file holds all that has been read. It is the input itself, or a temporary copy of what came through pipe.
	file *os.File
	pipe io.ReadCloser
}

// openRewindable opens FILE. What comes through a pipe is copied only as it is read, so
// that bad input is refused at once, and cannot fill the disk first.
func openRewindable(ctx context.Context, call *interp.Call) (*rewindable, error) {
	input, err := call.Open(ctx, call.Text("FILE"))
	if err != nil {
		return nil, err
	}
	if file, isFile := input.(*os.File); isFile {
		if _, err := file.Seek(0, io.SeekStart); err == nil {
			return &rewindable{Reader: file, file: file}, nil
		}
	}
	spool, err := os.CreateTemp("", "stompsh-replay-")
	if err != nil {
		_ = input.Close()
		return nil, err
	}
	_ = os.Remove(spool.Name()) // Where the system allows this, not even a kill leaves the file behind.
	return &rewindable{Reader: io.TeeReader(input, spool), file: spool, pipe: input}, nil
}

// rewind goes back to the start, once the input has been read to its end.
func (r *rewindable) rewind() error {
	r.Reader = r.file
	_, err := r.file.Seek(0, io.SeekStart)
	return err
}

func (r *rewindable) close() {
	_ = r.file.Close()
	if r.pipe != nil {
		_ = r.pipe.Close()
		_ = os.Remove(r.file.Name())
	}
}
