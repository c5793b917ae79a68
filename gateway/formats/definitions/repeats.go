package definitions

import "stompsh/gateway/broker"

// remarkOnRepeats finds the names that a vhost defines twice, in different ways. A broker keeps just one of the two.
func remarkOnRepeats(d *broker.Definitions) {
	seen := map[broker.Entry]broker.Value{}
	check := func(entry broker.Entry, settings ...broker.Value) {
		earlier, repeated := seen[entry]
		if repeated && !broker.Equivalent(earlier, broker.Array(settings)) {
			leaveOut(d, entry, "the file defines it twice, in different ways, and only one of them applies")
		}
		seen[entry] = broker.Array(settings)
	}
	for _, x := range d.Exchanges {
		check(broker.Entry{Kind: broker.KindExchange, Name: x.Name},
			broker.String(x.Type), broker.Bool(x.Durable), broker.Bool(x.AutoDelete), broker.Bool(x.Internal), x.Arguments.Sorted())
	}
	for _, q := range d.Queues {
		check(broker.Entry{Kind: broker.KindQueue, Name: q.Name}, broker.Bool(q.Durable), broker.Bool(q.AutoDelete), q.Arguments.Sorted())
	}
	for _, p := range d.Policies {
		check(p.Entry(), broker.String(p.Pattern), broker.String(p.ApplyTo), broker.Int(p.Priority), p.Definition.Sorted())
	}
}
