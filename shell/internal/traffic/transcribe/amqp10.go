package transcribe

import (
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/text/wording"
)

// amqp10 writes the steps for a performative. A link becomes one only when the broker has taken it.
func (p *player) amqp10(f event.Frame, isEcho bool) {
	m := method{f, p.script}
	ch := p.channel(f.Channel)
	fromClient := f.Direction == "to_broker"
	link := handle{f.Channel, f.Link.Name}
	switch {
	case f.Name == wiretap.Answer:
		p.managementAnswer(ch, m)
	case f.Link.IsManagement:
		if strings.Contains(f.Name, ".") {
			delete(p.lastStep, f.Channel) // A request that has no step must not have its refusal laid on an earlier one.
			p.changeTopology(ch, m)
		}
	case f.Publishes():
		p.publish(m)
	case f.Delivers():
		sub := p.subscriptions[link]
		sub.autoAck = sub.autoAck || m.has("settled")
		p.expect(f, sub, expected{handle: link, tag: m.number("delivery-id")}, isEcho)
	case f.Name == "attach" && !fromClient:
		p.attach(m)
	case f.Name == "disposition" && fromClient && m.text("role") == "receiver":
		p.dispose(m)
	case f.Name == "detach":
		p.noteError(m, "a link")
		p.cancel(f, func(h handle) bool { return h == link && !f.Link.Publishes })
	case f.Name == "end":
		p.noteError(m, "a session")
		p.closeChannel(f)
	}
}

func (p *player) noteError(m method, what string) {
	if m.Direction == "to_client" && m.has("condition") {
		p.script.line("# the broker ended " + what + " of " + p.name + ": " + render.Preview([]byte(m.text("condition")+": "+m.text("description")), 200))
	}
}

func (p *player) managementAnswer(ch *channel, m method) {
	const firstFailure = 400
	switch status := m.number("status"); {
	case status == int64(broker.NotFound):
		p.refused(m.Channel, broker.NotFound.String())
	case status >= firstFailure:
		p.refused(m.Channel, "")
	case ch.unnamed:
		p.nameQueue(m.text("queue"))
	}
	ch.unnamed = false
}

// attach follows the broker's attach, which has the address and the settlement that hold.
func (p *player) attach(m method) {
	end := "source"
	if m.Link.Publishes {
		end = "target"
	}
	address := m.text(end)
	exchange, queue, isKnown := wiretap.RouteOf(address)
	if !isKnown {
		return
	}
	declares := wiretap.IsV1Address(address) && (strings.HasPrefix(address, "/queue/") || !strings.HasPrefix(address, "/"))
	switch {
	case m.has(end + "-dynamic"):
		p.step(m.Frame, "queue declare ''", "--transient --exclusive")
		p.nameQueue(queue)
	case declares:
		p.step(m.Frame, "queue declare", p.script.quote(queue), wording.If(m.number(end+"-durable") == 0, "--transient"))
	}
	if m.Link.Publishes {
		return
	}
	destination := p.script.existing(queue)
	if exchange != "" {
		destination = p.script.quote(address)
	}
	if filters, _ := m.Fields.Get("source-filter").(broker.Table); len(filters) > 0 {
		p.script.line("# the next step lacks the link's filters: " + render.Preview([]byte(broker.Text(filters)), 200))
	}
	sub := subscription{id: p.script.newName("s"), autoAck: m.text("snd-settle-mode") == "settled"}
	p.subscriptions[handle{m.Channel, m.Link.Name}] = sub
	p.step(m.Frame, "subscribe", destination, "--id", sub.id, wording.If(!sub.autoAck, "--ack client-individual"))
}

func (p *player) dispose(m method) {
	verb, flags := "nack", ""
	switch m.text("state") {
	case "accepted":
		verb = "ack"
	case "released":
	case "modified":
		flags = wording.If(m.has("undeliverable-here"), "--no-requeue")
	case "rejected":
		flags = "--no-requeue"
	default:
		return
	}
	first, last := uint32(m.number("first")), uint32(m.number("first"))
	if m.has("last") {
		last = uint32(m.number("last"))
	}
	p.settle(m.Frame, verb, flags, func(e expected) bool { return e.channel == m.Channel && uint32(e.tag)-first <= last-first })
}
