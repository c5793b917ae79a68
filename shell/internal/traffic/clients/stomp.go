package clients

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/text/wording"
)

// recentRequests is how many of a STOMP client's latest frames an ERROR is looked for among.
const recentRequests = 16

// stompRules follow a STOMP connection, over TCP or a WebSocket.
type stompRules struct {
	*client
	version   frames.Version
	offered   frames.HeartBeat
	upgrading bool
	byID      map[string]*subscription
	// latest is the subscription of the last MESSAGE.
	latest  *subscription
	byAckID map[string]delivery
	// uncommitted holds the deliveries that each open transaction has settled. They stay in byAckID,
	// since an ABORT lets the client settle them again.
	uncommitted map[string][]delivery
	// recent is a ring, whose newest entry is at requests-1.
	recent   [recentRequests]Request
	requests int
}

func (r *stompRules) frame(f *wiretap.Frame) {
	if f.Miscounted {
		r.reportLength(f)
	}
	if f.Direction == wiretap.ToBroker {
		r.fromClient(f)
	} else {
		r.fromBroker(f)
	}
}

func (r *stompRules) fromClient(f *wiretap.Frame) {
	switch f.Name {
	case wiretap.HTTPRequest:
		r.upgrading = strings.EqualFold(f.Text("upgrade"), "websocket")
		if !r.upgrading && !strings.Contains(f.Text("path"), "/info") {
			r.monitor.note("%s uses plain HTTP, which is forwarded but not decoded; of SockJS's transports, only WebSocket is", r.name())
		}
		return
	case wiretap.WebSocketClose:
		r.leaving = true
		return
	}
	destination := f.Text("destination")
	r.noteRequest(Request{Name: f.Name, Target: destination, receipt: f.Text("receipt")})
	switch frames.Command(f.Name) {
	case frames.Send:
		r.publish(routeKey{key: destination}, f, false)
	case frames.Ack, frames.Nack:
		r.acknowledge(f)
	case frames.Commit, frames.Abort:
		r.endTransaction(f)
	case frames.Subscribe:
		r.subscribeTo(destination, f)
	case frames.Unsubscribe:
		r.end(cmp.Or(f.Text("id"), destination))
	case frames.Connect, frames.Stomp:
		r.vhost = cmp.Or(f.Text("host"), "/")
		r.offered, _ = frames.ParseHeartBeat(f.Text("heart-beat")) // The broker will refuse a malformed one.
	case frames.Disconnect:
		r.leaving = true
	}
}

func (r *stompRules) fromBroker(f *wiretap.Frame) {
	switch f.Name {
	case string(frames.Message):
		r.deliver(f)
	case string(frames.Connected):
		r.connected(f)
	case string(frames.Error):
		r.reportError(f)
	case wiretap.HTTPResponse:
		r.checkUpgrade(f, r.upgrading)
	case wiretap.WebSocketClose:
		if !r.checkSilence(wiretap.ToBroker, time.Now(), silenceAtClose) {
			r.closedByBroker(strings.TrimSpace(fmt.Sprintf("with the WebSocket code %d %s", f.Number("code"), f.Text("reason"))))
		}
		r.leaving = true
	}
}

func (r *stompRules) connected(f *wiretap.Frame) {
	r.version, _ = frames.Negotiate(f.Text("version"))
	r.dialect = r.watch.Dialect
	if r.dialect.Name == "" {
		r.dialect = dialect.Recognise(f.Headers())
	}
	if !r.dialect.Exchanges {
		r.vhost = "/" // Other servers ignore the host header, so clients that differ in it still meet.
	}
	r.recogniseStudent()
	answered, _ := frames.ParseHeartBeat(f.Text("heart-beat")) // A malformed one promises nothing.
	agreed := r.offered.Agree(answered)
	r.sides[wiretap.ToBroker].heartbeat = agreed.Send
	r.sides[wiretap.ToClient].heartbeat = agreed.Receive
}

