package assist

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/console/editor"
	"stompsh/shell/internal/session/help"
	"stompsh/shell/internal/session/hints"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/secret"
)

// tabTimeout is the longest that Tab waits for a broker.
const tabTimeout = 150 * time.Millisecond

// completion works out what Tab offers at one cursor.
type completion struct {
	*Assistant
	menu
	before string
	at     syntax.Cursor
	vhost  inspect.Vhost
}

// Complete returns what Tab offers after a text. own returns further words that may start a step, on the session's goroutine.
func (a *Assistant) Complete(before string, own func() []editor.Suggestion) editor.Completion {
	ctx, cancel := context.WithTimeout(context.Background(), a.patience)
	defer cancel()
	at := syntax.CursorAfter(before)
	typed, literal := at.Word.Literal()
	c := completion{Assistant: a, before: before, at: at}
	c.menu = menu{secrets: a.secrets, start: at.Start, typed: typed, write: asWord}
	if at.Place == syntax.Elsewhere || inOtherShell(at) || !c.ask(func(conn *link.Conn) { c.vhost = vhostOf(conn) }) {
		return editor.Completion{}
	}
	switch {
	case at.Variable != "":
		c.variables()
	case at.Place == syntax.InFrameBody:
		// A body is free text.
	case at.Place == syntax.InConnection:
		c.lead = "@"
		c.connections()
	case at.Verb != "" && literal:
		c.header(ctx, at.Verb, at.Word, at.Headers)
	case at.Verb != "":
		// What starts with a variable's value cannot be matched.
	case at.Words == nil:
		c.firstWords(own)
	default:
		c.laterWord(ctx)
	}
	return c.completion()
}

// ask runs work on the session's goroutine, with the step's connection.
func (c *completion) ask(work func(*link.Conn)) bool { return c.withConn(c.at, work) }

func (c *completion) seen() (all []sighting) {
	c.ask(func(conn *link.Conn) { all = c.sightings(conn) })
	return all
}

func (c *completion) firstWords(own func() []editor.Suggestion) {
	var words []editor.Suggestion
	c.ask(func(*link.Conn) { words = own() })
	for _, word := range words {
		c.offer(word.Text, word.Description)
	}
	c.commands("")
	c.offerAll(syntax.Verbs)
}

// commands offers the word after prefix in the name of each command that the broker can do.
func (c *completion) commands(prefix string) {
	for _, group := range c.table.Groups {
		for _, e := range group.Entries {
			rest, follows := strings.CutPrefix(e.Name, prefix)
			if !follows || !e.OfferedOn(c.vhost.Target) {
				continue
			}
			word, _, _ := strings.Cut(rest, " ")
			summary := c.table.Families[word]
			if whole := c.table.Find(prefix + word); whole != nil {
				summary = whole.Summary
			}
			c.offer(word, summary)
		}
	}
}

// laterWord completes what follows a command's first word.
func (c *completion) laterWord(ctx context.Context) {
	words := c.at.Words
	if outlet := slices.IndexFunc(words, isOutlet); outlet >= 0 {
		if sign := words[outlet].String(); outlet == len(words)-1 && (sign == ">" || sign == ">>") {
			c.files()
		}
		return
	}
	if len(words) == 1 {
		c.commands(words[0].String() + " ")
	}
	cmd := commandOf(c.table, words)
	switch {
	case cmd == nil:
	case cmd.atFlag(c.at.Word) && !strings.Contains(c.at.Word.Bare(), "="):
		c.write = asItStands
		for _, name := range cmd.FlagNames() {
			flag, _ := cmd.Flag(name)
			c.offer(name, flag.Help)
		}
	default:
		c.argument(ctx, cmd, cmd.add(c.at.Word))
	}
}

func (c *completion) argument(ctx context.Context, cmd *command, arg argument) {
	typed, literal := arg.value.Literal()
	c.lead, c.typed = arg.lead, typed
	switch {
	case arg.Kind == params.JQ && arg.Subject == "":
		c.expression(c.subjectsOf(cmd))
	case !literal:
		// What starts with a variable's value cannot be matched.
	case arg.Name == "KEY":
		exchange, _ := cmd.word(cmd.Params[0].Name)
		c.offerNames(c.keys(ctx, exchange.String()))
	case arg.Name == "EXCHANGE|DEST" && strings.HasPrefix(typed, "/"):
		c.destinations(ctx)
	case arg.Name == "QUEUE" && cmd.has("to-exchange"):
		c.offerNames(c.names(ctx, broker.KindExchange))
	case isMessageNumber(cmd, arg):
		if number, marked := strings.CutPrefix(typed, "#"); marked {
			c.lead, c.typed = c.lead+"#", number
		}
		c.numbers(cmd.Name == "ack" || cmd.Name == "nack")
		if c.lead == arg.lead {
			c.offerAll(arg.Suggestions)
		}
	default:
		c.value(ctx, cmd, arg)
	}
}

