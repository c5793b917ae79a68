package lint

import (
	"context"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/output/finding"
)

// keyRoute is where dead letters go from one exchange with keys that fit one binding.
type keyRoute struct {
	queues []string
	// certain is false if more than the key decides it.
	certain bool
}

// deadLetterKey is a binding key, or with kind Direct a plain key, that dead letters carry to an exchange.
type deadLetterKey struct {
	exchange string
	kind     broker.ExchangeType
	key      string
}

type deadLetterChecker struct {
	*checker
	routes map[deadLetterKey]keyRoute
	// next holds the queues that each queue's dead letters reach.
	next map[string][]string
}

func (c *checker) checkDeadLetters(ctx context.Context) error {
	d := &deadLetterChecker{checker: c, routes: map[deadLetterKey]keyRoute{}, next: map[string][]string{}}
	for _, q := range c.Queues {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := d.checkQueue(q); err != nil {
			return err
		}
	}
	d.checkCycles()
	return nil
}

func (d *deadLetterChecker) checkQueue(q broker.QueueInfo) error {
	subject := "queue " + q.Name
	if q.Limits.DeadLetterExchange == nil {
		d.checkDeliveryLimit(q)
		return nil
	}
	exchange := *q.Limits.DeadLetterExchange
	code, fate := fateOfUnrouted(q)
	if d.Exchange(exchange) == nil {
		d.find(finding.MissingDeadLetterExchange, subject,
			"its dead-letter exchange %s does not exist, so its dead letters %s%s", exchange, fate, d.missingHint(exchange))
		return nil
	}
	if _, hasAlternate := d.AlternateOf(exchange); exchange != "" && !hasAlternate && len(d.BindingsFrom(exchange)) == 0 {
		d.find(code, subject, "its dead-letter exchange %s has no binding, so its dead letters %s; bind a queue to it", exchange, fate)
		return nil
	}
	reported := false
	for _, key := range d.keysOf(q) {
		route, err := d.route(key)
		if err != nil {
			return err
		}
		d.next[q.Name] = append(d.next[q.Name], route.queues...)
		if route.certain && len(route.queues) == 0 && !reported {
			reported = true
			d.reportUnrouted(q, key)
		}
	}
	return nil
}

func (d *deadLetterChecker) checkDeliveryLimit(q broker.QueueInfo) {
	subject := "queue " + q.Name
	switch limit := q.Limits.DeliveryLimit; {
	case limit == broker.NoLimit:
	case limit < 0:
		d.find(finding.DiscardsAtDeliveryLimit, subject, "this broker takes its delivery limit of %d literally, so messages are "+
			"discarded, since the queue has no dead-letter exchange; remove the limit", limit)
	default:
		// Only RabbitMQ 4 has a limit by default, and only it takes -1 for none.
		lift := "remove the delivery limit"
		if d.Broker.Rules.Since("4.0.0") {
			lift = "set the delivery limit to -1"
		}
		d.find(finding.DiscardsAtDeliveryLimit, subject, "a message that returns more than %d times is discarded, since the queue has "+
			"no dead-letter exchange; give it one, or %s", limit, lift)
	}
}

// fateOfUnrouted says what becomes of a queue's dead letters that have no route.
func fateOfUnrouted(q broker.QueueInfo) (_ finding.Code, fate string) {
	if q.Limits.AtLeastOnce {
		return finding.DeadLettersStuck, "stay in the queue, and count towards its length limit"
	}
	return finding.DeadLettersDropped, "are dropped"
}

func (d *deadLetterChecker) reportUnrouted(q broker.QueueInfo, key deadLetterKey) {
	whose := "keep their own key"
	if q.Limits.DeadLetterKey != nil {
		whose = "get the key"
	}
	code, fate := fateOfUnrouted(q)
	outcome := "which no binding of " + key.exchange + " matches, so they " + fate + "; bind a queue by it"
	if key.exchange == "" {
		outcome = "and there is no queue of that name, so they " + fate + "; declare it"
	}
	d.find(code, "queue "+q.Name, "its dead letters %s '%s', %s, or set the dead-letter routing key to another",
		whose, key.key, outcome)
}