func (r *stompRules) lastRequest() Request {
	return r.recent[(r.requests+recentRequests-1)%recentRequests]
}

func (r *stompRules) noteRequest(request Request) {
	last := r.lastRequest()
	if last.Name != request.Name || last.Target != request.Target || last.receipt != request.receipt {
		r.recent[r.requests%recentRequests] = request
		r.requests++
	}
}

func (r *stompRules) subscribeTo(destination string, f *wiretap.Frame) {
	id := cmp.Or(f.Text("id"), destination)
	if r.byID[id] != nil {
		return // The broker will refuse it.
	}
	mode := adapter.AckMode(f.Text("ack"))
	s := &subscription{id: id, destination: destination, cumulative: mode == adapter.AckClient, window: newWindow()}
	s.autoAck = mode != adapter.AckClient && mode != adapter.AckIndividual || r.dialect.Nack == dialect.Ignores
	if !s.autoAck && r.dialect.PrefetchHeader != "" {
		s.prefetch, _ = strconv.Atoi(f.Text(r.dialect.PrefetchHeader)) // Without one there is no known limit.
	}
	r.byID[id] = s
	r.subscribe(s)
	plan, err := adapter.Plan(adapter.Request{Frame: frames.Frame{Command: frames.Subscribe, Headers: f.Headers()}})
	if err != nil || !r.dialect.Exchanges {
		s.queue = destination
		return
	}
	if plan.Declared {
		r.checkQueue43(plan.Queue, "the queue for "+destination)
	}
	s.queue = cmp.Or(plan.Queue.Name, r.name()+"/"+id)
	r.useQueue(s.queue)
	if b := plan.Binding; b != nil {
		r.bind(broker.Binding{Source: b.Source, Destination: s.queue, To: broker.KindQueue, Key: b.Key})
	}
}

func (r *stompRules) end(id string) {
	if s := r.byID[id]; s != nil {
		delete(r.byID, id)
		r.latest = nil
		r.dropQueue(s.queue)
		r.unsubscribe(s)
	}
}

func (r *stompRules) deliver(f *wiretap.Frame) {
	destination := f.Text("destination")
	id := cmp.Or(f.Text("subscription"), destination)
	if r.latest == nil || r.latest.id != id {
		r.latest = r.byID[id]
	}
	s := r.latest
	if s == nil && f.Text("ack") != "" {
		// It was on its way when its subscription ended, and may still be settled.
		s = &subscription{destination: destination, window: newWindow()}
	}
	if s == nil {
		r.messages++ // It is a reply that the broker subscribed to by itself, or came after UNSUBSCRIBE.
		return
	}
	d := delivery{to: s}
	redelivered := false
	if !s.autoAck {
		s.window.last++
		d.tag = s.window.last
		d.ackID = cmp.Or(f.Text("ack"), f.Text("message-id"))
		if other, held := r.byAckID[d.ackID]; held && other.to != s && r.version == frames.V11 {
			d.ackID = withSubscription(d.ackID, s.id)
		}
		redelivered = f.Text("redelivered") == "true"
		r.byAckID[d.ackID] = d
	}
	r.receive(d, routeKey{key: destination}, redelivered, f.Body)
}

// withSubscription tells apart the copies of one message that several subscriptions get, which STOMP 1.1 settles by both names.
func withSubscription(messageID, subscription string) string { return messageID + "\n" + subscription }

