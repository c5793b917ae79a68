package save

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/standin"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/wording"
)

// This file writes the expect message steps: those that were typed, and one for each other arrival.

// maxSavedBody keeps a body's line, at six bytes for each of its own, within the limit on a line.
const maxSavedBody = syntax.MaxValue/6 - 1024

// maxListedArrivals is how many messages a step can bring before equal ones are folded into a --count.
const maxListedArrivals = 20

// writeArrivals expects the messages of an entry that no typed step takes.
func (w *scriptWriter) writeArrivals(e journalEntry) {
	var previous string
	var repeats int
	for _, a := range e.arrivals {
		m := w.plan.byNumber[a.N]
		isOrigin := w.noteReceived(m)
		if m.typed || m.ignored {
			w.leaveWaiting(m)
			continue
		}
		line := w.expectation(m, e.current)
		line = w.secrets.Replace(line, w.masker.FindInText(line))
		// Messages that may be settled, answered or quoted one by one keep a line each.
		isUsed := m.named || isOrigin
		needsOwnLine := a.Frame.Headers.Has("ack") || a.Frame.Headers.Has("reply-to") || isUsed
		if line == previous && len(e.arrivals) > maxListedArrivals && !needsOwnLine {
			repeats++
			w.lines[len(w.lines)-1].text = fmt.Sprint(line, " --count ", repeats)
		} else {
			w.add(line)
			w.expectations++
			previous = wording.If(!isUsed, "%s", line)
			repeats = 1
		}
		w.noteExpected(a.N)
	}
}

// source is a subscription, or with no name, all those of a connection.
type source struct{ connection, subscription string }

// leaveWaiting notes a message that the script does not take where it comes.
func (w *scriptWriter) leaveWaiting(m *plannedMessage) {
	own := source{m.Connection, m.Subscription}
	w.waiting[own] = append(w.waiting[own], m.N)
	if all := (source{connection: m.Connection}); !m.answered {
		w.waiting[all] = append(w.waiting[all], m.N)
	}
}

// isBehindAnother reports whether a message that came before message n is still waiting at this place in the script.
func (w *scriptWriter) isBehindAnother(from source, n int) bool {
	waiting := w.waiting[from]
	for len(waiting) > 0 && w.taken[waiting[0]] {
		waiting = waiting[1:]
	}
	w.waiting[from] = waiting
	return len(waiting) > 0 && waiting[0] < n
}

// noteExpected says that the last line takes message n, and puts it behind ${message.…}.
func (w *scriptWriter) noteExpected(n int) {
	w.byMessage[n] = len(w.lines) - 1
	w.taken[n] = true
	w.lastExpected = n
}

// expectation returns the expect message step for one arrival.
func (w *scriptWriter) expectation(m *plannedMessage, current string) string {
	line := connectionPrefix(m.Connection, current) + "expect message " + syntax.Quote(m.Subscription) + w.conditions(m)
	if m.outside || w.isBehindAnother(source{m.Connection, m.Subscription}, m.N) {
		line += " --any-order"
	}
	return line + withinFor(m.after)
}

func withinFor(took time.Duration) string {
	return wording.If(took >= interp.DefaultWait/2, " --within %v", (2*took + interp.DefaultWait).Round(time.Second))
}

// conditions returns the flags that tell a message from others, and hold of it in any run.
func (w *scriptWriter) conditions(m *plannedMessage) string {
	flags := w.bodyCondition(m)
	if m.outside {
		flags += w.distinctions(m)
	}
	return flags + wording.If(m.Frame.Headers.Get("redelivered") == "true", " -H redelivered:true")
}

// mayDiffer is false of a body that the shell alone has made, from nothing that changes.
func (w *scriptWriter) mayDiffer(m *plannedMessage) bool {
	body := m.Frame.Body
	if m.outside && !w.wasTyped(body) {
		return true
	}
	return w.differsNextTime(body) || w.holdsReceived(string(body))
}

