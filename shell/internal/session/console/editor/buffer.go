package editor

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"github.com/mattn/go-runewidth"
)

// buffer is the text and the cursor, which is a byte offset. Its methods find other offsets.
// go-prompt's own Buffer would cut a character of several bytes in two when it deletes or swaps.
type buffer struct {
	text   string
	cursor int
}

func atEndOf(text string) buffer { return buffer{text, len(text)} }

func (b buffer) before() string { return b.text[:b.cursor] }

func (b buffer) after() string { return b.text[b.cursor:] }

// replaced returns the buffer with other text between two offsets, and the cursor after that.
func (b buffer) replaced(from, to int, text string) buffer {
	return buffer{b.text[:from] + text + b.text[to:], from + len(text)}
}

func (b buffer) at(cursor int) buffer { return buffer{b.text, cursor} }

func (b buffer) start() int { return 0 }

func (b buffer) end() int { return len(b.text) }

func (b buffer) lineStart() int { return strings.LastIndexByte(b.before(), '\n') + 1 }

func (b buffer) lineEnd() int {
	rest, _, _ := strings.Cut(b.after(), "\n")
	return b.cursor + len(rest)
}

// left returns the start of the character before the cursor, with its accents.
func (b buffer) left() int {
	last, start := max(0, b.cursor-1), b.lineStart()
	for c := range characters(b.text[start:b.cursor]) {
		last = start + c.offset
	}
	return last
}

func (b buffer) right() int {
	return b.cursor + len(graphemes.FromString(b.after()).First())
}

func isInWord(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }

func isBetweenWords(r rune) bool { return !isInWord(r) }

func (b buffer) wordLeft() int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(b.before(), isBetweenWords), isInWord))
}

func (b buffer) wordRight() int {
	return len(b.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(b.after(), isBetweenWords), isInWord))
}

// argumentLeft is wordLeft for words that only white space separates.
func (b buffer) argumentLeft() int {
	isNotSpace := func(r rune) bool { return !unicode.IsSpace(r) }
	return len(strings.TrimRightFunc(strings.TrimRightFunc(b.before(), unicode.IsSpace), isNotSpace))
}

// character is what a reader takes for one, and how it is drawn.
type character struct {
	offset int
	shown  string
	width  int
}

const tab = "    "

// characters yields those of one line. One that a terminal would act on, or would not show, is drawn as a mark.
func characters(line string) iter.Seq[character] {
	return func(yield func(character) bool) {
		for all := graphemes.FromString(line); all.Next(); {
			c := character{all.Start(), all.Value(), 1}
			if len(c.shown) > 1 {
				c.width = runewidth.StringWidth(c.shown)
			}
			first, _ := utf8.DecodeRuneInString(c.shown)
			switch {
			case first == '\t':
				c.shown, c.width = tab, len(tab)
			case c.width == 0 || unicode.IsControl(first) || !utf8.ValidString(c.shown):
				c.shown, c.width = "\ufffd", 1
			}
			if !yield(c) {
				return
			}
		}
	}
}

// isPlain reports whether each byte of a line takes one cell, which spares most lines the search for characters.
func isPlain(line string) bool {
	for i := range len(line) {
		if line[i] < ' ' || line[i] > '~' {
			return false
		}
	}
	return true
}

func widthOf(line string) (width int) {
	if isPlain(line) {
		return len(line)
	}
	for c := range characters(line) {
		width += c.width
	}
	return width
}

// fitting returns how many bytes of a line fit in some cells.
func fitting(line string, cells int) int {
	// One byte more is looked at, since an accent would belong to the last character that fits.
	if n := max(0, min(len(line), cells)); isPlain(line[:min(len(line), n+1)]) {
		return n
	}
	for c := range characters(line) {
		cells -= c.width
		if cells < 0 {
			return c.offset
		}
	}
	return len(line)
}
