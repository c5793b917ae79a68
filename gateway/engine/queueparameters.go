package engine

import (
	"cmp"
	"math"
	"slices"

	"stompsh/gateway/broker"
)

// precedence says which value applies when a parameter is set twice: by an argument and a policy,
// or by a policy and an operator policy. In the second case, the policy has the place of the argument.
type precedence int

const (
	argumentOnly precedence = iota
	argumentWins
	policyWins
	lowerWins
	higherWins
	// lowerLimitWins is lowerWins where a negative number means no limit.
	lowerLimitWins
)

// valueCheck returns what is wrong with a value, or "".
type valueCheck func(broker.Value) string

// parameter is a queue argument, or policy key, that a release knows. Its name has no "x-" prefix.
type parameter struct {
	name string
	// on holds the queue types on which it has an effect.
	on kinds
	// check accepts the values that have an effect as an argument.
	check valueCheck
	// inDeclare and inPolicy take the place of check there, if they are set.
	inDeclare, inPolicy valueCheck
	// precedence decides between an argument and a policy.
	precedence precedence
	// operator decides between a policy and an operator policy. It is zero if an operator policy may not set it.
	operator precedence
	// anyType is true if the other types take the argument too, unless the release has an objection to that.
	anyType bool
	// compared is true if a redeclare compares it in spite of anyType.
	compared bool
	// tolerated is true if a policy with the key still applies to the other types.
	tolerated bool
}

func (p *parameter) checkInDeclare(v broker.Value) string {
	if p.inDeclare != nil {
		return p.inDeclare(v)
	}
	return p.check(v)
}

func (p *parameter) checkInPolicy(v broker.Value) string {
	if p.inPolicy != nil {
		return p.inPolicy(v)
	}
	return p.check(v)
}

// parameterTable holds the parameters of one release. A name has several rows if its rules depend on the queue's type.
type parameterTable []parameter

// named returns the first row with the name, or nil.
func (t parameterTable) named(name string) *parameter {
	if at := slices.IndexFunc(t, func(p parameter) bool { return p.name == name }); at >= 0 {
		return &t[at]
	}
	return nil
}

// hasEffect reports whether the parameter does anything on queues of this type.
func (t parameterTable) hasEffect(name string, kind broker.QueueType) bool {
	return slices.ContainsFunc(t, func(p parameter) bool { return p.name == name && p.on.has(kind) })
}

// maxTTL is ten years in milliseconds, RabbitMQ's limit.
const maxTTL = 315_360_000_000

const maxSegmentSize = 3_000_000_000

// rabbitMQParameters returns the parameters of a release of RabbitMQ. What later releases refuse of
// a declaration that 4.2.5 takes is not here, but among the broker package's objections.
func rabbitMQParameters(release broker.Release) parameterTable {
	const plain = classic | quorum
	expires := between(1, maxTTL)
	t := parameterTable{
		{name: "expires", on: classic, check: expires, inPolicy: positive, precedence: lowerWins, operator: lowerWins},
		{name: "expires", on: quorum, check: expires, inPolicy: positive, precedence: lowerWins, operator: lowerWins},
		{
			name: "message-ttl", on: plain, check: between(0, maxTTL), inPolicy: nonNegative,
			precedence: lowerWins, operator: lowerWins,
		},
		{name: "dead-letter-exchange", on: plain, check: anyString, precedence: argumentWins},
		{name: "dead-letter-routing-key", on: plain, check: anyString, precedence: argumentWins},
		{name: "dead-letter-strategy", on: quorum, check: oneOf("at-most-once", atLeastOnce), precedence: argumentWins},
		{name: "max-length", on: plain, check: nonNegative, precedence: lowerWins, operator: lowerWins},
		{name: "max-length-bytes", on: plain, check: nonNegative, precedence: lowerWins, operator: lowerWins},
		{name: "max-length-bytes", on: stream, check: nonNegative, precedence: policyWins, operator: lowerWins},
		{name: "max-in-memory-length", on: quorum, check: nonNegative, precedence: lowerWins, operator: lowerWins},
		{name: "max-in-memory-bytes", on: quorum, check: nonNegative, precedence: lowerWins, operator: lowerWins},
		{name: "max-priority", on: classic, check: between(0, 255)},
		{name: "overflow", on: classic, check: overflowMode, precedence: argumentWins, operator: policyWins},
		{name: "overflow", on: quorum, check: overflowMode, precedence: policyWins, operator: policyWins},
		{name: "queue-mode", on: classic, check: oneOf("default", "lazy"), precedence: argumentWins},
		{
			name: "queue-version", on: classic, check: between(1, 2),
			precedence: argumentWins, operator: policyWins, tolerated: true,
		},
		{name: "single-active-consumer", on: plain, check: boolean},
		{
			name: "delivery-limit", on: quorum, check: anyInteger, inDeclare: anyValue,
			precedence: lowerLimitWins, operator: lowerLimitWins,
		},
		{name: "quorum-initial-group-size", on: quorum, check: positive},
		{
			name: "target-group-size", on: quorum, check: positive, inDeclare: anyValue,
			precedence: policyWins, operator: higherWins, anyType: true,
		},
		{name: "max-age", on: stream, check: age, precedence: policyWins},
		{name: "stream-max-segment-size-bytes", on: stream, check: between(0, maxSegmentSize), precedence: policyWins},
		{
			name: "stream-filter-size-bytes", on: stream, check: between(16, 255),
			precedence: policyWins, anyType: true, tolerated: true,
		},
		{name: "initial-cluster-size", on: stream, check: positive, inPolicy: nonNegative, precedence: policyWins},
		{name: "queue-leader-locator", on: anyKind, check: anyLocator, inPolicy: leaderLocator, precedence: argumentWins},
		{
			name: "queue-master-locator", on: classic, check: anyLocator, inDeclare: anyValue,
			precedence: argumentWins, operator: policyWins,
		},
		{
			name: "consumer-timeout", on: anyKind, check: nonNegative, inDeclare: anyValue,
			precedence: lowerWins, anyType: true, tolerated: true,
		},
	}
	switch {
	case !release.Since("4.0.0"):
		t.goBackTo313()
	case release.Since("4.3.0"):
		t = t.with43(release)
	}
	return t
}

