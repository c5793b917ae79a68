package editor

import (
	"slices"
	"testing"
	"time"

	prompt "github.com/c-bata/go-prompt"
)

func TestDecoderSplitsReadsIntoKeys(t *testing.T) {
	enter, esc := Named(prompt.Enter), Named(prompt.Escape)
	const pause = "a second passes"
	for name, test := range map[string]struct {
		reads []string
		want  []Key
	}{
		"text and keys":          {[]string{"ab\t\x1b[A\r"}, []Key{Typed("ab"), Named(prompt.Tab), Named(prompt.Up), enter}},
		"split escape sequence":  {[]string{"\x1b", "[", "B"}, []Key{esc, Named(prompt.Down)}},
		"Escape, and later text": {[]string{"\x1b", pause, "b"}, []Key{esc, Typed("b")}},
		"Alt":                    {[]string{"\x1bb\x1b\r\x1b\x7f"}, []Key{alt(Typed("b")), alt(enter), alt(Named(prompt.Backspace))}},
		"unknown sequence":       {[]string{"\x1b[99~"}, nil},
		"split character":        {[]string{"\xc3", "\xa9"}, []Key{Typed("é")}},
		"split CRLF":             {[]string{"\r", "\n", "\n"}, []Key{enter, Named(prompt.ControlJ)}},
		"line feed after text":   {[]string{"a\n"}, []Key{Typed("a"), enter}},
		"application mode arrow": {[]string{"\x1bOA"}, []Key{Named(prompt.Up)}},
		"NUL ends a frame":       {[]string{"\x00"}, []Key{Typed("^@")}},
		"paste": {
			[]string{"\x1b[200~a\t\x03\x1b[A\r", "\nb\x1b", pause, "[201~", "\t"},
			[]Key{{Code: prompt.BracketedPaste, Text: "a\t\nb"}, Named(prompt.Tab)},
		},
		"Ctrl-C in an unfinished paste": {[]string{"\x1b[200~x", "\x03"}, []Key{Named(prompt.ControlC)}},
	} {
		var d Decoder
		var got []Key
		now := time.Unix(0, 0)
		for _, read := range test.reads {
			if read == pause {
				now = now.Add(time.Second)
				continue
			}
			for _, p := range d.Decode(read, now) {
				got = append(got, p.Key)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestLinesThatComeAtOnceAreABurst(t *testing.T) {
	var d Decoder
	for _, read := range []struct {
		text string
		want bool
	}{{"one\r\n", false}, {"one\rtw", true}, {"o\r", true}, {"three\r", false}} {
		for _, p := range d.Decode(read.text, time.Unix(0, 0)) {
			if p.InBurst != read.want {
				t.Errorf("%q: InBurst is %v", read.text, p.InBurst)
			}
		}
	}
}
