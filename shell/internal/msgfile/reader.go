package msgfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"stompsh/shell/internal/syntax"
)

// Reader reads a file's messages in order. It holds one line at a time, or one JSON value that spans several.
type Reader struct {
	// CutAt is the number of a last line that stops half way, as after a crash, or 0. That line is passed over.
	CutAt int

	name  string
	input *bufio.Reader
	// line counts the lines read, and start is the first of the current value.
	line, start int
	// elements reads the rest of a top-level array from buffer, and element counts those of it that have been returned.
	elements *json.Decoder
	element  int
	buffer   []byte
	// messages counts those returned, and others the JSON objects that were passed over.
	messages, others int
}

// NewReader returns a reader. name is for errors.
func NewReader(r io.Reader, name string) *Reader {
	return &Reader{name: name, input: bufio.NewReaderSize(syntax.Decode(r), 64<<10)}
}

// Place is where the last message was, such as "dead.jsonl:12".
func (r *Reader) Place() string {
	if r.element > 0 {
		return fmt.Sprintf("%s:%d, element %d", r.name, r.start, r.element)
	}
	return fmt.Sprintf("%s:%d", r.name, r.start)
}

// Next returns the next message, or io.EOF. Any other error names the place.
func (r *Reader) Next() (Record, error) {
	for {
		value, err := r.nextValue()
		if errors.Is(err, io.EOF) && r.messages == 0 && r.others > 0 {
			return Record{}, fmt.Errorf("%s is JSON, but holds no message; to send each line as a body, use send --lines", r.name)
		}
		if errors.Is(err, io.EOF) {
			return Record{}, io.EOF
		}
		var record Record
		if err == nil {
			err = checkLimits(value)
		}
		if err == nil {
			record, err = parseObject(gjson.ParseBytes(value))
		}
		if err == nil && record.Message == nil {
			r.others++
			continue
		}
		if err == nil {
			err = record.Check()
		}
		if err != nil {
			// The text is all that is kept of it, since a refusal by Check is not the broker's.
			return Record{}, fmt.Errorf("%s: %s", r.Place(), err.Error())
		}
		r.messages++
		return record, nil
	}
}

// nextValue returns the next top-level value, or the next element of a top-level array.
func (r *Reader) nextValue() ([]byte, error) {
	for r.elements == nil || !r.elements.More() {
		r.elements = nil
		r.element = 0
		text, err := r.readValue()
		if err != nil {
			return nil, err
		}
		if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
			return text, nil
		}
		r.elements = json.NewDecoder(bytes.NewReader(text))
		if _, err := r.elements.Token(); err != nil { // the opening bracket
			return nil, err
		}
	}
	r.element++
	var value json.RawMessage
	err := r.elements.Decode(&value)
	return value, err
}

// readValue returns the text of one valid JSON value. It is good until the next call.
func (r *Reader) readValue() ([]byte, error) {
	var text []byte
	var ended bool
	for len(text) == 0 {
		if ended {
			return nil, io.EOF
		}
		r.buffer = r.buffer[:0]
		r.start = r.line + 1
		var err error
		ended, err = r.readLine()
		if err != nil {
			return nil, err
		}
		text = bytes.TrimSpace(r.buffer)
	}
	// Indented JSON opens with nothing but brackets on its first line.
	depth := 0
	if len(bytes.Trim(text, "[{ ")) == 0 {
		depth = nesting(text)
	}
	for depth > 0 && !ended {
		from := len(r.buffer)
		var err error
		ended, err = r.readLine()
		if err != nil {
			return nil, err
		}
		depth += nesting(r.buffer[from:])
		text = r.buffer
	}
	if json.Valid(text) {
		return text, nil
	}
	if ended && isCutShort(text) {
		r.CutAt = r.start
		return nil, io.EOF
	}
	return nil, fmt.Errorf("it is not JSON: %w", json.Unmarshal(text, new(json.RawMessage)))
}

// readLine adds a line to the buffer, and reports whether the file ended instead of the line.
func (r *Reader) readLine() (ended bool, _ error) {
	r.line++
	for {
		piece, err := r.input.ReadSlice('\n')
		r.buffer = append(r.buffer, piece...)
		switch {
		case len(r.buffer) > maxLine:
			return false, errTooLong
		case errors.Is(err, io.EOF):
			return true, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return false, err
		case !startsLikeJSON(r.buffer):
			return false, errors.New("it is not JSON")
		}
	}
}

// startsLikeJSON lets a large file of something else be refused without being read. NULs are what a crash can leave.
func startsLikeJSON(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) == 0 || text[0] == '{' || text[0] == '[' || text[0] == 0
}

// nesting returns how many more brackets a line opens than it closes.
func nesting(line []byte) (depth int) {
	for c := range outsideStrings(line) {
		switch c {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return depth
}

// isCutShort reports whether text is the start of a JSON object and no more. After a power cut, some
// file systems fill the rest with NULs.
func isCutShort(text []byte) bool {
	text = bytes.TrimRight(text, "\x00")
	if len(text) == 0 {
		return true
	}
	err := json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage))
	return text[0] == '{' && (err == nil && json.Valid(text) || errors.Is(err, io.ErrUnexpectedEOF))
}