func (r *stompRules) acknowledge(f *wiretap.Frame) {
	if r.dialect.Nack == dialect.Ignores {
		return
	}
	// The frame's right header must repeat the MESSAGE's source header. The wrong one is the other version's.
	right, wrong, source := "message-id", "id", "message-id"
	if r.version == frames.V12 {
		right, wrong, source = "id", "message-id", "ack"
	}
	id := f.Text(right)
	if id == "" {
		r.find(finding.BadAck, "header", "its %s has no %s header%s, which STOMP %s settles by; copy the MESSAGE's %s header into it",
			f.Name, right, wording.If(f.Text(wrong) != "", " but %s", wrong), r.version, source)
		return
	}
	d, held := r.byAckID[id]
	if named := f.Text("subscription"); r.version == frames.V11 && named != "" && (!held || d.to.id != named) {
		if other, known := r.byAckID[withSubscription(id, named)]; known {
			d, held = other, true
		}
	}
	if !held {
		r.find(finding.BadAck, "unknown", "its %s names a message that is settled already, came under ack:auto, or came on another "+
			"connection; settle each message once, by its %s header", f.Name, source)
		return
	}
	requeued := false
	if f.Name == string(frames.Nack) {
		outcome, _ := r.dialect.NackOutcome(f.Headers())
		requeued = outcome == "requeued"
	}
	transaction := f.Text("transaction")
	for each := range d.to.window.take(d.tag, d.to.cumulative) {
		if transaction == "" {
			delete(r.byAckID, each.ackID)
		} else {
			r.keepUntilCommit(transaction, each)
		}
		r.settle(each, requeued)
	}
}

func (r *stompRules) keepUntilCommit(transaction string, d delivery) {
	if r.uncommitted[transaction] == nil {
		r.remember(transaction)
	}
	r.uncommitted[transaction] = append(r.uncommitted[transaction], d)
	r.remember(d.ackID)
}

// endTransaction follows a COMMIT or an ABORT. Only a COMMIT lets go of the deliveries that were settled.
func (r *stompRules) endTransaction(f *wiretap.Frame) {
	transaction := f.Text("transaction")
	settled := r.uncommitted[transaction]
	if settled == nil {
		return
	}
	delete(r.uncommitted, transaction)
	r.forget(transaction)
	if f.Name == string(frames.Abort) {
		return
	}
	for _, d := range settled {
		r.forget(d.ackID)
		// A redelivery may have taken over the id.
		if r.byAckID[d.ackID].tag == d.tag {
			delete(r.byAckID, d.ackID)
		}
	}
}

func (r *stompRules) reportError(f *wiretap.Frame) {
	refusal := stompclient.RefusalOf(r.maskSTOMP(f))
	request, certain := r.refusedRequest(f.Text("receipt-id"), refusal)
	r.refuse(refusal, request, certain)
	if id := f.Text("subscription"); id != "" {
		r.end(id)
	}
}

// refusedRequest finds the frame that an ERROR is about: by its receipt, or by a name in its text. Failing that, it is the latest.
func (r *stompRules) refusedRequest(receipt string, refusal *broker.Refusal) (_ Request, certain bool) {
	if r.version == "" {
		return r.recent[0], true // Only CONNECT can be refused before CONNECTED.
	}
	isNamed := func(request Request) bool {
		if receipt != "" {
			return request.receipt == receipt
		}
		if name := refusal.Resource.Name; name != "" {
			return slices.Contains(strings.Split(request.Target, "/"), name)
		}
		if refusal.Cause == broker.InvalidAck || strings.Contains(refusal.Reason, "delivery tag") {
			return request.Name == string(frames.Ack) || request.Name == string(frames.Nack)
		}
		_, rest := splitKind(request.Target)
		return rest != "" && strings.Contains(strings.ReplaceAll(refusal.Error(), "/", "."), rest)
	}
	for back := 1; back <= min(r.requests, recentRequests); back++ {
		if request := r.recent[(r.requests-back)%recentRequests]; isNamed(request) {
			return request, true
		}
	}
	return r.lastRequest(), false
}

func (r *stompRules) reportLength(f *wiretap.Frame) {
	declared, _ := strconv.Atoi(f.Text("content-length"))
	cause := "give the number of bytes, or leave the header out"
	if declared == utf8.RuneCount(f.Body) || declared == len(utf16.Encode(bytes.Runes(f.Body))) {
		cause = "it counts characters, so count the bytes of the UTF-8 instead"
	}
	r.find(finding.BadLength, f.Name, "a %s has content-length:%d, but its body has %d bytes; %s", f.Name, declared, f.Size, cause)
}
