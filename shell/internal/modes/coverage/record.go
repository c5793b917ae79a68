package coverage

import (
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
)

// partID tells a part from the others of its vhost.
type partID struct {
	kind event.CoverageKind
	name string
	// to is where a binding or a route leads.
	to string
	// The rest are a binding's. Its ID would do, but takes longer to write than a message takes to route.
	toKind         broker.Kind
	key, arguments string
}

// part is something that a message can pass through.
type part struct {
	kind    event.CoverageKind
	name    string
	binding *broker.Binding
	// to is the dead-letter exchange or the alternate.
	to      *string
	covered bool
	// lost is true of a dead-letter route by which a dead letter has reached no queue.
	lost bool
}

func bindingPart(b broker.Binding) part {
	return part{kind: event.CoverageOfBinding, name: b.Source, binding: &b}
}

func queuePart(name string) part { return part{kind: event.CoverageOfQueue, name: name} }

func deadLetterPart(queue, exchange string) part {
	return part{kind: event.CoverageOfDeadLetter, name: queue, to: &exchange}
}

func alternatePart(exchange, alternate string) part {
	return part{kind: event.CoverageOfAlternate, name: exchange, to: &alternate}
}

func (p part) id() partID {
	id := partID{kind: p.kind, name: p.name}
	if b := p.binding; b != nil {
		id.to, id.toKind, id.key = b.Destination, b.To, b.Key
		if len(b.Arguments) > 0 {
			id.arguments = broker.Text(b.Arguments.Sorted())
		}
	}
	if p.to != nil {
		id.to = *p.to
	}
	return id
}

// queue returns the queue that the part would go with, if there is one.
func (p part) queue() (string, bool) {
	if p.binding != nil {
		return p.binding.Destination, p.binding.To == broker.KindQueue
	}
	return p.name, p.kind != event.CoverageOfAlternate
}

func (p part) renamed(rename func(string) string) part {
	p.name = rename(p.name)
	if p.to != nil {
		p.to = new(rename(*p.to))
	}
	if p.binding != nil {
		b := *p.binding
		b.Source, b.Destination, b.Key = rename(b.Source), rename(b.Destination), rename(b.Key)
		b.Arguments = nil
		for _, field := range p.binding.Arguments {
			if text, isText := field.Value.(broker.String); isText {
				field.Value = broker.String(rename(string(text)))
			}
			b.Arguments = append(b.Arguments, broker.Field{Name: rename(field.Name), Value: field.Value})
		}
		p.binding = &b
	}
	return p
}

// vhost holds all the parts that a vhost has had. One that is deleted stays, since no test may have used it.
type vhost struct {
	parts     map[partID]*part
	exchanges map[string]broker.Exchange
	// alternates and limits are the latest of each exchange and each queue.
	alternates map[string]string
	limits     map[string]broker.Limits
	private    map[string]bool
}

// add returns the vhost's own copy of a part, which it makes if need be.
func (v *vhost) add(p part) *part {
	id := p.id()
	if v.parts[id] == nil {
		v.parts[id] = &p
	}
	return v.parts[id]
}

// cover marks a part. It passes over one that is not of the topology.
func (v *vhost) cover(p part) {
	if known := v.parts[p.id()]; known != nil {
		known.covered = true
	}
}

// record is what one script, or all of them, have shown. It is an engine.Witness, and is for one goroutine at a time.
type record struct {
	vhosts map[string]*vhost
	// scaffolding holds the queues that the script made only to listen with.
	scaffolding map[string]bool
	gaps        map[string]bool
}

func (r *record) vhost(name string) *vhost {
	if r.vhosts == nil {
		r.vhosts = map[string]*vhost{}
	}
	if r.vhosts[name] == nil {
		r.vhosts[name] = &vhost{
			parts:      map[partID]*part{},
			exchanges:  map[string]broker.Exchange{},
			alternates: map[string]string{},
			limits:     map[string]broker.Limits{},
			private:    map[string]bool{},
		}
	}
	return r.vhosts[name]
}

func (r *record) leaveOut(queue string) {
	if r.scaffolding == nil {
		r.scaffolding = map[string]bool{}
	}
	r.scaffolding[queue] = true
}

func (r *record) addGap(text string) {
	if r.gaps == nil {
		r.gaps = map[string]bool{}
	}
	r.gaps[text] = true
}

// isGenerated reports whether a broker has made up a queue's name, which would then differ in the next run.
func isGenerated(queue string) bool {
	return strings.HasPrefix(queue, "amq.gen-") || strings.HasPrefix(queue, "stomp-subscription-")
}

func (r *record) Exchange(vhost string, x broker.Exchange, alternate *string) {
	v := r.vhost(vhost)
	v.exchanges[x.Name] = x
	if alternate != nil {
		v.alternates[x.Name] = *alternate
		v.add(alternatePart(x.Name, *alternate))
	}
}

func (r *record) Queue(vhost string, q broker.Queue, limits broker.Limits) {
	if isGenerated(q.Name) {
		return
	}
	v := r.vhost(vhost)
	v.private[q.Name] = q.Exclusive
	if q.Exclusive {
		return
	}
	v.limits[q.Name] = limits
	v.add(queuePart(q.Name))
	if exchange := limits.DeadLetterExchange; exchange != nil {
		v.add(deadLetterPart(q.Name, *exchange))
	}
}

func (r *record) Binding(vhost string, b broker.Binding) {
	v := r.vhost(vhost)
	if b.To != broker.KindQueue || !v.private[b.Destination] && !isGenerated(b.Destination) {
		v.add(bindingPart(b))
	}
}

func (r *record) Routed(vhost string, j broker.Journey) {
	v := r.vhost(vhost)
	for _, b := range j.Bindings {
		v.cover(bindingPart(b))
	}
	for _, exchange := range j.Detours {
		v.cover(alternatePart(exchange, v.alternates[exchange]))
	}
	if j.DiedIn == "" {
		return
	}
	if route := v.parts[deadLetterPart(j.DiedIn, j.Message.Exchange).id()]; route != nil {
		route.covered = route.covered || len(j.Queues) > 0
		route.lost = route.lost || len(j.Queues) == 0
	}
}

func (r *record) Entered(vhost, queue string) { r.vhost(vhost).cover(queuePart(queue)) }

// merge adds another record, under the names that rename gives.
func (r *record) merge(other *record, rename func(string) string) {
	for gap := range other.gaps {
		r.addGap(rename(gap))
	}
	for queue := range other.scaffolding {
		r.leaveOut(rename(queue))
	}
	for name, from := range other.vhosts {
		to := r.vhost(rename(name))
		for _, x := range from.exchanges {
			x.Name = rename(x.Name)
			to.exchanges[x.Name] = x
		}
		for queue, limits := range from.limits {
			to.limits[rename(queue)] = limits
		}
		for _, p := range from.parts {
			if queue, has := p.queue(); has && other.scaffolding[queue] {
				continue
			}
			merged := to.add(p.renamed(rename))
			merged.covered = merged.covered || p.covered
			merged.lost = merged.lost || p.lost
		}
	}
}
