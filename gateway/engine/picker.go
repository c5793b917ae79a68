package engine

import (
	"cmp"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strconv"

	"stompsh/gateway/broker"
)

// Exchange types that give each message to one binding.
const (
	consistentHash broker.ExchangeType = "x-consistent-hash"
	random         broker.ExchangeType = "x-random"
	localRandom    broker.ExchangeType = "x-local-random"
)

// picksOne reports whether an exchange of that type chooses a binding by something that a live broker does not show.
func picksOne(kind broker.ExchangeType) bool {
	return kind == modulusHash || kind == consistentHash || kind == random || kind == localRandom
}

// maxWeight limits a binding's share of a consistent hash.
const maxWeight = 1 << 20

func isWeight(key string) bool {
	weight, err := strconv.Atoi(key)
	return err == nil && weight >= 1 && weight <= maxWeight
}

// checkPickerBinding applies the rules that these types have for a binding.
func checkPickerBinding(kind broker.ExchangeType, b broker.Binding) error {
	switch {
	case kind == consistentHash && !isWeight(b.Key):
		return broker.Refuse(broker.PreconditionFailed,
			"The binding key must be an integer from 1 to %d, which is its weight: '%s'", maxWeight, b.Key)
	case kind == localRandom && b.Key != "":
		return broker.Refuse(broker.PreconditionFailed, "Non empty binding '%s' key not permitted", b.Key)
	case kind == localRandom && b.To == broker.KindExchange:
		return broker.Refuse(broker.PreconditionFailed, "Exchange to exchange binding not permitted")
	}
	return nil
}

// bindingList holds bindings, the oldest first.
type bindingList []*binding

func (l *bindingList) add(b *binding) { *l = append(*l, b) }

func (l *bindingList) remove(b *binding) {
	at, _ := slices.BinarySearchFunc(*l, b.serial, func(b *binding, serial uint64) int {
		return cmp.Compare(b.serial, serial)
	})
	*l = slices.Delete(*l, at, at+1)
}

// randomMatcher seeds its draw with the number of messages routed so far, so that a script always has
// the same result and explain can tell where the next message goes.
type randomMatcher struct{ bindingList }

func (m *randomMatcher) match(s *subject, found []*binding) []*binding {
	draw := rand.NewPCG(s.number, m.bindingList[0].serial).Uint64()
	return append(found, m.bindingList[draw%uint64(len(m.bindingList))])
}

// hashMatcher gives each destination as many buckets as its weight.
// A new binding takes keys from the others, and moves no other key.
type hashMatcher struct {
	bindingList
	header, property string
	// owners[i] is a destination's first binding, and ends[i] is one past its last bucket. A change sets both to nil.
	owners []*binding
	ends   []int
}

func newHashMatcher(arguments broker.Table) *hashMatcher {
	m := &hashMatcher{}
	m.header, _ = arguments.Text("hash-header")
	m.property, _ = arguments.Text("hash-property")
	return m
}

func (m *hashMatcher) add(b *binding) {
	m.bindingList.add(b)
	m.owners, m.ends = nil, nil
}

func (m *hashMatcher) remove(b *binding) {
	m.bindingList.remove(b)
	m.owners, m.ends = nil, nil
}

func (m *hashMatcher) shareBuckets() {
	seen := map[broker.Resource]bool{}
	buckets := 0
	for _, b := range m.bindingList {
		destination := broker.Resource{Kind: b.To, Name: b.Destination}
		if !seen[destination] {
			seen[destination] = true
			weight, _ := strconv.Atoi(b.Key) // It was checked when it was bound.
			buckets += max(1, weight)
			m.owners = append(m.owners, b)
			m.ends = append(m.ends, buckets)
		}
	}
}

func (m *hashMatcher) hashed(s *subject) string {
	switch {
	case m.header != "":
		return broker.Text(s.Headers.Get(m.header))
	case m.property == "message_id":
		return s.MessageID
	case m.property == "correlation_id":
		return s.CorrelationID
	case m.property == "timestamp":
		return strconv.FormatInt(s.Timestamp, 10)
	}
	return s.keys[0]
}

// match is Lamping and Veach's jump hash.
func (m *hashMatcher) match(s *subject, found []*binding) []*binding {
	if m.owners == nil {
		m.shareBuckets()
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(m.hashed(s))) // A hash takes every write.
	jumps := rand.New(rand.NewPCG(hash.Sum64(), 0))
	bucket := 0
	for next := 0.0; next < float64(m.ends[len(m.ends)-1]); next = float64(bucket+1) / (1 - jumps.Float64()) {
		bucket = int(next)
	}
	owner, _ := slices.BinarySearch(m.ends, bucket+1)
	return append(found, m.owners[owner])
}
