package board

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/journal"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/secret"
)

// How long the broker is left alone after a look.
const (
	// engineRest is the least on the engine, and busyRest the least there while moves wait for the next look.
	engineRest = 200 * time.Millisecond
	busyRest   = 20 * time.Millisecond
	// restFactor stops a large topology from keeping a processor busy: the rest is so many times as long as the look.
	// It is cut to longestRest, so that one look that was held up does not make the picture late.
	restFactor  = 25
	longestRest = 1500 * time.Millisecond
	// liveRest is the least on a live broker. A look there is mostly waiting, so a slow one earns only a rest of its own length.
	liveRest = 2 * time.Second
	// lookTimeout gives up a look at a live broker.
	lookTimeout = time.Minute
)

// Limits on the moves in one answer. A page that has just opened gets the newest, and any other gets the rest next time.
const (
	firstMoves     = 4000
	maxAnswerBytes = 2 << 20
)

// picture is what all the viewers of one vhost share.
type picture struct {
	secrets *secret.Masker
	target  *target.Target
	name    string
	seen    *sightings
	// asked is guarded by the board's lock.
	asked time.Time

	mu sync.Mutex // guards the rest
	// looking is closed when the look at a live broker that is under way has ended. It is nil between looks.
	looking chan struct{}
	// began and ended are the times of the last look, and surveyed is when the last one that succeeded began.
	began, ended, surveyed time.Time
	// position is how far pages are told of moves on the engine. The scene has all that those name, unless it has gone.
	position journal.Position
	// made is the engine's Made from before the last look. Until that grows, no move can name anything new.
	made    uint64
	vhost   *snapshot.Vhost
	scene   scene
	problem string
	// whole is the feed of those who may read messages, and bare that of the others.
	whole, bare lazyFeed
	// log is the one that the rest is of. A vhost that is deleted and made again has another.
	log   *journal.Log
	cache moveCache
}

// lazyFeed is brought up to date only when someone reads it. holds is the snapshot that its scene was made from.
type lazyFeed struct {
	feed
	holds *snapshot.Vhost
}

func (p *picture) isLive() bool { return p.target.Engine == nil }

// readLog does not call read if there is no log.
func (p *picture) readLog(read func(*journal.Log)) {
	if p.isLive() {
		p.seen.readLog(p.name, read)
	} else {
		p.target.Engine.View(p.name).ReadLog(read)
	}
}

// refresh looks at the broker if that is due, and returns how far the page may be told of moves.
func (p *picture) refresh(ctx context.Context) (position journal.Position) {
	p.readLog(func(l *journal.Log) {
		position = l.Position()
		if p.log != nil && l != p.log {
			p.forget()
		}
		p.log = l
	})
	p.cache.forgetUpTo(position.Dropped) // So the journal's limit bounds all caches together too.
	if p.isLive() {
		p.refreshLive(ctx)
		return position
	}
	least, made := engineRest, p.target.Engine.Made()
	if made == p.made {
		p.position = position
	} else if position != p.position {
		least = busyRest
	}
	if time.Since(p.ended) >= max(least, min(restFactor*p.ended.Sub(p.began), longestRest)) {
		p.began, p.position, p.made = time.Now(), position, made
		p.take(survey(ctx, p.target, p.name, p.secrets))
	}
	return p.position
}

// forget drops all that is known of a vhost that has been deleted, since the one that has its name may be somebody else's.
func (p *picture) forget() {
	p.cache = moveCache{}
	p.position = journal.Position{}
	p.vhost, p.scene = nil, scene{}
	p.whole, p.bare = lazyFeed{}, lazyFeed{}
	p.began, p.ended = time.Time{}, time.Time{}
}

// refreshLive looks in the background, so that dots do not wait for figures. Only the first look is waited for.
func (p *picture) refreshLive(ctx context.Context) {
	if p.looking == nil && time.Since(p.ended) >= max(liveRest, p.ended.Sub(p.began)) {
		p.startLook(ctx)
	}
	if looking := p.looking; p.ended.IsZero() {
		p.mu.Unlock()
		defer p.mu.Lock()
		select {
		case <-looking:
		case <-ctx.Done():
		}
	}
}

