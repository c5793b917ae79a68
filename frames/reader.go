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

// readAhead is the first step by which a body's buffer grows; after that it doubles as bytes arrive.
// A large content-length alone therefore reserves little memory. It is also the largest head buffer
// that is kept between frames.
const readAhead = 64 << 10

const (
	// maxHeaders limits a frame's headers, each of which takes far more memory than its bytes.
	maxHeaders = 100_000
	// maxSharedHead is the largest head whose headers are parts of one string. Those of a larger one are
	// copied, so that whoever keeps one of them does not keep all the others alive.
	maxSharedHead = 512
)

// Reader decodes frames from a stream. After an error the stream's position is unknown, and the
// connection must be closed.
type Reader struct {
	// Version may be changed between frames, once it has been negotiated.
	Version Version
	// MaxSize limits a frame's bytes. It is checked before memory is allocated.
	MaxSize int

	in *bufio.Reader
	// head is the buffer for a frame's head: its command, its headers and the blank line after them.
	head []byte
	// last is the previous frame's head. Consecutive frames often have the same one, which is then
	// not parsed again.
	last parsedHead
}

// parsedHead is a frame without its body, with the text and the version that it was parsed from.
type parsedHead struct {
	text    string
	version Version
	Frame
	// declaredLength is its content-length, or -1 if it has none.
	declaredLength int
}

// NewReader returns a reader of STOMP 1.2 frames of up to DefaultMaxSize bytes.
// If r is a *bufio.Reader it is used as it is.
func NewReader(r io.Reader) *Reader {
	return &Reader{Version: V12, MaxSize: DefaultMaxSize, in: bufio.NewReader(r)}
}

// Read returns the next frame, which the caller owns. Heart-beats and spare NULs before it are
// skipped. The error is io.EOF if the stream ends between frames, io.ErrUnexpectedEOF within one.
// Bad input gives an error that wraps ErrMalformed or ErrTooLarge.
func (r *Reader) Read() (Frame, error) {
	var f Frame
	err := r.ReadInto(&f)
	return f, err
}

// ReadInto is like Read, but reuses the storage of f.Headers and f.Body, overwriting what they held.
// The strings in earlier frames stay valid.
func (r *Reader) ReadInto(f *Frame) error {
	if err := r.skipHeartBeats(); err != nil {
		return err
	}
	if !r.skipRepeatedHead() {
		if err := r.readHead(); err != nil {
			return unexpectedEOF(err)
		}
	}
	f.Command = r.last.Command
	f.Headers = append(f.Headers[:0], r.last.Headers...)
	maxBody := r.MaxSize - len(r.last.text) - 1 // One byte is for the closing NUL.
	if err := r.readBody(f, maxBody); err != nil {
		return unexpectedEOF(err)
	}
	return nil
}

// ReadRepeat reads the next frame and returns its body, if that frame has arrived whole and has the same
// command and headers as the one before. Otherwise it consumes nothing. It never waits for input, and the
// caller owns the body.
func (r *Reader) ReadRepeat() (body []byte, ok bool) {
	buffered, _ := r.in.Peek(r.in.Buffered()) // Peek and Discard cannot fail on bytes that are buffered.
	rest := bytes.TrimLeft(buffered, "\n")
	if !r.startsWithLastHead(rest) {
		return nil, false
	}
	headSize := len(r.last.text)
	rest = rest[headSize:]
	length := r.last.declaredLength
	if length < 0 {
		length = bytes.IndexByte(rest, 0)
	}
	isWhole := length >= 0 && length < len(rest) && rest[length] == 0
	if !isWhole || headSize+length >= r.MaxSize {
		return nil, false
	}
	body = make([]byte, length)
	copy(body, rest)
	_, _ = r.in.Discard(len(buffered) - len(rest) + length + 1)
	return body, true
}

