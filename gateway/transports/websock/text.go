package websock

import (
	"bytes"
	"unicode/utf8"
)

// textCheck checks that a message is UTF-8, while it arrives in pieces that may split a character.
type textCheck struct {
	// partial is the start of a character whose rest has not arrived.
	partial []byte
}

func (c *textCheck) endsInsideCharacter() bool { return len(c.partial) > 0 }

// add reports whether the message can still be UTF-8 after this piece.
func (c *textCheck) add(piece []byte) bool {
	if len(c.partial) > 0 {
		piece = append(c.partial, piece...)
	}
	whole := len(piece)
	for at := len(piece) - 1; at >= 0 && at > len(piece)-utf8.UTFMax; at-- {
		if utf8.RuneStart(piece[at]) {
			if !utf8.FullRune(piece[at:]) {
				whole = at
			}
			break
		}
	}
	c.partial = bytes.Clone(piece[whole:])
	return utf8.Valid(piece[:whole])
}
