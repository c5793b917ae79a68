package save

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/interp"
)

// This file names a step's messages by variables, since their numbers depend on the order of arrival.

// withoutNumbers returns the text of a step that has named messages.
func (w *scriptWriter) withoutNumbers(e journalEntry) string {
	references := make([]string, len(e.naming.Numbers))
	for i, n := range e.naming.Numbers {
		references[i] = w.referenceTo(n)
	}
	if e.naming.Restated == nil {
		return withFirstArgument(e.step, references[0])
	}
	var words []string
	if on := e.naming.Restated.On; on != "" && (on != e.current || e.step.On != nil) {
		words = append(words, "@"+syntax.Quote(on))
	}
	words = slices.Concat(words, []string{e.step.Entry.Name}, references)
	for _, v := range e.naming.Restated.Values {
		if flag, known := e.step.Entry.Flag("--" + v.Name); known {
			written, _, _ := strings.Cut(flag.FlagUsage(), " ")
			words = append(words, written)
		}
		words = append(words, w.literal(v.Text))
	}
	for _, toggle := range e.naming.Restated.Toggles {
		words = append(words, "--"+toggle)
	}
	return strings.Join(words, " ")
}

// referenceTo keeps the number of a message that was only peeked at, since no expectation sees that.
// The script awaits every earlier arrival before it peeks, so the number is the same.
func (w *scriptWriter) referenceTo(n int) string {
	if _, expected := w.byMessage[n]; !expected {
		return strconv.Itoa(n)
	}
	return "${" + w.alias(origin{n, "message.n"}) + "}"
}

// withFirstArgument returns a step's text with another first argument. The rest stays as it was written.
func withFirstArgument(st *interp.Step, argument string) string {
	arguments := st.Entry.Positional(st.Words[1:])
	if len(arguments) == 0 {
		return st.Text + " " + argument
	}
	// A flag before it may have the same word for its value, so each place is tried until the step reads rightly.
	written := regexp.MustCompile(`\s['"]?` + regexp.QuoteMeta(arguments[0].String()) + `['"]?`)
	for _, place := range written.FindAllStringIndex(st.Text, -1) {
		text := st.Text[:place[0]] + " " + argument + st.Text[place[1]:]
		if firstArgumentOf(st.Entry, text) == argument {
			return text
		}
	}
	return st.Text
}

func firstArgumentOf(e *interp.Entry, text string) string {
	steps, err := syntax.Parse(strings.NewReader(text), "")
	if err != nil || len(steps) != 1 || len(steps[0].Words) == 0 {
		return ""
	}
	arguments := e.Positional(steps[0].Words[1:])
	if len(arguments) == 0 {
		return ""
	}
	return arguments[0].String()
}
