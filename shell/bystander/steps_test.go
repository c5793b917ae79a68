//go:build !windows

package bystander

import (
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/interp"
)

var table = commands.Table()

// step is a command from the table, or a typed frame.
type step struct {
	// name is the command's, or the frame's verb.
	name  string
	entry *interp.Entry
	words []string
	// prefix is a command that runs the step, such as defer.
	prefix string
	// names holds the queues, exchanges and policies in its words, in their order.
	names []string
}

func (s step) String() string {
	quoted := []string{s.name}
	for _, word := range s.words {
		if s.entry != nil && !strings.HasPrefix(word, "-") {
			word = syntax.Quote(word)
		}
		quoted = append(quoted, word)
	}
	return s.prefix + strings.Join(quoted, " ")
}

func (s step) has(word string) bool { return slices.Contains(s.words, word) }

// subject returns the first thing that the step names.
func (s step) subject() string {
	if len(s.names) == 0 {
		return ""
	}
	return s.names[0]
}

// object returns the second.
func (s step) object() string {
	if len(s.names) < 2 {
		return ""
	}
	return s.names[1]
}

// author draws steps about a world.
type author struct {
	dice
	*world
	broker, dir string
	// can is what the shell can do with that broker.
	can target.Capability
	// asCommand is true if each step is a command line of its own.
	asCommand bool
	step      step
}

// weightOf makes the commands that can do most the likeliest. It goes by what an entry declares, and not by its name.
func (a *author) weightOf(e *interp.Entry) int {
	switch {
	case e.Has(interp.OnlyLooks), e.Needs&^a.can != 0:
		return 1
	case len(e.Harms) > 0 && e.Needs&target.Admin == 0:
		return 30
	case len(e.Harms) > 0:
		return 12
	case e.Has(interp.Changes | interp.Expectation):
		return 3
	}
	return 2
}

// draw returns a step that the shell accepts. If named is not empty, it is of that command.
func (a *author) draw(named string) step {
	var entries []*interp.Entry
	for _, g := range table.Groups {
		for _, e := range g.Entries {
			// A block is no step by itself, and does only what the steps in it do.
			isBlock := e.Sections != nil || e.Closes != ""
			// A drawn word must never be run as a program, or dialled as an address.
			if !isBlock && !e.Has(interp.Reaches) && (!a.asCommand || !g.ScriptOnly) && (named == "" || named == e.Name) {
				entries = append(entries, slices.Repeat([]*interp.Entry{e}, a.weightOf(e))...)
			}
		}
	}
	if named == "" && !a.asCommand && a.oneIn(6) {
		return a.drawFrame()
	}
	e := pick(a.dice, entries...)
	var err error
	for range 200 {
		a.drawCommand(e)
		// Some steps are about the one before them.
		if _, err = table.NewLoader().Read(strings.NewReader("queues\n"+a.step.String()), "step", a.dir); err == nil {
			return a.withTimeout(a.step)
		}
	}
	a.t.Fatalf("no valid %s was drawn, so value needs to learn its parameters: %v", e.Name, err)
	return step{}
}

func (a *author) withTimeout(s step) step {
	if a.asCommand && s.entry.Has(interp.Follows) && s.entry.Declares("timeout") {
		s.words = append(s.words, "--timeout", shortWait)
		if a.oneIn(2) {
			s.words = append(s.words, "--count", pick(a.dice, "1", "2", "5"))
		}
	}
	return s
}

func (a *author) drawCommand(e *interp.Entry) {
	if e.Declares("STEP") {
		a.step = a.draw("")
		a.step.prefix = e.Name + " "
		return
	}
	a.step = step{name: e.Name, entry: e}
	for _, p := range e.Params {
		if p.Optional && a.oneIn(5) || p.Optional && p.Repeated && a.oneIn(2) {
			break
		}
		a.step.words = append(a.step.words, a.value(p))
	}
	for _, f := range e.Flags {
		consents := f.Name == "force" || strings.HasPrefix(f.Name, "allow-")
		if consents || f.CommandLine || !a.oneIn(rarityOf(f, e)) {
			continue
		}
		written, _, _ := strings.Cut(f.FlagUsage(), " ")
		a.step.words = append(a.step.words, written)
		if f.Kind != params.Switch {
			a.step.words = append(a.step.words, a.value(f))
		}
	}
}

