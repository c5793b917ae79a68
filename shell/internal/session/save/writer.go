package save

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/params"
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
	// lines holds the script. If a later step needs part of a message, a set step is appended to that message's line.
	lines []string
	// byMessage maps a message's number to the index of the line that expects it.
	byMessage map[int]int
	// named holds the numbers of the messages that steps have acted on.
	named map[int]bool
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

// origin is a part of a message, as it follows "message." in a variable.
type origin struct {
	n    int
	part string
}

func newScriptWriter(v *interp.Variables, masker *secret.Masker, dir string) *scriptWriter {
	w := &scriptWriter{
		variables:   v,
		dir:         dir,
		byMessage:   map[int]int{},
		named:       map[int]bool{},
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

var messageVariable = lazy.Regexp(`\$?\$\{message\.[^}]+\}`)

var envVariable = lazy.Regexp(`\$\{(env\.[^}]+)\}`)

func (w *scriptWriter) write(entries []journalEntry) string {
	for _, name := range slices.Sorted(maps.Keys(w.variables.Fixed())) {
		w.lines = append(w.lines, w.withoutSecrets("set "+name+" "+syntax.Quote(w.variables.Fixed()[name])))
	}
	w.noteNamed(entries)
	for _, e := range entries {
		// The broker's timers ran while the person was thinking, so the script must wait as long.
		if w.hasTimers && e.idle >= 50*time.Millisecond {
			w.lines = append(w.lines, fmt.Sprint("sleep ", e.idle.Round(10*time.Millisecond)))
		}
		w.noteVariables(e.passed)
		if e.step != nil {
			w.writeStep(e)
		}
		w.writeArrivals(e)
	}
	return w.secrets.Comment() + strings.Join(w.lines, "\n") + "\n"
}

func (w *scriptWriter) writeStep(e journalEntry) {
	for _, comment := range e.step.Comments {
		w.lines = append(w.lines, strings.TrimSpace("# "+w.masker.Step(comment)))
	}
	written := e.step.Undeferred()
	w.noteVariables(written.Variables())
	restore := w.writeLocals(e)
	text := withFullName(written, e.step.Text)
	if e.naming != nil {
		text = w.withoutNumbers(e)
	}
	text = withConsent(written.Entry, text, e.consented)
	text = w.withRelativePaths(written, text)
	text = w.withMessageAliases(text, written.Variables(), e.expected)
	text = w.withoutGeneratedNames(text)
	for _, m := range envVariable().FindAllStringSubmatch(text, -1) {
		w.noteVariables(m[1:])
	}
	w.lines = append(w.lines, w.withoutSecrets(text))
	w.steps++
	if timers().MatchString(text) {
		w.hasTimers = true
	}
	if e.refusal != nil {
		reason := cmp.Or(e.refusal.Code.String(), quoteTitle(e.refusal.Title))
		w.lines = append(w.lines, strings.TrimSpace("expect error "+reason))
		w.expectations++
	}
	for _, queue := range slices.Sorted(maps.Keys(e.named)) {
		variable := fmt.Sprint("queue", len(w.variableFor))
		w.standIn(queue, variable)
		set := fmt.Sprintf("set %s \"${%s}\"", variable, e.named[queue])
		w.lines = append(w.lines, connectionPrefix(e.on, e.current)+set)
	}
	w.lines = append(w.lines, restore...)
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
	if _, saved := w.byMessage[n]; !saved {
		return text
	}
	return messageVariable().ReplaceAllStringFunc(text, func(variable string) string {
		part := strings.TrimSuffix(strings.TrimPrefix(variable, "${message."), "}")
		isText := strings.HasPrefix(variable, "$$") || !slices.Contains(used, "message."+part)
		if isText {
			return variable
		}
		return "${" + w.alias(origin{n, part}) + "}"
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

// withRelativePaths rewrites a step's relative paths to start from the folder that the script is saved in.
func (w *scriptWriter) withRelativePaths(st *interp.Step, text string) string {
	if st.Entry == nil {
		return text
	}
	for _, p := range slices.Concat(st.Entry.Params, st.Entry.Flags) {
		for _, word := range st.Call.Words(p.Name) {
			name, literal := word.Literal()
			if p.Kind != params.File || !literal || filepath.IsAbs(name) || name == "-" {
				continue
			}
			from, _ := filepath.Abs(w.dir) // if these fail, so does Rel
			file, _ := filepath.Abs(st.Path(name))
			relative, err := filepath.Rel(from, file)
			if err == nil && relative != name {
				text = replaceLastWord(text, name, syntax.Quote(filepath.ToSlash(relative)))
			}
		}
	}
	return text
}

// replaceLastWord replaces the last argument or flag value that is word, with any quotes around it.
func replaceLastWord(text, word, replacement string) string {
	written := regexp.MustCompile(`([ =])['"]?` + regexp.QuoteMeta(word) + `['"]?( |$)`)
	matches := written.FindAllStringSubmatchIndex(text, -1)
	if matches == nil {
		return text
	}
	last := matches[len(matches)-1]
	start, end := last[3], last[4] // These lie between the pattern's two groups.
	return text[:start] + replacement + text[end:]
}

// maxSavedBody keeps a body's line, at four bytes for each of its own, within the limit on a line.
const maxSavedBody = syntax.MaxValue/4 - 1024

// maxListedArrivals is how many messages a step can bring before equal ones are folded into a --count.
const maxListedArrivals = 20

func (w *scriptWriter) writeArrivals(e journalEntry) {
	var previous string
	var repeats int
	for _, a := range e.arrivals {
		line := w.expectation(a, e.current)
		line = w.secrets.Replace(line, w.masker.FindInText(line))
		// Messages that may be settled, or answered, one by one keep a line each.
		needsOwnLine := a.Frame.Headers.Has("ack") || a.Frame.Headers.Has("reply-to") || w.named[a.N]
		if line == previous && len(e.arrivals) > maxListedArrivals && !needsOwnLine {
			repeats++
			w.lines[len(w.lines)-1] = fmt.Sprint(line, " --count ", repeats)
		} else {
			w.lines = append(w.lines, line)
			w.expectations++
			previous = wording.If(!w.named[a.N], "%s", line)
			repeats = 1
		}
		w.byMessage[a.N] = len(w.lines) - 1
		w.origins[a.Frame.Headers.Get("message-id")] = origin{a.N, "header.message-id"}
	}
}

// expectation returns the expect message step for one arrival.
func (w *scriptWriter) expectation(a arrival, current string) string {
	line := connectionPrefix(a.Connection, current) + "expect message " + syntax.Quote(a.Subscription)
	if body := a.Frame.Body; len(body) > maxSavedBody {
		line += " -H content-length:" + strconv.Itoa(len(body))
	} else if !w.differsNextTime(body) {
		line += " --body " + w.literal(string(body))
	}
	if a.Frame.Headers.Get("redelivered") == "true" {
		line += " -H redelivered:true"
	}
	if a.after >= interp.DefaultWait/2 {
		line += " --within " + (a.after + interp.DefaultWait).Round(time.Second).String()
	}
	return line
}
