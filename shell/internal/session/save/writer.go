package save

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/standin"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

// scriptWriter turns a journal into a script.
type scriptWriter struct {
	variables *interp.Variables
	dir       string
	plan      *plan
	// lines holds the script. If a later step needs part of a message, a set step is appended to that message's line.
	lines []line
	// blocks holds the indexes of the lines that open the blocks being written, outermost first.
	blocks []int

	// byMessage maps a message's number to the index of the line that expects it.
	byMessage map[int]int
	// lastExpected is the number of the message behind ${message.…} at this place in the script.
	lastExpected int
	// waiting holds the numbers of the messages that were not expected where they came, and taken those that have been since.
	waiting map[source][]int
	taken   map[int]bool
	// kinds is nil until kindsFrom is called.
	kinds map[source][]kind

	typed typedText
	// received maps each id that was received and then typed to where it came, and receivedValues holds its keys, longest first.
	received       map[string][]origin
	receivedValues []string
	// notQuoted holds the other ids that were received.
	notQuoted map[string]bool
	// isOrigin holds the numbers of the messages in received.
	isOrigin map[int]bool
	// stale holds the steps that have kept such an id, since no variable could stand for it.
	stale []string

	// variableFor maps text that differs from run to run, or must not be written, to a variable's name.
	variableFor map[string]string
	// otherValues are those of its keys that are not generated names, and so must be searched for one by one.
	otherValues []string
	// origins maps a message's generated header values to the message, and the header's name.
	origins map[string]origin
	masker  *secret.Masker
	secrets standin.Secrets
	// aliases maps parts of messages to the variables that have been set to them.
	aliases map[origin]string
	// fresh holds the patterns of freshValues whose variables a step has used.
	fresh []*regexp.Regexp
	// hasTimers is true once a step has mentioned a TTL, a delay or a timeout.
	hasTimers           bool
	steps, expectations int
}

// line is one step or more, inside so many blocks.
type line struct {
	text  string
	depth int
}

// origin is a variable as it is right after message n has been expected.
type origin struct {
	n        int
	variable string
}

func newScriptWriter(v *interp.Variables, masker *secret.Masker, dir string) *scriptWriter {
	w := &scriptWriter{
		variables:   v,
		dir:         dir,
		byMessage:   map[int]int{},
		waiting:     map[source][]int{},
		taken:       map[int]bool{},
		received:    map[string][]origin{},
		notQuoted:   map[string]bool{},
		isOrigin:    map[int]bool{},
		variableFor: map[string]string{},
		origins:     map[string]origin{},
		masker:      masker,
		aliases:     map[origin]string{},
	}
	if _, fixed := v.Fixed()["run"]; !fixed {
		w.standIn(v.Run(), "run")
	}
	return w
}

var timers = lazy.Regexp(`ttl|expir|x-delay|timeout`)

var messageVariable = lazy.Regexp(`\$?\$\{(message\.[^}]+?)(:-[^}$]*)?\}`)

func (w *scriptWriter) add(text string) { w.lines = append(w.lines, line{text, len(w.blocks)}) }

func (w *scriptWriter) write(entries []journalEntry) string {
	for _, name := range slices.Sorted(maps.Keys(w.variables.Fixed())) {
		w.add(w.withoutSecrets("set " + name + " " + syntax.Quote(w.variables.Fixed()[name])))
	}
	w.plan, w.typed = newPlan(entries), newTypedText(entries)
	for i, e := range w.plan.entries {
		// The broker's timers ran while the person was thinking, so the script must wait as long.
		if w.hasTimers && e.idle >= 50*time.Millisecond {
			w.add(fmt.Sprint("sleep ", e.idle.Round(10*time.Millisecond)))
		} else if i > 0 && startsBlindly(entries[i-1].step) && e.idle >= 50*time.Millisecond {
			w.add(fmt.Sprint("sleep ", min(e.idle, maxStartUp).Round(10*time.Millisecond)))
		}
		w.noteVariables(e.passed)
		w.writeEntry(e, i)
	}
	for len(w.blocks) > 0 {
		w.closeBlock() // The save step is inside it.
	}
	var steps strings.Builder
	for _, l := range w.lines {
		for text := range strings.SplitSeq(l.text, "\n") {
			steps.WriteString(wording.If(text != "", "%s", strings.Repeat("  ", l.depth)) + text + "\n")
		}
	}
	return w.secrets.Comment() + cmp.Or(steps.String(), "\n")
}

// maxStartUp is how much of the pause after a start step is put down to the service's starting.
const maxStartUp = 3 * time.Second

// startsBlindly reports whether a step starts a service, and does not wait until that is ready.
func startsBlindly(st *interp.Step) bool {
	return st != nil && st.Entry != nil && st.Entry.Name == "start" && !st.Call.Has("ready") && !st.Call.Has("ready-port")
}

func (w *scriptWriter) writeEntry(e journalEntry, index int) {
	switch {
	case e.block == closes:
		w.closeBlock()
	case e.isTypedExpectation():
		// Whether it needs a line for each message depends on those that came while it waited.
		for _, m := range w.plan.numbered(e.taking.Matched) {
			w.noteReceived(m)
		}
		w.writeStep(e, w.plan.rivals(index))
	case e.step != nil:
		w.writeStep(e, nil)
	}
	if e.block == opens {
		w.blocks = append(w.blocks, len(w.lines)-1)
	}
	if e.step != nil && e.answer.text != "" {
		w.noteAnswer(e.answer, index)
	}
	w.writeArrivals(e)
	for _, moved := range e.hoisted {
		w.writeStep(moved, w.plan.rivalsOf(moved, index+1))
	}
	if e.wait > 0 {
		w.add(fmt.Sprint("sleep ", e.wait))
	}
}

