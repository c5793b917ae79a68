package clients

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/text/wording"
)

// amqp10Rules follow a connection of AMQP 1.0.
type amqp10Rules struct {
	*client
	sessions map[*wiretap.Session]*session
	// latest is the link of the last frame that had one.
	latest *link
	// isRabbitMQ is true if the broker has RabbitMQ's addresses. Those of other brokers look like its old ones.
	isRabbitMQ bool
	// request is the latest that the client asked, and unanswered holds the management requests by their ids.
	request    Request
	unanswered map[string]Request
	// opened counts the links so far, and singleUses those that carried one message.
	opened     int
	singleUses streak
}

type session struct {
	links map[*wiretap.Link]*link
	// window holds deliveries by their ids.
	window *window
	// unconfirmed holds the publishes that have had no outcome, oldest first.
	unconfirmed []publishRun
	// request is the latest that the client asked in it.
	request Request
}

type link struct {
	*wiretap.Link
	session  *session
	serial   int
	messages int
	// attached is true once the broker has taken it.
	attached bool
	// A link that publishes has a publisher, and one that consumes a receiver. A management link has neither.
	publisher *publisher
	receiver  *receiver
}

// bytes counts the most that a link keeps of its latest message.
func (l *link) bytes() int { return itemBytes + len(l.Name) + maxHead + maxRunHeaders }

func newAMQP10Rules(c *client) *amqp10Rules {
	return &amqp10Rules{client: c, sessions: map[*wiretap.Session]*session{}, unanswered: map[string]Request{}}
}

func (r *amqp10Rules) lastRequest() Request { return r.request }

func (r *amqp10Rules) frame(f *wiretap.Frame) {
	if f.Session == nil {
		r.connectionFrame(f)
		return
	}
	if f.Link != nil && r.latest != nil && r.latest.Link == f.Link {
		r.linkFrame(r.latest, f)
		return
	}
	s := r.sessions[f.Session]
	if _, begins := f.Performative.(*amqp10.Begin); begins && s == nil {
		s = &session{links: map[*wiretap.Link]*link{}, window: newWindow()}
		r.sessions[f.Session] = s
		r.remember()
	}
	if s == nil {
		r.checkEnd(f) // One end has ended it already.
		return
	}
	switch p := f.Performative.(type) {
	case *amqp10.Disposition:
		r.disposition(s, f.Direction, p)
	case *amqp10.End:
		r.endSession(s, f)
	case *amqp10.Attach:
		if f.Direction == wiretap.ToBroker {
			r.attach(s, f.Link, p)
			return
		}
	}
	if l := s.links[f.Link]; l != nil {
		r.latest = l
		r.linkFrame(l, f)
	} else {
		r.checkDetach(f)
	}
}

func (r *amqp10Rules) connectionFrame(f *wiretap.Frame) {
	switch p := f.Performative.(type) {
	case *amqp10.SASLInit:
		r.request = Request{Name: f.Name}
	case *amqp10.SASLOutcome:
		if p.Code != amqp10.LoggedIn {
			r.wasRefused = true
			r.find(finding.Refused, f.Name, "the broker refused the login%s; %s", wording.If(r.user != "", " of %s", r.user), loginHint(p.Code))
		}
	case *amqp10.Open:
		r.open(f.Direction, p)
	case *amqp10.Close:
		if f.Direction == wiretap.ToBroker {
			r.leaving = true
		} else if p.Error != nil {
			r.refuse(refusalOf(p.Error), r.request, false)
		}
	case nil:
		if f.Name == wiretap.OtherProtocol {
			r.wasRefused = true
			r.find(finding.Refused, f.Name, "the broker refused its protocol header, and asks for %s", f.Text("wanted"))
		}
	}
}

func loginHint(code amqp10.SASLCode) string {
	if code == amqp10.WrongLogin {
		return "check the user name and the password"
	}
	return "its log may say why"
}

func (r *amqp10Rules) open(d wiretap.Direction, p *amqp10.Open) {
	// Each end says how long the other may be silent.
	r.sides[1-d].heartbeat = time.Duration(p.IdleTimeOut) * time.Millisecond
	if d == wiretap.ToClient {
		r.isRabbitMQ = p.Properties.Get("product") == amqp10.String("RabbitMQ") || slices.Contains(p.OfferedCapabilities, "LINK_PAIR_V1_0")
		r.recogniseStudent()
		return
	}
	if vhost, isNamed := strings.CutPrefix(p.Hostname, "vhost:"); isNamed {
		r.vhost = cut(vhost)
	}
	r.request = Request{Name: "open", Target: r.vhost}
}

// refusalOf has no code, since AMQP 1.0 has conditions in their place.
func refusalOf(e *amqp10.Error) *broker.Refusal {
	return broker.ReadRefusal(0, cut(string(e.Condition)), cut(e.Description))
}

// refuseInPart reports a refusal after which the connection goes on.
func (r *amqp10Rules) refuseInPart(refusal *broker.Refusal, request Request, certain bool) {
	before := r.wasRefused
	r.refuse(refusal, request, certain)
	r.wasRefused = before
}

func (r *amqp10Rules) ask(s *session, request Request) {
	request.Target = cut(request.Target)
	r.request, s.request = request, request
}

func (r *amqp10Rules) attach(s *session, wire *wiretap.Link, p *amqp10.Attach) {
	if s.links[wire] != nil {
		return
	}
	r.opened++
	l := &link{Link: wire, session: s, serial: r.opened}
	s.links[wire] = l
	r.held += l.bytes()
	r.ask(s, Request{Name: "attach", Target: l.Address})
	switch {
	case l.IsManagement():
	case l.Publishes:
		l.publisher = &publisher{}
	default:
		l.receiver = r.newReceiver(p)
	}
}

