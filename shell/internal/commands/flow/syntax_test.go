package flow_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"stompsh/shell/internal/shelltest"
)

func TestBodiesAndWords(t *testing.T) {
	for typed, want := range map[string]string{
		`send a one   two`:                                  "one two",
		`send a {"a": "x } y", "b": [1, 2]} tail`:           `{"a": "x } y", "b": [1, 2]} tail`,
		`send a 'a  ${v}' "b ${v}" c\ d $${v}`:              "a  ${v} b --x 'y' c d ${v}",
		`send a ${v}`:                                       "--x 'y'",
		`send a orders.# -5`:                                "orders.# -5",
		`SEND destination:a -- "it's" ${v}  `:               `"it's" --x 'y'`,
		"SEND\ndestination:a\n\n# kept\n\n  two\n^@\n^@":    "# kept\n\n  two",
		"  SEND\n  destination:a\n\n  a\n    b^@":           "a\n  b",
		"SEND\r\n# note\r\ndestination: a\r\n\r\nx\x00\r\n": "x",
		"SEND\ndestination:a\n^@":                           "",
	} {
		got := shelltest.Run("subscribe a\n"+typed, "-o", "raw", "--var", "v=--x 'y'").Want(t, 0).Text
		if got != want+"\n" {
			t.Errorf("%q sent %q, want %q", typed, got, want)
		}
	}
}

func TestScriptsAsPeopleSaveThem(t *testing.T) {
	const clean = "SUBSCRIBE\nid:a\ndestination:/queue/a\n\nSEND\ndestination:/queue/a\n\nżółw\nline two\n^@\nexpect message a\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		return text
	}
	want := shelltest.Run(clean).Want(t, 0, `żółw\nline two`)
	for name, variant := range map[string]string{
		"CRLF": crlf, "BOM": "\ufeff" + clean, "UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"no last newline": strings.TrimSuffix(clean, "\n"), "tabs": "\t" + strings.ReplaceAll(clean, "\n", "\n\t"),
		"shebang":         "#!/usr/bin/env -S stompsh run\n" + clean,
		"trailing spaces": strings.NewReplacer("a\n", "a  \n", "SEND\n", "SEND \n", "^@", "^@ ").Replace(clean),
	} {
		if got := shelltest.Run(variant); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	for variant, cause := range map[string]string{
		"send\u00a0a x":                 "no-break space",
		"\u00a0\u00a0echo x":            "no-break space",
		"SUBSCRIBE\nid:\u00a0a":         "no-break space",
		"send a “hello”":                "curly quote",
		"subscribe a –id b":             "long dash",
		"echo a\recho b\r":              "carriage return",
		utf16(unicode.LittleEndian)[2:]: "UTF-16",
	} {
		shelltest.Run(variant).Want(t, 2, cause)
	}
}
