package standin

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/text/fallback"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

// Secrets gives each secret of a script an environment variable. Its zero value has none yet.
type Secrets struct {
	// Values holds the secrets, in the order of their variables.
	Values []string
}

// Variable returns the environment variable of the secret at an index of Values.
func Variable(index int) string { return "STOMPSH_SECRET" + wording.If(index > 0, "_%d", index+1) }

// Advice says what the script needs in order to run, or is empty if it has no secrets.
func (s *Secrets) Advice() string {
	var names []string
	for i := range s.Values {
		names = append(names, Variable(i))
	}
	separator := " and "
	if len(names) > 2 {
		separator = ", "
	}
	return wording.If(len(names) > 0, "takes its passwords from the environment; set %s before running it", strings.Join(names, separator))
}

// Comment is the Advice as a line of the script.
func (s *Secrets) Comment() string {
	return wording.If(len(s.Values) > 0, "# This script %s.\n", s.Advice())
}

// variable matches one as far as its end or its default, which may hold a secret.
var variable = lazy.Regexp(`\$\{([^}]*?)(?:\}|:-)`)

// Replace returns a step with an environment variable in place of each span, which must be in order.
func (s *Secrets) Replace(step string, spans []secret.Span) string {
	written := len(step)
	for _, span := range aroundVariables(step, spans) {
		shift := len(step) - written
		step = s.replaceOne(step, step[:span.Start+shift], step[span.End+shift:])
	}
	return step
}

// aroundVariables splits the spans at a step's variables, which must go on being expanded.
func aroundVariables(step string, spans []secret.Span) (pieces []secret.Span) {
	if len(spans) == 0 {
		return nil
	}
	used := usedVariables(step)
	add := func(start, end int) {
		if start < end && strings.Trim(step[start:end], `'" `) != "" {
			pieces = append(pieces, secret.Span{Start: start, End: end})
		}
	}
	for _, span := range spans {
		for _, at := range used {
			if at[1] > span.Start && at[0] < span.End {
				add(span.Start, at[0])
				span.Start = at[1]
			}
		}
		add(span.Start, span.End)
	}
	return pieces
}

// usedVariables returns where a step's variables are, less their defaults. What only looks like one, as in single quotes, is left out.
func usedVariables(step string) [][]int {
	steps, _ := syntax.Parse(strings.NewReader(step), "") // A mistake leaves none.
	var used []string
	for _, st := range steps {
		used = append(used, st.Variables()...)
	}
	places := slices.DeleteFunc(variable().FindAllStringSubmatchIndex(step, -1), func(at []int) bool {
		return !slices.Contains(used, step[at[2]:at[3]])
	})
	var addEnds func(start, end int)
	addEnds = func(start, end int) {
		for _, d := range fallback.In(step[start:end]) {
			if slices.Contains(used, d.Name) {
				places = append(places, []int{start + d.End, start + d.End + len("}")})
				addEnds(start+d.Start, start+d.End)
			}
		}
	}
	addEnds(0, len(step))
	slices.SortFunc(places, func(a, b []int) int { return a[0] - b[0] })
	return places
}

// replaceOne replaces what lies between a step's head and its tail. It tries each way in which that may be quoted.
func (s *Secrets) replaceOne(step, head, tail string) string {
	written := step[len(head) : len(step)-len(tail)]
	if strings.HasSuffix(head, fallback.Separator) && strings.HasPrefix(tail, "}") {
		return head + "${" + s.variableOf(strings.Trim(written, `'"`)) + "}" + tail
	}
	readings := []string{written}
	for _, quoted := range []string{written, `"` + written + `"`, "$'" + written + "'", written + `"`, `"` + written} {
		if words := expandedWords("set "+quoted, nil); len(words) == 2 {
			readings = append(readings, words[1])
		}
	}
	var unescaped string
	if json.Unmarshal([]byte(`"`+written+`"`), &unescaped) == nil {
		readings = append(readings, unescaped)
	}
	meaning := expandedWords(step, nil)
	for _, value := range readings {
		for _, format := range append(slices.Clip(formats), `"${%s}`, `${%s}"`) {
			candidate := head + fmt.Sprintf(format, "env.TRIAL") + tail
			if len(meaning) > 0 && slices.Equal(expandedWords(candidate, map[string]string{"env.TRIAL": value}), meaning) {
				return head + fmt.Sprintf(format, s.variableOf(value)) + tail
			}
		}
	}
	// A JSON string with an escape that it need not have, such as \/, keeps its bytes only if it is replaced whole.
	if strings.HasSuffix(head, `"`) && strings.HasPrefix(tail, `"`) {
		before, whole, after := head[:len(head)-1], `"`+written+`"`, tail[1:]
		if len(meaning) > 0 && slices.Equal(expandedWords(before+"${env.TRIAL}"+after, map[string]string{"env.TRIAL": whole}), meaning) {
			return before + "${" + s.variableOf(whole) + "}" + after
		}
	}
	// Even where no way of writing it means quite the same, the secret must go.
	return head + "${" + s.variableOf(written) + "}" + tail
}

func (s *Secrets) variableOf(value string) string {
	if !slices.Contains(s.Values, value) {
		s.Values = append(s.Values, value)
	}
	return "env." + Variable(slices.Index(s.Values, value))
}
