package snapshot

import (
	"cmp"
	"slices"
	"time"

	"stompsh/gateway/broker"
)

// FromDefinitions returns the snapshot of an empty broker with these rules, into which the definitions have been imported.
func FromDefinitions(rules broker.Release, all ...*broker.Definitions) *Snapshot {
	s := New(rules, time.Time{})
	for _, d := range all {
		s.addDefinitions(WithStoredNames(d))
	}
	return s
}

func (s *Snapshot) addDefinitions(d *broker.Definitions) {
	v := s.Add(d.Vhost)
	v.Miss(Everything, "a definitions file has none")
	v.Saw(Topology | Limits)
	v.Limits = d.Limits
	if d.Vhost.Name != "" && !d.VhostMustExist {
		v.Label = new(d.LabelOver(broker.Label{}))
	}
	v.Bindings = d.Bindings
	for _, p := range d.Policies {
		p.ApplyTo = cmp.Or(p.ApplyTo, "all")
		v.Policies = append(v.Policies, p)
	}
	for _, x := range append(broker.BuiltInExchanges(), slices.DeleteFunc(d.Exchanges, broker.Exchange.BuiltIn)...) {
		v.Exchanges = append(v.Exchanges, broker.ExchangeInfo{Exchange: x})
	}
	for _, q := range d.Queues {
		info := broker.QueueInfo{Queue: q, Type: q.TypeUnder(cmp.Or(d.Vhost.DefaultQueueType, broker.Classic))}
		info.ForgetFigures(v.Lacks(Counts))
		v.Queues = append(v.Queues, info)
	}
	v.Index()
}

// WithStoredNames returns a copy of the definitions in which queues and exchanges have the names that
// a broker would give them. RabbitMQ drops the line breaks from a name, but not from a key.
func WithStoredNames(d *broker.Definitions) *broker.Definitions {
	stored := *d
	stored.Exchanges = slices.Clone(d.Exchanges)
	for i, x := range d.Exchanges {
		stored.Exchanges[i].Name = broker.StoredName(x.Name)
	}
	stored.Queues = slices.Clone(d.Queues)
	for i, q := range d.Queues {
		stored.Queues[i].Name = broker.StoredName(q.Name)
	}
	stored.Bindings = slices.Clone(d.Bindings)
	for i, b := range d.Bindings {
		stored.Bindings[i].Source = broker.StoredName(b.Source)
		stored.Bindings[i].Destination = broker.StoredName(b.Destination)
	}
	return &stored
}
