package assist

import (
	"slices"
	"strings"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/interp"
)

// command is a command that is being typed, with its words sorted into its parameters.
// Unlike params.Call, it may lack some, and nothing in it has been checked.
type command struct {
	*interp.Entry
	given []argument
	// position is that of the parameter that the next plain word is for.
	position int
	// awaited is the flag whose value comes next, or nil.
	awaited *params.Param
	// pastFlags is true after --.
	pastFlags bool
}

// argument is a word with its parameter, which is the zero Param if there is none for it.
type argument struct {
	params.Param
	value syntax.Word
	// lead is the --flag= that the value is attached to, if any.
	lead string
}

// commandOf returns nil unless the words start with a command's whole name.
func commandOf(table *interp.Table, words []syntax.Word) *command {
	for length := min(2, len(words)); length > 0; length-- {
		name := words[0].String()
		if length == 2 {
			name += " " + words[1].String()
		}
		if e := table.Find(name); e != nil {
			c := &command{Entry: e}
			for _, word := range words[length:] {
				c.add(word)
			}
			return c
		}
	}
	return nil
}

// atFlag reports whether a word that came next would be a flag's name, or the start of one.
func (c *command) atFlag(word syntax.Word) bool {
	bare := word.Bare()
	isNumber := len(bare) > 1 && '0' <= bare[1] && bare[1] <= '9'
	return c.awaited == nil && !c.pastFlags && strings.HasPrefix(bare, "-") && !isNumber
}

// add sorts the next word, and returns what it is.
func (c *command) add(word syntax.Word) argument {
	next := argument{value: word}
	switch {
	case c.awaited != nil:
		next.Param, c.awaited = *c.awaited, nil
	case c.atFlag(word):
		written, attached, hasValue := strings.Cut(word.Bare(), "=")
		flag, known := c.Flag(written)
		c.pastFlags = word.String() == "--"
		if known && flag.Kind != params.Switch && !hasValue {
			c.awaited = &flag
			return argument{}
		}
		next = argument{Param: flag, value: append(syntax.Plain(attached), word[1:]...), lead: written + "="}
	case c.position < len(c.Params):
		if c.Skips(c.position, word) {
			c.position++
		}
		next.Param = c.Params[c.position]
		if !next.Repeated {
			c.position++
		}
	}
	c.given = append(c.given, next)
	return next
}

// word returns the first word that was given for a parameter.
func (c *command) word(name string) (_ syntax.Word, given bool) {
	for _, a := range c.given {
		if a.Name == name {
			return a.value, true
		}
	}
	return nil, false
}

func (c *command) has(name string) bool {
	_, given := c.word(name)
	return given
}

// pairs returns the name:value or name=value words of one kind, but for one that has no separator yet.
func (c *command) pairs(kind params.Kind, separator string) (pairs []syntax.Pair) {
	for _, a := range c.given {
		if pair, isPair := a.value.Split(separator); isPair && a.Kind == kind {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// awaits reports whether an argument that is still to come may name a queue, or an exchange.
func (c *command) awaits(kind params.Kind) bool {
	return slices.ContainsFunc(c.Params[c.position:], func(p params.Param) bool { return p.Kind == kind || p.Kind == params.Destination })
}

// inOtherShell reports whether the cursor is in a command for the user's shell, after ! or |.
func inOtherShell(at syntax.Cursor) bool {
	words := append(slices.Clip(at.Words), at.Word)
	startsPipe := func(w syntax.Word) bool { return strings.HasPrefix(w.Bare(), "|") }
	return strings.HasPrefix(words[0].Bare(), "!") || slices.ContainsFunc(words, startsPipe)
}

// isOutlet reports whether a word starts what the prompt gives to a file or to another program.
func isOutlet(word syntax.Word) bool { return strings.IndexAny(word.Bare(), "|>") == 0 }