// keysOf returns the keys that a queue's dead letters are known to have.
func (d *deadLetterChecker) keysOf(q broker.QueueInfo) (keys []deadLetterKey) {
	exchange := *q.Limits.DeadLetterExchange
	if key := q.Limits.DeadLetterKey; key != nil {
		return []deadLetterKey{{exchange, broker.Direct, *key}}
	}
	bindings := d.BindingsTo(broker.KindQueue, q.Name)
	if len(bindings) == 0 {
		return []deadLetterKey{{exchange, broker.Direct, q.Name}}
	}
	for _, b := range bindings {
		// Any other type lets in keys that the topology does not show.
		if kind := d.TypeOf(b.Source); kind == broker.Direct || kind == broker.Topic {
			keys = append(keys, deadLetterKey{exchange, kind, b.Key})
		}
	}
	return keys
}

// maxCompared limits the bindings that a pattern is held against. Beyond it, no key is claimed to be dropped.
const maxCompared = 200

// route finds a queue that some key of the pattern reaches.
func (d *deadLetterChecker) route(k deadLetterKey) (keyRoute, error) {
	if known, ok := d.routes[k]; ok {
		return known, nil
	}
	hasWildcard := k.kind == broker.Topic && strings.ContainsAny(k.key, "*#")
	example := k.key
	if hasWildcard {
		example = graph.ShapesOf(k.kind, k.key)[0].Key()
	}
	result, err := d.routeKey(k.exchange, example)
	if hasWildcard && err == nil && len(result.queues) == 0 {
		// The example was only one of its keys.
		result.certain = result.certain && !d.mayMatch(k.exchange, k.key)
	}
	d.routes[k] = result
	return result, err
}

// mayMatch reports whether some key of a topic pattern may match a binding of an exchange, or of its alternates.
func (d *deadLetterChecker) mayMatch(exchange, pattern string) bool {
	overlaps := func(b broker.Binding) bool {
		kind := d.TypeOf(b.Source)
		return kind != broker.Direct && kind != broker.Topic || graph.Overlap(pattern, b.Key)
	}
	for _, exchange := range d.WithAlternates(exchange) {
		bindings := d.BindingsFrom(exchange)
		if exchange == "" || len(bindings) > maxCompared || slices.ContainsFunc(bindings, overlaps) {
			return true
		}
	}
	return false
}

func (d *deadLetterChecker) routeKey(exchange, key string) (keyRoute, error) {
	// A fanout's way is the same for every key, and may be long, so it is found once.
	if d.TypeOf(exchange) == broker.Fanout && key != "" && !d.leadsOn(exchange) {
		return d.route(deadLetterKey{exchange, broker.Direct, ""})
	}
	route, err := d.Route(&broker.Message{Exchange: exchange, RoutingKey: key})
	return keyRoute{route.Queues, route.DecidedByKey()}, err
}

// leadsOn reports whether an exchange may pass messages to another. One with very many bindings is taken not to.
func (d *deadLetterChecker) leadsOn(exchange string) bool {
	bindings := d.BindingsFrom(exchange)
	toExchange := func(b broker.Binding) bool { return b.To == broker.KindExchange }
	return len(bindings) == 0 || len(bindings) <= maxCompared && slices.ContainsFunc(bindings, toExchange)
}

// checkCycles leaves alone the usual retry loop, in which a consumer rejects and a second queue's TTL brings the message back.
func (d *deadLetterChecker) checkCycles() {
	expires := func(name string) bool { return d.Queue(name).Limits.MessageTTL != broker.Forever }
	const visiting, done = 1, 2
	states := map[string]int{}
	var path []string
	var visit func(name string)
	visit = func(name string) {
		if states[name] == visiting {
			cycle := append(slices.Clone(path[slices.Index(path, name):]), name)
			_, fate := fateOfUnrouted(*d.Queue(path[len(path)-1]))
			d.find(finding.DeadLetterCycle, "queue "+name, "its messages expire round the cycle %s, and those that would come back "+
				"without having been rejected %s; end the chain in a queue that has no TTL", strings.Join(cycle, " → "), fate)
		}
		if states[name] != 0 || !expires(name) {
			return
		}
		states[name] = visiting
		path = append(path, name)
		for _, next := range slices.Compact(d.next[name]) {
			visit(next)
		}
		path = path[:len(path)-1]
		states[name] = done
	}
	for _, q := range d.Queues {
		if !expires(q.Name) && slices.Contains(d.next[q.Name], q.Name) {
			d.find(finding.DeadLetterCycle, "queue "+q.Name, "its dead letters come straight back to it, so a rejected message "+
				"goes round without end; give them a key or an exchange that leads elsewhere")
		}
		visit(q.Name)
	}
}
