package lint

import (
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/text/wording"
)

var (
	exchangeArguments = []string{"alternate-exchange", "x-delayed-type", "hash-header", "hash-property"}
	bindingArguments  = []string{"x-match"}
)

// speller knows the arguments of one kind of thing, and remembers what it has made of other names.
type speller struct {
	known []string
	meant map[string]string
}

func newSpeller(known []string) speller { return speller{known, map[string]string{}} }

var punctuation = strings.NewReplacer("-", "", "_", "")

// bare drops what people get wrong: the x-, the punctuation and the case.
func bare(name string) string {
	name = strings.ToLower(name)
	return punctuation.Replace(strings.TrimPrefix(strings.TrimPrefix(name, "x-"), "x_"))
}

// correct returns the argument that a name is a slip for, or "".
func (s speller) correct(name string) string {
	meant, seen := s.meant[name]
	if seen || slices.Contains(s.known, name) {
		return meant
	}
	const longEnoughForTwo = 12
	for _, known := range s.known {
		allowed := 1
		if len(bare(known)) >= longEnoughForTwo {
			allowed = 2
		}
		if len(name) < 2*len(known) && wording.Distance(bare(name), bare(known)) <= allowed {
			meant = known
			break
		}
	}
	s.meant[name] = meant
	return meant
}

func (c *checker) checkArguments() {
	check := func(s speller, kind, name string, arguments broker.Table) {
		for _, f := range arguments {
			if meant := s.correct(f.Name); meant != "" && arguments.Get(meant) == nil {
				c.find(finding.MisspelledArgument, kind+" "+name, "the broker ignores its argument %s; write %s", f.Name, meant)
			}
		}
	}
	ofQueues, ofExchanges := newSpeller(engine.QueueArguments()), newSpeller(exchangeArguments)
	if c.Broker.Rules.LavinMQ {
		ofExchanges.known = append(slices.Clip(ofExchanges.known), "x-alternate-exchange")
	}
	for _, q := range c.Queues {
		check(ofQueues, "queue", q.Name, q.Arguments)
	}
	for _, x := range c.Exchanges {
		check(ofExchanges, "exchange", x.Name, x.Arguments)
	}
	// A headers binding's other arguments are the user's own, so only a name that starts like x-match is looked at.
	ofBindings := newSpeller(bindingArguments)
	for _, b := range c.Bindings {
		if len(b.Arguments) > 0 && c.TypeOf(b.Source) == broker.Headers {
			prefixed := slices.DeleteFunc(slices.Clone(b.Arguments), func(f broker.Field) bool { return !strings.HasPrefix(strings.ToLower(f.Name), "x") })
			check(ofBindings, "binding", render.Arrow(b), prefixed)
		}
	}
}
