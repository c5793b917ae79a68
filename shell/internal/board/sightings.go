package board

import (
	"errors"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/journal"
	"stompsh/shell/internal/text/secret"
)

const (
	// keptOrigins limits the messages of a vhost that a delivery may be matched with.
	keptOrigins = 2000
	// comesBackWithin is the time in which a message that has a consumer is expected to reach it.
	comesBackWithin = 5 * time.Second
	// comparedBody is how many bytes of two bodies are compared.
	comparedBody = 1 << 10
)

// sighting is a movement that the shell has seen on a live broker. Without a Message it is only counted.
type sighting struct {
	broker.Movement
	redelivered bool
}

// sightings record the movements on a live broker, which does not tell which delivery is of which publish.
// They are matched by key and body. The zero value is ready, and safe for concurrent use.
type sightings struct {
	mu      sync.Mutex // guards the rest
	journal journal.Journal
	vhosts  map[string]*sighted
	began   time.Time
}

// sighted is what has been seen in one vhost.
type sighted struct {
	log    *journal.Log
	budget journal.Budget
	// origins has the latest messages by their fingerprints, and order has those, both the oldest first.
	origins map[uint64][]*origin
	order   []uint64
	seed    maphash.Seed
}

// origin is a message that has been given a number.
type origin struct {
	number uint64
	at     time.Time
	// readers are the queues that it has been delivered from. Where a queue is not known, its consumer stands for it.
	readers []string
}

// readLog calls read with a vhost's movements, unless none has been seen.
func (s *sightings) readLog(vhost string, read func(*journal.Log)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v := s.vhosts[vhost]; v != nil {
		read(v.log)
	}
}

func (s *sightings) in(vhost string) *sighted {
	if s.vhosts == nil {
		s.vhosts = map[string]*sighted{}
		s.began = time.Now()
	}
	if s.vhosts[vhost] == nil {
		s.vhosts[vhost] = &sighted{log: s.journal.NewLog(nil), origins: map[uint64][]*origin{}, seed: maphash.MakeSeed()}
	}
	return s.vhosts[vhost]
}

// add returns the message's number, or 0 if the movement is only counted.
func (s *sightings) add(vhost string, seen sighting) (number uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, now := s.in(vhost), time.Since(s.began)
	if seen.Message == nil {
		v.log.Skip()
		return 0
	}
	fingerprint := v.fingerprintOf(seen.Message)
	reader := seen.Queue
	if reader == "" {
		reader = seen.Client + "\n" + seen.Consumer
	}
	var o *origin
	if seen.Kind == broker.MoveDelivered {
		o = originOf(v.origins[fingerprint], reader, seen.redelivered)
	}
	if o == nil {
		if !v.log.Admits(&v.budget, now) {
			v.log.Skip()
			return 0
		}
		o = v.remember(fingerprint, s.journal.NextNumber())
	}
	if seen.Kind == broker.MoveDelivered && !slices.Contains(o.readers, reader) {
		o.readers = append(o.readers, reader)
	}
	seen.Number = o.number
	v.log.Add(seen.Movement, now)
	return o.number
}

// addRefusal ends the story of a message that was published, if err says that the broker has not taken it.
func (s *sightings) addRefusal(vhost string, number uint64, err error) {
	if broker.CodeOf(err) == 0 && !errors.Is(err, broker.ErrNacked) {
		return
	}
	s.readLog(vhost, func(l *journal.Log) {
		if story := l.Story(number); len(story) == 1 {
			reason := "the broker has refused it: " + secret.Hide(err.Error())
			l.Add(broker.Movement{Kind: broker.MoveDropped, Number: number, Message: story[0].Message, Reason: reason}, time.Since(s.began))
		}
	})
}

func (v *sighted) fingerprintOf(m *broker.Message) uint64 {
	return maphash.Comparable(v.seed, [2]uint64{
		maphash.String(v.seed, m.RoutingKey), maphash.Bytes(v.seed, m.Body[:min(len(m.Body), comparedBody)]),
	})
}

func (v *sighted) remember(fingerprint, number uint64) *origin {
	if len(v.order) == keptOrigins {
		oldest := v.order[0]
		v.order = v.order[1:]
		v.origins[oldest] = v.origins[oldest][1:]
		if len(v.origins[oldest]) == 0 {
			delete(v.origins, oldest)
		}
	}
	o := &origin{number: number, at: time.Now()}
	v.origins[fingerprint] = append(v.origins[fingerprint], o)
	v.order = append(v.order, fingerprint)
	return o
}

// originOf picks, among messages that look alike, the one that a delivery is most likely of. It returns nil if it is of none.
func originOf(alike []*origin, reader string, redelivered bool) *origin {
	var oldest *origin
	lately := time.Now().Add(-comesBackWithin)
	for _, o := range alike {
		hasBeenRead := slices.Contains(o.readers, reader)
		switch {
		case hasBeenRead && redelivered, !hasBeenRead && o.at.After(lately):
			return o
		case !hasBeenRead && oldest == nil:
			oldest = o
		}
	}
	return oldest
}
