package assist

import (
	"context"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/message/compose"
)

// This file reads what a step that is being typed would publish, bind or read.

// intent is what a step would do with a destination.
type intent interface {
	// describe returns the preview's line, or "" if the broker cannot be seen.
	describe(context.Context, *preview) string
}

type publishing struct {
	message *broker.Message
	// declares is true if the step makes the queue that it names, where that is missing.
	declares bool
	// mayBeExchange is true of explain's lone word, which means an exchange if only an exchange has that name.
	mayBeExchange bool
	// moreHeaders is true if the message will have headers that are not known yet.
	moreHeaders bool
}

type binding struct {
	broker.Binding
	// needsEnd is true if the binding's destination must exist already.
	needsEnd bool
	// keyless is true while it is too early to say what the binding matches.
	keyless bool
}

// reading is a subscription to a queue, with no binding.
type reading struct {
	queue    string
	declares bool
}

// draft is the cursor's step, with the cursor's word in it.
type draft struct {
	verb frames.Command
	// command is nil for a frame.
	command *command
	headers []syntax.Pair
	lookup  syntax.Lookup
}

// previewed are the commands that intent knows.
var previewed = []string{"send", "request", "subscribe", "explain", "expect route", "move", "replay", "resend", "bind", "tap"}

// draftOf returns nil if the cursor's step has no destination or binding.
func (a *Assistant) draftOf(at syntax.Cursor) *draft {
	if at.Place == syntax.Elsewhere || at.Place == syntax.InConnection || at.Variable != "" && at.Place != syntax.InFrameBody {
		return nil
	}
	if at.Verb == frames.Send || at.Verb == frames.Subscribe {
		d := &draft{verb: at.Verb, headers: slices.Clone(at.Headers)}
		if last, isHeader := at.Word.Split(":"); isHeader {
			d.headers = append(d.headers, trimmed(last, at.Place))
		}
		return d
	}
	cmd := commandOf(a.table, at.Words)
	if cmd == nil || !slices.Contains(previewed, cmd.Name) || slices.ContainsFunc(at.Words, isOutlet) {
		return nil
	}
	if at.Word != nil {
		cmd.add(at.Word)
	}
	d := &draft{command: cmd}
	for _, h := range cmd.pairs(params.Header, ":") {
		h.Value[0].Text = strings.TrimLeft(h.Value[0].Text, " ")
		d.headers = append(d.headers, h)
	}
	return d
}

// trimmed drops the blanks around the value of a header that has a line of its own.
func trimmed(h syntax.Pair, place syntax.Place) syntax.Pair {
	if place == syntax.InHeaderLine {
		first, last := &h.Value[0], &h.Value[len(h.Value)-1]
		first.Text = strings.TrimLeft(first.Text, " \t")
		last.Text = strings.TrimRight(last.Text, " \t")
	}
	return h
}

// variables returns the names of those that may decide where the step leads.
func (d *draft) variables() []string {
	step := syntax.Step{Frame: &syntax.Frame{Headers: d.headers}}
	if d.command != nil {
		for _, a := range d.command.given {
			if a.Name != "BODY" {
				step.Words = append(step.Words, a.value)
			}
		}
	}
	return step.Variables()
}

// text returns an argument. It reports false if that is not there, or has a variable whose value is not known.
func (d *draft) text(name string) (string, bool) {
	word, given := d.command.word(name)
	text, err := word.Expand(d.lookup)
	return text, given && err == nil
}

// addressHeaders decide where a frame goes, whatever the type of the exchange.
var addressHeaders = []string{"destination", "exchange", "routing_key", "CC", "BCC"}

// knownHeaders returns those whose values are known. ok is false if one of the others is part of the address.
func (d *draft) knownHeaders() (known []params.Value, ok bool) {
	for _, h := range d.headers {
		value, err := params.ExpandPair(h, d.lookup)
		if err == nil {
			known = append(known, value)
		} else if name, literal := h.Name.Literal(); !literal || slices.Contains(addressHeaders, name) {
			return nil, false
		}
	}
	return known, true
}