func (w *scriptWriter) bodyCondition(m *plannedMessage) string {
	body, text := m.Frame.Body, m.text()
	mayDiffer := w.mayDiffer(m)
	if max(len(body), len(text)) > maxSavedBody {
		return wording.If(!mayDiffer, " -H content-length:%d", len(body))
	}
	switch {
	case !mayDiffer:
	case isContainer(text):
		pattern, _ := match.Loosen(text)
		return " --like " + w.jsonWord(pattern)
	default:
		pattern, loosened := match.LoosenText(strings.ToValidUTF8(string(text), " "))
		if loosened {
			// A pattern cannot hold bytes that are no text, nor a value that has to stay out of the script.
			return wording.If(utf8.Valid(text) && !w.hidesValueIn(string(text)), " --match %s", syntax.Quote(pattern))
		}
	}
	return " --body " + w.literal(string(body))
}

// text returns the body as conditions see it.
func (a *arrival) text() []byte {
	if decoded, err := a.Decode(); err == nil {
		return decoded.Bytes
	}
	return a.Frame.Body
}

func isContainer(text []byte) bool {
	return json.Valid(text) && gjson.ParseBytes(text).Type == gjson.JSON
}

// jsonWord is literal for a pattern of JSON, which needs no quotes.
func (w *scriptWriter) jsonWord(pattern string) string {
	if word, ok := standin.InJSON(pattern, w.valuesIn(pattern), w.variableFor); ok {
		return word
	}
	return w.literal(pattern)
}

// hidesValueIn reports whether a text has a secret, or a value from the environment.
func (w *scriptWriter) hidesValueIn(text string) bool {
	isHidden := func(value string) bool { return w.variableFor[value] != "" && strings.Contains(text, value) }
	return len(w.masker.FindInText(text)) > 0 || slices.ContainsFunc(w.otherValues, func(value string) bool {
		return isHidden(value) && !match.Changes("", value)
	})
}

// maxKinds limits how many kinds of message of one subscription are compared with each other.
const maxKinds = 50

// kind stands for the messages of a subscription that have one destination, and one body but for its ids and times.
type kind struct {
	destination, pattern string
	sample               []byte
}

func kindOf(m *plannedMessage) kind {
	k := kind{destination: m.Frame.Headers.Get("destination"), sample: m.text()}
	if isContainer(k.sample) {
		k.pattern, _ = match.Loosen(k.sample)
	} else {
		k.pattern, _ = match.LoosenText(strings.ToValidUTF8(string(k.sample), " "))
	}
	return k
}

// kindsFrom returns the kinds of message that have come by a subscription.
func (w *scriptWriter) kindsFrom(from source) []kind {
	if w.kinds == nil {
		w.kinds = map[source][]kind{}
		for _, m := range w.plan.messages {
			own := source{m.Connection, m.Subscription}
			if known := w.kinds[own]; m.outside && len(known) < maxKinds && len(m.Frame.Body) <= maxSavedBody {
				k := kindOf(m)
				if !slices.ContainsFunc(known, func(other kind) bool { return other.destination == k.destination && other.pattern == k.pattern }) {
					w.kinds[own] = append(known, k)
				}
			}
		}
	}
	return w.kinds[from]
}

// distinctions returns the flags that keep an expectation in any order from taking another's message.
// That could happen where the other has the same body, or only has further fields, which --like ignores.
func (w *scriptWriter) distinctions(m *plannedMessage) (flags string) {
	kinds := w.kindsFrom(source{m.Connection, m.Subscription})
	if len(kinds) < 2 || len(m.Frame.Body) > maxSavedBody {
		return ""
	}
	own := kindOf(m)
	sameBody := func(other kind) bool { return other.pattern == own.pattern && other.destination != own.destination }
	// A digit may be part of an id.
	if steady := strings.ReplaceAll(own.destination, w.variables.Run(), ""); slices.ContainsFunc(kinds, sameBody) &&
		!strings.ContainsAny(steady, "0123456789") && !match.Changes("", steady) {
		flags = " -H " + w.literal("destination:"+own.destination)
	}
	hasMore := func(other kind) bool {
		return other.pattern != own.pattern && isContainer(other.sample) && match.IsLike(own.pattern, other.sample)
	}
	if isContainer(own.sample) && slices.ContainsFunc(kinds, hasMore) {
		flags += fmt.Sprintf(" --where '[.json | paths] | length == %d'", countPaths(gjson.ParseBytes(own.sample)))
	}
	return flags
}

