package assist

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/link"
)

// ownVariables are those of the shell that always have a value where they are allowed.
var ownVariables = []struct{ name, description string }{
	{"uuid", "a new UUID at each use"},
	{"counter", "the number of each message of a send"},
	{"now", "the time, as RFC 3339"},
	{"now.unix", "the time, in seconds"},
	{"elapsed", "the milliseconds of the last request or expectation"},
	{"port", "a free loopback port"},
}

// occasionalVariables are those of the shell that have a value only after some step.
var occasionalVariables = []string{
	"wildcard", "declared.queue", "proxy.url", "listen.stomp", "listen.amqp", "listen.ws", "listen.http", "message.n",
	"response.status", "response.body", "exec.status", "exec.output", "exec.stderr",
}

// variables completes the name after ${. It shows no value, since any may be a secret that has not been used as one yet.
func (c *completion) variables() {
	if strings.HasSuffix(c.at.Quote, "'") && !c.inExpression() {
		return
	}
	c.start = len(c.before) - len(c.at.Variable)
	c.lead, c.typed, c.write = "${", strings.TrimPrefix(c.at.Variable, "${"), asVariableName

	var values map[string]string
	var names []string
	var expected *event.Message
	c.ask(func(conn *link.Conn) {
		values = c.session.Variables.All()
		names = c.occasionalNames(conn)
		if m := c.session.Hub.Inbox().Expected; m != nil {
			expected = new(m.Message)
		}
	})
	for _, name := range slices.Concat(setEarlier(c.at.Earlier), slices.Sorted(maps.Keys(values)), names) {
		c.offerStart(name, "}", "")
	}
	for _, own := range ownVariables {
		c.offerStart(own.name, "}", own.description)
	}
	if family, _, dotted := strings.Cut(c.typed, "."); dotted && len(values[family]) <= maxBody {
		c.paths(family+".", []byte(values[family]), "}")
	}
	c.environment()
	if expected != nil {
		c.partsOf(*expected)
	}
}

// inExpression reports whether the cursor is in a jq expression, whose variables expand even in single quotes.
func (c *completion) inExpression() bool {
	cmd := commandOf(c.table, c.at.Words)
	return cmd != nil && cmd.add(c.at.Word).Kind == params.JQ
}

func (c *completion) occasionalNames(conn *link.Conn) []string {
	names := slices.Clone(occasionalVariables)
	for _, s := range conn.Subs.List() {
		names = append(names, "sub."+s.ID+".queue")
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, isSet := c.session.Variables.Peek(name, conn)
		return !isSet
	})
}

// setEarlier returns the variables to which some steps will give a value, once they run.
func setEarlier(steps []syntax.Step) (names []string) {
	for _, step := range steps {
		if w := step.Words; len(w) > 1 && (w[0].Bare() == "set" || w[0].Bare() == "for") {
			names = append(names, w[1].String())
		}
	}
	return names
}

func (c *completion) environment() {
	if !strings.HasPrefix(c.typed, "env.") {
		c.offerStart("env.", "", "an environment variable")
		return
	}
	for _, pair := range slices.Sorted(slices.Values(os.Environ())) {
		if name, _, _ := strings.Cut(pair, "="); name != "" {
			c.offerStart("env."+name, "}", "")
		}
	}
}

// partsOf offers the variables that tell of the last expected message.
func (c *completion) partsOf(m event.Message) {
	c.offerStart("message.body", "}", "")
	switch {
	case strings.HasPrefix(c.typed, "message.header."):
		for _, h := range m.Frame.Headers {
			c.offerStart("message.header."+h.Name, "}", "")
		}
	case strings.HasPrefix(c.typed, "message.json."):
		c.paths("message.json.", bodyOf(m), "}")
	default:
		c.offerStart("message.header.", "", "")
		if gjson.ValidBytes(bodyOf(m)) {
			c.offerStart("message.json.", "", "")
		}
	}
}

// asVariableName returns "" for a name that would end the variable, or the quotes around it.
func asVariableName(name string) string {
	if !isPrintable(name) || strings.ContainsAny(name, ` {}'"$`) || strings.Contains(name, "^@") {
		return ""
	}
	return name
}
