package server

import (
	"errors"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqp10"
)

// maxWaiting limits the bytes of a connection's publishes that wait for memory. Beyond it, nothing more is read.
const maxWaiting = 16 << 20

// publishes are the whole messages of a connection that the engine has yet to take. They gather while more frames
// have arrived, to share a turn at its lock, and while its memory is full. The client is then given no window, but is
// still read, so that it can free memory by settling what it has consumed.
type publishes struct {
	waiting      []publish
	waitingBytes int
	// isBlocked is true from when the memory was found full until resumeWhenFree has its turn.
	isBlocked bool
	// batch is scratch space.
	batch []*broker.Message
}

type publish struct {
	link    *link10
	id      uint32
	settled bool
	size    int
	message *broker.Message
}

func (c *amqp10Conn) addPublish(p publish) {
	c.waiting = append(c.waiting, p)
	c.waitingBytes += p.size + messageOverhead
}

// publishWaiting publishes what the memory has room for. The rest follows by itself.
func (c *amqp10Conn) publishWaiting() {
	if c.isBlocked || c.publishSome() {
		return
	}
	c.setBlocked(true)
	c.goroutines.Go(c.resumeWhenFree)
}

func (c *amqp10Conn) setBlocked(isBlocked bool) {
	c.isBlocked = isBlocked
	for _, s := range c.sessions {
		s.offer(&amqp10.Flow{})
	}
}

func (c *amqp10Conn) resumeWhenFree() {
	for c.engineConn.AwaitMemory(c.ctx) == nil {
		c.turn.Lock()
		isDone := c.publishSome()
		if isDone {
			c.setBlocked(false)
		}
		c.turn.Unlock()
		if isDone {
			return
		}
	}
}

// publishAll waits for memory if it must, and nothing is read meanwhile.
func (c *amqp10Conn) publishAll() {
	for !c.publishSome() {
		c.probeWhileBlocked(true, c.out.heartbeat)
		err := c.engineConn.AwaitMemory(c.ctx)
		c.probeWhileBlocked(false, nil)
		if err != nil {
			c.waiting, c.waitingBytes = nil, 0 // The connection has ended.
		}
	}
}

// publishSome returns false if the memory is full before all are published.
func (c *amqp10Conn) publishSome() bool {
	done, hasRoom := 0, true
	for done < len(c.waiting) && hasRoom {
		run := c.waiting[done:]
		first := run[0]
		length := 1
		for length < len(run) && first.isFollowedBy(run[length], length) {
			length++
		}
		var handled int
		handled, hasRoom = c.publishRun(run[:length])
		done += handled
	}
	for _, p := range c.waiting[:done] {
		c.waitingBytes -= p.size + messageOverhead
	}
	c.waiting = slices.Delete(c.waiting, 0, done)
	return hasRoom
}

// isFollowedBy reports whether one disposition could cover both, and all between them.
func (p publish) isFollowedBy(later publish, distance int) bool {
	return later.link == p.link && later.settled == p.settled && later.id == p.id+uint32(distance)
}

// publishRun publishes consecutive deliveries of one link, and returns how many of them are dealt with.
func (c *amqp10Conn) publishRun(run []publish) (handled int, hasRoom bool) {
	l := run[0].link
	s := l.session
	if l.detached.Load() || s.ended.Load() {
		return len(run), true
	}
	l.watchQueue()
	c.batch = c.batch[:0]
	for _, p := range run {
		c.batch = append(c.batch, p.message)
	}
	outcomes := &outcomeRange{session: s, first: run[0].id, isWanted: !run[0].settled}
	published, err := s.channel.Transfer(c.batch, outcomes.add, outcomes.send)
	clear(c.batch) // The slice is reused, and must not keep the messages alive.
	switch {
	case err == nil:
		return published, true
	case errors.Is(err, engine.ErrMemoryFull):
		return published, false
	}
	if err := run[published].refusedByEngine(err); err != nil {
		l.fail(err)
	}
	return published + 1, true
}

// watchQueue makes a sender's link end with its queue. As in RabbitMQ, that holds only once it has sent something.
func (l *link10) watchQueue() {
	if l.target.isQueue && l.stopWatching == nil {
		l.stopWatching = l.session.conn.engineConn.WatchQueue(l.target.key, func() {
			l.session.write(func() { l.sendDetach(amqp10.Fail(amqp10.ResourceDeleted, "queue '%s' was deleted", l.target.key)) })
		})
	}
}

// refusedByEngine returns the error that ends the link or its session, or nil if both go on.
func (p publish) refusedByEngine(err error) error {
	code, user := broker.CodeOf(err), p.message.UserID
	switch {
	case code == broker.NotFound:
		return p.refuse(err)
	case code == broker.PreconditionFailed && (user != "" && user != p.link.session.conn.user || p.message.Original.HidesUser):
		return amqp10.Fail(amqp10.UnauthorizedAccess, "%s", errorOf(err).Description)
	}
	return err
}

// refuse answers a message that cannot be routed as it is addressed. It returns the cause if that ends the link,
// which it does unless the link has no target, and the message can be rejected.
func (p publish) refuse(cause error) error {
	if p.settled {
		return cause
	}
	answer := &amqp10.Disposition{IsReceiver: true, First: p.id, Settled: true, State: amqp10.State{Kind: amqp10.Released}}
	s := p.link.session
	if p.link.target.isAnonymous {
		answer.State = amqp10.State{Kind: amqp10.Rejected, Error: errorOf(cause)}
		s.send(answer)
		return nil
	}
	// The reason goes in the same write, as from RabbitMQ. Alone, the outcome would say that the message matched no binding.
	s.awaitOutcomes()
	s.write(func() {
		s.frame(answer)
		p.link.sendDetach(cause)
	})
	return cause
}

// outcomeRange gathers the outcomes of consecutive deliveries, for as long as they are the same.
type outcomeRange struct {
	session      *session10
	isWanted     bool
	first, count uint32
	kind         amqp10.Descriptor
	// fullQueue is the queue that has rejected them, where the client is told that.
	fullQueue string
}

func (r *outcomeRange) add(o broker.Outcome) {
	kind, fullQueue := amqp10.Accepted, ""
	switch {
	case o.Err != nil:
		kind = amqp10.Rejected
		if r.session.conn.server.engine.Follows43() {
			fullQueue = o.FullQueue
		}
	case !o.Routed:
		kind = amqp10.Released
	}
	if kind != r.kind || fullQueue != r.fullQueue {
		r.send()
	}
	r.kind, r.fullQueue = kind, fullQueue
	r.count++
}

func (r *outcomeRange) send() {
	if r.count == 0 || !r.isWanted {
		return
	}
	d := &amqp10.Disposition{IsReceiver: true, First: r.first, Settled: true, State: amqp10.State{Kind: r.kind}}
	if r.count > 1 {
		d.Last = amqp10.Some(r.first + r.count - 1)
	}
	if r.fullQueue != "" {
		d.State.Error = amqp10.Fail(amqp10.ResourceLimitExceeded, "queue '%s' is at its length limit", r.fullQueue)
		d.State.Error.Info = amqp10.Map{}.With("queue", amqp10.String(r.fullQueue)).With("reason", amqp10.Symbol("maxlen"))
	}
	r.session.send(d)
	r.first += r.count
	r.count = 0
}
