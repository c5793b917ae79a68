package save

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/lang/standin"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/match"
)

// alias returns a variable that holds part of a message, setting it right after that message's expectation.
func (w *scriptWriter) alias(o origin) string {
	if w.aliases[o] == "" {
		w.aliases[o] = fmt.Sprint("m", o.n, "-", len(w.aliases)+1)
		if o.n < 0 {
			w.aliases[o] = fmt.Sprint("answer-", len(w.aliases))
		}
		w.lines[w.byMessage[o.n]].text += fmt.Sprintf("\nset %s \"${%s}\"", w.aliases[o], o.variable)
	}
	return w.aliases[o]
}

// hasLine reports whether the line that receives an origin has been written.
func (w *scriptWriter) hasLine(o origin) bool {
	_, written := w.byMessage[o.n]
	return written
}

// variableOf returns the variable to write in place of a generated name, or "" if there is none.
func (w *scriptWriter) variableOf(name string) string {
	if o, known := w.origins[name]; known && w.variableFor[name] == "" && w.hasLine(o) {
		return w.alias(o)
	}
	return w.variableFor[name]
}

// replaceWithVariable makes later lines write the variable in place of the value.
// Very short values are left alone, because they would turn up by chance.
func (w *scriptWriter) replaceWithVariable(value, variable string) {
	if len(value) >= 4 {
		w.standIn(value, variable)
	}
}

// withoutSecrets replaces each secret in a step with an environment variable.
func (w *scriptWriter) withoutSecrets(text string) string {
	text = w.secrets.Replace(text, w.masker.FindInStep(text))
	for i, value := range w.secrets.Values {
		w.replaceWithVariable(value, "env."+standin.Variable(i))
	}
	return text
}

// literal quotes text, with variables in place of whatever differs from run to run or is secret.
func (w *scriptWriter) literal(text string) string {
	if text == "" {
		return "''"
	}
	values := w.valuesIn(text)
	isEscaped := func(value string) bool {
		escaped := syntax.EscapeJSON(value)
		return escaped != value && strings.Contains(text, escaped)
	}
	if slices.ContainsFunc(values, isEscaped) {
		if word, ok := standin.InJSON(text, values, w.variableFor); ok {
			return word
		}
	}
	return w.quoteAround(text, values)
}

// valuesIn returns the values that have variables, and may be in a text. The longest come first.
func (w *scriptWriter) valuesIn(text string) []string {
	values := slices.Clone(w.otherValues)
	for _, name := range match.GeneratedName().FindAllString(text, -1) {
		if w.variableFor[name] != "" {
			values = append(values, name)
		}
	}
	slices.SortFunc(values, longestFirst)
	return values
}

func longestFirst(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }

// standIn has a variable written in place of a value.
func (w *scriptWriter) standIn(value, variable string) {
	if w.variableFor[value] == "" && match.GeneratedName().FindString(value) != value {
		w.otherValues = append(w.otherValues, value)
	}
	w.variableFor[value] = variable
}

// quoteAround writes the values in text as their variables, and quotes the pieces between them.
func (w *scriptWriter) quoteAround(text string, values []string) string {
	if text == "" {
		return ""
	}
	at := slices.IndexFunc(values, func(value string) bool { return strings.Contains(text, value) })
	if at < 0 {
		return syntax.Quote(text)
	}
	pieces := strings.Split(text, values[at])
	for i, piece := range pieces {
		pieces[i] = w.quoteAround(piece, values[at+1:])
	}
	return strings.Join(pieces, "${"+w.variableFor[values[at]]+"}")
}

// writeLocals sets the variables that a step had from a loop or a source step, since those steps are not saved.
// It returns the steps that give the variables which they hid their values back.
func (w *scriptWriter) writeLocals(e journalEntry) (restore []string) {
	used := e.variables()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(used))) {
		name, value, local := localFor(name, e.locals)
		if !local {
			continue
		}
		set := "set " + name + " " + w.literal(value)
		if !runsProgram(e.step.Undeferred()) {
			set = w.withReceivedIDs(set)
		}
		back := fmt.Sprintf(`set %s "${outer.%[1]s}"`, name)
		if slices.Contains(e.hidden, name) && !slices.Contains(restore, back) {
			w.add(fmt.Sprintf(`set outer.%s "${%[1]s}"`, name))
			restore = append(restore, back)
		}
		w.add(w.withoutSecrets(set))
	}
	return restore
}

// localFor returns what to set so that a variable has its value. Of a table's row that is the one field,
// where its name allows, since the others may be secrets.
func localFor(variable string, locals map[string]string) (name, value string, local bool) {
	if value, local = locals[variable]; local {
		return variable, value, interp.CheckVariableName(variable) == nil
	}
	family, path, _ := strings.Cut(variable, ".")
	row, local := locals[family]
	if field := match.JSONAt([]byte(row), path); field.Exists() && interp.CheckVariableName(variable) == nil {
		return variable, match.JSONText(field), true
	}
	return family, row, local
}

// freshValues matches what the shell's variables give that is different in each run.
var freshValues = map[string]func() *regexp.Regexp{
	"uuid":     lazy.Regexp(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`),
	"now":      match.Timestamp,
	"now.unix": lazy.Regexp(`\d{10}`),
}

// noteVariables keeps the values of those that are secret, or differ from run to run, out of later lines.
func (w *scriptWriter) noteVariables(names []string) {
	for _, name := range names {
		if inEnvironment, ok := strings.CutPrefix(name, "env."); ok {
			w.replaceWithVariable(os.Getenv(inEnvironment), name)
		}
		if fresh := freshValues[name]; fresh != nil && !slices.Contains(w.fresh, fresh()) {
			w.fresh = append(w.fresh, fresh())
		}
	}
}

// differsNextTime reports whether a body seems to hold a ${uuid} or a ${now} that the script has used.
func (w *scriptWriter) differsNextTime(body []byte) bool {
	return slices.ContainsFunc(w.fresh, func(fresh *regexp.Regexp) bool { return fresh.Match(body) })
}
