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
	for i, line := range lines {
		rest, goesOn := strings.CutPrefix(line, "...")
		switch prompt := pastedPrompt().FindString(line); {
		case goesOn && (isTranscript || !parser.InBody()):
			lines[i] = strings.TrimPrefix(rest, " ")
		case parser.Open():
		case prompt != "":
			lines[i] = line[len(prompt):]
		case isTranscript && openSections == 0:
			lines[i] = ""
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

// offsetAsTyped finds a place of a text without prompts in the text as it was typed.
func offsetAsTyped(typed, text string, offset int) int {
	offset = min(offset, len(text))
	restOfLine, _, _ := strings.Cut(text[offset:], "\n")
	lines := strings.Split(typed, "\n")[:strings.Count(text[:offset], "\n")+1]
	return len(strings.Join(lines, "\n")) - len(restOfLine)
}