// intent returns nil if too little of the step is known.
func (d *draft) intent() intent {
	headers, ok := d.knownHeaders()
	switch {
	case !ok:
		return nil
	case d.command == nil:
		return d.ofFrame(d.verb, headers)
	}
	switch d.command.Name {
	case "send", "request":
		return d.ofDestination(frames.Send, headers)
	case "resend":
		copied, known := d.ofDestination(frames.Send, nil).(publishing)
		if !known {
			return nil
		}
		copied.moreHeaders = true
		return copied
	case "subscribe":
		return d.ofDestination(frames.Subscribe, headers)
	case "explain", "expect route":
		return d.ofRoute(headers)
	case "bind", "tap":
		return d.ofBinding()
	}
	return d.ofCopy()
}

// ofDestination reads a command that stands for a frame.
func (d *draft) ofDestination(verb frames.Command, headers []params.Value) intent {
	destination, known := d.text("DEST")
	if !known {
		return nil
	}
	namesExchange := slices.ContainsFunc(headers, func(h params.Value) bool { return h.Name == "exchange" })
	if destination != "" && !strings.HasPrefix(destination, "/") && !namesExchange {
		destination = adapter.Destination("", destination)
	}
	return d.ofFrame(verb, slices.Insert(headers, 0, params.Value{Name: "destination", Text: destination}))
}

func (d *draft) ofFrame(verb frames.Command, headers []params.Value) intent {
	r := compose.Request(verb, headers)
	someUnknown := d.hasUnknownHeader()
	destination := r.Headers.Get("destination")
	if strings.HasPrefix(destination, "/reply-queue/") {
		return nil // Only the broker knows the queue behind it.
	}
	if verb == frames.Send {
		m, err := adapter.MessageOf(r)
		if err != nil {
			return nil
		}
		isQueue := strings.HasPrefix(destination, "/queue/") || !strings.HasPrefix(destination, "/") && !r.Headers.Has("exchange")
		return publishing{message: m, declares: isQueue, moreHeaders: someUnknown}
	}
	plan, err := adapter.Plan(r)
	switch {
	case err != nil:
		return nil
	case plan.Binding != nil:
		return binding{Binding: *plan.Binding, keyless: someUnknown}
	case plan.Queue.Name == "" || plan.Queue.Name == broker.DirectReplyTo:
		return nil
	}
	return reading{queue: plan.Queue.Name, declares: plan.Declared}
}

func (d *draft) hasUnknownHeader() bool {
	known, _ := d.knownHeaders()
	return len(known) < len(d.headers)
}

// ofRoute reads an exchange and a key, or else explain's lone destination.
func (d *draft) ofRoute(headers []params.Value) intent {
	first, known := d.text(d.command.Params[0].Name)
	exchange := first
	key, keyKnown := d.text("KEY")
	isAlone := d.command.Name == "explain" && !d.command.has("KEY")
	if isAlone {
		var err error
		exchange, key, err = compose.AddressOf(first)
		keyKnown = err == nil
	}
	m, err := compose.Message(exchange, key, headers)
	if !known || !keyKnown || err != nil {
		return nil
	}
	return publishing{message: m, mayBeExchange: isAlone && !strings.HasPrefix(first, "/"), moreHeaders: d.hasUnknownHeader()}
}

// ofCopy reads move or replay, whose messages keep the headers that they have.
func (d *draft) ofCopy() intent {
	destination, known := d.text("DEST")
	exchange, key, err := compose.AddressOf(destination)
	if !known || err != nil || d.command.has("to-broker") {
		return nil
	}
	return publishing{message: &broker.Message{Exchange: exchange, RoutingKey: key}, moreHeaders: true}
}

func (d *draft) ofBinding() intent {
	source, known := d.text("EXCHANGE")
	if !known || source == "" {
		return nil
	}
	b := binding{Binding: broker.Binding{Source: source, To: broker.KindQueue}}
	if d.command.has("to-exchange") {
		b.To = broker.KindExchange
	}
	b.Destination, _ = d.text("QUEUE")
	b.needsEnd = b.Destination != ""
	b.Key, known = d.text("KEY")
	arguments := append(d.command.pairs(params.Argument, "="), d.headers...)
	b.keyless = !known && (d.command.has("KEY") || arguments == nil)
	for _, pair := range arguments {
		value, err := params.ExpandPair(pair, d.lookup)
		if err == nil && value.Typed == nil {
			value.Typed, err = broker.ParseArgument(value.Name, value.Text)
		}
		if err != nil {
			b.keyless = true
			break
		}
		b.Arguments = b.Arguments.WithAll(broker.Table{{Name: value.Name, Value: value.Typed}})
	}
	return b
}
