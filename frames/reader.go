package frames

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// DefaultMaxSize is RabbitMQ's limit on a frame, its closing NUL included.
const DefaultMaxSize = 4 << 20

var (
	// ErrMalformed is wrapped by every error about bytes that are not a frame.
	ErrMalformed = errors.New("malformed frame")
	// ErrTooLarge is wrapped by the error for a frame beyond Reader.MaxSize.
	ErrTooLarge = errors.New("frame too large")
)

// readAhead is how far a body's buffer may run ahead of the bytes that have come, so that a
// content-length alone reserves little.
const readAhead = 64 << 10

// Reader decodes frames from a stream. After an error the stream's position is unknown, and the
// connection must be closed.
type Reader struct {
	// Version may be changed between frames, once it has been negotiated.
	Version Version
	// MaxSize limits a frame's bytes. It is checked before memory is taken.
	MaxSize int

	in   *bufio.Reader
	head []byte
	// last is the previous frame's head. Runs of frames mostly repeat it, and then share its strings.
	last parsedHead
}

type parsedHead struct {
	text    string
	version Version
	Frame
}

// NewReader returns a reader of STOMP 1.2 frames of up to DefaultMaxSize bytes.
// If r is a *bufio.Reader it is used as it is.
func NewReader(r io.Reader) *Reader {
	return &Reader{Version: V12, MaxSize: DefaultMaxSize, in: bufio.NewReader(r)}
}

// Read returns the next frame, which the caller owns. Heart-beats and spare NULs before it are
// skipped. The error is io.EOF if the stream ends between frames, io.ErrUnexpectedEOF within one.
func (r *Reader) Read() (Frame, error) {
	var f Frame
	err := r.ReadInto(&f)
	return f, err
}

// ReadInto is Read, but overwrites the storage of f's Headers and Body. Strings stay valid for ever.
func (r *Reader) ReadInto(f *Frame) error {
	if err := r.skipHeartBeats(); err != nil {
		return err
	}
	var err error
	if !r.skipRepeatedHead() {
		err = r.readHead()
	}
	if err == nil {
		f.Command, f.Headers = r.last.Command, append(f.Headers[:0], r.last.Headers...)
		err = r.readBody(f, r.MaxSize-len(r.last.text)-1)
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (r *Reader) skipHeartBeats() error {
	for {
		b, err := r.in.ReadByte()
		if err != nil {
			return err
		}
		if b != '\n' && b != '\r' && b != 0 {
			return r.in.UnreadByte()
		}
	}
}

func (r *Reader) skipRepeatedHead() bool {
	size := len(r.last.text)
	if size == 0 || size > r.in.Buffered() || size >= r.MaxSize || r.last.version != r.Version {
		return false
	}
	next, _ := r.in.Peek(size) // neither call can fail on what is buffered
	if string(next) != r.last.text {
		return false
	}
	_, _ = r.in.Discard(size)
	return true
}

func (r *Reader) readHead() error {
	r.last.text = ""
	if cap(r.head) > readAhead {
		r.head, r.last.Headers = nil, nil
	}
	r.head = r.head[:0]
	for {
		start := len(r.head)
		var err error
		if r.head, err = r.appendUntil(r.head, '\n', r.MaxSize-2); err != nil {
			return err
		}
		r.head = append(r.head, '\n')
		line := r.head[start:]
		if len(line) == 1 || len(line) == 2 && line[0] == '\r' {
			return r.parseHead(string(r.head))
		}
		if bytes.IndexByte(line, 0) >= 0 {
			return fmt.Errorf("%w: a NUL comes before the blank line that ends the headers", ErrMalformed)
		}
	}
}

// appendUntil appends input up to end, which it drops, and refuses to grow dst beyond limit.
func (r *Reader) appendUntil(dst []byte, end byte, limit int) ([]byte, error) {
	for {
		chunk, err := r.in.ReadSlice(end)
		if err == nil {
			chunk = chunk[:len(chunk)-1]
		}
		if len(dst)+len(chunk) > limit {
			return dst, r.tooLarge()
		}
		if dst = append(dst, chunk...); err == nil || !errors.Is(err, bufio.ErrBufferFull) {
			return dst, err
		}
	}
}

func (r *Reader) tooLarge() error {
	return fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, r.MaxSize)
}

func (r *Reader) parseHead(text string) error {
	f := &r.last.Frame
	command, rest := cutLine(text)
	f.Command, f.Headers = Command(command), f.Headers[:0]
	escaped := r.Version.escapes(f.Command)
	for {
		var line string
		if line, rest = cutLine(rest); line == "" {
			r.last.text, r.last.version = text, r.Version
			return nil
		}
		// The line is not quoted in these errors: it may hold a password.
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return fmt.Errorf("%w: header %d has no colon", ErrMalformed, len(f.Headers)+1)
		}
		if strings.IndexByte(line, '\r') >= 0 {
			return fmt.Errorf("%w: header %d holds a carriage return", ErrMalformed, len(f.Headers)+1)
		}
		if r.Version == V10 {
			value = strings.TrimLeft(value, " ")
		}
		if escaped && strings.IndexByte(line, '\\') >= 0 {
			var nameOK, valueOK bool
			name, nameOK = unescape(name)
			value, valueOK = unescape(value)
			if !nameOK || !valueOK {
				return fmt.Errorf(`%w: header %d has a backslash that is not \\, \c, \n or \r`, ErrMalformed, len(f.Headers)+1)
			}
		}
		f.Headers.Add(name, value)
	}
}

func cutLine(s string) (line, rest string) {
	line, rest, _ = strings.Cut(s, "\n")
	return strings.TrimSuffix(line, "\r"), rest
}

// unescape accepts \r on 1.1 too, as RabbitMQ does.
func unescape(s string) (string, bool) {
	out := make([]byte, 0, len(s))
	for {
		before, after, found := strings.Cut(s, `\`)
		out = append(out, before...)
		if !found {
			return string(out), true
		}
		if after == "" {
			return "", false
		}
		at := strings.IndexByte(escapeLetters, after[0])
		if at < 0 {
			return "", false
		}
		out, s = append(out, escapedBytes[at]), after[1:]
	}
}

func (r *Reader) readBody(f *Frame, room int) error {
	f.Body = f.Body[:0]
	declared, counted := f.Headers.Lookup("content-length")
	if !counted {
		var err error
		f.Body, err = r.appendUntil(f.Body, 0, room)
		return err
	}
	length, err := strconv.ParseUint(strings.TrimSpace(declared), 10, 63)
	if errors.Is(err, strconv.ErrSyntax) {
		return fmt.Errorf("%w: content-length %.40q is not a number of bytes", ErrMalformed, declared)
	}
	if length > uint64(room) {
		return r.tooLarge()
	}
	for missing := int(length); missing > 0; missing = int(length) - len(f.Body) {
		have := len(f.Body)
		step := min(missing, max(readAhead, have))
		f.Body = slices.Grow(f.Body, step)[:have+step]
		if _, err := io.ReadFull(r.in, f.Body[have:]); err != nil {
			return err
		}
	}
	end, err := r.in.ReadByte()
	if err == nil && end != 0 {
		return fmt.Errorf("%w: the body is longer than its content-length of %d", ErrMalformed, length)
	}
	return err
}
