package wiretap

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"stompsh/frames"
)

// stompHead is a frame's command and headers. It keeps their bytes, and makes a string of a value only when asked.
type stompHead struct {
	text    []byte
	command string
	headers []headerSpan
	// values caches the string of each header by its position, since most are the same from frame to frame.
	values  []string
	escaped bool
	// length is the content-length, or -1.
	length int
}

// headerSpan locates a header in the text of its head.
type headerSpan struct{ start, colon, end int }

// unescaper is lenient, because a frame that the broker will refuse should still be shown.
var unescaper = strings.NewReplacer(`\\`, `\`, `\c`, ":", `\n`, "\n", `\r`, "\r")

func (h *stompHead) indexOf(name string) int {
	for i, span := range h.headers {
		if string(h.text[span.start:span.colon]) == name {
			return i
		}
	}
	return -1
}

func (h *stompHead) get(name string) string {
	i := h.indexOf(name)
	if i < 0 {
		return ""
	}
	return h.value(i)
}

func (h *stompHead) value(i int) string {
	for len(h.values) <= i {
		h.values = append(h.values, "")
	}
	if raw := h.text[h.headers[i].colon+1 : h.headers[i].end]; string(raw) != h.values[i] {
		h.values[i] = string(raw)
	}
	return h.unescape(h.values[i])
}

func (h *stompHead) unescape(text string) string {
	if h.escaped && strings.IndexByte(text, '\\') >= 0 {
		return unescaper.Replace(text)
	}
	return text
}

func (h *stompHead) all() frames.Headers {
	headers := make(frames.Headers, len(h.headers))
	for i, span := range h.headers {
		headers[i] = frames.Header{Name: h.unescape(string(h.text[span.start:span.colon])), Value: h.value(i)}
	}
	return headers
}

type stompPhase int

const (
	betweenFrames stompPhase = iota
	inHead
	inBody
)

// stompStream differs from frames.Reader in that it is given bytes, and goes on after a wrong content-length.
type stompStream struct {
	sink      Sink
	direction Direction
	// version is shared by the two directions.
	version *frames.Version
	phase   stompPhase
	head    stompHead
	// lineStart is where the line that is being read starts, in the head's text.
	lineStart int
	// afterFrame is true right after a frame, where RabbitMQ puts a line break that is no heart-beat.
	afterFrame bool
	body       []byte
	size       int
	frame      Frame
}

var errNotSTOMP = errors.New("it is not STOMP")

func (s *stompStream) write(p []byte) (err error) {
	for len(p) > 0 && err == nil {
		switch s.phase {
		case betweenFrames:
			p = s.beginFrame(p)
		case inHead:
			p, err = s.readHead(p)
		case inBody:
			p = s.readBody(p)
		}
	}
	s.afterFrame = false
	return err
}

func (s *stompStream) beginFrame(p []byte) []byte {
	switch {
	case p[0] == '\n' && !s.afterFrame:
		s.sink.Frame(&Frame{Direction: s.direction, Name: HeartBeat})
		return p[1:]
	case p[0] == '\n' || p[0] == '\r' || p[0] == 0:
		return p[1:]
	case len(s.head.text) > 0 && bytes.HasPrefix(p, s.head.text):
		s.phase = inBody // The head is the same as the last.
		return p[len(s.head.text):]
	}
	s.head.text = s.head.text[:0]
	s.head.headers = s.head.headers[:0]
	s.lineStart = 0
	s.phase = inHead
	return p
}

// readHead takes lines until the head is complete, or p runs out.
func (s *stompStream) readHead(p []byte) ([]byte, error) {
	h := &s.head
	for s.phase == inHead && len(p) > 0 {
		taken := bytes.IndexByte(p, '\n') + 1
		if taken == 0 {
			taken = len(p)
		}
		h.text = append(h.text, p[:taken]...)
		p = p[taken:]
		if len(h.text) > maxHead {
			return nil, fmt.Errorf("a frame's headers are beyond the limit of %d KiB", maxHead>>10)
		}
		if first := h.text[0]; first < 'A' || first > 'Z' {
			return nil, errNotSTOMP
		}
		if h.text[len(h.text)-1] == '\n' {
			if err := s.endLine(); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

func (s *stompStream) endLine() error {
	h := &s.head
	start, end := s.lineStart, len(h.text)-1
	s.lineStart = len(h.text)
	if end > start && h.text[end-1] == '\r' {
		end--
	}
	line := h.text[start:end]
	switch {
	case start == 0:
		return h.setCommand(line)
	case len(line) == 0:
		s.endHead()
		return nil
	}
	colon := bytes.IndexByte(line, ':')
	if colon < 0 {
		return errors.New("a header has no colon")
	}
	h.headers = append(h.headers, headerSpan{start, start + colon, end})
	return nil
}

func (h *stompHead) setCommand(line []byte) error {
	if string(line) == h.command {
		return nil
	}
	const longest = 32
	if len(line) > longest || bytes.ContainsFunc(line, func(r rune) bool { return r < 'A' || r > 'Z' }) {
		return errNotSTOMP
	}
	h.command = string(line)
	return nil
}

func (s *stompStream) endHead() {
	h := &s.head
	command := frames.Command(h.command)
	h.escaped = *s.version != frames.V10 && command != frames.Connect && command != frames.Stomp && command != frames.Connected
	if command == frames.Connected {
		*s.version, _ = frames.Negotiate(h.get("version"))
	}
	h.length = -1
	if declared := h.get("content-length"); declared != "" {
		if n, err := strconv.Atoi(strings.TrimSpace(declared)); err == nil {
			h.length = max(n, -1)
		}
	}
	s.phase = inBody
}

// readBody takes bytes up to the first NUL that the content-length does not cover.
func (s *stompStream) readBody(p []byte) []byte {
	covered := min(len(p), max(0, s.head.length-s.size))
	nul := bytes.IndexByte(p[covered:], 0)
	if nul < 0 {
		s.keep(p)
		return nil
	}
	body := p[:covered+nul]
	if s.size == 0 && len(body) <= MaxBody {
		s.size = len(body) // It has come in one piece, and need not be copied.
	} else {
		s.keep(body)
		body = s.body
	}
	s.frame = Frame{Direction: s.direction, Name: s.head.command, Size: s.size, Body: body, head: &s.head}
	s.frame.Miscounted = s.head.length >= 0 && s.size != s.head.length
	s.sink.Frame(&s.frame)
	s.frame.Body = nil
	s.body = reuse(s.body)
	s.size = 0
	s.phase = betweenFrames
	s.afterFrame = true
	return p[covered+nul+1:]
}

func (s *stompStream) keep(piece []byte) {
	s.size += len(piece)
	if s.size > MaxBody {
		s.body = nil
		return
	}
	s.body = append(s.body, piece...)
}
