package engine

import (
	"time"

	"stompsh/gateway/broker"
)

// settings returns the value in force for each parameter that is set on a queue, and where it comes from.
func (f *flavor) settings(q broker.Queue, kind broker.QueueType, policies policySet) []broker.Setting {
	return f.settingsUnder(q, kind, policies.forQueue(f, q.Name, kind, false), policies.forQueue(f, q.Name, kind, true))
}

// settingsUnder is settings, given the policy and the operator policy that apply. Either may be nil.
func (f *flavor) settingsUnder(q broker.Queue, kind broker.QueueType, user, operator *policy) (all []broker.Setting) {
	if len(q.Arguments) == 0 && user == nil && operator == nil && kind != broker.Quorum {
		return nil
	}
	for i := range f.parameters {
		p := &f.parameters[i]
		if !p.on.has(kind) {
			continue
		}
		fromPolicy := choose(user.setting(p, "policy "), operator.setting(p, "operator policy "), p.operator)
		argument := broker.Setting{Name: p.name, Value: q.Arguments.Get("x-" + p.name), Source: "argument"}
		if argument.Value != nil && p.check(argument.Value) != "" {
			argument.Value = nil // A declare lets some arguments have a bad value.
		}
		chosen := choose(argument, fromPolicy, p.precedence)
		if chosen.Value != nil {
			all = append(all, chosen)
		} else if p.name == "delivery-limit" && kind == broker.Quorum && f.quorumDeliveryLimit > 0 {
			all = append(all, broker.Setting{Name: p.name, Value: broker.Int(f.quorumDeliveryLimit), Source: "default"})
		}
	}
	return all
}

// setting returns the policy's value for a parameter. It has no Value if the release would ignore it.
func (p *policy) setting(of *parameter, source string) broker.Setting {
	if p == nil || of.precedence == argumentOnly {
		return broker.Setting{}
	}
	value := p.Definition.Get(of.name)
	if value == nil || of.checkInPolicy(value) != "" {
		return broker.Setting{}
	}
	return broker.Setting{Name: of.name, Value: value, Source: source + p.Name}
}

// prefers reports whether the imposed value wins.
func (rule precedence) prefers(imposed, own broker.Value) bool {
	switch rule {
	case lowerWins:
		return compareValues(imposed, own) < 0
	case higherWins:
		return compareValues(imposed, own) > 0
	case lowerLimitWins:
		return limitOf(imposed) < limitOf(own)
	}
	return rule == policyWins
}

// choose decides between an argument and a policy, or likewise between a policy and an operator policy.
// The result lists the settings that lost in its Overrides.
func choose(own, imposed broker.Setting, rule precedence) broker.Setting {
	if own.Value == nil {
		return imposed
	}
	if imposed.Value == nil {
		return own
	}
	winner, loser := own, imposed
	if rule.prefers(imposed.Value, own.Value) {
		winner, loser = imposed, own
	}
	earlierLosers := loser.Overrides
	loser.Overrides = nil
	winner.Overrides = append(winner.Overrides, loser)
	winner.Overrides = append(winner.Overrides, earlierLosers...)
	return winner
}

const (
	unlimited = broker.NoLimit
	forever   = broker.Forever
)

// limitOf returns unlimited unless v is an integer from zero up.
func limitOf(v broker.Value) int {
	if n, ok := broker.Integer(v); ok && n >= 0 {
		return int(min(n, unlimited))
	}
	return unlimited
}

func millisecondsOf(v broker.Value) time.Duration {
	if n := limitOf(v); n <= maxTTL {
		return time.Duration(n) * time.Millisecond
	}
	return forever
}

// limits are a queue's settings, ready for use.
type limits struct {
	broker.Limits
	consumerTimeout time.Duration
	// maxAge and segmentSize are for streams.
	maxAge      time.Duration
	segmentSize int
}

