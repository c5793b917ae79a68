package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"stompsh/gateway/broker"
)

// This file has the limits on how much of the broker a vhost or a user may use. As in RabbitMQ, a limit
// refuses only what is new, so lowering one closes and deletes nothing.

// Limits returns the vhost's limits.
func (w View) Limits() (broker.UsageLimits, error) {
	return withVhost(w, func(v *vhost) (broker.UsageLimits, error) { return maps.Clone(v.limits), nil })
}

// SetLimit sets one of the vhost's limits, and leaves the other as it is.
func (w View) SetLimit(name string, limit int) error {
	added := broker.UsageLimits{name: limit}
	if err := checkLimitNames(added, "a vhost", broker.VhostLimitNames()); err != nil {
		return err
	}
	return w.changeLimits(func(old broker.UsageLimits) broker.UsageLimits { return withLimits(old, added) })
}

// DeleteLimit lifts one of the vhost's limits, if it is set.
func (w View) DeleteLimit(name string) error {
	return w.changeLimits(func(old broker.UsageLimits) broker.UsageLimits { return withoutLimit(old, name) })
}

func (w View) changeLimits(change func(broker.UsageLimits) broker.UsageLimits) error {
	return w.change(func(v *vhost) error {
		if err := v.beginChange(); err != nil {
			return err
		}
		v.limits = change(v.limits)
		v.save()
		return nil
	})
}

// SetUserLimit sets one of a user's limits, and leaves the other as it is.
func (e *Engine) SetUserLimit(userName, name string, limit int) error {
	added := broker.UsageLimits{name: limit}
	if err := checkLimitNames(added, "a user", broker.UserLimitNames()); err != nil {
		return err
	}
	return e.changeUser(userName, func(u *user) error {
		u.Limits = withLimits(u.Limits, added)
		e.saveUser(u)
		return nil
	})
}

// DeleteUserLimit lifts one of a user's limits, if it is set.
func (e *Engine) DeleteUserLimit(userName, name string) error {
	return e.changeUser(userName, func(u *user) error {
		u.Limits = withoutLimit(u.Limits, name)
		e.saveUser(u)
		return nil
	})
}

// withLimits and withoutLimit return copies, since the old limits may be in use outside the engine's lock.
func withLimits(old, added broker.UsageLimits) broker.UsageLimits {
	if len(added) == 0 {
		return old
	}
	all := broker.UsageLimits{}
	maps.Copy(all, old)
	maps.Copy(all, added)
	return all
}

func withoutLimit(old broker.UsageLimits, name string) broker.UsageLimits {
	rest := maps.Clone(old)
	delete(rest, name)
	return rest
}

func checkLimitNames(limits broker.UsageLimits, holder string, known []string) error {
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		if !slices.Contains(known, name) {
			return broker.Refuse(broker.PreconditionFailed,
				"%s has no limit '%s', only %s", holder, name, strings.Join(known, " and "))
		}
	}
	return nil
}

// checkQueueLimit refuses a new queue in a vhost that has as many as it may.
func (v *vhost) checkQueueLimit(name string) error {
	limit, limited := v.limits.Get(broker.MaxQueues)
	if !limited || len(v.queues) < limit {
		return nil
	}
	if v.engine.Release().LavinMQ {
		return broker.Refuse(broker.AccessRefused, "queue limit in vhost '%s' (%d) is reached", v.name, limit)
	}
	return &broker.Refusal{
		Code:   broker.PreconditionFailed,
		Reason: fmt.Sprintf("cannot declare queue '%s': queue limit in vhost '%s' (%d) is reached", name, v.name, limit),
		Cause:  broker.TooManyQueues,
	}
}

// checkImportedQueues refuses an import as a whole if its new queues would pass the limit.
func (v *vhost) checkImportedQueues(queues []broker.Queue) error {
	limit, limited := v.limits.Get(broker.MaxQueues)
	added := 0
	for _, q := range queues {
		if v.queues[broker.StoredName(q.Name)] == nil {
			added++
		}
	}
	if !limited || added == 0 || len(v.queues)+added <= limit {
		return nil
	}
	return broker.Refuse(broker.PreconditionFailed,
		"Adding %d queue(s) to virtual host \"%s\" would exceed the limit of %d queue(s); it has %d, and nothing was imported",
		added, v.name, limit, len(v.queues))
}

// checkLimits refuses a connection that is about to be let in, if its vhost or its user has as many as they may.
func (c *Conn) checkLimits() error {
	if c.unlimited {
		return nil
	}
	v := c.vhost
	one := func(*Conn) int { return 1 }
	if limit, limited := v.limits.Get(broker.MaxConnections); limited && usage(v.conns, one) >= limit {
		return broker.Refuse(broker.NotAllowed,
			"access to vhost '%s' refused for user '%s': connection limit (%d) is reached", v.name, c.info.User, limit)
	}
	if limit, reached := c.reachesUserLimit(broker.MaxConnections, one); reached {
		return broker.Refuse(broker.NotAllowed,
			"connection refused for user '%s': user connection limit (%d) is reached", c.info.User, limit)
	}
	if !c.opensChannels {
		return c.checkChannelLimit()
	}
	return nil
}

// checkChannelLimit refuses one more channel if the connection's user has as many as they may.
func (c *Conn) checkChannelLimit() error {
	if limit, reached := c.reachesUserLimit(broker.MaxChannels, (*Conn).countedChannels); reached {
		return broker.Refuse(broker.NotAllowed,
			"number of channels opened for user '%s' has reached the maximum allowed user limit of (%d)",
			c.info.User, limit)
	}
	return nil
}

// countedChannels is one for a STOMP connection, which RabbitMQ serves through one channel whatever it subscribes to.
func (c *Conn) countedChannels() int {
	if c.opensChannels {
		return len(c.channels)
	}
	return 1
}

func (c *Conn) reachesUserLimit(name string, takes func(*Conn) int) (limit int, reached bool) {
	if c.user == nil {
		return 0, false
	}
	limit, limited := c.user.Limits.Get(name)
	takesOfUser := func(other *Conn) int {
		if other.user != c.user {
			return 0
		}
		return takes(other)
	}
	return limit, limited && usage(c.vhost.engine.conns, takesOfUser) >= limit
}

// usage sums what the connections take of a limit. Calls of the management API take nothing.
func usage(conns map[uint64]*Conn, takes func(*Conn) int) (sum int) {
	for _, c := range conns {
		if !c.unlimited && !c.hidden {
			sum += takes(c)
		}
	}
	return sum
}
