// Package ledger remembers what a client has declared, bound or consumed in one vhost. That is all that a snapshot
// has to go on where a live broker has no management API.
package ledger

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"stompsh/gateway/broker"
)

// Ledger is the record of one vhost. It is for one goroutine.
type Ledger struct {
	queues    map[string]*Queue
	exchanges map[string]broker.Exchange
	// created holds the exchanges that were not there before the shell declared them.
	created  map[string]bool
	bindings map[string]binding
	// touching holds, for each queue or exchange, the IDs of the bindings that start or end there.
	touching map[broker.Resource]map[string]bool
	// serial orders the queues and bindings by age.
	serial int
	// published is the one field that any goroutine may set.
	published atomic.Bool
}

// Queue is a queue that the shell has used.
type Queue struct {
	broker.Queue
	// Declared is false if only the name is known.
	Declared bool
	// Created is true if the declaration made the queue.
	Created bool
	// Owner names the shell's connection that an exclusive queue belongs to. It is empty for any other queue.
	Owner string

	serial int
}

type binding struct {
	broker.Binding
	serial int
}

// New returns an empty ledger.
func New() *Ledger {
	return &Ledger{
		queues:    map[string]*Queue{},
		exchanges: map[string]broker.Exchange{},
		created:   map[string]bool{},
		bindings:  map[string]binding{},
		touching:  map[broker.Resource]map[string]bool{},
	}
}

// Queue returns what is known of a queue. That is the zero Queue, and false, if the shell has not used it.
func (l *Ledger) Queue(name string) (Queue, bool) {
	known := l.queues[name]
	if known == nil {
		return Queue{}, false
	}
	return *known, true
}

// OwnerOf names the connection that owns a queue, or returns "" if it is not one of the shell's private queues.
func (l *Ledger) OwnerOf(queue string) string {
	known, _ := l.Queue(queue)
	return known.Owner
}

// UseQueue records that a queue of this name exists.
func (l *Ledger) UseQueue(name string) {
	if l.queues[name] == nil {
		l.serial++
		l.queues[name] = &Queue{Queue: broker.Queue{Name: name}, serial: l.serial}
	}
}

// MarkPublished records that a message was published, and so that any queue may have changed.
func (l *Ledger) MarkPublished() { l.published.Store(true) }

// HasPublished reports whether the shell has published a message in the vhost.
func (l *Ledger) HasPublished() bool { return l.published.Load() }

// DeclareQueue records a queue's declaration by one of the shell's connections.
func (l *Ledger) DeclareQueue(q broker.Queue, connection string) {
	l.UseQueue(q.Name)
	known := l.queues[q.Name]
	known.Queue = q
	known.Declared = true
	if q.Exclusive {
		known.Owner = connection
	}
}

// MarkCreated records that a queue was not there before the shell declared it.
func (l *Ledger) MarkCreated(name string) { l.queues[name].Created = true }

// DeclareExchange records an exchange's declaration.
func (l *Ledger) DeclareExchange(x broker.Exchange) { l.exchanges[x.Name] = x }

// MarkExchangeCreated records that an exchange was not there before the shell declared it.
func (l *Ledger) MarkExchangeCreated(name string) { l.created[name] = true }

// CreatedExchange reports whether the shell has made an exchange.
func (l *Ledger) CreatedExchange(name string) bool { return l.created[name] }

// Exchanges returns the built-in exchanges, and then the declared ones in order of name.
func (l *Ledger) Exchanges() (all []broker.ExchangeInfo) {
	for _, x := range broker.BuiltInExchanges() {
		all = append(all, broker.ExchangeInfo{Exchange: x})
	}
	for _, name := range slices.Sorted(maps.Keys(l.exchanges)) {
		if x := l.exchanges[name]; !x.BuiltIn() {
			all = append(all, broker.ExchangeInfo{Exchange: x})
		}
	}
	return all
}

// ExchangeType returns the type that an exchange was declared with, or "" if it was not declared.
func (l *Ledger) ExchangeType(name string) broker.ExchangeType { return l.exchanges[name].Type }

// Names returns the sorted names of the queues or of the exchanges.
func (l *Ledger) Names(kind broker.Kind) []string {
	if kind == broker.KindQueue {
		return slices.Sorted(maps.Keys(l.queues))
	}
	names := slices.Collect(maps.Keys(l.exchanges))
	for _, x := range broker.BuiltInExchanges() {
		names = append(names, x.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func endsOf(b broker.Binding) [2]broker.Resource {
	return [2]broker.Resource{{Kind: broker.KindExchange, Name: b.Source}, {Kind: b.To, Name: b.Destination}}
}

// Bind records a binding.
func (l *Ledger) Bind(b broker.Binding) {
	id := b.ID()
	if _, known := l.bindings[id]; known {
		return
	}
	l.serial++
	l.bindings[id] = binding{b, l.serial}
	for _, end := range endsOf(b) {
		if l.touching[end] == nil {
			l.touching[end] = map[string]bool{}
		}
		l.touching[end][id] = true
	}
}

// Unbind forgets a binding.
func (l *Ledger) Unbind(b broker.Binding) { l.removeBinding(b.ID()) }

func (l *Ledger) removeBinding(id string) {
	b, known := l.bindings[id]
	if !known {
		return
	}
	delete(l.bindings, id)
	for _, end := range endsOf(b.Binding) {
		delete(l.touching[end], id)
		if len(l.touching[end]) == 0 {
			delete(l.touching, end)
		}
	}
}

// Forget removes a queue or an exchange, with its bindings.
func (l *Ledger) Forget(kind broker.Kind, name string) {
	if kind == broker.KindQueue {
		delete(l.queues, name)
	} else {
		delete(l.exchanges, name)
		delete(l.created, name)
	}
	for id := range l.touching[broker.Resource{Kind: kind, Name: name}] {
		l.removeBinding(id)
	}
}

// OwnedBy returns a connection's exclusive queues, oldest first.
func (l *Ledger) OwnedBy(connection string) []string {
	byAge := func(a, b *Queue) int { return cmp.Compare(a.serial, b.serial) }
	var names []string
	for _, q := range slices.SortedFunc(maps.Values(l.queues), byAge) {
		if q.Owner == connection {
			names = append(names, q.Name)
		}
	}
	return names
}

// Bindings returns all the bindings, oldest first.
func (l *Ledger) Bindings() []broker.Binding {
	return oldestFirst(slices.Collect(maps.Values(l.bindings)))
}

// BindingsTo returns the bindings that lead to a queue or an exchange, oldest first.
func (l *Ledger) BindingsTo(kind broker.Kind, name string) []broker.Binding {
	var found []binding
	for id := range l.touching[broker.Resource{Kind: kind, Name: name}] {
		if b := l.bindings[id]; b.To == kind && b.Destination == name {
			found = append(found, b)
		}
	}
	return oldestFirst(found)
}

// HasBinding reports whether a binding has been made.
func (l *Ledger) HasBinding(b broker.Binding) bool {
	_, made := l.bindings[b.ID()]
	return made
}

// Touches reports whether any binding starts or ends at an exchange.
func (l *Ledger) Touches(exchange string) bool {
	return len(l.touching[broker.Resource{Kind: broker.KindExchange, Name: exchange}]) > 0
}

func oldestFirst(some []binding) (all []broker.Binding) {
	slices.SortFunc(some, func(a, b binding) int { return cmp.Compare(a.serial, b.serial) })
	for _, b := range some {
		all = append(all, b.Binding)
	}
	return all
}
