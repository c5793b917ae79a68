package engine

import (
	"cmp"
	"container/list"
	"crypto/sha256"
	"time"

	"stompsh/gateway/broker"
)

const (
	defaultCacheSize = 128
	// cachedKeyCost is about how many bytes a key takes in a cache.
	cachedKeyCost = 200
)

// keyDigest stands for a key, so that a long one takes no more memory than a short one.
type keyDigest [sha256.Size]byte

// deduplicator is LavinMQ's cache of recent keys, first in, first out. A nil one finds no duplicate.
type deduplicator struct {
	engine *Engine
	header string
	size   int
	ttl    time.Duration
	keys   map[keyDigest]*list.Element
	order  list.List
}

type cachedKey struct {
	key     keyDigest
	expires instant
}

func (f *flavor) deduplicates(arguments broker.Table) bool {
	return f.deduplication && arguments.Get("x-message-deduplication") == broker.Bool(true)
}

func (e *Engine) newDeduplicator(arguments broker.Table) *deduplicator {
	if !e.flavor.deduplicates(arguments) {
		return nil
	}
	header, _ := arguments.Text("x-deduplication-header")
	d := &deduplicator{
		engine: e,
		header: cmp.Or(header, "x-deduplication-header"),
		size:   limitOf(arguments.Get("x-cache-size")),
		ttl:    millisecondsOf(arguments.Get("x-cache-ttl")),
		keys:   map[keyDigest]*list.Element{},
	}
	if d.size == unlimited {
		d.size = defaultCacheSize
	}
	return d
}

// keyOf returns a message's key, or nil if it has none or there is no cache.
func (d *deduplicator) keyOf(m *broker.Message) *keyDigest {
	if d == nil {
		return nil
	}
	value := m.Headers.Get(d.header)
	if value == nil {
		return nil
	}
	// In an array, the text of a string is quoted, and so differs from that of a number.
	key := keyDigest(sha256.Sum256([]byte(broker.Text(broker.Array{value}))))
	return &key
}

func (d *deduplicator) isDuplicate(key *keyDigest, now instant) bool {
	if key == nil {
		return false
	}
	cached := d.keys[*key]
	return cached != nil && cached.Value.(cachedKey).expires > now
}

// add remembers the key of m.
func (d *deduplicator) add(key *keyDigest, m *broker.Message, now instant) {
	if key == nil {
		return
	}
	if expired := d.keys[*key]; expired != nil {
		d.forget(expired)
	}
	ttl := d.ttl
	if own := millisecondsOf(m.Headers.Get("x-cache-ttl")); own != forever {
		ttl = own
	}
	d.keys[*key] = d.order.PushBack(cachedKey{*key, now.add(ttl)})
	d.engine.cachedKeys++
	if d.order.Len() > max(d.size, 1) {
		d.forget(d.order.Front())
	}
	if d.engine.hasTooManyKeys() {
		d.makeRoom(now)
	}
}

// hasTooManyKeys reports whether the keys of all caches together take more memory than the topology may.
func (e *Engine) hasTooManyKeys() bool { return e.cachedKeys*cachedKeyCost > e.topologyLimit() }

// makeRoom forgets the expired keys of all caches. If that is not enough, this one grows no further than the default size.
func (d *deduplicator) makeRoom(now instant) {
	e := d.engine
	e.sweepKeys(now)
	if !e.hasTooManyKeys() || d.order.Len() <= defaultCacheSize {
		return
	}
	d.forget(d.order.Front())
	if !e.warnedOfKeys {
		e.warnedOfKeys = true
		e.warn("the deduplication caches are full, so keys are forgotten early, and duplicates may pass; raise --max-memory")
	}
}

// sweepKeys forgets expired keys. It does so at most once a second, since it looks at every queue and exchange.
func (e *Engine) sweepKeys(now instant) {
	if now < e.nextKeySweep {
		return
	}
	e.nextKeySweep = now.add(time.Second)
	for _, v := range e.vhosts {
		for _, q := range v.queues {
			q.duplicates.forgetExpired(now)
		}
		for _, x := range v.exchanges {
			x.duplicates.forgetExpired(now)
		}
	}
}

// forgetExpired forgets the oldest keys, up to the first that has not expired.
func (d *deduplicator) forgetExpired(now instant) {
	for d != nil && d.order.Len() > 0 && d.order.Front().Value.(cachedKey).expires <= now {
		d.forget(d.order.Front())
	}
}

func (d *deduplicator) forget(element *list.Element) {
	delete(d.keys, d.order.Remove(element).(cachedKey).key)
	d.engine.cachedKeys--
}

func (d *deduplicator) forgetAll() {
	if d == nil {
		return
	}
	d.engine.cachedKeys -= d.order.Len()
	d.keys = map[keyDigest]*list.Element{}
	d.order.Init()
}