// attached follows the broker's answer to an attach. One that lacks its own terminus is a refusal, whose reason comes with the detach.
func (r *amqp10Rules) attached(l *link, p *amqp10.Attach) {
	if l.attached || l.Publishes && p.Target == nil || !l.Publishes && p.Source == nil {
		return
	}
	l.attached = true
	if l.IsManagement() {
		return
	}
	r.checkAddress43(l)
	if l.receiver != nil {
		r.startReceiver(l, p)
	} else if exchange, queue, isKnown := wiretap.RouteOf(l.Address); isKnown && exchange == "" && queue != "" {
		r.useQueue(queue)
	}
}

func (r *amqp10Rules) linkFrame(l *link, f *wiretap.Frame) {
	switch p := f.Performative.(type) {
	case *amqp10.Transfer:
		switch {
		case l.publisher != nil:
			r.publishOn(l, f, p)
		case l.receiver != nil:
			r.deliverOn(l, f, p)
		default:
			r.manage(l.session, f)
		}
	case *amqp10.Flow:
		if l.receiver != nil {
			r.flow(l, f.Direction, p)
		}
	case *amqp10.Attach:
		r.attached(l, p)
	case *amqp10.Detach:
		if f.Direction == wiretap.ToClient && p.Error != nil {
			r.reportDetach(l, p.Error)
		}
		r.endLink(l, "their link was detached")
	}
}

func (r *amqp10Rules) reportDetach(l *link, e *amqp10.Error) {
	request := Request{Name: "a link from", Target: cut(cmp.Or(l.Address, "no address"))}
	if l.Publishes {
		request.Name = "a link to"
	}
	if !l.attached {
		r.refuseInPart(refusalOf(e), request, true)
		return
	}
	reason := strings.TrimSuffix(refusalOf(e).Error(), ": ")
	if e.Condition == amqp10.ResourceDeleted {
		exchange, queue, _ := wiretap.RouteOf(l.Address)
		if _, isInUse := r.made.Queue(queue); exchange == "" && queue != "" && !isInUse {
			return // The client has deleted the queue itself.
		}
		reason += "; declare the queue and attach again"
	}
	r.find(finding.Refused, fmt.Sprint(request, e.Condition), "the broker detached %s: %s", request, reason)
}

// checkDetach reports the error in a detach that has crossed the client's own.
func (r *amqp10Rules) checkDetach(f *wiretap.Frame) {
	if p, isDetach := f.Performative.(*amqp10.Detach); isDetach && f.Link != nil && f.Direction == wiretap.ToClient && p.Error != nil {
		r.reportDetach(&link{Link: f.Link, attached: p.Error.Condition == amqp10.ResourceDeleted}, p.Error)
	}
}

// checkEnd does the same for the end of a session.
func (r *amqp10Rules) checkEnd(f *wiretap.Frame) {
	if p, isEnd := f.Performative.(*amqp10.End); isEnd && f.Direction == wiretap.ToClient && p.Error != nil {
		r.refuseInPart(refusalOf(p.Error), r.request, false)
	}
}

func (r *amqp10Rules) endLink(l *link, how string) {
	if l.receiver != nil {
		r.endReceiver(l, how)
	}
	delete(l.session.links, l.Link)
	r.latest = nil
	r.held -= l.bytes()
	r.checkLinkChurn(l)
}

func (r *amqp10Rules) endSession(s *session, f *wiretap.Frame) {
	if s.request.Name != "" {
		r.request = s.request
	}
	r.checkEnd(f)
	for _, l := range s.links {
		r.endLink(l, "their session ended")
	}
	for _, run := range s.unconfirmed {
		r.held -= run.bytes()
	}
	delete(r.sessions, f.Session)
	r.forget()
}

func (r *amqp10Rules) disposition(s *session, d wiretap.Direction, p *amqp10.Disposition) {
	switch {
	case !p.IsReceiver, !p.Settled && !p.State.IsOutcome():
	case d == wiretap.ToClient:
		r.confirm(s, p)
	default:
		r.settleRange(s, p)
	}
}

// manage follows a request on a management link, or its answer.
func (r *amqp10Rules) manage(s *session, f *wiretap.Frame) {
	id := f.Text("request-id")
	request, isAwaited := r.unanswered[id]
	if isAwaited {
		delete(r.unanswered, id)
		r.held -= bytesOf([]string{id, request.Target, request.ExchangeType}) + sizeOfValue(request.Arguments)
	}
	if f.Direction == wiretap.ToClient {
		r.managementAnswer(request, f)
		return
	}
	request = requestOf(f)
	r.unanswered[id] = request
	r.held += bytesOf([]string{id, request.Target, request.ExchangeType}) + sizeOfValue(request.Arguments)
	r.ask(s, Request{Name: request.Name, Target: request.Target})
	r.checkMethod43(f)
	r.followTopology("", f)
}

func (r *amqp10Rules) managementAnswer(request Request, f *wiretap.Frame) {
	const firstFailure = 400
	switch status := f.Number("status"); {
	case request.Name == "":
	case status < firstFailure:
		if request.Name == "queue.declare" {
			r.useQueue(f.Text("queue"))
		}
	case request.Name == wiretap.QueueGet && status == uint64(broker.NotFound):
		// That is how a client asks whether a queue exists.
	default:
		r.refuseInPart(broker.ReadRefusal(0, fmt.Sprint("status ", status), cut(f.Text("reason"))), request, true)
	}
}
