package why

import (
	"cmp"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/snapshot"
)

func (q subject) readers() []broker.ConsumerInfo { return q.vhost.ConsumersOf(q.Name) }

func nameOf(c broker.ConsumerInfo) string { return cmp.Or(snapshot.ClientName(c.Connection), c.Tag) }

// fullPrefetches names the active consumers, if all of them can be seen and every one has a full prefetch.
func (q subject) fullPrefetches() []string { return q.allActive(broker.ConsumerInfo.PrefetchFull) }

// withoutCredit is fullPrefetches for links of AMQP 1.0 that have no credit.
func (q subject) withoutCredit() []string { return q.allActive(broker.ConsumerInfo.LacksCredit) }

func (q subject) allActive(are func(broker.ConsumerInfo) bool) (names []string) {
	if q.Consumers.Exceeds(len(q.readers())) {
		return nil
	}
	for _, c := range q.readers() {
		if c.Active && !are(c) {
			return nil
		}
		if c.Active {
			names = append(names, nameOf(c))
		}
	}
	return names
}

// hoarders names the consumers that may take any number of messages, unless they are known to hold none.
func (q subject) hoarders() (names []string) {
	for _, c := range q.readers() {
		if c.Active && !c.AutoAck && c.Prefetch == 0 && c.Credit == nil && !c.Unacked.Is(0) {
			names = append(names, nameOf(c))
		}
	}
	return names
}

func (q subject) standbys() (count int) {
	for _, c := range q.readers() {
		if !c.Active {
			count++
		}
	}
	return count
}

// isConsumedByHand reports whether every consumer is this shell's own.
func (q subject) isConsumedByHand() bool {
	readers := q.readers()
	return q.Consumers.Is(len(readers)) && !slices.ContainsFunc(readers, func(c broker.ConsumerInfo) bool { return !c.ByHand })
}