// countPaths counts the fields and elements of a value, at any depth.
func countPaths(value gjson.Result) (count int) {
	if value.Type == gjson.JSON {
		for _, member := range value.ForEach {
			count += 1 + countPaths(member)
		}
	}
	return count
}

var countFlag = lazy.Regexp(`[ \t]--count[ \t=]+\S+`)

// writeTyped writes an expectation that was typed. It adds only what a replay needs in order to take the same messages.
// text is the step, and rivals are the messages that may come in its way.
func (w *scriptWriter) writeTyped(e journalEntry, text string, rivals []*plannedMessage) {
	call, matched := e.step.Call, e.taking.Matched
	taken := w.plan.numbered(matched)
	for _, n := range e.taking.Skipped {
		w.taken[n] = w.taken[n] || w.plan.byNumber[n] != nil && w.plan.byNumber[n].ignored
	}
	// A message that a later step uses needs a line of its own, to be behind ${message.…}.
	isUsed := func(m *plannedMessage) bool { return m.N != matched[len(matched)-1] && (m.named || w.isOrigin[m.N]) }
	oneByOne := slices.ContainsFunc(taken, isUsed) && len(countFlag().FindAllString(text, 2)) == 1
	if oneByOne {
		text = countFlag().ReplaceAllString(text, "")
	}
	isBehind := false
	for _, n := range matched {
		isBehind = isBehind || w.isBehindAnother(source{e.on, e.taking.Subscription}, n)
		w.taken[n] = true
	}
	conditions := ""
	if len(taken) == 1 {
		conditions = withoutFlagsOf(call.Has, w.conditions(taken[0]))
	}
	// A step without conditions would take any message, and one with only a snapshot cannot have --any-order.
	chooses := call.Has("schema") || slices.ContainsFunc(match.Flags, func(f params.Param) bool { return call.Has(f.Name) })
	needsAnyOrder := !call.Has("any-order") && !call.Has("skip") && (isBehind || len(rivals) > 0) && (chooses || conditions != "")
	if needsAnyOrder {
		text += " --any-order"
	}
	waiting := w.waiting[source{e.on, e.taking.Subscription}]
	others := append(w.plan.numbered(waiting[max(0, len(waiting)-maxRivals):]), rivals...)
	// Taking an ignored message in place of another does no harm, unless a later step uses one of the two.
	isQuoted := slices.ContainsFunc(taken, func(m *plannedMessage) bool { return m.named || w.isOrigin[m.N] })
	mayTakeRival := slices.ContainsFunc(others, func(m *plannedMessage) bool {
		matters := isQuoted || !m.ignored || w.isOrigin[m.N]
		return !m.typed && !w.taken[m.N] && e.taking.Wants(m.Message) && (matters || w.noteReceived(m))
	})
	if mayTakeRival || needsAnyOrder && !chooses {
		text += conditions
	}
	if len(taken) > 0 {
		text += w.allowTime(e, taken[len(taken)-1])
	}
	text = w.withoutSecrets(text)
	for i, n := range matched {
		if oneByOne || i == len(matched)-1 {
			w.add(text)
			w.expectations++
			w.noteExpected(n)
		}
	}
}

var singleFlag = lazy.Regexp(`^ --(body|like|match) | --(where) '\[\.json `)

// withoutFlagsOf returns generated conditions, or none if the typed step has one of their flags, which it can have only once.
func withoutFlagsOf(has func(flag string) bool, conditions string) string {
	for _, m := range singleFlag().FindAllStringSubmatch(conditions, -1) {
		if has(m[1] + m[2]) {
			return ""
		}
	}
	return conditions
}

// allowTime makes up for the time that a message took before its expectation was typed.
// It returns a --within to add, or else sleeps, so that the typed limit keeps its meaning.
func (w *scriptWriter) allowTime(e journalEntry, m *plannedMessage) string {
	if m.N > e.lastBefore || e.unsteady {
		return ""
	}
	if !e.step.Call.Has("within") {
		return withinFor(m.after)
	}
	written, _ := e.step.Call.Literal("within")
	if within, _ := time.ParseDuration(written); m.outside && within < timeFor(m.after) {
		w.add(fmt.Sprint("sleep ", timeFor(m.after)))
	}
	return ""
}
