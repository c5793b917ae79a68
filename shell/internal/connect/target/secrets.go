package target

import (
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/shell/internal/text/secret"
)

// hiderOf returns a function that hides all that a STOMP server is given to log in with, by flags or in the frame.
func (t *Target) hiderOf(connect frames.Frame) func(string) string {
	var given secret.Masker
	for _, h := range connect.Headers {
		if secret.IsName(h.Name) {
			given.LearnWords(h.Value)
		}
	}
	for _, h := range slices.Concat(t.ConnectHeaders.STOMP(), t.HTTPHeaders.STOMP()) {
		given.LearnWords(h.Value)
	}
	// The masker leaves short and well-known passwords alone, which a quoted frame would give away.
	password := connect.Headers.Get("passcode")
	if password == "" || password == connect.Headers.Get("login") {
		return given.Known
	}
	return func(text string) string { return given.Known(strings.ReplaceAll(text, password, secret.Mask)) }
}

// Traceable returns a frame without the values of the headers that the address adds to a CONNECT.
func (t *Target) Traceable(f frames.Frame) frames.Frame {
	if f.Command != frames.Connect && f.Command != frames.Stomp {
		return f
	}
	added := t.ConnectHeaders.STOMP()
	f.Headers = slices.Clone(f.Headers)
	for i, h := range f.Headers {
		if added.Has(h.Name) || secret.IsName(h.Name) {
			f.Headers[i].Value = secret.Mask
		}
	}
	return f
}
