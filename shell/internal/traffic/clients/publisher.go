package clients

import (
	"bytes"
	"cmp"
	"slices"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/finding"
)

// maxRunHeaders limits the encoded headers that are kept of a publish until its outcome. They serve only to explain a miss.
const maxRunHeaders = 2 << 10

// publisher is a link on which a client of AMQP 1.0 publishes. It holds what was found of the latest message, since the next is mostly alike.
type publisher struct {
	head latestHead
	// Unless the route isKnown, key holds the address as it was written.
	key     routeKey
	isKnown bool
	// headers holds its annotations and application properties, unless they are too large.
	headers []byte
	// crashes is why RabbitMQ could not convert it, or "".
	crashes string
	// crashesOwn is why it could not even deliver it over AMQP 1.0, or "".
	crashesOwn string
}

// publishRun is a range of delivery ids whose messages have the same route and headers.
type publishRun struct {
	first, count uint32
	// open counts those that have had no outcome.
	open    uint32
	key     routeKey
	isKnown bool
	headers []byte
}

func (run *publishRun) bytes() int {
	return itemBytes + len(run.key.exchange) + len(run.key.key) + len(run.headers)
}

func (r *amqp10Rules) publishOn(l *link, f *wiretap.Frame, t *amqp10.Transfer) {
	if t.Aborted {
		return
	}
	p := l.publisher
	if !p.head.matches(f.Encoded) {
		r.readHead(l, f)
	}
	l.messages++
	if l.session.request.Name != f.Name || l.session.request.Target != l.Address || r.request.Name != f.Name {
		r.ask(l.session, Request{Name: f.Name, Target: l.Address})
	}
	if p.crashesOwn != "" {
		r.reportOwnCrash(p.key, p.crashesOwn)
	} else if p.crashes != "" {
		r.reportCrash(p.key, p.crashes)
	}
	// The broker itself tells of an unsettled message that reaches no queue, and of an address that it does not know.
	r.publish(p.key, f, !t.Settled || !p.isKnown)
	if !t.Settled && t.DeliveryID.Present {
		r.awaitOutcome(l.session, t.DeliveryID.Value, p)
	}
}

func (r *amqp10Rules) readHead(l *link, f *wiretap.Frame) {
	p := l.publisher
	outline := amqp10.OutlineOf(f.Encoded)
	p.head.keep(f.Encoded, outline)
	head := f.Encoded[:len(f.Encoded)-len(outline.Rest)]
	if l.messages == 0 || l.Address == "" || wiretap.IsV1Address(l.Address) {
		exchange, key, isKnown := f.Route()
		if !isKnown {
			exchange, key = "", cmp.Or(l.Address, outline.ReadProperties().To)
		}
		p.key, p.isKnown = routeKey{cut(exchange), cut(key)}, isKnown
	}
	annotations, application := outline.Annotations, outline.Application
	if len(annotations)+len(application) > maxRunHeaders {
		p.headers = nil
	} else if rest, isSame := bytes.CutPrefix(p.headers, annotations); !isSame || !bytes.Equal(rest, application) {
		p.headers = slices.Concat(annotations, application)
	}
	bare := head[len(head)-len(outline.Properties)-len(application):]
	m := &broker.Message{Original: &broker.Original{Annotations: annotations, Bare: bare}}
	p.crashes, p.crashesOwn = cut(convert.Crashes(m)), cut(convert.CrashesOwn(m))
}

func (r *amqp10Rules) awaitOutcome(s *session, id uint32, p *publisher) {
	if n := len(s.unconfirmed); n > 0 {
		run := &s.unconfirmed[n-1]
		// A run is cut short, so that its ids never wrap around onto themselves.
		const maxRun = 1 << 30
		if run.first+run.count == id && run.count < maxRun && run.key == p.key && run.isKnown == p.isKnown && bytes.Equal(run.headers, p.headers) {
			run.count++
			run.open++
			return
		}
	}
	run := publishRun{first: id, count: 1, open: 1, key: p.key, isKnown: p.isKnown, headers: p.headers}
	s.unconfirmed = append(s.unconfirmed, run)
	r.held += run.bytes()
}

// confirm follows the broker's outcome for a range of publishes.
func (r *amqp10Rules) confirm(s *session, d *amqp10.Disposition) {
	span := int64(d.Last.Or(d.First) - d.First)
	for i := range s.unconfirmed {
		run := &s.unconfirmed[i]
		start := int64(int32(run.first - d.First)) // Ids are compared as serial numbers.
		if start > span {
			break
		}
		covered := min(start+int64(run.count), span+1) - max(start, 0)
		if covered = min(covered, int64(run.open)); covered > 0 {
			run.open -= uint32(covered)
			r.reportOutcome(run, int(covered), &d.State)
		}
	}
	for len(s.unconfirmed) > 0 && s.unconfirmed[0].open == 0 {
		r.held -= s.unconfirmed[0].bytes()
		s.unconfirmed[0] = publishRun{}
		s.unconfirmed = s.unconfirmed[1:]
	}
}

func (r *amqp10Rules) reportOutcome(run *publishRun, times int, state *amqp10.State) {
	switch state.Kind {
	case amqp10.Released:
		r.reportUnrouted(run.sample(), times, "reached no queue, and the broker released it")
	case amqp10.Rejected, amqp10.Modified:
		destination := adapter.Destination(run.key.exchange, run.key.key)
		if !run.isKnown {
			destination = cmp.Or(run.key.key, "no address")
		}
		why := "; a queue is full and rejects more, or could not store it, so publish it again later"
		if state.Error != nil {
			why = ": " + refusalOf(state.Error).Error()
		}
		text := "the broker " + state.Kind.String() + " a message to " + destination + why
		r.observe(observation{code: finding.Refused, about: destination, times: times, text: text})
	default:
	}
}

// sample returns what decides the route of the run's messages.
func (run *publishRun) sample() *broker.Message {
	sample := &broker.Message{Exchange: run.key.exchange, RoutingKey: run.key.key}
	parsed, _ := amqp10.ParseMessage(amqp10.AppendData(slices.Clip(run.headers), nil)) // From10 refuses what is malformed.
	if m, err := convert.From10(parsed); err == nil {
		sample.Headers = m.Headers
	}
	return sample
}
