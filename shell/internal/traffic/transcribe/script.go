package transcribe

import (
	"fmt"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/shell/internal/lang/standin"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
	"stompsh/shell/internal/traffic/clients"
)

// Limits on a script, which is held in memory because a refusal changes a step that came before it.
const (
	maxSteps       = 10_000
	maxScriptBytes = 8 << 20
)

const preface = "# What clients did, as steps. It logs in with its own broker's login.\n"

type script struct {
	lines   []string
	bytes   int
	changed bool
	// full is true once a frame has found no room. A script with a gap in it would mislead, so nothing more is added.
	full    bool
	players map[int]*player
	// variables maps the names that the broker made up to the variables that stand for them.
	variables map[string]string
	// count numbers players, subscriptions and variables.
	count   int
	masker  *secret.Masker
	secrets standin.Secrets
}

// player is one client's connection, as the script plays it.
type player struct {
	script   *script
	name     string
	isAMQP10 bool
	// subscriptions maps the client's ids and tags to the script's.
	subscriptions map[handle]subscription
	// unsettled holds the messages that the script has expected, oldest first.
	unsettled []expected
	// lastStep is the index of the latest line for each channel, which a refusal is about.
	lastStep map[uint16]int
	channels map[uint16]*channel
}

// handle is a name or number that a client uses within a channel.
type handle struct {
	channel uint16
	id      string
}

type subscription struct {
	id      string
	autoAck bool
}

// expected is a message whose number is in a variable.
type expected struct {
	handle
	tag      int64
	variable string
}

func newScript(masker *secret.Masker) *script {
	return &script{masker: masker, players: map[int]*player{}, variables: map[string]string{}}
}

// takeText returns the whole script, and marks it as unchanged.
func (s *script) takeText() string {
	s.changed = false
	return preface + s.secrets.Comment() + strings.Join(s.lines, "\n") + "\n"
}

func (s *script) line(text string) {
	if strings.HasPrefix(text, "#") {
		text = s.masker.Text(text)
	} else {
		text = s.secrets.Replace(text, s.masker.FindInText(text))
	}
	s.lines = append(s.lines, text)
	s.bytes += len(text)
	s.changed = true
}

func (s *script) newName(prefix string) string {
	s.count++
	return fmt.Sprint(prefix, s.count)
}

// add writes the steps for a frame, and reports whether there was room.
// isEcho is true of the delivery of a message that the script has sent.
func (s *script) add(f event.Frame, isEcho bool) bool {
	if s.full || len(s.lines) >= maxSteps || s.bytes+f.Size > maxScriptBytes {
		s.full = true
		return false
	}
	p := s.players[f.Connection]
	switch {
	case f.Name == "CONNECTED" || f.Name == "connection.open-ok" || f.Name == "open" && f.Direction == "to_client":
		s.join(f)
	case p == nil:
		// A client that has not logged in has done nothing.
	case f.Name == "DISCONNECT" || (f.Name == "connection.close" || f.Name == "close") && f.Direction == "to_broker":
		s.leave(f, "disconnect")
	case f.Name == clients.ConnectionEnd:
		s.leave(f, "crash")
	case p.isAMQP10:
		p.amqp10(f, isEcho)
	case strings.Contains(f.Name, "."):
		p.amqp(f, isEcho)
	default:
		p.stomp(f, isEcho)
	}
	return true
}

func (s *script) join(f event.Frame) {
	p := &player{
		script:        s,
		name:          s.newName("c"),
		isAMQP10:      f.Name == "open",
		subscriptions: map[handle]subscription{},
		lastStep:      map[uint16]int{},
		channels:      map[uint16]*channel{},
	}
	s.players[f.Connection] = p
	s.line("\n# " + p.name + " is " + render.Safe(f.Client))
	s.line("connect " + p.name + wording.If(p.isAMQP10, " --protocol amqp10"))
}

func (s *script) leave(f event.Frame, verb string) {
	s.line(verb + " " + s.players[f.Connection].name)
	delete(s.players, f.Connection)
}

// step writes a line on the player's connection. The words must be quoted already, and empty ones are left out.
func (p *player) step(f event.Frame, words ...string) {
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	p.lastStep[f.Channel] = len(p.script.lines)
	p.script.line("@" + p.name + " " + strings.Join(words, " "))
}

// refused marks the channel's last step as one that the broker refuses.
func (p *player) refused(channel uint16, reason string) {
	if at, known := p.lastStep[channel]; known {
		delete(p.lastStep, channel)
		p.script.lines[at] += strings.TrimRight("\nexpect error "+reason, " ")
		p.script.changed = true
	}
}

// quote writes a name as one word. If it ends in a name that the broker made up, that becomes its variable.
func (s *script) quote(text string) string {
	at := strings.LastIndex(text, "/") + 1
	if variable, generated := s.variables[text[at:]]; generated {
		return wording.If(at > 0, "%s", syntax.Quote(text[:at])) + "${" + variable + "}"
	}
	return syntax.Quote(text)
}

// headerFlags writes headers as -H flags, but for those that are named.
func (s *script) headerFlags(headers frames.Headers, except ...string) string {
	var words []string
	for _, h := range headers.Distinct() {
		if !slices.Contains(except, h.Name) {
			words = append(words, "-H", syntax.Quote(h.Name)+":"+s.quote(h.Value))
		}
	}
	return strings.Join(words, " ")
}

func bodyWord(body []byte) string { return wording.If(len(body) > 0, "%s", syntax.Quote(string(body))) }

// expect writes an expectation for a delivery. One that the script has not sent would not come again, and gets a comment.
func (p *player) expect(f event.Frame, sub subscription, message expected, isEcho bool) {
	body := f.Content.Frame.Body
	if !isEcho || sub.id == "" {
		p.script.line("# " + p.name + " got a message that this script cannot wait for: " + render.Preview(body, 60))
		return
	}
	p.script.line(fmt.Sprintf("@%s expect message %s --skip --body %s", p.name, sub.id, syntax.Quote(string(body))))
	if !sub.autoAck {
		message.variable = p.script.newName("m")
		p.script.line("set " + message.variable + " ${message.n}")
		p.unsettled = append(p.unsettled, message)
	}
}

// settle writes an ack or nack for each expected message that is covered.
func (p *player) settle(f event.Frame, verb, flags string, covered func(expected) bool) {
	for _, m := range p.unsettled {
		if covered(m) {
			p.step(f, verb, "${"+m.variable+"}", flags)
		}
	}
	p.unsettled = slices.DeleteFunc(p.unsettled, covered)
}
