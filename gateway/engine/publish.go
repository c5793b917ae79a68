package engine

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
)

// publishOne takes the lock, and publishes on the connection itself.
func (c *Conn) publishOne(ctx context.Context, m *broker.Message) publishResult {
	if err := c.lockForPublish(ctx); err != nil {
		return publishResult{outcome: broker.Outcome{Message: m, Err: err}}
	}
	defer c.vhost.engine.unlock()
	return c.publishOn(nil, m)
}

// publishOn publishes on a channel, or on the connection itself if ch is nil.
func (c *Conn) publishOn(ch *Channel, m *broker.Message) publishResult {
	e := c.vhost.engine
	replyConsumer := c.replyConsumer
	if ch != nil {
		replyConsumer = ch.replyConsumer
		ch.publishes.count(e.clock.now)
	}
	before := e.messagesSaved
	outcome := c.publish(m, replyConsumer)
	return publishResult{outcome, e.messagesSaved != before}
}

type publishResult struct {
	outcome broker.Outcome
	// stored is true if the publish staged a message for the disk, so that its confirm depends on the commit.
	stored bool
}

// confirm reports a publish's outcome once all earlier changes are on disk. Even a message that is
// not stored waits, so that confirms stay in order.
func (e *Engine) confirm(result publishResult, confirm func(broker.Outcome)) {
	if e.store == nil {
		confirm(result.outcome)
		return
	}
	e.store.Then(func(err error) {
		outcome := result.outcome
		if err != nil && result.stored {
			outcome.Err = broker.ErrNacked
		}
		confirm(outcome)
	})
}

func (e *Engine) diskFailing() bool { return e.store != nil && e.store.Failure() != nil }

// publish routes a message. replyConsumer is the publishing channel's consumer of direct replies, or nil.
func (c *Conn) publish(m *broker.Message, replyConsumer *consumer) broker.Outcome {
	outcome := broker.Outcome{Message: m}
	x, err := c.checkPublish(m)
	if err != nil {
		outcome.Err = err
		return outcome
	}
	env, err := newEnvelope(m, replyConsumer)
	if err != nil {
		outcome.Err = err
		return outcome
	}
	v := c.vhost
	now := v.engine.clock.now
	v.arrivals.count(now)
	cacheKey := x.duplicates.keyOf(m)
	if x.duplicates.isDuplicate(cacheKey, now) {
		const reason = "it is a duplicate"
		v.reportOn(x, broker.Dropped, reason, m, nil)
		if c.followsNew(&env) {
			v.move(env, broker.Movement{Kind: broker.MovePublished, Client: c.info.Name, Reason: reason, Path: &broker.Path{}})
		}
		return outcome
	}
	x.duplicates.add(cacheKey, m, now)
	if delay := x.delayOf(m); delay > 0 {
		reason := fmt.Sprint("for ", delay)
		v.reportOn(x, broker.Delayed, reason, m, nil)
		if c.followsNew(&env) {
			v.move(env, broker.Movement{Kind: broker.MoveDelayed, Client: c.info.Name, Reason: reason})
		}
		v.addDelayed(x, env, now.add(delay))
		outcome.Routed = true
		return outcome
	}
	if x.Name == "" && strings.HasPrefix(m.RoutingKey, broker.DirectReplyTo+".") {
		to := v.reply(env.message)
		c.recordReply(env, to)
		outcome.Routed = to != nil
		return outcome
	}
	r := &v.engine.router
	r.keys = appendKeys(r.keys[:0], env)
	queues := v.route(x, r.keys, env.message)
	if r.unsupported != nil {
		outcome.Err = broker.Refuse(broker.NotImplemented, "the engine cannot route through %s, of type %s",
			v.describe(broker.KindExchange, r.unsupported.Name), r.unsupported.Type)
		return outcome
	}
	v.recordRoute(env.message, "", queues)
	if c.followsNew(&env) {
		v.moveAlongRoute(env, broker.Movement{Kind: broker.MovePublished, Client: c.info.Name})
	}
	for _, q := range queues {
		q.history.notePublisher(c.info.Name)
		if !q.accept(env) {
			outcome.Err = broker.ErrNacked
			if q.Rejects(q.backlog(), q.SizeOf(m)) {
				outcome.FullQueue = q.Name
			}
		}
	}
	if len(queues) == 0 {
		v.countUnrouted(x, now)
	}
	outcome.Routed = len(queues) > 0
	outcome.Queues = queueNames(queues)
	return outcome
}

