package webapi

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"unicode/utf8"
)

// jsonStream writes an answer in pieces, so that a long one is never in memory as a whole.
type jsonStream struct {
	writer http.ResponseWriter
	// err is the first failure to write, which means that the client has gone. Later writes do nothing.
	err error
}

func startJSON(w http.ResponseWriter, status int) *jsonStream {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-cache")
	w.WriteHeader(status)
	return &jsonStream{writer: w}
}

// writeJSON writes a whole answer at once.
func writeJSON(w http.ResponseWriter, status int, body any) {
	out := startJSON(w, status)
	out.write(encode(body))
	out.text("\n")
}

func encode(object any) json.RawMessage {
	text, _ := json.Marshal(object) // The API's types always marshal.
	return text
}

func (s *jsonStream) write(piece []byte) {
	if s.err == nil {
		_, s.err = s.writer.Write(piece)
	}
}

func (s *jsonStream) text(piece string) {
	if s.err == nil {
		_, s.err = io.WriteString(s.writer, piece)
	}
}

// inside writes an object without its braces, or a string without its quotes.
func (s *jsonStream) inside(value any) {
	text := encode(value)
	s.write(text[1 : len(text)-1])
}

// list writes an array, and returns its length. It leaves out the items for which describe returns nil.
func (s *jsonStream) list(items int, describe func(i int) json.RawMessage) (written int) {
	s.text("[")
	for i := 0; i < items && s.err == nil; i++ {
		item := describe(i)
		if item == nil {
			continue
		}
		if written > 0 {
			s.text(",")
		}
		s.write(item)
		written++
	}
	s.text("]")
	return written
}

// pieceSize is a multiple of three, so that only the last piece of base64 has padding.
const pieceSize = 3 << 12

// stringOf writes UTF-8 text as a string.
func (s *jsonStream) stringOf(text []byte) {
	s.text(`"`)
	for len(text) > 0 && s.err == nil {
		end := min(len(text), pieceSize)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		s.inside(string(text[:end]))
		text = text[end:]
	}
	s.text(`"`)
}

// base64Of writes bytes as a string in base64.
func (s *jsonStream) base64Of(data []byte) {
	s.text(`"`)
	var encoded []byte
	for len(data) > 0 && s.err == nil {
		end := min(len(data), pieceSize)
		encoded = base64.StdEncoding.AppendEncode(encoded[:0], data[:end])
		s.write(encoded)
		data = data[end:]
	}
	s.text(`"`)
}
