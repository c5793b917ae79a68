package syntax

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/lazy"
)

// This file reads frames as logs and consoles print them. Every line that it takes would otherwise be a
// mistake, so it changes the meaning of no script.

const pastedNote = "this is pasted from a log: the client's frames are run, and the server's frames and the log's own lines are passed over"

// logPrefix is what a console or a logger puts before a line. Its first word can be no command's name.
const logPrefix = `(?:(?:TRACE|DEBUG|INFO|WARN|LOG|STOMP:|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b|[\w/<>-]*[\d.:\[][^\s$'"]*)(?:\s.*?)?\s)`

// sourceLocation is what Firefox's console puts after an entry.
const sourceLocation = `\S+\.js:\d+(?::\d+)?`

// timerLine is what stomp.js says of its heart-beats and reconnections.
const timerLine = `(?:(?:send PING|check PONG) every|did not receive server activity for the last|scheduling reconnection in) \d+ms`

var (
	serverVerbs = `CONNECTED|MESSAGE|RECEIPT|ERROR`
	clientVerbs = strings.Join(Verbs, "|")

	// These are compiled only when a line is not an ordinary step.
	arrowLine = lazy.Regexp(`^` + logPrefix + `?(>>>|<<<)\s*(.*)$`)
	heartBeat = lazy.Regexp(`^(?:PING|PONG|length \d+|)(?: ` + sourceLocation + `)?$`)
	// commandLine matches the start of the commands that are likely to follow a paste.
	commandLine = lazy.Regexp(`^(?:@\S+\s+)?(?:(?:send|subscribe|unsubscribe|expect|sleep|echo|request|queue|peek|tap)\s|` +
		`(?:ack|nack|show|subscriptions)$|(?:` + clientVerbs + `) [\w-]+:)`)
	escapedLine = lazy.Regexp(`^["']?((?:` + clientVerbs + `|` + serverVerbs + `)(?:\\r)?\\n.*?)["']?$`)
	sockJSLine  = lazy.Regexp(`^(?:[⬆⬇↑↓]\s*)?([ac]?)(\[["\d].*\])(?:\s+\d+\s+[\d:.]+)?$`)
	springLine  = lazy.Regexp(`^` + logPrefix + `?Decoded (` + clientVerbs + `) (?:nativeHeaders=)?\{(.*?)\}(.*)$`)
	springPair  = lazy.Regexp(`([^\s=,]+)=\[(.*?)\](?:, |$)`)
	verbLine    = lazy.Regexp(`^(?:` + clientVerbs + `|` + serverVerbs + `)$`)
	serverLine  = lazy.Regexp(`^(?:` + serverVerbs + `)$`)
	// chatter is what stomp.js, ActiveMQ, telnet and netcat print between frames.
	chatter = lazy.Regexp(`^` + logPrefix + `?(?:Opening Web Socket|Web Socket Opened|connected to server|Received data|Whoops!|` +
		`(?:Received|Sending):$|Trying [\d.:]+|Connected to \S+\.$|Escape character is|Connection (?:closed|to \S+ \d+ port))`)
	// logOpening is SockJS's first frame, or the command that starts a terminal's transcript.
	logOpening = lazy.Regexp(`^(?:o$|[$%] (?:telnet|nc|ncat|netcat) )`)
	// nextEntry is what stomp.js logs after a frame. As the first text of a body, it shows that the body was left out.
	nextEntry = lazy.Regexp(`^` + logPrefix + `?(?:>>>|<<<|Received data(?: ` + sourceLocation + `)?$)`)
	// activeMQSuffix is the logger and the thread, which ActiveMQ's log puts straight after a frame.
	activeMQSuffix = lazy.Regexp(` ?\| org\.apache\.activemq\.[\w.]+ \|.*$`)
	headEnd        = lazy.Regexp(`\r?\n\r?\n`)
	// laterChatter is taken only once a log has been recognised, because "send PING every 10000ms" is also a step.
	laterChatter = lazy.Regexp(`^(?:[h␀\x{FFFD}]|` + logPrefix + `?(?:` + timerLine + `)|` + logPrefix + `.*(?:Stomp|stomp|simp).*|)` +
		` ?(?:` + sourceLocation + `)?$`)
	writtenNUL  = lazy.Regexp(`(?:\^@|\\u0000|\\x00|\\0|␀)$`)
	lineEscapes = strings.NewReplacer(`\r\n`, "\n", `\n`, "\n", `\u0000`, "\x00", `\x00`, "\x00", `\"`, `"`, `\\`, `\`)
	wireEscapes = strings.NewReplacer(`\c`, ":", `\n`, "\n", `\r`, "\r", `\\`, `\`)
)

// pastedFrame is a frame of a log. Unlike a typed one it has the wire's escapes, no variables, and perhaps no terminator.
type pastedFrame struct {
	pos        Pos
	start, end int
	verb       string
	headers    frames.Headers
	inBody     bool
	body       []string
	size       int
}

func (p *Parser) newPasted(verb string) *pastedFrame {
	return &pastedFrame{pos: Pos{p.File, p.line}, start: p.offset, end: p.limit, verb: verb}
}

// mayBePasted is false of most lines of a script, which are thus spared the patterns.
func mayBePasted(text string) bool {
	first, _, _ := strings.Cut(text, " ")
	if isVerb(first) || first[0] == '@' || first[0] == '#' {
		return false
	}
	isLowerCaseWord := strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") == ""
	startsChatter := first == "connected" || first == "check" || first == "did" || strings.HasPrefix(text, "send PING ")
	return !isLowerCaseWord || len(first) == 1 || startsChatter
}

// takePasted reads a line that stands outside any frame. It reports false if the line is not from a log.
func (p *Parser) takePasted(text string) (steps []Step, taken bool, err error) {
	if !mayBePasted(text) {
		return nil, false, nil
	}
	if found := arrowLine().FindStringSubmatch(text); found != nil {
		p.sawLog()
		steps, err = p.takeAfterArrow(found[1], found[2])
		return steps, true, err
	}
	if found := escapedLine().FindStringSubmatch(text); found != nil {
		steps, err = p.takeEscaped(found[1])
		return steps, true, err
	}
	if found := sockJSLine().FindStringSubmatch(text); found != nil {
		steps, err = p.takeSockJS(found[1], found[2])
		return steps, true, err
	}
	if found := springLine().FindStringSubmatch(text); found != nil {
		steps, err = p.takeSpring(found[1], found[2], found[3])
		return steps, true, err
	}
	if serverLine().MatchString(text) {
		p.sawLog()
		p.pasted = p.newPasted(text)
		return nil, true, nil
	}
	if chatter().MatchString(text) || logOpening().MatchString(text) || p.inLog && laterChatter().MatchString(text) {
		p.sawLog()
		return nil, true, nil
	}
	return nil, false, nil
}

// takeAfterArrow reads what stomp.js prints after >>>, for what it sends, or <<<, for what it gets.
func (p *Parser) takeAfterArrow(arrow, text string) ([]Step, error) {
	if verbLine().MatchString(text) {
		p.pasted = p.newPasted(text)
		return nil, nil
	}
	if arrow == "<<<" || heartBeat().MatchString(text) {
		return nil, nil
	}
	if found := escapedLine().FindStringSubmatch(text); found != nil {
		return p.takeEscaped(found[1])
	}
	return nil, errors.New("in a stomp.js log, >>> is followed by a frame's verb alone, with its headers on the next lines; " +
		"for a step of one line, leave out the >>>")
}

func (p *Parser) takeEscaped(text string) ([]Step, error) {
	return p.takeWireText(lineEscapes.Replace(strings.TrimSuffix(text, `\0`)))
}

// sawLog records that the text is a log. The first time, it gives the next step a note that says so.
func (p *Parser) sawLog() {
	if !p.inLog {
		p.note = pastedNote
	}
	p.inLog = true
}

// takeSockJS reads an array of frames. The server's have a letter before them.
func (p *Parser) takeSockJS(kind, array string) ([]Step, error) {
	if kind != "" {
		p.sawLog()
		return nil, nil
	}
	var texts []string
	if err := json.Unmarshal([]byte(array), &texts); err != nil {
		return nil, errors.New(`this looks like a SockJS array, but is not whole; it should read as ["SEND\ndestination:/a\n\nhi\u0000"]`)
	}
	return p.takeWireText(strings.Join(texts, ""))
}

// takeWireText reads frames as they are on the wire, though the last NUL may be missing.
func (p *Parser) takeWireText(text string) ([]Step, error) {
	var steps []Step
	for frame := range strings.SplitSeq(text, "\x00") {
		parts := headEnd().Split(strings.TrimLeft(frame, "\r\n"), 2)
		head := strings.ReplaceAll(parts[0], "\r\n", "\n")
		lines := strings.Split(strings.TrimRight(head, "\n"), "\n")
		if lines[0] == "" {
			continue
		}
		if !verbLine().MatchString(lines[0]) {
			return nil, errors.New("this looks like a frame written on one line, but holds something that is no STOMP frame")
		}
		f := p.newPasted(lines[0])
		f.body = parts[1:]
		for _, line := range lines[1:] {
			f.addHeader(line)
		}
		finished, err := p.finishPasted(f)
		if err != nil {
			return nil, err
		}
		steps = append(steps, finished...)
	}
	return steps, nil
}

// takeSpring reads the line in which Spring's StompDecoder logs a frame.
func (p *Parser) takeSpring(verb, headers, rest string) ([]Step, error) {
	f := p.newPasted(verb)
	for _, pair := range springPair().FindAllStringSubmatch(headers, -1) {
		f.headers.Add(pair[1], pair[2])
	}
	p.sawLog()
	_, payload, logged := strings.Cut(rest, "payload=")
	length, declared := f.headers.Lookup("content-length")
	abridged := strings.HasPrefix(payload, "byte[") || strings.HasSuffix(payload, "(truncated)")
	wrongLength := declared && length != strconv.Itoa(len(payload))
	unknown := !logged && !declared
	if verb == string(frames.Send) && (abridged || wrongLength || unknown) {
		return nil, fmt.Errorf("this is a line of Spring's log, which does not hold the whole body; write: SEND destination:%s -- BODY",
			Quote(f.headers.Get("destination")))
	}
	if f.headers.Get("passcode") == "PROTECTED" {
		return nil, errors.New("this is a line of Spring's log, which hides the passcode; write: CONNECT login:USER passcode:PASSWORD")
	}
	f.body = []string{payload}
	return p.finishPasted(f)
}

func (f *pastedFrame) addHeader(line string) {
	name, value, _ := strings.Cut(line, ":")
	if f.verb != string(frames.Connect) && f.verb != string(frames.Stomp) {
		name, value = wireEscapes.Replace(name), wireEscapes.Replace(value)
	}
	f.headers.Add(name, value)
}

// isBlank reports whether the body so far has only empty lines.
func (f *pastedFrame) isBlank() bool { return f.size == len(f.body) }

func (f *pastedFrame) bodyLeftOut() error {
	return fmt.Errorf("the log leaves out the body of the SEND of line %d; write: SEND destination:%s -- BODY",
		f.pos.Line, Quote(f.headers.Get("destination")))
}

// withoutLogSuffix ends a frame where ActiveMQ's log has put its own words after it.
func (p *Parser) withoutLogSuffix(line string) (string, error) {
	if !p.inLog {
		return line, nil
	}
	if line == "passcode:*****" && (p.Verb() == frames.Connect || p.Verb() == frames.Stomp) {
		return "", errors.New("this is a frame of ActiveMQ's log, which hides the passcode; write: CONNECT login:USER passcode:PASSWORD")
	}
	return activeMQSuffix().ReplaceAllLiteralString(line, terminator), nil
}

// continuePasted adds a line to the open frame of a log.
// It reports false if the line is not part of the frame, which has then ended.
func (p *Parser) continuePasted(line string) (steps []Step, taken bool, err error) {
	f := p.pasted
	length, lengthErr := strconv.Atoi(f.headers.Get("content-length"))
	hasLength := lengthErr == nil
	text := strings.Trim(line, blanks)
	// counted is true in a body that ends by its length, whatever its lines look like.
	counted := f.inBody && hasLength
	// Newer versions of stomp.js log a frame's length, but not its body.
	if counted && f.isBlank() && (nextEntry().MatchString(text) || text == "" && !isVerb(f.verb)) {
		if isVerb(f.verb) {
			return nil, true, f.bodyLeftOut()
		}
		counted = false
	}
	isChatter := chatter().MatchString(text)
	if f.inBody && !counted && (commandLine().MatchString(text) || isChatter && isVerb(f.verb)) {
		return nil, true, fmt.Errorf("this line may or may not belong to the body of the pasted %s above it; "+
			"put a blank line after that body, or give the frame a content-length", f.verb)
	}
	startsAnother := arrowLine().MatchString(text) || verbLine().MatchString(text) || isChatter
	endsHeaders := !f.inBody && text != "" && !strings.Contains(text, ":") && !writtenNUL().MatchString(text)
	if !counted && (startsAnother || endsHeaders) {
		steps, err = p.finishPasted(f)
		return steps, false, err
	}
	f.end = p.limit
	content := writtenNUL().ReplaceAllString(line, "")
	ended := content != line
	switch {
	case f.inBody && (counted || content != ""):
		f.body = append(f.body, content)
		f.size += len(content) + 1
		ended = ended || hasLength && f.size > length
	case f.inBody:
		ended = true
	case strings.Trim(content, blanks) != "":
		f.addHeader(strings.TrimLeft(content, blanks))
	default:
		f.inBody = true
		hasBody := f.verb == string(frames.Send) || f.verb == string(frames.Message) || f.verb == string(frames.Error)
		ended = ended || !hasBody || hasLength && length == 0
	}
	if ended {
		steps, err = p.finishPasted(f)
	}
	return steps, true, err
}

// finishPasted writes a client's frame as it would be typed, and parses that. So history and save hold ordinary steps.
func (p *Parser) finishPasted(f *pastedFrame) ([]Step, error) {
	p.pasted = nil
	if !isVerb(f.verb) {
		p.sawLog()
		return nil, nil
	}
	length, _ := strconv.Atoi(f.headers.Get("content-length")) // Without one, an empty body is whole.
	if f.verb == string(frames.Send) && f.isBlank() && length > f.size {
		return nil, f.bodyLeftOut()
	}
	lines := []string{f.verb}
	for _, h := range f.headers {
		if strings.ContainsAny(h.Name+h.Value, "\r\n") || strings.Contains(h.Name, ":") {
			return nil, fmt.Errorf("a header of this pasted %s has a line break or a colon in it; write the frame on one line, with $'…' quotes", f.verb)
		}
		lines = append(lines, h.Name+":"+h.Value)
	}
	lines = append(lines, "")
	if body := strings.Join(f.body, "\n"); f.verb == string(frames.Send) && body != "" {
		lines = append(lines, body)
	}
	lines = append(lines, terminator)
	typed := strings.ReplaceAll(strings.Join(lines, "\n"), "${", "$${")
	steps, err := Parse(strings.NewReader(typed), "")
	if err != nil || len(steps) != 1 {
		return nil, fmt.Errorf("this pasted %s cannot be written as a typed frame; give its body with: send DEST --file FILE", f.verb)
	}
	steps[0].Pos = f.pos
	steps[0].Start, steps[0].End = f.start, f.end
	steps[0].Comments = p.comments
	p.comments = nil
	return steps, nil
}
