package again

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

// Draft is a copy as text for an editor: a line for each header, an empty line, and the body.
// Only what the person changes is read back. So the rest keeps its bytes and its types, however it is shown.
type Draft struct {
	destination string
	headers     []headerLine
	comments    []string
	// decoded is the body as people read it, and shown is that as the editor has it. Both are empty if it is binary.
	decoded, shown string
	binary         bool
	// encoding is what was undone to read the body, or "".
	encoding string
}

type headerLine struct{ name, text string }

const destinationPrefix = "destination:"

// NewDraft returns the draft of a copy that is to go to a destination.
func NewDraft(c Copy, codec body.Codec, destination string) Draft {
	d := Draft{destination: destination, headers: headerLines(c.Message)}
	d.comments = []string{
		"# Headers are name:text or name:=JSON. The body follows the first empty line.",
		"# Save and leave to send it. To send nothing, empty the file.",
	}
	decoded, err := codec.Decode(body.Of(&c.Message))
	d.binary = err != nil || !utf8.Valid(decoded.Bytes) || bytes.IndexByte(decoded.Bytes, 0) >= 0
	if d.binary {
		d.comments = append(d.comments, "# The body is binary ("+wording.Count(len(c.Body), "byte")+"), and is sent as it is.")
		return d
	}
	d.decoded, d.shown, d.encoding = string(decoded.Bytes), indented(decoded.Bytes), decoded.From
	if d.encoding != "" {
		d.comments = append(d.comments, "# The body was decoded from "+d.encoding+", and is encoded again.")
	}
	return d
}

// maxIndented limits the JSON that is indented, since indentation grows with the square of the depth.
const maxIndented = 16 << 10

// indented spreads JSON of one line over several.
func indented(text []byte) string {
	var out bytes.Buffer
	if len(text) > maxIndented || bytes.ContainsAny(text, "\r\n") || json.Indent(&out, text, "", "  ") != nil {
		return string(text)
	}
	return out.String()
}

func headerLines(m broker.Message) (lines []headerLine) {
	properties := broker.Message{Properties: m.Properties}
	properties.Headers = nil
	var fields broker.Table
	for _, h := range adapter.FrameOf(broker.Delivery{Message: &properties}).Headers {
		if h.Name == "reply-to" {
			h.Value = m.ReplyTo
		}
		fields = append(fields, broker.Field{Name: h.Name, Value: broker.String(h.Value)})
	}
	fields = append(fields.Without("redelivered"), secret.WithoutNamed(m.Headers)...)
	for _, f := range fields.Without("destination").Without("content-length") {
		text, isText := f.Value.(broker.String)
		value := string(text)
		if !isText || value != render.Safe(value) || value != strings.TrimSpace(value) || strings.HasPrefix(value, "=") {
			value = "=" + render.ShowableJSON(broker.FormatJSON(f.Value))
		}
		lines = append(lines, headerLine{f.Name, render.Safe(f.Name) + ":" + value})
	}
	return lines
}

// Text returns what the editor opens. It ends with a line break, which editors add anyway, and which is no part of the body.
func (d Draft) Text() string {
	lines := append(slices.Clone(d.comments), destinationPrefix+d.destination)
	for _, h := range d.headers {
		lines = append(lines, h.text)
	}
	return strings.Join(lines, "\n") + "\n\n" + d.shown + "\n"
}

