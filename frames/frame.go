// Package frames reads and writes STOMP 1.0, 1.1 and 1.2 frames.
//
// It deals only with the encoding. Checking which headers a command needs is left to the caller.
//
// It serves the shell, and may change from release to release.
package frames

import "slices"

// Command is a frame's first line.
type Command string

// The commands that clients send.
const (
	Connect     Command = "CONNECT"
	Stomp       Command = "STOMP"
	Send        Command = "SEND"
	Subscribe   Command = "SUBSCRIBE"
	Unsubscribe Command = "UNSUBSCRIBE"
	Ack         Command = "ACK"
	Nack        Command = "NACK"
	Begin       Command = "BEGIN"
	Commit      Command = "COMMIT"
	Abort       Command = "ABORT"
	Disconnect  Command = "DISCONNECT"
)

// The commands that servers send.
const (
	Connected Command = "CONNECTED"
	Message   Command = "MESSAGE"
	Receipt   Command = "RECEIPT"
	Error     Command = "ERROR"
)

// Frame is one STOMP frame, with its headers unescaped.
type Frame struct {
	Command Command
	Headers Headers
	Body    []byte
}

// Header is one name:value line.
type Header struct {
	Name, Value string
}

// Headers keeps order and repeats. Where a name repeats, the first value counts.
type Headers []Header

// Lookup returns the first value of name, and whether there is one.
func (h Headers) Lookup(name string) (string, bool) {
	for i := range h {
		if h[i].Name == name {
			return h[i].Value, true
		}
	}
	return "", false
}

// Get returns the first value of name, or "".
func (h Headers) Get(name string) string {
	value, _ := h.Lookup(name)
	return value
}

// Has reports whether name is present, even with an empty value.
func (h Headers) Has(name string) bool {
	_, ok := h.Lookup(name)
	return ok
}

// Add appends a header. It does not replace an earlier one of that name.
func (h *Headers) Add(name, value string) {
	*h = append(*h, Header{name, value})
}

// Set replaces the first value of name, or appends the header if there is none.
func (h *Headers) Set(name, value string) {
	for i := range *h {
		if (*h)[i].Name == name {
			(*h)[i].Value = value
			return
		}
	}
	h.Add(name, value)
}

// Distinct returns the first header of each name. It does not change h, but the result may be h itself.
func (h Headers) Distinct() Headers {
	// A short list is checked pair by pair, which avoids allocating in the usual case of no repeats.
	const maxPairwise = 16
	if len(h) <= maxPairwise && !h.hasRepeats() {
		return h
	}
	seen := make(map[string]bool, len(h))
	return slices.DeleteFunc(slices.Clone(h), func(header Header) bool {
		repeat := seen[header.Name]
		seen[header.Name] = true
		return repeat
	})
}

func (h Headers) hasRepeats() bool {
	for i := 1; i < len(h); i++ {
		if h[:i].Has(h[i].Name) {
			return true
		}
	}
	return false
}

// Size returns about the memory that the frame takes, in bytes.
func (f Frame) Size() int {
	const headerOverhead = 32
	size := len(f.Body)
	for _, h := range f.Headers {
		size += len(h.Name) + len(h.Value) + headerOverhead
	}
	return size
}
