package target

import (
	"fmt"
	"net/http"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/lazy"
)

// HeaderLines holds headers as "name:value" lines. It is a string so that addresses can be compared.
// The values may be secrets, so no error repeats one.
type HeaderLines string

var headerLine = lazy.Regexp(`^[ \t]*([\w!#$%&'*+.^|~-]+)[ \t]*:[ \t]*([^\x00-\x08\x0a-\x1f]*?)[ \t\r]*$`)

// ParseHeaders checks a list of headers. Each entry may hold several lines. what names their source, for the error.
func ParseHeaders(what string, entries []string) (HeaderLines, error) {
	var lines strings.Builder
	for line := range strings.SplitSeq(strings.Join(entries, "\n"), "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		found := headerLine().FindStringSubmatch(line)
		if found == nil {
			return "", fmt.Errorf("%s takes a name, a colon and a value, as in 'Authorization: Bearer …'", what)
		}
		lines.WriteString(found[1] + ":" + found[2] + "\n")
	}
	return HeaderLines(lines.String()), nil
}

// STOMP returns the headers for a frame.
func (h HeaderLines) STOMP() frames.Headers {
	var headers frames.Headers
	for line := range strings.Lines(string(h)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		headers.Add(name, value)
	}
	return headers
}

// HTTP returns the headers for a request.
func (h HeaderLines) HTTP() http.Header {
	header := http.Header{}
	for _, each := range h.STOMP() {
		header.Add(each.Name, each.Value)
	}
	return header
}