// value completes an argument by its kind.
func (c *completion) value(ctx context.Context, cmd *command, arg argument) {
	switch arg.Kind {
	case params.Queue:
		c.offerNames(c.names(ctx, broker.KindQueue))
	case params.Exchange:
		c.offerNames(c.names(ctx, broker.KindExchange))
	case params.ExchangeType:
		c.offerAll(hints.ExchangeTypes)
	case params.Destination:
		c.destinations(ctx)
	case params.Subscription:
		c.subscriptions()
	case params.Connection:
		c.connections()
	case params.Topic:
		c.offerAll(help.Topics())
		c.commands("")
	case params.Argument:
		for _, name := range arg.Suggestions {
			c.offerStart(name, "=", "")
		}
	case params.JSONPath:
		c.bodyPaths(c.subjectsOf(cmd))
	case params.File:
		c.files()
	case params.Header:
		verb := frames.Command(strings.ToUpper(cmd.Name))
		if hints.KnownHeaders[verb] == nil {
			verb = frames.Send
		}
		c.header(ctx, verb, arg.value, cmd.pairs(params.Header, ":"))
	default:
		c.offerAll(arg.Choices)
		c.offerAll(arg.Suggestions)
	}
}

// header completes a header's name or its value. others are the frame's other headers.
func (c *completion) header(ctx context.Context, verb frames.Command, word syntax.Word, others []syntax.Pair) {
	inLine := c.at.Place == syntax.InHeaderLine
	if inLine {
		c.write = inHeaderLine
	}
	pair, hasValue := word.Split(":")
	if !hasValue {
		c.headerNames(verb)
		return
	}
	name := pair.Name.String()
	c.typed = strings.TrimLeft(pair.Value.String(), " \t")
	if inLine {
		_, written, _ := strings.Cut(c.before[c.start:], ":")
		c.start = len(c.before) - len(strings.TrimLeft(written, " \t"))
	} else {
		c.lead += asWord(name) + ":"
	}
	if !pair.JSON {
		c.headerValues(ctx, verb, strings.TrimSpace(name), others)
	}
}

func (c *completion) headerNames(verb frames.Command) {
	for _, name := range hints.KnownHeaders[verb] {
		c.offerStart(name, ":", "")
	}
	if verb != frames.Send {
		return
	}
	for _, s := range c.seen() {
		for _, h := range s.ownHeaders() {
			// A name ends at its first colon, and in a line of its own it must also look like one.
			fitsLine := asWord(h.Name) == h.Name && !strings.HasPrefix(h.Name, "#")
			if !strings.Contains(h.Name, ":") && (fitsLine || c.at.Place != syntax.InHeaderLine) {
				c.offerStart(h.Name, ":", "seen")
			}
		}
	}
}

func (c *completion) headerValues(ctx context.Context, verb frames.Command, name string, others []syntax.Pair) {
	switch {
	case name == "destination" || name == "reply-to":
		c.destinations(ctx)
	case name == "exchange" || name == "x-dead-letter-exchange":
		c.offerNames(c.names(ctx, broker.KindExchange))
	case name == "routing_key":
		for _, h := range others {
			if h.Name.String() == "exchange" {
				c.offerNames(c.keys(ctx, h.Value.String()))
			}
		}
	case verb != frames.Send && (name == "id" || name == "subscription"):
		c.subscriptions()
	case name == "ack":
		c.offerAll([]string{"auto", "client", "client-individual"})
	}
	if verb != frames.Send || name == "destination" {
		return
	}
	for _, s := range c.seen() {
		if value := s.ownHeaders().Get(name); !isSecret(name, value) {
			c.offer(value, "")
		}
	}
}

// isSecret reports whether a header's or a field's name, or the form of its value, suggests a secret.
func isSecret(name, value string) bool {
	return secret.IsName(name) || secret.HideNamed(name, value) != value
}

func (c *completion) connections() {
	var names []string
	c.ask(func(*link.Conn) { names = c.session.ConnectionNames() })
	c.offerNames(names)
}

func (c *completion) subscriptions() {
	var ids []string
	c.ask(func(conn *link.Conn) {
		for _, s := range conn.Subs.List() {
			ids = append(ids, s.ID)
		}
	})
	c.offerNames(ids)
}

func isMessageNumber(cmd *command, arg argument) bool {
	return arg.Name == "N" && slices.Contains([]string{"show", "ack", "nack", "resend", "answer"}, cmd.Name)
}

// numbers offers those of the latest messages, newest first.
func (c *completion) numbers(onlyUnsettled bool) {
	var found []sighting
	c.ask(func(*link.Conn) {
		hub := c.session.Hub
		for n := hub.Inbox().Last(); n > max(0, hub.Inbox().Last()-maxArrivals); n-- {
			m := hub.Inbox().Get(n)
			if m == nil {
				break
			}
			if onlyUnsettled {
				if _, unsettled := hub.FindUnsettled(n); !unsettled {
					continue
				}
			}
			found = append(found, sighting{Message: m.Message})
		}
	})
	for _, s := range found {
		c.offer(strconv.Itoa(s.N), s.destination())
	}
}

// files offers what is in the folder that has been typed. A hidden file is offered only after its dot.
func (c *completion) files() {
	folder, start := filepath.Split(c.typed)
	entries, _ := os.ReadDir(filepath.Clean(folder)) // A folder that cannot be read offers nothing.
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, start) || start == "" && name[0] == '.' {
			continue
		}
		if info, err := os.Stat(folder + name); err == nil && info.IsDir() {
			c.offerStart(folder+name+"/", "", "")
		} else {
			c.offer(folder+name, "")
		}
	}
}
