package assist

import (
	"bytes"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/link"
)

// This file gathers the messages that the shell has seen. Arrivals cost nothing: the inbox is read when a key asks.

const (
	maxArrivals = 500
	maxSends    = 100
	// maxBody is the size of the largest body that is looked into.
	maxBody = 64 << 10
)

// send is the last message of a step that sent some.
type send struct {
	vhost   inspect.Vhost
	request adapter.Request
}

// rememberSend keeps the session's last SEND, in place of an earlier one with the same headers.
func (a *Assistant) rememberSend() {
	r, conn := a.session.Hub.LastSend()
	if conn == nil {
		return
	}
	if r.Size() > maxBody {
		r.Body = nil
	}
	if r.Size() > maxBody {
		return
	}
	vhost := vhostOf(conn)
	isLike := func(s send) bool { return s.vhost == vhost && slices.Equal(s.request.Headers, r.Headers) }
	if n := len(a.sends); n > 0 && isLike(a.sends[n-1]) && bytes.Equal(a.sends[n-1].request.Body, r.Body) {
		return
	}
	r.Headers, r.Body = slices.Clone(r.Headers), bytes.Clone(r.Body)
	a.sends = append(slices.DeleteFunc(a.sends, isLike), send{vhost, r})
	a.sends = slices.Delete(a.sends, 0, max(0, len(a.sends)-maxSends))
}

// sighting is a message that has arrived or been sent. One that was sent has no number.
type sighting struct {
	event.Message
	// typed holds the headers of a SEND that are not text.
	typed broker.Table
}

// sightings returns the latest arrivals in a connection's vhost, and then the latest sends, each newest first.
func (a *Assistant) sightings(conn *link.Conn) []sighting {
	hub, vhost := a.session.Hub, vhostOf(conn)
	inVhost := map[string]bool{}
	for _, c := range hub.Conns() {
		inVhost[c.Name] = vhostOf(c) == vhost
	}
	last := hub.Inbox().Last()
	all := make([]sighting, 0, min(last, maxArrivals)+len(a.sends))
	for n := last; n > max(0, last-maxArrivals); n-- {
		if m := hub.Inbox().Get(n); m != nil && inVhost[m.Connection] {
			all = append(all, sighting{Message: m.Message})
		}
	}
	for _, s := range slices.Backward(a.sends) {
		if s.vhost == vhost {
			all = append(all, sighting{Message: event.Message{Frame: s.request.Frame}, typed: s.request.Typed})
		}
	}
	return all
}

func (s sighting) destination() string { return s.Frame.Headers.Get("destination") }

// published returns the message as its exchange got it, or nil if its destination names none.
func (s sighting) published() *broker.Message {
	if s.Source != nil {
		return s.Source
	}
	m, _ := adapter.MessageOf(adapter.Request{Frame: frames.Frame{Headers: s.ownHeaders()}, Typed: s.typed})
	return m
}

// ownHeaders returns the headers without those that describe one delivery.
func (s sighting) ownHeaders() frames.Headers {
	return slices.DeleteFunc(slices.Clone(s.Frame.Headers), func(h frames.Header) bool {
		return slices.Contains([]string{"message-id", "subscription", "ack", "redelivered", "content-length"}, h.Name)
	})
}