// row returns the row of a parameter for one type of queue. It panics if there is none.
func (t parameterTable) row(name string, kind kinds) *parameter {
	return &t[slices.IndexFunc(t, func(p parameter) bool { return p.name == name && p.on&kind != 0 })]
}

func (t parameterTable) goBackTo313() {
	t.row("expires", quorum).precedence = policyWins

	limit := t.row("delivery-limit", quorum)
	limit.inPolicy = nonNegative
	limit.precedence = lowerWins

	leader := t.row("queue-leader-locator", quorum)
	leader.on = quorum | stream
	leader.check = leaderLocator

	master := t.row("queue-master-locator", classic)
	master.check = oneOf("client-local", "min-masters", "random")
	master.inDeclare = nil
	master.operator = argumentOnly
}

func (t parameterTable) with43(release broker.Release) parameterTable {
	t.row("queue-mode", classic).inDeclare = anyValue

	timeout := t.row("consumer-timeout", quorum)
	timeout.on = quorum
	timeout.compared = release.Since("4.3.2")

	retries := parameterTable{
		{name: "delayed-retry-type", check: retryType, precedence: policyWins, operator: policyWins},
		{name: "delayed-retry-min", check: positive, precedence: lowerWins, operator: higherWins},
		{name: "delayed-retry-max", check: positive, precedence: lowerWins, operator: lowerWins},
	}
	if !release.Since("4.3.1") {
		for i := range retries {
			retries[i].precedence = argumentOnly // 4.3.0 does not take the keys in a policy.
		}
	}
	disconnected := parameter{name: "consumer-disconnected-timeout", check: nonNegative, precedence: lowerWins}
	for _, p := range append(retries, disconnected) {
		p.on = quorum
		p.inDeclare = anyValue
		p.anyType = true
		p.compared = true
		p.tolerated = true
		t = append(t, p)
	}
	return t
}

// lavinMQParameters are those of LavinMQ 2.9, in which every queue but a stream is classic.
var lavinMQParameters = parameterTable{
	{name: "expires", on: classic, check: positive, inPolicy: anyInteger, precedence: lowerWins, operator: lowerWins},
	{
		name: "message-ttl", on: classic, check: nonNegative, inPolicy: anyInteger,
		precedence: lowerWins, operator: lowerWins, anyType: true,
	},
	{name: "dead-letter-exchange", on: classic, check: anyString, precedence: argumentWins},
	{name: "dead-letter-routing-key", on: classic, check: anyString, precedence: argumentWins},
	{name: "max-length", on: anyKind, check: nonNegative, inPolicy: anyInteger, precedence: lowerWins, operator: lowerWins},
	{
		name: "max-length-bytes", on: anyKind, check: nonNegative, inPolicy: anyInteger,
		precedence: lowerWins, operator: lowerWins,
	},
	{name: "max-priority", on: classic, check: between(0, 255)},
	{name: "overflow", on: classic, check: oneOf(dropHead, rejectPublish), inDeclare: anyString, precedence: policyWins},
	{name: "single-active-consumer", on: classic, check: boolean},
	{name: "delivery-limit", on: classic, check: nonNegative, inPolicy: anyInteger, precedence: lowerWins},
	{name: "max-age", on: stream, check: age, precedence: lowerWins, anyType: true},
	{name: "consumer-timeout", on: anyKind, check: nonNegative},
}

// QueueArguments returns the names of the queue arguments that some release of RabbitMQ or LavinMQ knows.
func QueueArguments() []string {
	names := append([]string{"x-queue-type", "x-quorum-target-group-size"}, deduplicationArguments...)
	for _, p := range rabbitMQ43.parameters {
		names = append(names, "x-"+p.name)
	}
	return slices.Compact(names)
}

// The checks that several parameters share.
var (
	anyInteger    = between(math.MinInt64, math.MaxInt64)
	nonNegative   = between(0, math.MaxInt64)
	positive      = between(1, math.MaxInt64)
	anyString     = oneOf()
	overflowMode  = oneOf(dropHead, rejectPublish, rejectPublishDLX)
	leaderLocator = oneOf("client-local", "balanced", "random", "least-leaders")
	anyLocator    = oneOf("client-local", "balanced", "random", "least-leaders", "min-masters")
	retryType     = oneOf("disabled", "all", "failed", "returned")
)

func anyValue(broker.Value) string { return "" }

// compareValues orders two integers, or two of a stream's intervals.
func compareValues(a, b broker.Value) int {
	if x, isInteger := broker.Integer(a); isInteger {
		y, _ := broker.Integer(b)
		return cmp.Compare(x, y)
	}
	x, _ := parseAge(a)
	y, _ := parseAge(b)
	return cmp.Compare(x, y)
}