func (p *picture) startLook(ctx context.Context) {
	done := make(chan struct{})
	p.began, p.looking = time.Now(), done
	go func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookTimeout)
		defer cancel()
		v, s, err := survey(ctx, p.target, p.name, p.secrets)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.take(v, s, err)
		p.looking = nil
	}()
}

// take ends a look. It keeps the old scene if there is no new one, so that a short outage does not clear the page.
func (p *picture) take(v *snapshot.Vhost, s scene, err error) {
	if err != nil {
		p.problem = secret.Hide(err.Error())
	} else {
		p.vhost, p.scene, p.problem, p.surveyed = v, s, "", p.began
		if p.whole.holds != nil {
			p.feedFor(true) // Doing it now counts it as part of the look.
		}
	}
	p.ended = time.Now()
}

func (p *picture) feedFor(mayRead bool) *feed {
	f := &p.bare
	if mayRead {
		f = &p.whole
	}
	if f.holds != p.vhost {
		s := p.scene
		if !mayRead {
			s = s.withoutMessages()
		}
		f.update(s, p.secrets)
		f.holds = p.vhost
	}
	return &f.feed
}

// figuresAt returns the earliest time at which the scene's figures may have been measured.
func (p *picture) figuresAt() time.Time {
	if p.isLive() {
		return p.surveyed.Add(-broker.SampleInterval) // The API's statistics are renewed that often.
	}
	return p.surveyed
}

// movesAfter returns the moves that follow those that a page has, up to one Seq at most. It also returns the Seq that the page has
// then got to, and how many before that it will never get.
func (p *picture) movesAfter(ctx context.Context, q question, last uint64) (moves []json.RawMessage, reached, lost uint64) {
	from := q.after
	if q.isFirst {
		from = last - min(last, firstMoves)
	}
	// A page is mostly behind by moves that another has just been sent, so the log is asked only for the rest.
	moves = p.cache.between(from, last)
	var kept []broker.Movement
	if from += uint64(len(moves)); from < last {
		p.readLog(func(l *journal.Log) { kept = l.Between(from, last) })
	}
	if len(kept) > 0 && kept[0].Seq != from+1 {
		moves = nil // An answer has no gap.
	}
	reached = last
	bytes := 0
	for _, encoded := range moves {
		bytes += len(encoded)
	}
	for _, m := range kept {
		isFull := bytes > maxAnswerBytes && !q.isFirst
		var encoded json.RawMessage
		if !isFull {
			encoded = p.encode(ctx, m)
		}
		if encoded == nil {
			reached = m.Seq - 1
			break
		}
		moves = append(moves, encoded)
		for bytes += len(encoded); q.isFirst && bytes > maxAnswerBytes && len(moves) > 1; moves = moves[1:] {
			bytes -= len(moves[0])
		}
	}
	return moves, reached, reached - q.after - uint64(len(moves))
}

// encode returns nil if the move must wait for the next look.
func (p *picture) encode(ctx context.Context, m broker.Movement) json.RawMessage {
	if cached := p.cache.between(m.Seq-1, m.Seq); len(cached) > 0 {
		return cached[0]
	}
	if p.isLive() && m.Kind == broker.MovePublished {
		if p.vhost != nil {
			m.Path = pathOn(p.vhost, m.Message)
		}
		// Its queue may be newer than the scene, and it must not be drawn as lost for that.
		if (m.Path == nil || len(m.Path.Queues) == 0) && m.At.After(p.surveyed) && p.problem == "" {
			if p.looking == nil && time.Since(p.ended) >= p.ended.Sub(p.began) {
				p.startLook(ctx)
			}
			return nil
		}
	}
	encoded, _ := json.Marshal(moveOf(m, p.secrets)) // It holds only text and whole numbers.
	p.cache.put(m.Seq, encoded)
	return encoded
}