// rarityOf favours the flags that choose what a step does.
func rarityOf(f params.Param, e *interp.Entry) int {
	switch {
	case f.Kind == params.Duration, f.Name == "id":
		return 1 // The usual waits are seconds long, and later steps need the id.
	case f.Name == "dry-run":
		return 10
	case f.Name == "ack", f.Name == "take":
		return 2
	case f.Name == "exclusive", f.Name == "to-exchange", f.Name == "operator", f.Name == "failed", f.Name == "undeliverable":
		return 8
	case f.Kind == params.Switch, f.Kind == params.Number, f.Kind == params.MessageNumber, f.Kind == params.Integer, f.Kind == params.JQ:
		return 4
	}
	return max(10, 2*len(e.Flags))
}

const (
	shortWait = "150ms"
	// looseLimit is never reached, but its policy takes the place of another.
	looseLimit = "max-length=100000"
)

// value returns a word for a parameter. It goes by the parameter's name where its kind says too little.
func (a *author) value(p params.Param) string {
	if p.Choices != nil {
		return pick(a.dice, p.Choices...)
	}
	switch a.step.name + " " + p.Name {
	case "connection close NAME":
		return a.worker.LocalAddr().String()
	case "policy set NAME", "policy delete NAME":
		return a.named(pick(a.dice, append([]string{"mine"}, a.policies...)...))
	case "policy set PATTERN":
		return pick(a.dice, ".*", ".*", "^q", "^x", "^q1$")
	case "policy set DEFINITION":
		return pick(a.dice, "max-length=1", "max-length-bytes=10", "message-ttl=0", looseLimit)
	case "ack N", "nack N":
		return pick(a.dice, "1", "2", "5", "1-2", "2-5", "all")
	case "nack annotate":
		return "x-seen:yes"
	case "subscribe sql":
		return "parity = 'odd'"
	case "resend N", "answer N":
		return pick(a.dice, "1", "1", "2")
	case "import FILE":
		return definitionsFile
	case "source FILE":
		return scriptFile
	case "replay FILE":
		return pick(a.dice, messageFile, messageFile, "out1")
	}
	switch p.Name {
	case "BROKER", "to-broker":
		return a.broker
	case "api":
		return a.api
	case "KEY":
		return a.key()
	case "show":
		return ".json.mark" // The judge knows a message as shown by that.
	case "id":
		return "s"
	case "priority":
		return "5"
	case "SETTING":
		return "password=unguessable"
	case "RIGHT":
		return "read=.*"
	}
	return a.valueOfKind(p)
}

func (a *author) valueOfKind(p params.Param) string {
	switch p.Kind {
	case params.Queue:
		return a.queueName()
	case params.Exchange:
		return a.exchangeName()
	case params.Destination:
		return a.destination()
	case params.ExchangeType:
		return pick(a.dice, "direct", "topic", "fanout")
	case params.Subscription:
		return "s"
	case params.Connection:
		return pick(a.dice, "main", a.freeName())
	case params.Number, params.MessageNumber, params.Integer:
		return pick(a.dice, "1", "2", "5", "20")
	case params.Duration:
		return shortWait
	case params.File:
		return pick(a.dice, "out1", "out2")
	case params.Address:
		return "127.0.0.1:0"
	case params.JQ:
		return pick(a.dice, ".json.n % 2 == 0", ".json.n % 3 == 1", ".json.n > 4", "false")
	case params.Header:
		return pick(a.dice, "parity:odd", "parity:even")
	case params.JSONPath:
		return pick(a.dice, "n=2", "n=7")
	case params.Pattern:
		return pick(a.dice, `{"n":2}`, `{"n":"<number>"}`)
	case params.Regexp:
		return "[13]x"
	case params.Rate:
		return "200/s"
	case params.Speed:
		return "100x"
	case params.Argument:
		return pick(a.dice, "x-max-length=2", "x-queue-type=quorum", "ready=3")
	}
	if p.Suggestions != nil {
		return pick(a.dice, p.Suggestions...)
	}
	// As a name, it is this case's alone. As a host or a file, it is not found.
	return a.freeName()
}

