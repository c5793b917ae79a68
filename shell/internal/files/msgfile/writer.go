package msgfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"stompsh/shell/internal/files/outfile"
)

// Writer writes a message file. After an error, every later Sync fails too.
type Writer struct {
	file *os.File
	// draft is nil if the file is being added to.
	draft  *outfile.Draft
	buffer *bufio.Writer
	line   []byte
	// unsynced is true if there is something that Sync has not yet made safe.
	unsynced bool
	failure  error
}

const bufferSize = 64 << 10

// Create starts a message file that has been claimed. An earlier file of its name stays until the first message is synced, or until Close.
func Create(f *outfile.File) (*Writer, error) {
	draft, err := f.Begin()
	if err != nil {
		return nil, err
	}
	return &Writer{file: draft.File, draft: draft, buffer: bufio.NewWriterSize(draft.File, bufferSize)}, nil
}

// AppendTo opens a message file to add to it, or makes one. It refuses a file that is not a message file,
// and drops a last line that a crash cut short.
func AppendTo(path string) (*Writer, error) {
	file, err := outfile.Append(path)
	if err != nil {
		return nil, err
	}
	if err := prepareEnd(file); err != nil {
		_ = file.Close()
		return nil, err
	}
	outfile.MakePrivate(file)
	return &Writer{file: file, buffer: bufio.NewWriterSize(file, bufferSize)}, nil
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
	if err == nil && w.draft != nil {
		err = w.draft.Commit()
	} else if err == nil {
		err = w.file.Sync()
	}
	if w.failure == nil {
		w.failure = err
	}
	return w.failure
}

// Close syncs the file and closes it.
func (w *Writer) Close() error {
	if w.draft == nil {
		return errors.Join(w.Sync(), w.file.Close())
	}
	defer w.draft.Discard()
	if w.failure != nil && w.draft.IsBeside() {
		return w.failure
	}
	w.unsynced = true // A file without messages takes the earlier one's place too.
	return w.Sync()
}

// Abandon is Close for a step that has failed. If nothing has been synced yet, it leaves an earlier file
// as it was and drops what was written, and then it reports true.
func (w *Writer) Abandon() (keptEarlier bool, _ error) {
	if w.draft == nil || !w.draft.IsBeside() {
		return false, w.Close()
	}
	w.draft.Discard()
	return true, w.failure
}
