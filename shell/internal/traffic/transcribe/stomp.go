package transcribe

import (
	"cmp"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
)

func (p *player) stomp(f event.Frame, isEcho bool) {
	s := p.script
	h := f.Content.Frame.Headers
	id := handle{id: cmp.Or(h.Get("id"), h.Get("destination"))}
	switch command := frames.Command(f.Name); command {
	case frames.Send:
		flags := s.headerFlags(h, "destination", "content-length", "receipt")
		p.step(f, "send", s.quote(h.Get("destination")), bodyWord(f.Content.Frame.Body), flags)
	case frames.Subscribe:
		// A durable subscription is known by its id, so the client's own is kept.
		sub := subscription{id: syntax.Quote(id.id), autoAck: !strings.HasPrefix(h.Get("ack"), "client")}
		p.subscriptions[id] = sub
		p.step(f, "subscribe", s.quote(h.Get("destination")), "--id", sub.id, s.headerFlags(h, "destination", "id", "receipt"))
	case frames.Unsubscribe:
		delete(p.subscriptions, id)
		p.step(f, "unsubscribe", syntax.Quote(id.id), s.headerFlags(h, "destination", "id", "receipt"))
	case frames.Message:
		sub := p.subscriptions[handle{id: cmp.Or(h.Get("subscription"), h.Get("destination"))}]
		p.expect(f, sub, expected{handle: handle{id: cmp.Or(h.Get("ack"), h.Get("message-id"))}}, isEcho)
	case frames.Ack, frames.Nack:
		settled := cmp.Or(h.Get("id"), h.Get("message-id"))
		flags := s.headerFlags(h, "id", "message-id", "subscription", "receipt")
		p.settle(f, strings.ToLower(f.Name), flags, func(m expected) bool { return m.id == settled })
	case frames.Begin, frames.Commit, frames.Abort:
		p.step(f, f.Name, "transaction:"+syntax.Quote(h.Get("transaction")))
	case frames.Error:
		if code := stompclient.RefusalOf(f.Content.Frame).Code; code == broker.NotFound {
			p.refused(0, code.String())
		} else {
			s.line("# " + p.name + " got an ERROR: " + render.Safe(h.Get("message")))
		}
	}
}
