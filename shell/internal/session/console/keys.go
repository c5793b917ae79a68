package console

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// key is a control character, an escape sequence, or a run of printable text.
type key string

const (
	keyCtrlC     key = "\x03"
	keyCtrlD     key = "\x04"
	keyCtrlG     key = "\x07"
	keyCtrlH     key = "\x08"
	keyTab       key = "\t"
	keyCtrlL     key = "\x0c"
	keyEnter     key = "\r"
	keyCtrlR     key = "\x12"
	keyCtrlZ     key = "\x1a"
	keyEscape    key = "\x1b"
	keyBackspace key = "\x7f"
	keyBackTab   key = "\x1b[Z"
	keyUp        key = "\x1b[A"
	keyDown      key = "\x1b[B"
	keyHome      key = "\x1b[H"
	keyEnd       key = "\x1b[F"
	keyHomeVT    key = "\x1b[1~"
	keyEndVT     key = "\x1b[4~"
	keyPageUp    key = "\x1b[5~"
	keyPageDown  key = "\x1b[6~"
	pasteStart   key = "\x1b[200~"
	pasteEnd     key = "\x1b[201~"
)

// keyAliases are what other terminals, and other modes, send for the same keys.
var keyAliases = map[key]key{
	"\n":     keyEnter,
	"\x00":   "^@",
	"\x1bOA": keyUp,
	"\x1bOB": keyDown,
	"\x1bOH": keyHome,
	"\x1bOF": keyEnd,
}

func (k key) isText() bool { return k[0] >= ' ' && k[0] != 0x7f }

// decoder splits input into keys, holding back a sequence that a read has cut short.
type decoder struct {
	held    string
	pasting bool
	afterCR bool
}

// maxTypedRead is the most bytes that typing produces in one read. A longer read is taken for a paste, in
// which a tab is text and does not complete.
const maxTypedRead = 16

func (d *decoder) decode(read []byte) (keys []key) {
	input := d.held + string(read)
	for input != "" {
		size := keyLength(input)
		if size == 0 {
			break
		}
		k := key(input[:size])
		input = input[size:]
		secondOfCRLF := k == "\n" && d.afterCR
		d.afterCR = k == keyEnter
		if same, ok := keyAliases[k]; ok {
			k = same
		}
		switch {
		case secondOfCRLF:
		// The CR has already counted as Enter.
		case k == pasteStart || k == pasteEnd:
			d.pasting = k == pasteStart
		case k == keyTab && (d.pasting || len(read) > maxTypedRead):
			keys = append(keys, tabSymbol)
		case k.isText():
			if text := strings.Map(printable, string(k)); text != "" {
				keys = append(keys, key(text))
			}
		case !d.pasting || k == keyEnter || k == keyCtrlC && len(read) == 1:
			// Pasted control keys are dropped, except Enter. A Ctrl-C that comes alone was typed, and is kept.
			keys = append(keys, k)
		}
	}
	d.held = input
	return keys
}

func printable(r rune) rune {
	if unicode.IsControl(r) {
		return -1
	}
	return r
}

// keyLength returns the length of the first key, or 0 if it is not complete.
func keyLength(input string) int {
	if input[0] == keyEscape[0] {
		return escapeLength(input)
	}
	if !key(input).isText() {
		return 1
	}
	n := 0
	for n < len(input) && key(input[n:]).isText() && utf8.FullRuneInString(input[n:]) {
		_, size := utf8.DecodeRuneInString(input[n:])
		n += size
	}
	return n
}

func escapeLength(input string) int {
	switch {
	case len(input) == 1:
		return 0
	case !key(input[1:]).isText() || input[1] >= utf8.RuneSelf:
		return 1
	case input[1] != '[' && input[1] != 'O':
		return 2 // Alt and a key
	}
	for i := 2; i < len(input); i++ {
		if input[i] < ' ' {
			return i
		}
		if input[i] >= '@' {
			return i + 1
		}
	}
	return 0
}
