package editor

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	prompt "github.com/c-bata/go-prompt"
)

// Key is a named key, a run of typed text, or a whole paste.
type Key struct {
	// Code is NotDefined for typed text, and BracketedPaste for a paste.
	Code prompt.Key
	Text string
	Alt  bool
}

// Named returns a key that has no text.
func Named(code prompt.Key) Key { return Key{Code: code} }

// Typed returns the key for a run of text.
func Typed(text string) Key { return Key{Code: prompt.NotDefined, Text: text} }

func alt(k Key) Key {
	k.Alt = true
	return k
}

// IsText reports whether the key is typed text.
func (k Key) IsText() bool { return k.Code == prompt.NotDefined && !k.Alt }

// Press is a key as it came.
type Press struct {
	Key
	// InBurst is true if it came at once with other lines, as in a paste that the terminal has not marked.
	InBurst bool
}

const (
	escape     = "\x1b"
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"

	// maxTypedRead is the most bytes that typing gives in one read. In a longer one a tab is text, and does not complete.
	maxTypedRead = 16
	// minFullRead is the fewest bytes after which a terminal may have cut its input short.
	minFullRead = 512
	// altPatience is how long after Escape a key still counts as one with Alt.
	altPatience = 300 * time.Millisecond
	// burstGap is the longest pause between two reads of one burst.
	burstGap = 5 * time.Millisecond
)

// Decoder splits a terminal's input into keys. It holds back a sequence that a read has cut short.
type Decoder struct {
	held    string
	afterCR bool
	// paste is nil unless one has begun.
	paste    *strings.Builder
	lastRead time.Time
	// midBurst is true if the last read was a burst that may not have ended.
	midBurst bool
}

// Decode returns the keys that a read completes.
func (d *Decoder) Decode(read string, now time.Time) (presses []Press) {
	pause := now.Sub(d.lastRead)
	d.lastRead = now
	if d.held == escape && d.paste == nil && pause > altPatience {
		d.held = ""
	}
	if d.paste != nil && read == "\x03" { // The end of the paste may never come.
		*d = Decoder{}
	}
	lines := strings.TrimRight(read, "\r\n")
	inBurst := strings.ContainsAny(lines, "\r\n") || d.midBurst && pause < burstGap
	d.midBurst = inBurst && (lines == read || len(read) >= minFullRead)
	input := d.held + read
	for input != "" {
		size := sequenceLength(input)
		if size == 0 {
			break
		}
		if k, is := d.keyOf(input[:size], len(read)); is {
			presses = append(presses, Press{Key: k, InBurst: inBurst && k.Code != prompt.BracketedPaste})
		}
		input = input[size:]
	}
	d.held = input
	if d.held == escape && d.paste == nil { // It closes a menu now, and may yet turn out to start a sequence.
		presses = append(presses, Press{Key: Named(prompt.Escape)})
	}
	return presses
}

// keyOf reports false for a sequence that is no key, or is part of a paste.
func (d *Decoder) keyOf(sequence string, readSize int) (Key, bool) {
	endsCRLF := sequence == "\n" && d.afterCR
	d.afterCR = sequence == "\r"
	switch {
	case endsCRLF:
		return Key{}, false
	case d.paste != nil:
		return d.continuePaste(sequence)
	case sequence == pasteStart:
		d.paste = &strings.Builder{}
		return Key{}, false
	case sequence == "\n" && readSize == 1:
		return Named(prompt.ControlJ), true
	case sequence == "\t" && readSize > maxTypedRead:
		return Typed(sequence), true
	}
	return keyFor(sequence)
}

// continuePaste keeps a paste's text, tabs and line breaks, and drops its control keys.
func (d *Decoder) continuePaste(sequence string) (Key, bool) {
	switch {
	case sequence == pasteEnd:
		whole := Key{Code: prompt.BracketedPaste, Text: d.paste.String()}
		d.paste = nil
		return whole, true
	case d.paste.Len() > MaxText:
		// The editor will refuse it.
	case sequence == "\r" || sequence == "\n":
		d.paste.WriteByte('\n')
	case sequence == "\t":
		d.paste.WriteByte('\t')
	default:
		if k, is := keyFor(sequence); is && k.IsText() {
			d.paste.WriteString(k.Text)
		}
	}
	return Key{}, false
}

func keyFor(sequence string) (Key, bool) {
	switch sequence {
	case "\r":
		return Named(prompt.Enter), true
	case "\x00":
		return Typed("^@"), true // It ends a frame.
	case "\x1b[1;3D":
		return alt(Named(prompt.Left)), true
	case "\x1b[1;3C":
		return alt(Named(prompt.Right)), true
	case "\x1b[13;2u", "\x1b[27;2;13~": // Shift-Enter, on the terminals that tell it from Enter
		return alt(Named(prompt.Enter)), true
	}
	if isText(sequence[0]) {
		text := strings.Map(printable, sequence)
		return Typed(text), text != ""
	}
	if len(sequence) == 2 && sequence[:1] == escape {
		k, is := keyFor(sequence[1:])
		return alt(k), is
	}
	code := prompt.GetKey([]byte(sequence))
	return Named(code), code != prompt.NotDefined
}

func isText(b byte) bool { return b >= ' ' && b != 0x7f }

func printable(r rune) rune {
	if unicode.IsControl(r) {
		return -1
	}
	return r
}

// sequenceLength returns the length of the first control character, escape sequence or run of text, or 0 if that is not complete.
func sequenceLength(input string) int {
	if input[:1] == escape {
		return escapeLength(input)
	}
	if !isText(input[0]) {
		return 1
	}
	n := 0
	for n < len(input) && isText(input[n]) && utf8.FullRuneInString(input[n:]) {
		_, size := utf8.DecodeRuneInString(input[n:])
		n += size
	}
	return n
}

func escapeLength(input string) int {
	switch {
	case len(input) == 1:
		return 0
	case input[1:2] == escape || input[1] == '\x03' || input[1] >= utf8.RuneSelf:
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