func (a *author) named(name string) string {
	a.step.names = append(a.step.names, name)
	return name
}

// newQueues are the names that a step can give to a queue of its own.
var newQueues = []string{"mine", "other"}

func (a *author) queueName() string {
	if a.oneIn(6) || len(a.step.names) > 0 && a.oneIn(2) {
		return a.named(pick(a.dice, newQueues[0], newQueues[0], newQueues[1]))
	}
	return a.named(pick(a.dice, a.queues...).name)
}

func (a *author) exchangeName() string {
	if len(a.exchanges) == 0 || a.oneIn(8) {
		return a.named(pick(a.dice, "amq.topic", "amq.fanout", "ours"))
	}
	return a.named(pick(a.dice, a.exchanges...))
}

func (a *author) key() string {
	if overlap(a.step.names, a.hashing) {
		return "9" // Its key is a weight.
	}
	return pick(a.dice, "a", "b", "b", "#")
}

func (a *author) destination() string {
	isTarget := len(a.step.names) > 0 || a.step.name == "replay"
	if isTarget && len(a.traps) > 0 && !a.oneIn(3) {
		return a.named(pick(a.dice, a.traps...))
	}
	switch a.IntN(8) {
	case 0:
		return "/queue/" + a.queueName()
	case 1:
		return "/amq/queue/" + a.queueName()
	case 2, 3:
		return "/exchange/" + a.exchangeName() + "/" + a.key()
	case 4:
		if a.oneIn(2) {
			a.named("amq.topic")
			return "/topic/" + a.key()
		}
	}
	return a.queueName()
}

func (a *author) drawFrame() step {
	a.step = step{name: pick(a.dice, append([]string{"SUBSCRIBE", "SUBSCRIBE", "SUBSCRIBE", "SUBSCRIBE", "SEND"}, syntax.Verbs...)...)}
	switch a.step.name {
	case "SUBSCRIBE":
		a.step.words = []string{"id:s", "destination:" + a.frameDestination(), "ack:" + pick(a.dice, "auto", "client", "client-individual")}
		if extra := pick(a.dice, "", "", "prefetch-count:2", "durable:true auto-delete:false", "x-queue-name:mine"); extra != "" {
			a.step.words = append(a.step.words, extra)
		}
	case "SEND":
		a.step.words = []string{"destination:" + a.frameDestination()}
	case "UNSUBSCRIBE":
		a.step.words = []string{"id:s"}
	case "ACK", "NACK":
		a.step.words = []string{"id:${last.headers.ack}"}
	case "BEGIN", "COMMIT", "ABORT":
		a.step.words = []string{"transaction:t"}
	default:
		a.step.words = []string{"receipt:r"}
	}
	return a.step
}

func (a *author) frameDestination() string {
	destination := a.destination()
	if !strings.HasPrefix(destination, "/") {
		return "/amq/queue/" + destination
	}
	return destination
}

// The files that steps can read.
const (
	messageFile     = "messages.jsonl"
	definitionsFile = "definitions.json"
	scriptFile      = "sourced.stomp"
)

const tightPolicy = `{"policies":[{"name":"imported","pattern":".*","priority":5,"definition":{"max-length":1}}]}`

func (a *author) files() map[string]string {
	binding := fmt.Sprintf(`{"queues":[{"name":"mine","durable":true}],`+
		`"bindings":[{"source":%q,"destination":"mine","destination_type":"queue","routing_key":%q}]}`, a.exchangeName(), a.key())
	return map[string]string{
		messageFile:     strings.Repeat(fmt.Sprintf(`{"stompsh":1,"exchange":"","routing_key":%q,"body":"replayed"}`+"\n", a.queueName()), 5),
		scriptFile:      "queues\n",
		definitionsFile: pick(a.dice, tightPolicy, binding),
	}
}
