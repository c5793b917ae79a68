package params

import (
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/text/secret"
)

// maxCorrected is the length of the longest step that an error repeats.
const maxCorrected = 200

// checkHeaderSpace refuses -H name: value, where the value would become an argument, such as part of a body.
// next is the index of the word after the header's.
func (s *Spec) checkHeaderSpace(header syntax.Pair, words []syntax.Word, next int, commandLine bool) error {
	last := words[next-1][len(words[next-1])-1]
	if header.Value.String() != "" || last.Quoted || next == len(words) {
		return nil
	}
	if bare := words[next].Bare(); syntax.IsFlag(bare) || bare == "--" {
		return nil
	}
	corrected := "-H " + header.Name.Written() + ":VALUE"
	// A secret may have several words, of which the masker would find only the first.
	if !secret.IsName(header.Name.String()) {
		corrected = "-H " + header.Name.Written() + ":" + words[next].Written()
		line := s.Name
		for _, word := range slices.Concat(words[:next-1], []syntax.Word{slices.Concat(words[next-1], words[next])}, words[next+1:]) {
			line += " " + word.Written()
		}
		if !commandLine && len(line) <= maxCorrected && !strings.Contains(line, "\n") {
			corrected = line
		}
	}
	return fmt.Errorf("no space follows a header's colon, and a header that is meant to be empty goes last; write: %s", corrected)
}
