package link

import (
	"cmp"
	"maps"
	"slices"

	"stompsh/gateway/broker"
)

// Ledger is what this shell has declared, bound or consumed in one vhost. It is all that the
// listings have to go on where a live broker has no management API.
type Ledger struct {
	queues    map[string]*knownQueue
	exchanges map[string]*broker.Exchange
	bindings  map[string]*knownBinding
	// touching holds the IDs of the bindings at either end of which a queue or exchange is.
	touching map[resource]map[string]bool
	serial   int
	// footprint is nil unless the hub is to clean up.
	footprint *footprint
}

type resource struct {
	kind broker.Kind
	name string
}

type knownQueue struct {
	broker.Queue
	// declared is false if only the name is known.
	declared bool
	owner    *Conn
	serial   int
}

type knownBinding struct {
	broker.Binding
	serial int
}

func newLedger() *Ledger {
	return &Ledger{
		queues: map[string]*knownQueue{}, exchanges: map[string]*broker.Exchange{},
		bindings: map[string]*knownBinding{}, touching: map[resource]map[string]bool{},
	}
}

func (l *Ledger) queue(name string) *knownQueue {
	if l.queues[name] == nil {
		l.serial++
		l.queues[name] = &knownQueue{Queue: broker.Queue{Name: name}, serial: l.serial}
	}
	return l.queues[name]
}

func ends(b broker.Binding) [2]resource {
	return [2]resource{{broker.KindExchange, b.Source}, {b.To, b.Destination}}
}

func (l *Ledger) bind(b broker.Binding) {
	id := b.ID()
	if l.bindings[id] != nil {
		return
	}
	l.serial++
	l.bindings[id] = &knownBinding{b, l.serial}
	for _, end := range ends(b) {
		if l.touching[end] == nil {
			l.touching[end] = map[string]bool{}
		}
		l.touching[end][id] = true
	}
}

func (l *Ledger) unbind(id string) {
	if b := l.bindings[id]; b != nil {
		delete(l.bindings, id)
		for _, end := range ends(b.Binding) {
			if delete(l.touching[end], id); len(l.touching[end]) == 0 {
				delete(l.touching, end)
			}
		}
	}
}

func (l *Ledger) forget(kind broker.Kind, name string) {
	if kind == broker.KindQueue {
		delete(l.queues, name)
	} else {
		delete(l.exchanges, name)
	}
	for id := range l.touching[resource{kind, name}] {
		l.unbind(id)
	}
}

func (l *Ledger) ownedBy(c *Conn) (names []string) {
	for _, q := range slices.SortedFunc(maps.Values(l.queues), func(a, b *knownQueue) int { return cmp.Compare(a.serial, b.serial) }) {
		if q.owner == c {
			names = append(names, q.Name)
		}
	}
	return names
}

func (l *Ledger) bindingsInOrder() (all []broker.Binding) {
	for _, b := range slices.SortedFunc(maps.Values(l.bindings), func(a, b *knownBinding) int { return cmp.Compare(a.serial, b.serial) }) {
		all = append(all, b.Binding)
	}
	return all
}
