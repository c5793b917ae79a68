package clients

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/text/secret"
)

const (
	// maxRoutes limits the destinations that are told apart for one client.
	maxRoutes = 1000
	// maxUnchecked limits the routes that wait to be asked about, which pile up while the terminal is blocked.
	maxUnchecked = 10_000
	// recheckAfter is how long the broker's answer about a route is trusted.
	recheckAfter = 5 * time.Second
)

// routeKey is an exchange and a routing key or, over STOMP, a destination in place of the key.
type routeKey struct{ exchange, key string }

func (c *client) destinationOf(k routeKey) string {
	if !c.speaksSTOMP() {
		return adapter.Destination(k.exchange, k.key)
	}
	if c.dialect.Exchanges {
		// RabbitMQ has several ways to write one address.
		if exchange, key, err := adapter.AddressOf(k.key); err == nil {
			return adapter.Destination(exchange, key)
		}
	}
	return k.key
}

// route is a client's messages to one destination.
type route struct {
	routeKey
	client      *client
	destination string
	count       int
	// round is the passingKeys' round in which it was last noted.
	round int
	// unchecked counts the messages since the broker was last asked. sample is the first of them, without its
	// body, or nil if it is known to have been routed.
	unchecked int
	sample    *broker.Message
	checkedAt time.Time
}

type routes struct {
	byKey  map[routeKey]*route
	order  []*route
	latest *route
	// others counts the messages beyond maxRoutes.
	others int
}

func (c *client) routeTo(k routeKey) *route {
	all := &c.routes
	if all.latest != nil && all.latest.routeKey == k {
		return all.latest
	}
	r := all.byKey[k]
	if r == nil && len(all.order) < maxRoutes {
		if all.byKey == nil {
			all.byKey = map[routeKey]*route{}
		}
		r = &route{routeKey: k, client: c, destination: c.destinationOf(k), round: -1}
		all.byKey[k] = r
		all.order = append(all.order, r)
		c.remember(k.exchange, k.key, r.destination)
	}
	all.latest = r
	return r
}

// publish counts a message. The broker is asked about its route unless it would return the message itself.
func (c *client) publish(k routeKey, f *wiretap.Frame, mandatory bool) {
	m := c.monitor
	c.messages++
	if c.protocol != wiretap.AMQP10 {
		c.checkConversion(k, f)
	}
	r := c.routeTo(k)
	if r == nil {
		c.routes.others++
		return
	}
	r.count++
	if r.round != m.keys.round {
		r.round = m.keys.round
		m.keys.passed(c.vhost, r.destination)
	}
	if mandatory || r.unchecked == 0 && len(m.unchecked) >= maxUnchecked {
		return
	}
	r.unchecked++
	if r.unchecked == 1 {
		r.sample = c.sampleOf(r, f)
		m.unchecked = append(m.unchecked, r)
	}
}

// sampleOf returns what decides a message's route, or nil if there is no need to ask about that.
// The broker is asked a moment later, when a queue that got the message may be gone. So what is known now counts.
func (c *client) sampleOf(r *route, f *wiretap.Frame) *broker.Message {
	m := f.Message()
	if c.speaksSTOMP() {
		declaresQueue := !strings.HasPrefix(r.key, "/") || strings.HasPrefix(r.key, "/queue/")
		if !c.dialect.Exchanges || declaresQueue {
			return nil
		}
		m, _ = adapter.MessageOf(adapter.Request{Frame: frames.Frame{Command: frames.Send, Headers: f.Headers(), Body: f.Body}})
	}
	// A queue for replies is gone as soon as it has had its reply.
	if m == nil || m.Exchange == "" && strings.HasPrefix(m.RoutingKey, "amq.") {
		return nil
	}
	for _, other := range c.monitor.open {
		if other.vhost == c.vhost && other.catches(m) {
			return nil
		}
	}
	return &broker.Message{Exchange: m.Exchange, RoutingKey: m.RoutingKey, Properties: broker.Properties{Headers: m.Headers}}
}

// routeCheck is a run of messages whose route the broker is asked about.
type routeCheck struct {
	route *route
	count int
}

// place is a vhost of one watch's broker.
type place struct {
	watch *Watch
	vhost string
}

// checkRoutes asks about the routes that have had messages. Unless all are wanted, it leaves those that were checked lately.
func (m *Monitor) checkRoutes(ctx context.Context, all bool) {
	for where, checks := range m.takeChecks(all) {
		unrouted := where.watch.Advisor.Unrouted(ctx, where.vhost, slices.Collect(maps.Keys(checks)))
		m.mu.Lock()
		for _, sample := range unrouted {
			q := checks[sample]
			// If these are the route's first messages and one was seen to arrive, its queue has gone since.
			if m.keys.wasDelivered(where.vhost, q.route.destination) && q.route.count == q.count {
				continue
			}
			q.route.client.reportUnrouted(sample, q.count, "reaches no queue, so the broker drops it")
		}
		m.mu.Unlock()
	}
}

// takeChecks takes the routes that are due off the unchecked list, and returns them by place and sample.
func (m *Monitor) takeChecks(all bool) map[place]map[*broker.Message]routeCheck {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	checks := map[place]map[*broker.Message]routeCheck{}
	m.unchecked = slices.DeleteFunc(m.unchecked, func(r *route) bool {
		if !all && !r.client.closed && now.Sub(r.checkedAt) < recheckAfter {
			return false
		}
		if r.sample != nil {
			where := place{r.client.watch, r.client.vhost}
			if checks[where] == nil {
				checks[where] = map[*broker.Message]routeCheck{}
			}
			checks[where][r.sample] = routeCheck{r, r.unchecked}
		}
		r.unchecked = 0
		r.sample = nil
		r.checkedAt = now
		return true
	})
	return checks
}

func (c *client) reportUnrouted(m *broker.Message, times int, fate string) {
	m.Headers = secret.WithoutNamed(m.Headers) // The nearest miss of a headers exchange quotes them.
	destination := adapter.Destination(m.Exchange, m.RoutingKey)
	advisor, vhost := c.watch.Advisor, c.vhost
	c.observe(observation{
		code:  finding.Unrouted,
		about: destination,
		times: times,
		text:  fmt.Sprintf("a message to %s %s", destination, fate),
		advice: func(ctx context.Context) []string {
			if misses := advisor.NearestMiss(ctx, vhost, m); len(misses) > 0 {
				return misses
			}
			return []string{"declare and bind its queue before publishing, or correct the key"}
		},
	})
}