// unexpectedEOF replaces io.EOF, for a stream that has ended within a frame.
func unexpectedEOF(err error) error {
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

// skipRepeatedHead consumes the next head if it is already buffered and equals r.last, and reports
// whether it did.
func (r *Reader) skipRepeatedHead() bool {
	buffered, _ := r.in.Peek(r.in.Buffered()) // Peek and Discard cannot fail on bytes that are buffered.
	if !r.startsWithLastHead(buffered) {
		return false
	}
	_, _ = r.in.Discard(len(r.last.text))
	return true
}

// startsWithLastHead reports whether p starts with the previous frame's head, and the version and the
// limit still allow r.last to stand for it.
func (r *Reader) startsWithLastHead(p []byte) bool {
	size := len(r.last.text)
	if size == 0 || size > len(p) || size >= r.MaxSize || r.last.version != r.Version {
		return false
	}
	return string(p[:size]) == r.last.text
}

// readHead reads lines up to the first blank one, and parses them into r.last.
func (r *Reader) readHead() error {
	r.last.text = ""
	if cap(r.head) > readAhead {
		// Do not hold on to the memory of an unusually large head.
		r.head = nil
		r.last.Headers = nil
	}
	r.head = r.head[:0]
	for {
		start := len(r.head)
		var err error
		r.head, err = r.appendUntil(r.head, '\n', r.MaxSize-2) // Leave room for the newline and the closing NUL.
		if err != nil {
			return err
		}
		r.head = append(r.head, '\n')
		line := r.head[start:]
		if string(line) == "\n" || string(line) == "\r\n" {
			return r.parseHead(string(r.head))
		}
		if bytes.IndexByte(line, 0) >= 0 {
			return fmt.Errorf("%w: a NUL comes before the blank line that ends the headers", ErrMalformed)
		}
	}
}

// appendUntil appends input to dst up to the byte end, which it consumes but does not append. It fails
// with ErrTooLarge if dst would grow beyond limit.
func (r *Reader) appendUntil(dst []byte, end byte, limit int) ([]byte, error) {
	for {
		chunk, err := r.in.ReadSlice(end)
		if err == nil {
			chunk = chunk[:len(chunk)-1]
		}
		if len(dst)+len(chunk) > limit {
			return dst, r.tooLarge()
		}
		dst = append(dst, chunk...)
		if err == nil || !errors.Is(err, bufio.ErrBufferFull) {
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
	f.Command = Command(command)
	f.Headers = f.Headers[:0]
	escaped := r.Version.escapes(f.Command)
	for {
		var line string
		line, rest = cutLine(rest)
		if line == "" {
			r.last.text = text
			r.last.version = r.Version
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
				return fmt.Errorf(`%w: header %d has a backslash that is not \\, \c, \n or \r`,
					ErrMalformed, len(f.Headers)+1)
			}
		}
		if len(f.Headers) == maxHeaders {
			return fmt.Errorf("%w: the limit is %d headers", ErrTooLarge, maxHeaders)
		}
		if len(text) > maxSharedHead {
			name = strings.Clone(name)
			value = strings.Clone(value)
		}
		f.Headers.Add(name, value)
	}
}

func cutLine(s string) (line, rest string) {
	line, rest, _ = strings.Cut(s, "\n")
	return strings.TrimSuffix(line, "\r"), rest
}

// unescape decodes a header's name or value, or returns false if it has an invalid escape. Like RabbitMQ,
// it accepts \r in STOMP 1.1 too.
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
		out = append(out, escapedBytes[at])
		s = after[1:]
	}
}

// readBody reads a body of at most maxBody bytes, and the NUL after it.
func (r *Reader) readBody(f *Frame, maxBody int) error {
	f.Body = f.Body[:0]
	declared, hasLength := f.Headers.Lookup("content-length")
	if !hasLength {
		r.last.declaredLength = -1
		var err error
		f.Body, err = r.appendUntil(f.Body, 0, maxBody)
		return err
	}
	length, err := strconv.ParseUint(strings.TrimSpace(declared), 10, 63)
	if errors.Is(err, strconv.ErrSyntax) {
		return fmt.Errorf("%w: content-length %.40q is not a number of bytes", ErrMalformed, declared)
	}
	// For a number that is out of range, ParseUint returns its maximum, which is refused here.
	if length > uint64(maxBody) {
		return r.tooLarge()
	}
	r.last.declaredLength = int(length)
	for len(f.Body) < int(length) {
		have := len(f.Body)
		missing := int(length) - have
		step := min(missing, max(readAhead, have))
		f.Body = slices.Grow(f.Body, step)[:have+step]
		if _, err := io.ReadFull(r.in, f.Body[have:]); err != nil {
			return err
		}
	}
	end, err := r.in.ReadByte()
	if err != nil {
		return err
	}
	if end != 0 {
		return fmt.Errorf("%w: the body is longer than its content-length of %d", ErrMalformed, length)
	}
	return nil
}
