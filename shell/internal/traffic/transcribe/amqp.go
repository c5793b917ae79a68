package transcribe

import (
	"slices"
	"strings"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/text/wording"
)

// channel holds what earlier methods on an AMQP channel have set, and later ones depend on.
type channel struct {
	prefetch int64
	// unnamed is true while the broker has yet to say what it has named a queue.
	unnamed bool
	// starting is the subscription whose consume-ok has yet to come.
	starting subscription
}

// method gives access to a frame's fields, as words of a step.
type method struct {
	event.Frame
	script *script
}

func (m method) text(name string) string {
	text, _ := m.Fields.Text(name)
	return text
}

func (m method) word(name string) string { return m.script.quote(m.text(name)) }

func (m method) number(name string) int64 {
	n, _ := m.Fields.Int(name)
	return n
}

func (m method) has(name string) bool { return m.Fields.Get(name) != nil }

// flags returns a flag for each of the named bits that is set.
func (m method) flags(names ...string) string {
	var words []string
	for _, name := range names {
		if m.has(name) {
			words = append(words, "--"+name)
		}
	}
	return strings.Join(words, " ")
}

func (m method) transient() string { return wording.If(!m.has("durable"), "--transient") }

func (m method) arguments() string {
	table, _ := m.Fields.Get("arguments").(broker.Table)
	return typedPairs("", table)
}

// inertJSON keeps a script from reading a variable or the end of a frame in a JSON string, which is written without quoting.
var inertJSON = strings.NewReplacer("$", `\u0024`, "^", `\u005e`)

// typedPairs writes each field as name:=JSON, after a flag if there is one.
func typedPairs(flag string, table broker.Table) string {
	var words []string
	for _, f := range withoutMasked(table) {
		// An array prints its items as JSON, so the value is put in one, whose brackets are then cut off.
		array := inertJSON.Replace(render.ShowableJSON([]byte(broker.Text(broker.Array{f.Value}))))
		words = append(words, flag+syntax.Quote(f.Name)+":="+array[1:len(array)-1])
	}
	return strings.Join(words, " ")
}

func (p *player) channel(id uint16) *channel {
	if p.channels[id] == nil {
		p.channels[id] = &channel{}
	}
	return p.channels[id]
}

func (p *player) amqp(f event.Frame, isEcho bool) {
	ch := p.channel(f.Channel)
	m := method{f, p.script}
	if f.Direction == "to_client" {
		p.answer(ch, m, isEcho)
		return
	}
	p.changeTopology(ch, m)
	p.useMessages(ch, m)
}

func (p *player) changeTopology(ch *channel, m method) {
	if m.has("passive") {
		delete(p.lastStep, m.Channel) // It only looks, so it has no step that could be refused.
		return
	}
	class, verb, _ := strings.Cut(m.Name, ".")
	switch m.Name {
	case "exchange.declare":
		p.step(m.Frame, class, verb, m.word("exchange"), m.word("type"), m.arguments(), m.transient(), m.flags("auto-delete", "internal"))
	case "exchange.delete":
		p.step(m.Frame, class, verb, m.word("exchange"), m.flags("if-unused"))
	case "queue.declare":
		ch.unnamed = m.text("queue") == ""
		p.step(m.Frame, class, verb, m.word("queue"), m.arguments(), m.transient(), m.flags("exclusive", "auto-delete"))
	case "queue.delete", "queue.purge":
		p.step(m.Frame, class, verb, m.word("queue"), m.flags("if-unused", "if-empty"))
	case "queue.bind", "queue.unbind", "exchange.bind", "exchange.unbind":
		key := m.word("routing-key")
		if strings.Contains(key, "=") && !strings.Contains(key, "'") {
			key = "'" + key + "'" // It would otherwise be read as an argument.
		}
		p.step(m.Frame, verb, m.word("source"), m.word("destination"), key, m.arguments(), wording.If(class == "exchange", "--to-exchange"))
	}
}

