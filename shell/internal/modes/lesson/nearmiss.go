package lesson

import (
	"slices"
	"strconv"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/session/interp"
)

// stray stands in a near miss for a name, a key or a value that the solution does not have.
const stray = "other"

// nearMisses returns answers that differ from a task's solution by one slip. Some may have the same effect as it.
func nearMisses(table *interp.Table, t task) (misses []history) {
	solution := plannedSteps(t.Step)
	for i, st := range solution {
		if len(solution) > 1 {
			misses = append(misses, slices.Concat(solution[:i], solution[i+1:]))
		}
		c, isPlain := commandOf(st)
		if !isPlain {
			continue
		}
		for _, words := range c.slips() {
			if changed := c.stepWith(table, words); changed != nil {
				misses = append(misses, slices.Concat(solution[:i], history{changed}, solution[i+1:]))
			}
		}
		if extra := c.extraBinding(table); extra != nil {
			misses = append(misses, slices.Concat(solution[:i], history{extra}, solution[i:]))
		}
		if name, isLiteral := c.declaredQueue(); isLiteral && t.mentions(name) {
			misses = append(misses, renamed(table, solution, name))
		}
	}
	return misses
}

// command is a step with the words after its command's name, each as it could be typed.
type command struct {
	*interp.Step
	words []string
}

// commandOf reports false for a frame, a block or a deferred step, which are only ever left out.
// So is a step that names a file, since a changed one could write a file that the author never named.
func commandOf(st *interp.Step) (command, bool) {
	if st.Entry == nil || st.Sections != nil || st.Later != nil || st.Call.HasKind(params.File) {
		return command{}, false
	}
	c := command{Step: st}
	nameLength := min(len(strings.Fields(st.Entry.Name)), len(st.Words))
	for _, word := range st.Words[nameLength:] {
		c.words = append(c.words, word.Written())
	}
	return c, true
}

// stepWith returns the command with other words, or nil if the shell would not take them.
func (c command) stepWith(table *interp.Table, words []string) *interp.Step {
	text := strings.Join(slices.Concat([]string{c.Entry.Name}, words), " ")
	if c.On != nil {
		text = "@" + c.On.Written() + " " + text
	}
	script, err := table.NewLoader().Read(strings.NewReader(text), c.Pos.File, c.Path("."))
	if err != nil || len(script.Steps) != 1 {
		return nil
	}
	return &script.Steps[0]
}

// slips returns the command's words, each time with one flag, argument, key or type dropped or changed.
func (c command) slips() (all [][]string) {
	change := func(at int, others []string) {
		for _, other := range others {
			if other != c.words[at] {
				all = append(all, slices.Concat(c.words[:at], []string{other}, c.words[at+1:]))
			}
		}
	}
	drop := func(at, count int) { all = append(all, slices.Concat(c.words[:at], c.words[at+count:])) }

	position := 0
	for at := 0; at < len(c.words); at++ {
		word := c.words[at]
		flag, isFlag := c.Entry.Flag(word)
		switch {
		case isFlag && (flag.Kind == params.Switch || at+1 == len(c.words)):
			drop(at, 1)
		case isFlag:
			drop(at, 2)
			at++
			change(at, otherFlagValues(flag, c.words[at]))
		case strings.Contains(word, "=") && (c.Call.HasKind(params.Argument) || strings.HasPrefix(word, "--")):
			drop(at, 1)
			change(at, otherPairs(word, "="))
		case position < len(c.Entry.Params):
			change(at, otherArguments(c.Entry.Params[position], word))
			position++
		}
	}
	return all
}

func otherFlagValues(flag params.Param, value string) []string {
	switch {
	case flag.Choices != nil:
		return flag.Choices
	case flag.Kind == params.Header:
		return otherPairs(value, ":")
	}
	return otherValues(value)
}

func otherPairs(pair, separator string) (others []string) {
	name, value, _ := strings.Cut(pair, separator)
	for _, other := range otherValues(value) {
		others = append(others, name+separator+other)
	}
	return others
}

var opposites = map[string]string{"all": "any", "any": "all", "true": "false", "false": "true"}

func otherValues(value string) []string {
	if n, err := strconv.Atoi(value); err == nil {
		return []string{strconv.Itoa(max(1, n*2)), strconv.Itoa(n / 2)}
	}
	if opposite, has := opposites[value]; has {
		return []string{opposite}
	}
	return []string{stray}
}

func otherArguments(p params.Param, word string) (others []string) {
	switch {
	case p.Kind == params.ExchangeType:
		return []string{string(broker.Direct), string(broker.Topic), string(broker.Fanout)}
	case p.Name == "KEY":
		return otherPatterns(strings.Trim(word, `'"`))
	case p.Name == "PATTERN":
		return []string{".*"} // A policy then applies to everything.
	case p.Kind == params.Destination:
		start, key := splitKey(strings.Trim(word, `'"`))
		if key == "" {
			return nil
		}
		for _, other := range otherPatterns(key) {
			others = append(others, start+other)
		}
	}
	return others
}

// splitKey cuts a destination before its routing key, which is empty if it has none.
func splitKey(destination string) (start, key string) {
	parts := strings.SplitAfterN(destination, "/", 4)
	if len(parts) == 3 && parts[1] == "topic/" || len(parts) == 4 && parts[1] == "exchange/" {
		key = parts[len(parts)-1]
	}
	return strings.TrimSuffix(destination, key), key
}

// otherPatterns returns a key or a topic pattern, widened and narrowed in each of its words and at its ends.
func otherPatterns(pattern string) []string {
	others := []string{"#", pattern + ".#", "#." + pattern}
	words := strings.Split(pattern, ".")
	for i, word := range words {
		replacements := []string{"*", stray}
		switch word {
		case "*":
			replacements = []string{"#", stray}
		case "#":
			replacements = []string{"*", "*.#"}
		}
		for _, replacement := range replacements {
			others = append(others, strings.Join(slices.Concat(words[:i], []string{replacement}, words[i+1:]), "."))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(others)))
}

// extraBinding returns a further binding between the ends of a bind step, or nil for any other step.
func (c command) extraBinding(table *interp.Table) *interp.Step {
	if c.Entry.Name != "bind" {
		return nil
	}
	words := []string{c.Call.Words("EXCHANGE")[0].Written(), c.Call.Words("QUEUE")[0].Written(), stray}
	if c.Call.HasKind(params.Argument) || c.Call.Has("header") {
		words[2] = stray + "=yes"
	}
	if c.Call.Has("to-exchange") {
		words = append(words, "--to-exchange")
	}
	return c.stepWith(table, words)
}

func (c command) declaredQueue() (name string, isLiteral bool) {
	if !c.Has(interp.DeclaresQueue) || !c.Entry.Declares("NAME") {
		return "", false
	}
	return c.Call.Literal("NAME")
}

// renamed returns a solution in which a queue has another name throughout.
func renamed(table *interp.Table, solution history, name string) history {
	steps := slices.Clone(solution)
	for i, st := range steps {
		c, _ := commandOf(st)
		at := slices.Index(c.words, name)
		if at < 0 {
			continue
		}
		c.words[at] = stray
		if changed := c.stepWith(table, c.words); changed != nil {
			steps[i] = changed
		}
	}
	return steps
}
