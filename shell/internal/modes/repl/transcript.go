package repl

import (
	"strings"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/interp"
)

// This file lets a transcript of the prompt be pasted unedited.

var pastedPrompt = lazy.Regexp(`^[^\s@]+@\S+> `)

// withoutPrompts takes the prompts off a transcript's lines, and empties the lines that the shell had printed.
// It removes only from the starts of lines.
func withoutPrompts(table *interp.Table, text string) string {
	isTranscript := strings.Contains(text, "> ") && pastedPrompt().MatchString(text)
	if !isTranscript && !strings.Contains(text, "\n...") {
		return text
	}
	var parser syntax.Parser
	openSections := 0
	lines := strings.Split(text, "\n")
	if isTranscript {
		emptyDropped(lines)
	}
	isPrinted := false
	for i, line := range lines {
		rest, hasDots := strings.CutPrefix(line, "...")
		goesOn := hasDots && !isPrinted // Among printed lines, the dots are a message's own.
		isPrinted = false
		switch prompt := pastedPrompt().FindString(line); {
		case goesOn && (isTranscript || !parser.InBody()):
			lines[i] = strings.TrimPrefix(rest, " ")
		case parser.Open():
		case prompt != "":
			lines[i] = line[len(prompt):]
		case isTranscript && openSections == 0:
			lines[i] = ""
			isPrinted = true
		}
		steps, _ := parser.Line(lines[i]) // The entry is parsed again.
		for _, st := range steps {
			if len(st.Words) > 0 {
				openSections += sectionsOpened(table, st.Words[0].Bare())
			}
		}
	}
	return strings.Join(lines, "\n")
}

// emptyDropped empties the entries of a transcript that end in ^C, since they never ran.
func emptyDropped(lines []string) {
	for start := 0; start < len(lines); {
		end := start + 1
		for end < len(lines) && strings.HasPrefix(lines[end], "...") {
			end++
		}
		if pastedPrompt().MatchString(lines[start]) && strings.HasSuffix(strings.TrimSpace(lines[end-1]), "^C") {
			clear(lines[start:end])
		}
		start = end
	}
}

// offsetAsTyped finds a place of a text without prompts in the text as it was typed.
func offsetAsTyped(typed, text string, offset int) int {
	offset = min(offset, len(text))
	restOfLine, _, _ := strings.Cut(text[offset:], "\n")
	lines := strings.Split(typed, "\n")[:strings.Count(text[:offset], "\n")+1]
	return len(strings.Join(lines, "\n")) - len(restOfLine)
}