func valuesOf(settings []broker.Setting) broker.Table {
	var values broker.Table
	for _, s := range settings {
		values = append(values, broker.Field{Name: s.Name, Value: s.Value})
	}
	return values
}

// limits turns the values in force on a queue into typed limits. The engine's own queues and those
// of a live broker both get theirs here.
func (f *flavor) limits(q broker.Queue, kind broker.QueueType, values broker.Table) broker.Limits {
	// LavinMQ lets a policy have a negative limit, which nothing is within.
	atLeastZero := func(name string) broker.Value {
		if n, _ := values.Int(name); n < 0 {
			return broker.Int(0)
		}
		return values.Get(name)
	}
	l := broker.Limits{
		Type:           kind,
		MaxLength:      limitOf(atLeastZero("max-length")),
		MaxBytes:       limitOf(atLeastZero("max-length-bytes")),
		CountsEnvelope: f.countsEnvelope,
		Overflow:       broker.DropHead,
		DeliveryLimit:  limitOf(values.Get("delivery-limit")),
		MessageTTL:     millisecondsOf(atLeastZero("message-ttl")),
		Expires:        millisecondsOf(atLeastZero("expires")),
		Retry:          retryOf(values),
		Deduplicates:   f.deduplicates(q.Arguments),
	}
	if n, _ := values.Int("delivery-limit"); n < 0 && !f.negativeIsNoLimit {
		l.DeliveryLimit = int(n)
	}
	mode, _ := values.Text("overflow")
	if mode == rejectPublish || mode == rejectPublishDLX && kind == broker.Classic {
		l.Overflow = broker.Overflow(mode)
	}
	if exchange := values.Get("dead-letter-exchange"); exchange != nil {
		l.DeadLetterExchange = new(broker.Text(exchange))
	}
	if key := values.Get("dead-letter-routing-key"); key != nil {
		l.DeadLetterKey = new(broker.Text(key))
	}
	strategy, _ := values.Text("dead-letter-strategy")
	l.AtLeastOnce = strategy == atLeastOnce && l.Overflow == broker.RejectPublish && l.DeadLetterExchange != nil
	return l
}

func retryOf(values broker.Table) broker.DelayedRetry {
	kind, _ := values.Text("delayed-retry-type")
	least := values.Get("delayed-retry-min")
	if least == nil || kind == "" || kind == "disabled" {
		return broker.DelayedRetry{}
	}
	retry := broker.DelayedRetry{Failed: kind != "returned", Returned: kind != "failed", Min: millisecondsOf(least)}
	retry.Max = retry.Min
	if most := values.Get("delayed-retry-max"); most != nil {
		retry.Max = millisecondsOf(most)
	}
	return retry
}

// defaultSegmentSize is that of RabbitMQ's streams.
const defaultSegmentSize = 500_000_000

// configure recomputes the limits from the arguments and policies. Messages already queued keep their time to live.
func (q *queue) configure() {
	f := q.vhost.engine.flavor
	values := valuesOf(f.settings(q.Queue, q.kind, q.vhost.policies))
	l := limits{
		Limits:          f.limits(q.Queue, q.kind, values),
		consumerTimeout: millisecondsOf(values.Get("consumer-timeout")),
		maxAge:          forever,
		// Retention cannot touch the last segment, so that must be a small part of memory.
		segmentSize: min(defaultSegmentSize, q.vhost.engine.options.MaxMemory/32),
	}
	if l.consumerTimeout == forever && f.consumerTimeout > 0 {
		l.consumerTimeout = f.consumerTimeout
	}
	if f.quorumTimeouts && q.kind != broker.Quorum {
		l.consumerTimeout = forever
	}
	if age, set := parseAge(values.Get("max-age")); set {
		l.maxAge = age
	}
	if size := values.Get("stream-max-segment-size-bytes"); size != nil {
		l.segmentSize = limitOf(size)
	}
	expiryChanged := l.Expires != q.Expires
	q.limits = l
	q.tellSettings()
	if expiryChanged {
		q.resetIdleTimer()
	}
}
