package assist

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/session/console"
	"stompsh/shell/internal/session/help"
	"stompsh/shell/internal/session/hints"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

const (
	// completionTimeout is the longest that Tab waits for anything.
	completionTimeout = 150 * time.Millisecond
	maxSuggestions    = 200
)

// Complete returns what Tab offers after the text. own are further words that may start a step.
func (a *Assistant) Complete(before string, own func() []console.Suggestion) console.Completion {
	start := strings.LastIndexAny(before, " \t\n") + 1
	lines := strings.Split(before[:start], "\n")
	c := completion{Assistant: a, word: before[start:]}
	for _, line := range lines[:len(lines)-1] {
		_, _ = c.parser.Line(line) // After a mistake, the parser is ready for a new step.
	}
	a.onSession(func() {
		c.conn = a.Hub.Current
		c.dialogWords = own()
		c.suggest(strings.Fields(lines[len(lines)-1]))
	})
	return console.Completion{Start: start, Suggestions: c.found}
}

// completion gathers the suggestions for one word.
type completion struct {
	*Assistant
	parser syntax.Parser
	dialogWords []console.Suggestion
	conn  *link.Conn
	word  string
	found []console.Suggestion
}

// offer suggests prefix and name, if the word so far starts that way.
func (c *completion) offer(prefix, name, description string) {
	if !strings.HasPrefix(prefix+name, c.word) || len(c.found) >= maxSuggestions || prefix+name == "" {
		return
	}
	if name != "" {
		name = syntax.Quote(name) // a broker's names may hold anything
	}
	text := prefix + name
	c.found = append(c.found, console.Suggestion{Text: text, Description: description, Unfinished: strings.ContainsAny(text[len(text)-1:], ":=/")})
}

func (c *completion) offerAll(prefix string, names []string, suffix string) {
	for _, name := range names {
		c.offer(prefix, name+suffix, "")
	}
}

func (c *completion) suggest(before []string) {
	if len(before) > 0 && strings.HasPrefix(before[0], "@") {
		if named := c.Hub.Find(before[0][1:]); named != nil {
			c.conn = named
			before = before[1:]
		}
	}
	switch {
	case c.parser.InBody():
		// A body is free text.
	case c.parser.Open() && len(before) == 1:
		c.headerValue("", strings.TrimSuffix(before[0], ":"))
	case c.parser.Open():
		c.header(c.parser.Verb())
	case len(before) == 0 && strings.HasPrefix(c.word, "@"):
		c.offerAll("@", c.ConnectionNames(), "")
	case len(before) == 0:
		for _, own := range c.dialogWords {
			c.offer("", own.Text, own.Description)
		}
		c.commands("")
		c.offerAll("", syntax.Verbs, "")
	case slices.Contains(syntax.Verbs, before[0]):
		c.header(frames.Command(before[0]))
	case c.Env.Table.Families[before[0]] != "" && len(before) == 1:
		c.commands(before[0] + " ")
	case c.Env.Table.Families[before[0]] != "":
		c.arguments(c.Env.Table.Find(before[0]+" "+before[1]), before[2:])
	default:
		c.arguments(c.Env.Table.Find(before[0]), before[1:])
	}
}

func (c *completion) commands(prefix string) {
	for _, word := range c.Env.Table.NextWords(prefix) {
		summary := c.Env.Table.Families[word]
		if e := c.Env.Table.Find(prefix + word); e != nil {
			summary = e.Summary
		}
		c.offer("", word, summary)
	}
}

func (c *completion) header(verb frames.Command) {
	if name, _, hasValue := strings.Cut(c.word, ":"); hasValue {
		c.headerValue(name+":", name)
	} else {
		c.offerAll("", hints.KnownHeaders[verb], ":")
	}
}

func (c *completion) headerValue(prefix, name string) {
	switch name {
	case "destination", "reply-to":
		c.destinations(prefix)
	case "exchange", "x-dead-letter-exchange":
		c.offerAll(prefix, c.names.of(c.conn, broker.KindExchange), "")
	case "id", "subscription":
		c.subscriptions(prefix)
	case "ack":
		c.offerAll(prefix, []string{"auto", "client", "client-individual"}, "")
	}
}

func (c *completion) subscriptions(prefix string) {
	for _, s := range c.conn.Subs.List() {
		c.offer(prefix, s.ID, "")
	}
}

func (c *completion) destinations(prefix string) {
	switch typed := strings.TrimPrefix(c.word, prefix); {
	case strings.HasPrefix(typed, "/exchange/"):
		for _, name := range c.names.of(c.conn, broker.KindExchange) {
			if name != "" {
				c.offer(prefix, adapter.Destination(name, "")+"/", "")
			}
		}
	case strings.HasPrefix(typed, "/queue/"), strings.HasPrefix(typed, "/amq/queue/"):
		form, _, _ := strings.Cut(typed, "/queue/")
		for _, name := range c.names.of(c.conn, broker.KindQueue) {
			c.offer(prefix, form+adapter.Destination("", name), "")
		}
	default:
		c.offerAll(prefix, compose.DestinationForms, "")
		c.offerAll(prefix, c.names.of(c.conn, broker.KindQueue), "")
	}
}

// arguments completes a flag, a flag's value or an argument, given the words since the command's name.
func (c *completion) arguments(e *interp.Entry, before []string) {
	if e == nil {
		return
	}
	position := 0
	for i := 0; i < len(before); i++ {
		flag, isFlag := e.Flag(before[i])
		switch {
		case !isFlag:
			position++
		case flag.Kind == params.Switch:
			// It has no value.
		case i == len(before)-1:
			c.value(e, flag)
			return
		default:
			i++ // Skip the flag's value.
		}
	}
	if strings.HasPrefix(c.word, "-") {
		for _, name := range e.FlagNames() {
			flag, _ := e.Flag(name)
			c.offer(name, "", flag.Help)
		}
		return
	}
	last := len(e.Params) - 1
	switch {
	case position <= last:
		c.value(e, e.Params[position])
	case last >= 0 && e.Params[last].Repeated:
		c.value(e, e.Params[last])
	}
}

func (c *completion) value(e *interp.Entry, p params.Param) {
	switch p.Kind {
	case params.Queue:
		c.offerAll("", c.names.of(c.conn, broker.KindQueue), "")
	case params.Exchange:
		c.offerAll("", c.names.of(c.conn, broker.KindExchange), "")
	case params.ExchangeType:
		c.offerAll("", hints.ExchangeTypes, "")
	case params.Destination:
		c.destinations("")
	case params.Subscription:
		c.subscriptions("")
	case params.Connection:
		c.offerAll("", c.ConnectionNames(), "")
	case params.Topic:
		topics := slices.Concat(help.Topics(), c.Env.Table.NextWords(""))
		slices.Sort(topics)
		c.offerAll("", slices.Compact(topics), "")
	case params.Argument:
		c.offerAll("", p.Suggestions, "=")
	case params.File:
		files, _ := filepath.Glob(c.word + "*") // a bad pattern matches nothing
		c.offerAll("", files, "")
	case params.Header:
		if verb := frames.Command(strings.ToUpper(e.Name)); hints.KnownHeaders[verb] != nil {
			c.header(verb)
		} else {
			c.header(frames.Send)
		}
	default:
		c.offerAll("", p.Choices, "")
	}
}