func (p *player) useMessages(ch *channel, m method) {
	switch m.Name {
	case "basic.qos":
		ch.prefetch = m.number("prefetch-count")
	case "basic.publish":
		p.publish(m)
	case "basic.consume":
		p.consume(ch, m)
	case "basic.cancel":
		p.cancel(m.Frame, func(h handle) bool { return h == handle{m.Channel, m.text("consumer-tag")} })
	case "channel.close":
		p.closeChannel(m.Frame)
	case "basic.ack", "basic.nack", "basic.reject":
		verb, flags := "ack", ""
		if m.Name != "basic.ack" {
			verb, flags = "nack", wording.If(!m.has("requeue"), "--no-requeue")
		}
		tag := m.number("delivery-tag")
		p.settle(m.Frame, verb, flags, func(e expected) bool {
			return e.channel == m.Channel && (e.tag == tag || m.has("multiple") && (e.tag < tag || tag == 0))
		})
	case "basic.get", "tx.select", "basic.recover":
		delete(p.lastStep, m.Channel)
		p.script.line("# " + p.name + " sent " + m.Name + ", which has no step")
	}
}

// existing returns the destination of a queue that is used as it stands.
func (s *script) existing(queue string) string {
	return s.quote("/amq" + adapter.Destination("", queue))
}

func (p *player) publish(m method) {
	source := m.Content.Source
	destination := p.script.quote(adapter.Destination(source.Exchange, source.RoutingKey))
	if source.Exchange == "" {
		destination = p.script.existing(source.RoutingKey)
	}
	plain := *source
	plain.Headers = nil
	properties := adapter.FrameOf(broker.Delivery{Message: &plain}).Headers
	flags := p.script.headerFlags(properties, "destination", "redelivered", "content-length", "user-id")
	subject := wording.If(m.has("subject"), "-H properties.subject:%s", m.word("subject"))
	p.step(m.Frame, "send", destination, bodyWord(source.Body), flags, subject, typedPairs("-H ", source.Headers))
}

func (p *player) consume(ch *channel, m method) {
	ch.starting = subscription{id: p.script.newName("s"), autoAck: m.has("no-ack")}
	acks := wording.If(!m.has("no-ack"), "--ack client-individual%s", wording.If(ch.prefetch > 0, " --prefetch %d", ch.prefetch))
	destination := p.script.existing(m.text("queue"))
	if m.text("queue") == "" {
		destination = "/amq/queue/${declared.queue}"
	}
	p.step(m.Frame, "subscribe", destination, "--id", ch.starting.id, acks, m.flags("exclusive"))
	if m.has("no-wait") {
		p.subscriptions[handle{m.Channel, m.text("consumer-tag")}] = ch.starting
	}
}

// cancel ends the chosen subscriptions. The shell then gives back what they hold, so that is not settled later.
func (p *player) cancel(f event.Frame, chosen func(handle) bool) {
	for h, sub := range p.subscriptions {
		if chosen(h) {
			p.step(f, "unsubscribe", sub.id)
			delete(p.subscriptions, h)
			p.unsettled = slices.DeleteFunc(p.unsettled, func(e expected) bool { return e.handle == h })
		}
	}
}

func (p *player) closeChannel(f event.Frame) {
	p.cancel(f, func(h handle) bool { return h.channel == f.Channel })
	delete(p.channels, f.Channel)
	delete(p.lastStep, f.Channel)
}

// nameQueue has a variable stand for the name that the broker gave the queue of the last step.
func (p *player) nameQueue(name string) {
	variable := p.script.newName("q")
	p.script.variables[name] = variable
	p.script.line("@" + p.name + " set " + variable + " ${declared.queue}")
}

func (p *player) answer(ch *channel, m method, isEcho bool) {
	consumer := handle{m.Channel, m.text("consumer-tag")}
	switch m.Name {
	case "queue.declare-ok":
		if ch.unnamed {
			ch.unnamed = false
			p.nameQueue(m.text("queue"))
		}
	case "basic.consume-ok":
		p.subscriptions[consumer] = ch.starting
	case "basic.deliver":
		p.expect(m.Frame, p.subscriptions[consumer], expected{handle: consumer, tag: m.number("delivery-tag")}, isEcho)
	case "channel.close":
		// In the basic class, the methods from basic.ack on all settle messages.
		const basicClass, basicAck = 60, 80
		blamesSettlement := m.number("class-id") == basicClass && m.number("method-id") >= basicAck
		// A bad acknowledgement has no step, so there is none to expect a refusal of.
		if !blamesSettlement {
			p.refused(m.Channel, broker.Code(m.number("reply-code")).String())
		}
		p.closeChannel(m.Frame)
	}
}