func (c *Conn) checkPublish(m *broker.Message) (*exchange, error) {
	if limit := c.vhost.engine.options.MaxBody; m.PayloadSize() > limit {
		return nil, broker.Refuse(broker.PreconditionFailed,
			"message size %d is larger than configured max size %d", m.PayloadSize(), limit)
	}
	if err := m.Check(); err != nil {
		return nil, err
	}
	if err := c.permitPublish(m.Exchange); err != nil {
		return nil, err
	}
	x, err := c.vhost.publishTarget(m.Exchange)
	if err != nil {
		return nil, err
	}
	if err := c.permitTopic(write, x, m.RoutingKey); err != nil {
		return nil, err
	}
	if err := c.permitFurtherKeys(x, m); err != nil {
		return nil, err
	}
	claimsOther := m.UserID != "" && m.UserID != c.info.User || m.Original != nil && m.Original.HidesUser
	if claimsOther && (c.user == nil || !c.user.Tags.Grant(broker.Impersonator)) {
		return nil, broker.Refuse(broker.PreconditionFailed,
			"user_id property set to '%s' but authenticated user was '%s'", m.UserID, c.info.User)
	}
	if m.Expiration != "" {
		ms, err := strconv.ParseInt(m.Expiration, 10, 64)
		if err != nil || ms < 0 || ms > maxTTL {
			return nil, broker.Refuse(broker.PreconditionFailed,
				"invalid expiration '%s': it must be a whole number of milliseconds, up to ten years", m.Expiration)
		}
	}
	return x, nil
}

// publishTarget returns the named exchange. It refuses one that is missing or internal.
func (v *vhost) publishTarget(name string) (*exchange, error) {
	x, err := v.exchange(name)
	if err != nil {
		return nil, err
	}
	if x.Internal {
		return nil, broker.Refuse(broker.AccessRefused,
			"cannot publish to internal %s", v.describe(broker.KindExchange, name))
	}
	return x, nil
}

// newEnvelope returns the message as queues will hold it. The BCC header is removed, and a direct
// reply-to is replaced by the reply consumer's address. Both changes are made to a copy, never to m.
func newEnvelope(m *broker.Message, replyConsumer *consumer) (envelope, error) {
	env := envelope{message: m}
	if m.Original != nil {
		return env, nil // These names mean nothing in AMQP 1.0.
	}
	for _, name := range [...]string{"CC", "BCC"} {
		value := m.Headers.Get(name)
		if _, isArray := value.(broker.Array); value != nil && !isArray {
			return env, broker.Refuse(broker.PreconditionFailed,
				"invalid message: the header %s must be an array, not %s", name, value.Type())
		}
	}
	bcc := m.Headers.Get("BCC")
	if bcc == nil && m.ReplyTo != broker.DirectReplyTo {
		return env, nil
	}
	changed := *m
	env.message = &changed
	if bcc != nil {
		changed.Headers = m.Headers.Without("BCC")
		env.meta = &messageMeta{bccKeys: appendStrings(nil, bcc)}
	}
	if m.ReplyTo == broker.DirectReplyTo {
		if replyConsumer == nil || replyConsumer.cancelled {
			return env, broker.Refuse(broker.PreconditionFailed, "fast reply consumer does not exist")
		}
		changed.ReplyTo = replyConsumer.replyAddress
	}
	return env, nil
}

// routingKeys returns the routing key, followed by the keys from CC and BCC.
func routingKeys(env envelope) []string { return appendKeys(nil, env) }

func appendKeys(keys []string, env envelope) []string {
	keys = appendVisibleKeys(keys, env)
	if env.meta != nil {
		keys = append(keys, env.meta.bccKeys...)
	}
	return keys
}

// appendVisibleKeys leaves out those of BCC.
func appendVisibleKeys(keys []string, env envelope) []string {
	keys = append(keys, env.message.RoutingKey)
	if env.past() != nil && env.meta.past.rekeyed {
		return keys
	}
	return appendStrings(keys, convert.FurtherKeys(env.message))
}

func appendStrings(to []string, array broker.Value) []string {
	items, _ := array.(broker.Array)
	for _, item := range items {
		if text, ok := item.(broker.String); ok {
			to = append(to, string(text))
		}
	}
	return to
}

// queueNames returns the queues' names. For one queue it does not allocate, so the result must not be changed.
func queueNames(queues []*queue) []string {
	if len(queues) == 1 {
		return queues[0].nameAsList[:]
	}
	return mapSlice(queues, func(q *queue) string { return q.Name })
}
