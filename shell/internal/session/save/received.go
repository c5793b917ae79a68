package save

import (
	"bytes"
	"index/suffixarray"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/lang/standin"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/match"
)

// This file finds the ids that were received and then typed, and puts variables in their place.

// typedText is the text of all the saved steps, with the values of their local variables.
type typedText struct {
	text  string
	index *suffixarray.Index
	// ends holds where the text of each entry ends. A step that was typed before adds nothing.
	ends []int
}

func newTypedText(entries []journalEntry) typedText {
	var text []byte
	var ends []int
	seen := map[string]bool{}
	for _, e := range entries {
		var pieces []string
		if e.step != nil {
			pieces = append(pieces, e.step.Text)
			for _, name := range e.step.Variables() {
				_, value, _ := localFor(name, e.locals)
				pieces = append(pieces, value)
			}
		}
		for _, piece := range pieces {
			if !seen[piece] {
				seen[piece] = true
				text = append(append(text, piece...), '\n')
			}
		}
		ends = append(ends, len(text))
	}
	return typedText{string(text), suffixarray.New(text), ends}
}

// firstUse returns where a value is first typed as an id, or -1.
func (t typedText) firstUse(value string) int {
	places := t.index.Lookup([]byte(value), -1)
	places = slices.DeleteFunc(places, func(at int) bool { return !isUseOf(value, t.text, at) })
	if len(places) == 0 {
		return -1
	}
	return slices.Min(places)
}

// minDistinct is the length from which an id does not turn up by chance.
const minDistinct = 8

// beforeShortID matches what shows a short value to be an id: a name such as id or orderId, or the path of a URL.
var beforeShortID = lazy.Regexp(`(?:(?:(?:\b|_)(?i:id)|[a-z]I[dD])\\?"?(?: ?[:=]+ ?| )\\?['"]?|(?:://|\})\S*[a-zA-Z]/)$`)

// isUseOf reports whether the value that stands at a place in a text is a word of its own and, if it is short, meant as an id.
func isUseOf(value, text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at+len(value):])
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	if inWord(before) || inWord(after) {
		return false
	}
	return len(value) >= minDistinct || !strings.ContainsRune("-_.", after) && beforeShortID().MatchString(text[max(0, at-200):at])
}

// wasTyped reports whether a whole body stands in some step.
func (w *scriptWriter) wasTyped(body []byte) bool {
	withRun := bytes.ReplaceAll(body, []byte(w.variables.Run()), []byte("${run}"))
	return len(body) == 0 || len(w.typed.index.Lookup(withRun, 1)) > 0
}

// noteReceived keeps track of those ids of a message that later steps have in their text. It reports whether there are any.
func (w *scriptWriter) noteReceived(m *plannedMessage) bool {
	w.origins[m.Frame.Headers.Get("message-id")] = origin{m.N, "message.header.message-id"}
	if !w.mayDiffer(m) && !m.outside {
		return false
	}
	note := func(variable, value string) {
		if w.noteValue(origin{m.N, variable}, value, m.entry) {
			w.isOrigin[m.N] = true
		}
	}
	for _, h := range m.Frame.Headers {
		isOwn := slices.Contains([]string{"destination", "subscription", "ack"}, h.Name)
		if !isOwn && interp.CheckVariableName(h.Name) == nil && match.Changes(h.Name, h.Value) {
			note("message.header."+h.Name, h.Value)
		}
	}
	text := m.text()
	match.EachChanging(text, func(path, value string) { note("message.json."+path, value) })
	if whole := string(m.Frame.Body); len(whole) < 200 && !isContainer(text) && match.Changes("", whole) {
		note("message.body", whole)
	}
	return w.isOrigin[m.N]
}

// noteAnswer is noteReceived for what the last line, an http or an exec step, has got. Its origins are numbered from -1 down.
func (w *scriptWriter) noteAnswer(a answer, entry int) {
	n := -1 - entry
	w.byMessage[n] = len(w.lines) - 1
	match.EachChanging([]byte(a.text), func(path, value string) { w.noteValue(origin{n, a.family + ".json." + path}, value, entry) })
	if len(a.text) < 200 && !isContainer([]byte(a.text)) && match.Changes("", a.text) {
		w.noteValue(origin{n, a.variable}, a.text, entry)
	}
}

// noteValue records an origin of a value that came in an entry, if it was typed afterwards, and not before.
func (w *scriptWriter) noteValue(o origin, value string, entry int) bool {
	if _, known := w.received[value]; known {
		w.received[value] = append(w.received[value], o)
		return true
	}
	if value == "" || w.notQuoted[value] {
		return false
	}
	if w.typed.firstUse(value) < w.typed.ends[entry] {
		w.notQuoted[value] = true
		return false
	}
	w.received[value] = []origin{o}
	w.receivedValues = append(w.receivedValues, value)
	slices.SortStableFunc(w.receivedValues, longestFirst)
	return true
}

// holdsReceived reports whether a text has one of the ids that were received and then typed.
func (w *scriptWriter) holdsReceived(text string) bool {
	return slices.ContainsFunc(w.receivedValues, func(value string) bool { return len(usesOf(value, text)) > 0 })
}

func usesOf(value, text string) (places []int) {
	for from := 0; ; from += len(value) {
		at := strings.Index(text[from:], value)
		if at < 0 {
			return places
		}
		if from += at; isUseOf(value, text, from) {
			places = append(places, from)
		}
	}
}

// expectOrigins expects the messages that were left waiting, as during a retry, if a step has an id that only they have brought.
func (w *scriptWriter) expectOrigins(e journalEntry) {
	if runsProgram(e.step.Undeferred()) {
		return
	}
	isWaiting := func(o origin) bool {
		m := w.plan.byNumber[o.n]
		return m != nil && m.N <= e.lastBefore && m.ignored && !m.typed && !w.taken[m.N]
	}
	for _, value := range w.receivedValues {
		origins := w.received[value]
		at := slices.IndexFunc(origins, isWaiting)
		if at < 0 || slices.ContainsFunc(origins, w.hasLine) || len(usesOf(value, e.step.Text)) == 0 {
			continue
		}
		line := w.expectation(w.plan.byNumber[origins[at].n], e.current)
		w.add(w.secrets.Replace(line, w.masker.FindInText(line)))
		w.expectations++
		w.noteExpected(origins[at].n)
	}
}

// withReceivedIDs puts a variable in place of each id that an earlier line of the script receives.
func (w *scriptWriter) withReceivedIDs(text string) string {
	for _, value := range w.receivedValues {
		origins := w.received[value]
		first := slices.IndexFunc(origins, w.hasLine)
		if first < 0 {
			continue
		}
		for _, at := range slices.Backward(usesOf(value, text)) {
			if !isInURLsHost(text, at) {
				text = standin.Substitute(text, func(reference standin.Reference) string {
					return text[:at] + reference(w.alias(origins[first]), value) + text[at+len(value):]
				})
			}
		}
	}
	return text
}

var beforeHost = lazy.Regexp(`://[^\s/]*$|\bhttp[ \t]+(?:\S+[ \t]+)?['"]?[^\s/{\[]*$`)

// isInURLsHost keeps what was received from choosing where a step connects to.
func isInURLsHost(text string, at int) bool { return beforeHost().MatchString(text[:at]) }
