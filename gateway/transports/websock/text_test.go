package websock

import (
	"testing"
	"unicode/utf8"
)

func TestTextIsCheckedHoweverItIsSplit(t *testing.T) {
	for _, text := range []string{"aé€😀z", "a\xffz", "é\xa9z", "\xe2\x82z"} {
		for size := 1; size <= len(text); size++ {
			var check textCheck
			valid := true
			for at := 0; at < len(text); at += size {
				valid = valid && check.add([]byte(text[at:min(len(text), at+size)]))
			}
			if valid != utf8.ValidString(text) {
				t.Errorf("%q in pieces of %d: got %v", text, size, valid)
			}
		}
	}
}
