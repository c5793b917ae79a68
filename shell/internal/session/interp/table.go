package interp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/text/wording"
)

// Table holds every command.
type Table struct {
	Groups []Group
	// Families sums up the commands that share a first word, by that word.
	Families map[string]string
	// Aliases maps short words that run to the names of their commands.
	Aliases map[string]string
	// OtherNames maps words that do not run to the command that people who come from other tools mean by them.
	OtherNames map[string]string
	// RunFrame runs a typed frame.
	RunFrame Handler
}

// Group is the commands that help lists under one title.
type Group struct {
	Title   string
	Entries []*Entry
	// ScriptOnly keeps the group off the command line, where it would have no effect.
	ScriptOnly bool
}

// Find returns the command of that name or alias, or nil.
func (t *Table) Find(name string) *Entry {
	name = cmp.Or(t.Aliases[name], name)
	for _, g := range t.Groups {
		for _, e := range g.Entries {
			if e.Name == name {
				return e
			}
		}
	}
	return nil
}

// AliasesOf returns the short words for a command, in alphabetical order.
func (t *Table) AliasesOf(e *Entry) []string {
	var words []string
	for word, name := range t.Aliases {
		if name == e.Name {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return words
}

// NextWords returns the words that can follow prefix, which is empty or a family's name and a space.
func (t *Table) NextWords(prefix string) []string {
	var words []string
	for _, g := range t.Groups {
		for _, e := range g.Entries {
			rest, follows := strings.CutPrefix(e.Name, prefix)
			word, _, _ := strings.Cut(rest, " ")
			if follows && !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
	}
	return words
}

// StartsStep reports whether a step can begin with the word.
func (t *Table) StartsStep(word string) bool {
	return strings.HasPrefix(word, "@") ||
		slices.Contains(syntax.Verbs, word) ||
		t.Aliases[word] != "" ||
		slices.Contains(t.NextWords(""), word)
}

// match returns the command that words start with, and the words that follow its name.
func (t *Table) match(words []syntax.Word) (*Entry, []syntax.Word, error) {
	first := words[0].String()
	if t.Families[first] == "" {
		e := t.Find(first)
		if e == nil {
			return nil, nil, t.unknownCommand(first)
		}
		if e.Has(HeadsFamily) && len(words) > 1 {
			if member := t.Find(first + " " + words[1].String()); member != nil {
				return member, words[2:], nil
			}
		}
		return e, words[1:], nil
	}
	if len(words) > 1 {
		if e := t.Find(first + " " + words[1].String()); e != nil {
			return e, words[2:], nil
		}
	}
	seconds := t.NextWords(first + " ")
	hint := "; it takes one of: " + strings.Join(seconds, ", ")
	if len(words) == 1 {
		return nil, nil, fmt.Errorf("%s is only half a command%s", first, hint)
	}
	second := words[1].String()
	hint = cmp.Or(wording.DidYouMean(second, seconds), hint)
	return nil, nil, fmt.Errorf("unknown command \"%s %s\"%s", first, second, hint)
}

func (t *Table) unknownCommand(word string) error {
	if strings.HasPrefix(word, "!") {
		return errors.New("!COMMAND runs a command only at the prompt")
	}
	if at := strings.IndexAny(word, "|>"); at > 0 && t.Find(word[:at]) != nil {
		return fmt.Errorf("unknown command %.60q; at the prompt, put a space before the %c", word, word[at])
	}
	if name, _, isHeader := strings.Cut(word, ":"); isHeader {
		return fmt.Errorf("%q looks like a header, but no frame is open; "+
			"headers follow an upper-case verb such as SUBSCRIBE, with no blank line between", name+":")
	}
	if name, _, isPair := strings.Cut(word, "="); isPair {
		return fmt.Errorf("%q is no command; a variable is set with: set NAME VALUE", name+"=")
	}
	if meant, known := t.OtherNames[word]; known {
		return fmt.Errorf("unknown command %q; did you mean %s?", word, meant)
	}
	likely, unlikely := t.NextWords(""), syntax.Verbs
	if word == strings.ToUpper(word) {
		likely, unlikely = unlikely, likely
	}
	hint := cmp.Or(wording.DidYouMean(word, likely), wording.DidYouMean(word, unlikely), "; help lists them")
	return fmt.Errorf("unknown command %.60q%s", word, hint)
}
