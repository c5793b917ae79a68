package msgfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"stompsh/shell/internal/lang/syntax"
)

// Reader reads a file's messages in order. It holds one line at a time, or one JSON value that spans several.
type Reader struct {
	// CutAt is the number of a last line that stops half way, as after a crash, or 0. That line is passed over.
	CutAt int
	// Path is where the file is, for finding a body that is kept beside it. It is empty for standard input.
	Path string

	name  string
	input *bufio.Reader
	// line counts the lines read, and start is the first of the current value.
	line, start int
	// elements reads the rest of a top-level array from buffer, and element counts those of it that have been returned.
	elements *json.Decoder
	element  int
	buffer   []byte
	// messages counts those read, and others the JSON objects that were passed over.
	messages, others int
	// place is where the last message that Next returned was, or what ended the file.
	place place
	// ahead holds the messages that findBody has read, aheadBytes their size, and aheadErr what came after them.
	ahead      []placedRecord
	aheadBytes int
	aheadErr   error
	// sawRabtapBody is true once a message in rabtap's JSON has had its body with it.
	sawRabtapBody bool
}

// place is a value's first line and, if it is an array, the number of an element.
type place struct{ line, element int }

type placedRecord struct {
	Record
	place place
	// size is that of its JSON, in bytes.
	size int
}

// NewReader returns a reader. name is for errors.
func NewReader(r io.Reader, name string) *Reader {
	return &Reader{name: name, input: bufio.NewReaderSize(syntax.Decode(r), 64<<10)}
}

// Place is where the last message was, such as "dead.jsonl:12".
func (r *Reader) Place() string { return r.describe(r.place) }

func (r *Reader) describe(p place) string {
	if p.element > 0 {
		return fmt.Sprintf("%s:%d, element %d", r.name, p.line, p.element)
	}
	return fmt.Sprintf("%s:%d", r.name, p.line)
}

// position is where the reading has got to.
func (r *Reader) position() place { return place{r.start, r.element} }

// Next returns the next message, or io.EOF. Any other error names the place.
func (r *Reader) Next() (Record, error) {
	var next placedRecord
	err := r.aheadErr
	if len(r.ahead) > 0 {
		next, r.ahead, err = r.ahead[0], r.ahead[1:], nil
		r.aheadBytes -= next.size
	} else if err == nil {
		next, err = r.read()
	}
	if err != nil {
		r.place = r.position()
		return Record{}, err
	}
	r.place = next.place
	if next.body != bodyGiven {
		if err := r.findBody(&next.Record); err != nil {
			return Record{}, err
		}
	}
	return next.Record, nil
}

// read returns the next message as its JSON has it.
func (r *Reader) read() (placedRecord, error) {
	for {
		value, err := r.nextValue()
		if errors.Is(err, io.EOF) && r.messages == 0 && r.others > 0 {
			return placedRecord{}, fmt.Errorf("%s is JSON, but holds no message; to send each line as a body, use send --lines", r.name)
		}
		if errors.Is(err, io.EOF) {
			return placedRecord{}, io.EOF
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
			return placedRecord{}, fmt.Errorf("%s: %s", r.describe(r.position()), err.Error())
		}
		r.messages++
		r.sawRabtapBody = r.sawRabtapBody || record.Origin == Rabtap && len(record.Body) > 0
		return placedRecord{record, r.position(), len(value)}, nil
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