// Readdressed returns an earlier text with the draft's destination.
func (d Draft) Readdressed(text string) string {
	lines := strings.SplitAfter(text, "\n")
	at := slices.IndexFunc(lines, func(line string) bool { return isBlank(line) || strings.HasPrefix(line, destinationPrefix) })
	if at >= 0 && !isBlank(lines[at]) {
		lines[at] = destinationPrefix + d.destination + "\n"
	}
	return strings.Join(lines, "")
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// IsEmpty reports whether a text has nothing left but comments.
func IsEmpty(text string) bool {
	for line := range strings.Lines(text) {
		if !isBlank(line) && !strings.HasPrefix(line, "#") {
			return false
		}
	}
	return true
}

// Changes are what a person has made of a draft.
type Changes struct {
	Destination string
	// Set holds the headers that are new or changed, and Removed the names of those that have gone.
	Set     []params.Value
	Removed []string
	// Body is the new body, before it is encoded. It is nil if the body is unchanged.
	Body []byte
	// BreaksJSON is why the body is no longer JSON, or nil.
	BreaksJSON error
}

// Read compares what the editor has saved with the draft.
func (d Draft) Read(text string) (Changes, error) {
	var c Changes
	unchanged := map[string]string{}
	for _, h := range d.headers {
		unchanged[strings.TrimSpace(h.text)] = h.name
	}
	present := map[string]bool{}
	text = strings.TrimPrefix(text, "\ufeff") // Some editors start a file with this mark.
	lineBreak := "\n"
	for number := 1; text != ""; number++ {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		if strings.HasSuffix(line, "\r") {
			lineBreak = "\r\n"
		}
		line = strings.TrimSpace(line)
		if name, same := unchanged[line]; same {
			present[name] = true
			continue
		}
		if line == "" && (c.Destination != "" || len(present) > 0) {
			break
		}
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		header, err := parseHeader(line)
		switch {
		case err != nil:
			return c, fmt.Errorf("line %d: %w", number, err)
		case header.Name == "destination":
			c.Destination = header.Text
		default:
			present[header.Name] = true
			c.Set = append(c.Set, header)
		}
	}
	if c.Destination == "" {
		return c, errors.New("the line destination:DEST is missing")
	}
	for _, h := range d.headers {
		if !present[h.name] {
			c.Removed = append(c.Removed, h.name)
		}
	}
	return c, d.readBody(&c, text, lineBreak)
}

func parseHeader(line string) (params.Value, error) {
	name, value, found := strings.Cut(line, ":")
	if !found || name == "" || strings.ContainsAny(name[:1], `{["`) {
		return params.Value{}, errors.New("a header is name:text or name:=JSON, and an empty line comes before the body")
	}
	header := params.Value{Name: strings.TrimSpace(name), Text: strings.TrimSpace(value)}
	if text, isJSON := strings.CutPrefix(value, "="); isJSON {
		typed, err := broker.ParseJSON([]byte(text))
		if err != nil {
			return header, fmt.Errorf("what follows %s:= must be JSON: %w", name, err)
		}
		header.Text, header.Typed = broker.Text(typed), typed
	}
	if strings.Contains(value, secret.Mask) {
		return header, fmt.Errorf("%s has a masked secret in it; leave its line as it was, or write the whole value", name)
	}
	return header, nil
}

// readBody takes what follows the headers. lineBreak is what their lines ended with, which shows whether the editor has converted all.
func (d Draft) readBody(c *Changes, text, lineBreak string) error {
	text = strings.TrimSuffix(text, lineBreak)
	unix := strings.NewReplacer("\r\n", "\n").Replace
	if !strings.Contains(d.shown, "\r\n") && lineBreak == "\r\n" {
		text = unix(text)
	}
	switch {
	case d.binary && !isBlank(text):
		return errors.New("a binary body cannot be edited; leave nothing after the headers")
	case d.binary, unix(text) == unix(d.shown):
		return nil
	case d.encoding != "" && d.changesEncoding(c):
		return fmt.Errorf("the body is encoded as %s again, so content-type and content-encoding cannot change with it", d.encoding)
	}
	c.Body = []byte(text)
	if isJSONContainer(d.decoded) {
		var oneLine bytes.Buffer
		c.BreaksJSON = json.Compact(&oneLine, c.Body)
		if c.BreaksJSON == nil && d.shown != d.decoded {
			c.Body = oneLine.Bytes()
		}
	}
	return nil
}

func isJSONContainer(text string) bool {
	return json.Valid([]byte(text)) && strings.ContainsAny(strings.TrimSpace(text)[:1], "{[")
}

func (d Draft) changesEncoding(c *Changes) bool {
	names := slices.Clone(c.Removed)
	for _, h := range c.Set {
		names = append(names, h.Name)
	}
	return slices.Contains(names, "content-encoding") || slices.Contains(names, "content-type")
}

// Arguments returns those of the resend that makes the same changes. Each is named after its flag.
func (c Changes) Arguments() (arguments []params.Value) {
	if c.Destination != "" {
		arguments = append(arguments, params.Value{Text: c.Destination})
	}
	for _, h := range c.Set {
		value := h.Text
		if h.Typed != nil {
			value = "=" + string(broker.FormatJSON(h.Typed))
		} else if strings.HasPrefix(value, "=") {
			value = " " + value // The space keeps it text, and is dropped.
		}
		arguments = append(arguments, params.Value{Name: "set-header", Text: h.Name + ":" + value})
	}
	for _, name := range c.Removed {
		arguments = append(arguments, params.Value{Name: "remove-header", Text: name})
	}
	if c.Body != nil {
		arguments = append(arguments, params.Value{Name: "set-body", Text: string(c.Body)})
	}
	return arguments
}
