package params

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/like"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/text/wording"
)

// Call is a command's words, sorted into its parameters. Its variables are not yet expanded.
type Call struct {
	spec  *Spec
	given []given
}

// given is one value of a call, with the parameter that it is for.
type given struct {
	param *Param
	// pair has no Name unless the kind has a separator.
	pair syntax.Pair
}

// Bind sorts the words that follow the command's name. Values without variables are checked at
// once, so that a script fails before its first step. commandLine admits the flags that are only for it.
func (s *Spec) Bind(words []syntax.Word, commandLine bool) (*Call, error) {
	call := &Call{spec: s}
	var positional []syntax.Word
	all := words
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		switch bare := word.Bare(); {
		case bare == "--" && len(word) == 1:
			positional = append(positional, words...)
			words = nil
		case syntax.IsFlag(bare):
			rest, err := s.bindFlag(call, word, words, commandLine)
			if err != nil {
				return nil, err
			}
			if last := call.given[len(call.given)-1]; last.param.Kind == Header {
				if err := s.checkHeaderSpace(last.pair, all, len(all)-len(rest), commandLine); err != nil {
					return nil, err
				}
			}
			words = rest
		case s.FlagsFirst:
			positional = append([]syntax.Word{word}, words...)
			words = nil
		default:
			positional = append(positional, word)
		}
	}
	return call, s.bindPositional(call, positional)
}

// Positional returns the words that are neither flags nor their values. It checks nothing.
func (s *Spec) Positional(words []syntax.Word) (positional []syntax.Word) {
	for i := 0; i < len(words); i++ {
		bare := words[i].Bare()
		if bare == "--" && len(words[i]) == 1 {
			return append(positional, words[i+1:]...)
		}
		if s.FlagsFirst && !syntax.IsFlag(bare) {
			return words[i:]
		}
		if !syntax.IsFlag(bare) {
			positional = append(positional, words[i])
		} else if flag, known := s.Flag(bare); known && flag.Kind != Switch {
			i++
		}
	}
	return positional
}

// bindFlag adds one flag to the call, and returns the words that are left after its value.
func (s *Spec) bindFlag(call *Call, word syntax.Word, rest []syntax.Word, commandLine bool) ([]syntax.Word, error) {
	written, attached, hasValue := strings.Cut(word.Bare(), "=")
	flag, known := s.Flag(written)
	value := append(syntax.Plain(attached), word[1:]...)
	switch {
	case !known:
		seeHelp := "; see help " + s.Name + ", and quote text that starts with a dash"
		hint := cmp.Or(wording.DidYouMean(written, s.FlagNames()), seeHelp)
		return nil, fmt.Errorf("%s has no flag %s%s", s.Name, written, hint)
	case flag.CommandLine && !commandLine:
		return nil, fmt.Errorf("%s is for `stompsh %s` on the command line; "+
			"here, follow the step with: expect message --count N --within D", written, s.Name)
	case !flag.Repeated && call.Has(flag.Name):
		return nil, fmt.Errorf("%s is given twice; keep one", written)
	case flag.Kind == Switch && hasValue:
		return nil, fmt.Errorf("%s takes no value", written)
	case flag.Kind != Switch && !hasValue:
		if len(rest) == 0 {
			return nil, fmt.Errorf("%s needs a value: %s", written, flag.FlagUsage())
		}
		value, rest = rest[0], rest[1:]
	}
	return rest, call.add(&flag, value)
}

func (s *Spec) bindPositional(call *Call, words []syntax.Word) error {
	for i := range s.Params {
		p := &s.Params[i]
		if len(words) == 0 && !p.Optional {
			return fmt.Errorf("%s needs %s; usage: %s", s.Name, p.Name, s.Usage())
		}
		for len(words) > 0 && !s.Skips(i, words[0]) {
			if err := call.add(p, words[0]); err != nil {
				return err
			}
			words = words[1:]
			if !p.Repeated {
				break
			}
		}
	}
	if len(words) > 0 {
		hint := "usage: " + s.Usage()
		if strings.HasPrefix(words[0].Bare(), "#") {
			hint = "a comment needs a line of its own"
		}
		return fmt.Errorf("%s has %s too many; %s", s.Name, wording.Count(len(words), "word"), hint)
	}
	return nil
}

// Skips reports whether the optional parameter at i is left out, because the word is the arg=value that follows it.
func (s *Spec) Skips(i int, word syntax.Word) bool {
	beforeArguments := i+1 < len(s.Params) && s.Params[i+1].Kind == Argument
	return s.Params[i].Optional && beforeArguments && strings.Contains(word.Bare(), "=")
}

func (c *Call) add(p *Param, word syntax.Word) error {
	if p.Kind == JQ {
		word = word.WithQuotedVariables()
	}
	g := given{param: p, pair: syntax.Pair{Value: word}}
	if separator := p.Kind.separator(); separator != "" {
		pair, ok := word.Split(separator)
		if !ok || pair.Name.String() == "" {
			return fmt.Errorf("%q must have the form %s", word, p.Kind)
		}
		g.pair = pair
	}
	c.given = append(c.given, g)
	if _, literal := word.Literal(); literal {
		_, err := g.expand(nil)
		return err
	}
	if p.Kind == JQ {
		return checkJQ(p, word)
	}
	if p.Kind == Pattern {
		return p.labelled(like.CheckWord(word))
	}
	return nil
}

// Parts returns the parts of all its words, with the variables inside a quoted jq expression.
func (c *Call) Parts() (parts syntax.Word) {
	for _, g := range c.given {
		parts = append(append(parts, g.pair.Name...), g.pair.Value...)
	}
	return parts
}

// Variables returns the names of the variables among its Parts.
func (c *Call) Variables() []string { return c.Parts().Variables() }

// Has reports whether the flag or argument was given.
func (c *Call) Has(name string) bool {
	c.spec.mustDeclare(name)
	return slices.ContainsFunc(c.given, func(g given) bool { return g.param.Name == name })
}

// Words returns what was given for a parameter: for a pair, its name.
func (c *Call) Words(name string) (words []syntax.Word) {
	c.spec.mustDeclare(name)
	for _, g := range c.given {
		if g.param.Name != name {
			continue
		}
		if g.pair.Name != nil {
			words = append(words, g.pair.Name)
		} else {
			words = append(words, g.pair.Value)
		}
	}
	return words
}

// Literal returns a parameter's first value. It reports false if there is none, or it has a variable in it.
func (c *Call) Literal(name string) (string, bool) {
	words := c.Words(name)
	if len(words) == 0 {
		return "", false
	}
	return words[0].Literal()
}

// AtMostOne refuses a call that has several of the named parameters.
func (c *Call) AtMostOne(names ...string) error {
	for _, name := range names {
		c.spec.mustDeclare(name)
	}
	var found []string
	for _, g := range c.given {
		if slices.Contains(names, g.param.Name) && !slices.Contains(found, g.param.label()) {
			found = append(found, g.param.label())
		}
	}
	if len(found) > 1 {
		return fmt.Errorf("%s cannot go together; keep one", strings.Join(found, " and "))
	}
	return nil
}

// HasKind reports whether any value of a kind was given.
func (c *Call) HasKind(kind Kind) bool {
	return slices.ContainsFunc(c.given, func(g given) bool { return g.param.Kind == kind })
}
