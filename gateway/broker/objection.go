package broker

import (
	"cmp"
	"fmt"
	"strings"
)

// Objection is a part of a declaration that a release refuses.
type Objection struct {
	// Code is the reply code that it is refused with.
	Code        Code
	Reason, Fix string
	// Since holds the first versions that refuse it, as Release.Since takes them.
	Since []string
}

var since43 = []string{"4.3.0"}

// typedArguments are those that 4.2.5 lets any queue have, and that later releases allow on one type only.
var typedArguments = []struct {
	name  string
	only  QueueType
	since []string
}{
	{"x-consumer-timeout", Quorum, []string{"4.3.2"}},
	{"x-consumer-disconnected-timeout", Quorum, since43},
	{"x-delayed-retry-type", Quorum, since43},
	{"x-delayed-retry-min", Quorum, since43},
	{"x-delayed-retry-max", Quorum, since43},
	{"x-stream-filter-size-bytes", Stream, []string{"4.2.7", "4.3.1"}},
}

// Objections43 returns what the newest RabbitMQ 4.3 refuses of the declaration, though 4.2.5 takes it.
// A queue with neither a Type nor x-queue-type is taken to be classic.
func (q QueueInfo) Objections43() (all []Objection) {
	if !q.Durable && !q.Exclusive {
		fix := "make it durable, with x-expires if it should go away, or exclusive"
		all = append(all, Objection{InternalError, deprecated("transient_nonexcl_queues"), fix, since43})
	}
	all = append(all, objectionsToLocator(q.Arguments, "x-", InternalError)...)
	if version, _ := q.Arguments.Int("x-queue-version"); version == 1 {
		reason := "classic queues of version 1 have been removed"
		all = append(all, Objection{PreconditionFailed, reason, "remove x-queue-version", since43})
	}
	declared, _ := q.Arguments.Text("x-queue-type")
	kind := cmp.Or(q.Type, QueueType(declared), Classic)
	for _, a := range typedArguments {
		if kind != a.only && q.Arguments.Get(a.name) != nil {
			reason := fmt.Sprintf("invalid arg '%s' for a %s queue", a.name, kind)
			fix := fmt.Sprintf("remove it, or declare with x-queue-type=%s", a.only)
			all = append(all, Objection{PreconditionFailed, reason, fix, a.since})
		}
	}
	for _, name := range []string{"x-consumer-timeout", "x-consumer-disconnected-timeout"} {
		value := q.Arguments.Get(name)
		if n, isInteger := Integer(value); kind == Quorum && value != nil && (!isInteger || n < 0) {
			reason := fmt.Sprintf("invalid arg '%s': it is not an integer from zero up", name)
			all = append(all, Objection{PreconditionFailed, reason, "give a number of milliseconds", []string{"4.3.2"}})
		}
	}
	return all
}

// Objections43 returns what the newest RabbitMQ 4.3 refuses of the policy, though 4.2.5 takes it.
func (p Policy) Objections43() []Objection {
	return objectionsToLocator(p.Definition, "", PreconditionFailed)
}

// Objections43 returns what the newest RabbitMQ 4.3 refuses of the binding, though 4.2.5 takes it.
// source is the type of the exchange that it starts from.
func (b Binding) Objections43(source ExchangeType) []Objection {
	const mostHashes = 2
	if source != Topic {
		return nil
	}
	hashes := 0
	for word := range strings.SplitSeq(b.Key, ".") {
		if word == "#" {
			hashes++
		}
	}
	if hashes <= mostHashes {
		return nil
	}
	reason := fmt.Sprintf("the topic binding key '%s' has %d '#' wildcards, and may have %d", b.Key, hashes, mostHashes)
	return []Objection{{PreconditionFailed, reason, "write the key with fewer", []string{"4.3.5"}}}
}

func objectionsToLocator(settings Table, prefix string, code Code) []Objection {
	name := prefix + "queue-master-locator"
	if settings.Get(name) == nil {
		return nil
	}
	fix := fmt.Sprintf("replace %s with %squeue-leader-locator", name, prefix)
	return []Objection{{code, deprecated("queue_master_locator"), fix, since43}}
}

func deprecated(feature string) string {
	return "Feature `" + feature + "` is deprecated, and its use is not permitted"
}
