package engine

import (
	"strconv"
	"strings"

	"stompsh/gateway/broker"
)

// What the parts of a topology are taken to cost, beside their arguments.
const (
	queueOverhead = 2000
	partOverhead  = 1000
	// minTopologyMemory leaves room for some ten thousand queues, however low MaxMemory is.
	minTopologyMemory = 24 << 20
)

func (e *Engine) topologyLimit() int { return max(e.options.MaxMemory, minTopologyMemory) }

// checkRoom refuses a client's new queue, exchange, binding or consumer once those take as much memory as messages may.
func (e *Engine) checkRoom() error { return e.checkRoomFor(0) }

func (e *Engine) checkRoomFor(bytes int) error {
	limit := e.topologyLimit()
	if e.topologyMemory+bytes < limit {
		return nil
	}
	return broker.Refuse(broker.ResourceError,
		"the broker's queues, exchanges, bindings, consumers and settings would pass their limit of %s; "+
			"delete some, or raise --max-memory",
		mebibytes(limit))
}

// checkRoomForSettings is checkRoomFor for what an administrator adds. It also counts vhosts, policies and accounts.
// Those seldom change, so their cost is summed here and not kept in topologyMemory.
func (e *Engine) checkRoomForSettings(bytes int) error {
	for _, v := range e.vhosts {
		bytes += partOverhead + len(v.name) + len(v.description) + tagsCost(v.tags)
		for _, p := range v.runtimeParameters {
			bytes += parametersCost(p)
		}
		for _, p := range v.policies {
			bytes += policyCost(p.Policy)
		}
	}
	for _, g := range e.globals {
		bytes += parametersCost(g.Parameter)
	}
	var accounts broker.Accounts
	for _, u := range e.users {
		u.addTo(&accounts)
	}
	return e.checkRoomFor(bytes + accountsCost(accounts))
}

// patternCost estimates the size of a compiled regular expression, in which x{100} is a hundred copies of x.
func patternCost(pattern string) int {
	const perByte, maxCopies = 100, 1000
	copies := 1
	for _, afterBrace := range strings.Split(pattern, "{")[1:] {
		counts, _, _ := strings.Cut(afterBrace, "}")
		most := 1
		for count := range strings.SplitSeq(counts, ",") {
			n, _ := strconv.Atoi(count) // What is no number repeats nothing.
			most = max(most, min(n, maxCopies))
		}
		copies = min(copies*most, maxCopies)
	}
	return partOverhead + perByte*copies*len(pattern)
}

func tagsCost(tags []string) (bytes int) {
	const perTag = 32
	for _, tag := range tags {
		bytes += perTag + len(tag)
	}
	return bytes
}

func policyCost(p broker.Policy) int {
	return len(p.Name) + patternCost(p.Pattern) + p.Definition.Size()
}

// bindingCost allows for the index of a topic exchange, which has a node for each word of a key.
func bindingCost(b broker.Binding) int {
	const perWord = 400
	// The arguments are kept twice, since they are also part of the binding's id.
	return partOverhead + 2*b.Arguments.Size() + perWord*strings.Count(b.Key, ".")
}

func exchangeCost(x broker.Exchange) int { return partOverhead + x.Arguments.Size() }

func accountsCost(a broker.Accounts) (bytes int) {
	for _, u := range a.Users {
		bytes += partOverhead + len(u.Name) + len(u.PasswordHash) + tagsCost(u.Tags)
	}
	for _, p := range a.Permissions {
		bytes += patternCost(p.Configure) + patternCost(p.Write) + patternCost(p.Read)
	}
	for _, p := range a.TopicPermissions {
		bytes += len(p.Exchange) + patternCost(p.Write) + patternCost(p.Read)
	}
	return bytes
}

// importCost is what definitions would add. What exists already adds nothing, so that a file can be imported again.
func (e *Engine) importCost(d *broker.Definitions, vhostName string) (bytes int) {
	v := e.vhosts[vhostName]
	if v == nil {
		v = &vhost{}
		bytes += vhostCost(vhostName)
	}
	if d.Description != nil {
		bytes += len(*d.Description)
	}
	bytes += tagsCost(d.Tags) + parametersCost(d.Parameters...)
	for _, p := range d.Policies {
		bytes += policyCost(p)
	}
	for _, x := range d.Exchanges {
		if v.exchanges[x.Name] == nil {
			bytes += exchangeCost(x)
		}
	}
	for _, q := range d.Queues {
		if v.queues[q.Name] == nil {
			levels, _ := q.Arguments.Int("x-max-priority")
			bytes += queueCost(q, 1+int(min(max(levels, 0), 255)))
		}
	}
	for _, b := range d.Bindings {
		if x := v.exchanges[b.Source]; x == nil || x.outgoing[b.ID()] == nil {
			bytes += bindingCost(b)
		}
	}
	return bytes
}

func vhostCost(name string) int { return len(name) + partOverhead*(1+len(broker.BuiltInExchanges())) }

func queueCost(q broker.Queue, priorityLevels int) int {
	const perLevel = 80
	return queueOverhead + q.Arguments.Size() + perLevel*priorityLevels
}
