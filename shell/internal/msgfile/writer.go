package msgfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// Mode says what becomes of a file that exists.
type Mode int

// The modes.
const (
	// New fails with an error that wraps fs.ErrExist.
	New Mode = iota
	Overwrite
	// AppendTo refuses a file that is not a message file. It first drops a last line that a crash cut short.
	AppendTo
)

// Writer writes a message file. After an error, every later Sync fails too.
type Writer struct {
	file   *os.File
	buffer *bufio.Writer
	line   []byte
	// unsynced is true if something has been written since the last Sync.
	unsynced bool
	failure  error
}

// Create opens a regular file for writing. Only its owner may read a new one, since messages may be confidential.
func Create(path string, mode Mode) (*Writer, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file, so nothing could be synced to it", path)
	}
	flags := os.O_RDWR | os.O_CREATE | os.O_APPEND
	switch mode {
	case New:
		flags |= os.O_EXCL
	case Overwrite:
		flags |= os.O_TRUNC
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(prepareEnd(file), syncFolder(filepath.Dir(path))); err != nil {
		_ = file.Close()
		return nil, err
	}
	return &Writer{file: file, buffer: bufio.NewWriterSize(file, 64<<10)}, nil
}

// syncFolder makes a new file's name as safe as its content. Windows has no call for that.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// prepareEnd makes sure that the next line starts on a line of its own.
func prepareEnd(file *os.File) error {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	notOurs := fmt.Errorf("%s is not a message file as stompsh writes them, so nothing is added to it", file.Name())
	head := make([]byte, min(info.Size(), int64(len(lineStart))))
	if _, err := file.ReadAt(head, 0); err != nil {
		return err
	}
	if !bytes.HasPrefix([]byte(lineStart), head) {
		return notOurs
	}
	start, err := startOfLastLine(file, info.Size())
	if err != nil || start == info.Size() {
		return err
	}
	last, err := io.ReadAll(io.NewSectionReader(file, start, min(info.Size()-start, maxLine)))
	switch {
	case err != nil:
		return err
	case json.Valid(last):
		_, err := file.WriteString("\n")
		return err
	case isCutShort(last):
		// The line was never synced whole, so its message was not taken from its queue.
		return os.Truncate(file.Name(), start)
	}
	return notOurs
}

// startOfLastLine returns the offset after the file's last line break.
func startOfLastLine(file *os.File, size int64) (int64, error) {
	block := make([]byte, 64<<10)
	for end := size; end > 0; {
		start := max(0, end-int64(len(block)))
		if _, err := file.ReadAt(block[:end-start], start); err != nil {
			return 0, err
		}
		if at := bytes.LastIndexByte(block[:end-start], '\n'); at >= 0 {
			return start + int64(at) + 1, nil
		}
		end = start
	}
	return 0, nil
}

// Write adds a message. It is safe on disk only after Sync. One that could not be read back is refused.
func (w *Writer) Write(r Record) error {
	w.line = Append(w.line[:0], r)
	if err := checkLimits(w.line); err != nil {
		w.failure = fmt.Errorf("a message is too large for a message file: %w", err)
		return w.failure
	}
	w.unsynced = true
	// Only whole lines go to the file, so that two programs can append to it at once.
	if len(w.line) > w.buffer.Available() {
		_ = w.buffer.Flush() // The buffer keeps the error for Write.
	}
	_, err := w.buffer.Write(w.line)
	return err
}

// Sync returns nil once all that has been written is on disk.
func (w *Writer) Sync() error {
	if !w.unsynced {
		return w.failure
	}
	w.unsynced = false
	err := w.buffer.Flush()
	if err == nil {
		err = w.file.Sync()
	}
	if w.failure == nil {
		w.failure = err
	}
	return w.failure
}

// Close syncs the file and closes it.
func (w *Writer) Close() error { return errors.Join(w.Sync(), w.file.Close()) }