// closeBlock ends a test or a retry. One that has no step left is taken out, since it would be an error.
func (w *scriptWriter) closeBlock() {
	opening := w.blocks[len(w.blocks)-1]
	w.blocks = w.blocks[:len(w.blocks)-1]
	if opening == len(w.lines)-1 {
		w.lines = w.lines[:opening]
		w.steps--
		return
	}
	w.add("end")
}

// stepText returns a step as a replay needs it, but still with its secrets.
func (w *scriptWriter) stepText(e journalEntry) string {
	written := e.step.Undeferred()
	text := withFullName(written, e.step.Text)
	if e.naming != nil {
		text = w.withoutNumbers(e)
	}
	text = withConsent(written.Entry, text, e.consented)
	text = w.withRelativePaths(written, text)
	text = w.withMessageAliases(text, written.Variables(), e.expected)
	// A program may read an argument as code, so nothing that a replay receives is put there unasked.
	if !runsProgram(written) {
		text = w.withReceivedIDs(w.withoutGeneratedNames(text))
	}
	if w.holdsReceived(text) {
		w.stale = append(w.stale, w.masker.Step(text))
	}
	return text
}

// writeStep writes an entry's step. rivals are for a typed expectation.
func (w *scriptWriter) writeStep(e journalEntry, rivals []*plannedMessage) {
	w.expectOrigins(e)
	for _, comment := range e.step.Comments {
		w.add(strings.TrimSpace("# " + w.masker.Step(comment)))
	}
	w.noteVariables(e.variables())
	restore := w.writeLocals(e)
	text := w.stepText(e)
	if e.isTypedExpectation() {
		w.writeTyped(e, text, rivals)
	} else {
		w.add(w.withoutSecrets(text))
		w.steps++
	}
	if timers().MatchString(text) && !e.isTypedExpectation() && !e.step.Has(interp.Reaches) {
		w.hasTimers = true
	}
	if e.refusal != nil {
		reason := cmp.Or(e.refusal.Code.String(), quoteTitle(e.refusal.Title))
		w.add(w.withoutSecrets(cmp.Or(e.expectError, strings.TrimSpace("expect error "+reason))))
		w.expectations++
	}
	for _, queue := range slices.Sorted(maps.Keys(e.named)) {
		variable := fmt.Sprint("queue", len(w.variableFor))
		w.standIn(queue, variable)
		set := fmt.Sprintf("set %s \"${%s}\"", variable, e.named[queue])
		w.add(connectionPrefix(e.on, e.current) + set)
	}
	for _, back := range restore {
		w.add(back)
	}
}

// withFullName replaces an alias with the name of its command.
func withFullName(st *interp.Step, text string) string {
	if st.Entry == nil {
		return text
	}
	typed := st.Words[0].String()
	if first, _, _ := strings.Cut(st.Entry.Name, " "); typed == first {
		return text
	}
	at := regexp.MustCompile(`(?:^|\s)(['"]?` + regexp.QuoteMeta(typed) + `['"]?)(?:\s|$)`).FindStringSubmatchIndex(text)
	if at == nil {
		return text // An alias runs in a script too.
	}
	return text[:at[2]] + st.Entry.Name + text[at[3]:]
}

// withConsent adds the flags that stand for answers at the prompt. They follow the command's name, since a body may follow its words.
func withConsent(e *interp.Entry, text string, consented []guard.Harm) string {
	for _, harm := range consented {
		if e != nil && slices.Contains(e.Harms, harm) {
			text = strings.Replace(text, e.Name+" ", e.Name+" --"+harm.Flag()+" ", 1)
		}
	}
	return text
}

// withMessageAliases replaces each ${message.…} with a variable that is set from message n. The saved
// script expects every arrival, so its last expected message may not be the one that the step saw.
// used names the step's variables. Anything else that looks like one is text.
func (w *scriptWriter) withMessageAliases(text string, used []string, n int) string {
	if _, saved := w.byMessage[n]; !saved || n == w.lastExpected {
		return text
	}
	return messageVariable().ReplaceAllStringFunc(text, func(variable string) string {
		parts := messageVariable().FindStringSubmatch(variable)
		isText := strings.HasPrefix(variable, "$$") || !slices.Contains(used, parts[1])
		if isText {
			return variable
		}
		return "${" + w.alias(origin{n, parts[1] + parts[2]}) + "}"
	})
}

// withoutGeneratedNames replaces the names that a broker made up with variables, if the step then means the same.
func (w *scriptWriter) withoutGeneratedNames(text string) string {
	return standin.Substitute(text, func(reference standin.Reference) string {
		return match.GeneratedName().ReplaceAllStringFunc(text, func(name string) string {
			if variable := w.variableOf(name); variable != "" {
				return reference(variable, name)
			}
			return name
		})
	})
}

// quoteTitle leaves out a title that is a broker's free text, and so may differ next time.
func quoteTitle(title string) string {
	if title == "" || len(title) > 40 {
		return ""
	}
	return syntax.Quote(title)
}

// connectionPrefix returns the @NAME that a step on conn needs, or "" if conn is the current connection.
func connectionPrefix(conn, current string) string {
	return wording.If(conn != current, "@%s ", syntax.Quote(conn))
}
