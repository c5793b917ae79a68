package frames

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// Each of escapedBytes is written as a backslash and the letter at the same index.
const (
	escapedBytes  = "\\:\n\r"
	escapeLetters = `\cnr`
)

// Append encodes f for version v and appends it to dst.
//
// It adds content-length only where the body holds a NUL, since some brokers take that header to
// mean a binary message. It fails, appending nothing, if v cannot carry one of the headers or if a
// content-length is not the body's length.
func Append(dst []byte, f Frame, v Version) ([]byte, error) {
	if f.Command == "" || !plain(string(f.Command)) && strings.ContainsAny(string(f.Command), "\r\n\x00") {
		return dst, fmt.Errorf("%w: %q is not a command", ErrMalformed, f.Command)
	}
	escaped := v.escapes(f.Command)
	out := append(append(dst, f.Command...), '\n')
	for _, h := range f.Headers {
		if plain(h.Name) && plain(h.Value) {
			out = append(append(append(append(out, h.Name...), ':'), h.Value...), '\n')
			continue
		}
		if !v.CanCarry(f.Command, h) {
			return dst, fmt.Errorf("%w: header %q holds a character that a STOMP %s %s cannot carry", ErrMalformed, h.Name, v, f.Command)
		}
		out = append(appendText(out, h.Name, escaped), ':')
		out = append(appendText(out, h.Value, escaped), '\n')
	}
	if declared, ok := f.Headers.Lookup("content-length"); ok {
		if n, err := strconv.ParseUint(strings.TrimSpace(declared), 10, 63); err != nil || n != uint64(len(f.Body)) {
			return dst, fmt.Errorf("%w: content-length is %q but the body has %d bytes", ErrMalformed, declared, len(f.Body))
		}
	} else if bytes.IndexByte(f.Body, 0) >= 0 {
		out = append(strconv.AppendInt(append(out, "content-length:"...), int64(len(f.Body)), 10), '\n')
	}
	return append(append(append(out, '\n'), f.Body...), 0), nil
}

// CanCarry reports whether h can be written in a frame of this version without changing the frame's shape.
func (v Version) CanCarry(c Command, h Header) bool {
	forbidden := "\x00"
	switch {
	case !v.escapes(c):
		if strings.Contains(h.Name, ":") {
			return false
		}
		forbidden = "\x00\r\n"
	case v == V11:
		forbidden = "\x00\r"
	}
	return !strings.ContainsAny(h.Name, forbidden) && !strings.ContainsAny(h.Value, forbidden)
}

var special = [256]uint8{0: 1, '\\': 1, ':': 1, '\n': 1, '\r': 1}

// plain looks at four bytes between branches, since it sees every byte of every header.
func plain(s string) bool {
	var found uint8
	for ; len(s) >= 4; s = s[4:] {
		found |= special[s[0]] | special[s[1]] | special[s[2]] | special[s[3]]
	}
	for i := range len(s) {
		found |= special[s[i]]
	}
	return found == 0
}

func appendText(dst []byte, s string, escaped bool) []byte {
	if !escaped {
		return append(dst, s...)
	}
	for i := range len(s) {
		if special[s[i]] != 0 {
			dst = append(dst, '\\', escapeLetters[strings.IndexByte(escapedBytes, s[i])])
		} else {
			dst = append(dst, s[i])
		}
	}
	return dst
}
