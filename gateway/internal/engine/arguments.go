package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"stompsh/gateway/broker"
)

// The values of x-overflow, as text.
const (
	dropHead         = string(broker.DropHead)
	rejectPublish    = string(broker.RejectPublish)
	rejectPublishDLX = string(broker.RejectPublishDLX)
)

// kinds is a set of queue types.
type kinds uint8

const (
	classic kinds = 1 << iota
	quorum
	stream
	anyKind = classic | quorum | stream
)

var kindBits = map[broker.QueueType]kinds{broker.Classic: classic, broker.Quorum: quorum, broker.Stream: stream}

func isQueueType(kind broker.QueueType) bool { return kindBits[kind] != 0 }

func (k kinds) has(kind broker.QueueType) bool { return k&kindBits[kind] != 0 }

// precedence says which value applies when both a queue argument and a policy set the same parameter.
type precedence int

const (
	argumentOnly precedence = iota
	argumentWins
	policyWins
	lowerWins
)

// parameter is a queue argument, or policy key, that RabbitMQ knows. Its name has no "x-" prefix.
type parameter struct {
	name string
	// on holds the queue types that support it. Other types refuse the argument, and ignore a policy that has the key.
	on kinds
	// check returns what is wrong with a value, or "".
	check      func(broker.Value) string
	precedence precedence
	// operator is true if operator policies may set it.
	operator bool
	// unchecked is true if a declare neither validates the argument nor compares it with the existing queue's.
	unchecked bool
}

// maxTTL is ten years in milliseconds, RabbitMQ's limit.
const maxTTL = 315_360_000_000

var parameters = []parameter{
	{name: "expires", on: classic | quorum, check: between(1, maxTTL), precedence: lowerWins, operator: true},
	{name: "message-ttl", on: classic | quorum, check: between(0, maxTTL), precedence: lowerWins, operator: true},
	{name: "dead-letter-exchange", on: classic | quorum, check: anyString, precedence: argumentWins},
	{name: "dead-letter-routing-key", on: classic | quorum, check: anyString, precedence: argumentWins},
	{name: "dead-letter-strategy", on: quorum, check: oneOf("at-most-once", "at-least-once"), precedence: argumentWins},
	{name: "max-length", on: classic | quorum, check: nonNegative, precedence: lowerWins, operator: true},
	{name: "max-length-bytes", on: anyKind, check: nonNegative, precedence: lowerWins, operator: true},
	{name: "max-in-memory-length", on: quorum, check: nonNegative, precedence: lowerWins, operator: true},
	{name: "max-in-memory-bytes", on: quorum, check: nonNegative, precedence: lowerWins, operator: true},
	{name: "max-priority", on: classic, check: between(0, 255)},
	{name: "overflow", on: classic | quorum, check: overflowMode, precedence: policyWins, operator: true},
	{name: "queue-mode", on: classic, check: oneOf("default", "lazy"), precedence: policyWins},
	{name: "queue-version", on: classic, check: between(1, 2), precedence: policyWins, operator: true},
	{name: "single-active-consumer", on: classic | quorum, check: boolean},
	{name: "delivery-limit", on: quorum, check: between(-1<<62, 1<<62), precedence: lowerWins, operator: true},
	{name: "quorum-initial-group-size", on: quorum, check: between(1, 1<<62)},
	{
		name: "target-group-size", on: quorum, check: between(1, 1<<62),
		precedence: policyWins, operator: true, unchecked: true,
	},
	{name: "max-age", on: stream, check: age, precedence: policyWins},
	{name: "stream-max-segment-size-bytes", on: stream, check: nonNegative, precedence: policyWins},
	{name: "stream-filter-size-bytes", on: anyKind, check: between(16, 255), precedence: policyWins, unchecked: true},
	{name: "initial-cluster-size", on: stream, check: between(1, 1<<62), precedence: policyWins},
	{name: "queue-leader-locator", on: anyKind, check: leaderLocator, precedence: argumentWins},
	{name: "queue-master-locator", on: classic, check: anyString, precedence: argumentWins},
	{name: "consumer-timeout", on: anyKind, check: nonNegative, precedence: lowerWins, unchecked: true},
}

// QueueArguments returns the names of the queue arguments that RabbitMQ or LavinMQ knows.
func QueueArguments() []string {
	names := append([]string{"x-queue-type", "x-quorum-target-group-size"}, deduplicationArguments...)
	for _, p := range parameters {
		names = append(names, "x-"+p.name)
	}
	return names
}

func parameterNamed(name string) *parameter {
	if at := slices.IndexFunc(parameters, func(p parameter) bool { return p.name == name }); at >= 0 {
		return &parameters[at]
	}
	return nil
}

// Checks for parameter.check.
var (
	nonNegative   = between(0, 1<<63-1)
	anyString     = oneOf()
	overflowMode  = oneOf(dropHead, rejectPublish, rejectPublishDLX)
	leaderLocator = oneOf("client-local", "balanced", "random", "least-leaders")
)

func between(low, high int64) func(broker.Value) string {
	return func(v broker.Value) string {
		n, ok := broker.Integer(v)
		switch {
		case !ok:
			return "expected integer, got " + v.Type()
		case n < low:
			return fmt.Sprintf("%d is below the least value, %d", n, low)
		case n > high:
			return fmt.Sprintf("%d is above the greatest value, %d", n, high)
		}
		return ""
	}
}

// oneOf returns a check that accepts one of the choices or, if there are none, any string.
func oneOf(choices ...string) func(broker.Value) string {
	return func(v broker.Value) string {
		text, ok := v.(broker.String)
		switch {
		case !ok:
			return "expected a string, got " + v.Type()
		case choices != nil && !slices.Contains(choices, string(text)):
			return fmt.Sprintf("'%s' is not one of %s", text, strings.Join(choices, ", "))
		}
		return ""
	}
}

func boolean(v broker.Value) string {
	if _, ok := v.(broker.Bool); !ok {
		return "expected a boolean, got " + v.Type()
	}
	return ""
}

var (
	agePattern = regexp.MustCompile(`^([0-9]{1,9})([YMDhms])$`)
	ageUnits   = map[string]time.Duration{
		"Y": 365 * 24 * time.Hour,
		"M": 30 * 24 * time.Hour,
		"D": 24 * time.Hour,
		"h": time.Hour,
		"m": time.Minute,
		"s": time.Second,
	}
)

// parseAge reads a stream's interval, such as 7D. It caps the result at maxTTL.
func parseAge(v broker.Value) (time.Duration, bool) {
	m := agePattern.FindStringSubmatch(broker.Text(v))
	if m == nil {
		return 0, false
	}
	n, _ := strconv.ParseInt(m[1], 10, 64) // Nine digits at most cannot overflow.
	unit := ageUnits[m[2]]
	maxUnits := int64(maxTTL * time.Millisecond / unit)
	return time.Duration(min(n, maxUnits)) * unit, true
}

func age(v broker.Value) string {
	if _, ok := parseAge(v); !ok {
		return "expected a number and one of Y, M, D, h, m, s"
	}
	return ""
}

func invalidArgument(name, resource, problem string) error {
	return broker.Refuse(broker.PreconditionFailed, "invalid arg '%s' for %s: %s", name, resource, problem)
}

// checkValues refuses known arguments with bad values, whatever the queue's type.
func (f *flavor) checkValues(arguments broker.Table, resource string) error {
	for _, field := range arguments {
		name, prefixed := strings.CutPrefix(field.Name, "x-")
		p := parameterNamed(name)
		if !prefixed || p == nil || p.unchecked {
			continue
		}
		problem := p.check(field.Value)
		if name == "overflow" {
			problem = oneOf(f.overflows...)(field.Value)
		}
		if name == "dead-letter-routing-key" && arguments.Get("x-dead-letter-exchange") == nil {
			problem = "routing_key_but_no_dlx_defined: it needs x-dead-letter-exchange"
		}
		if problem != "" {
			return invalidArgument(field.Name, resource, problem)
		}
	}
	return nil
}

// checkKind refuses arguments that only other queue types support.
func (f *flavor) checkKind(arguments broker.Table, kind broker.QueueType, resource string) error {
	if !f.typedArguments {
		return nil
	}
	for _, field := range arguments {
		name, prefixed := strings.CutPrefix(field.Name, "x-")
		p := parameterNamed(name)
		if prefixed && p != nil && !p.unchecked && !p.on.has(kind) {
			return wrongKind(field.Name, resource, kind)
		}
	}
	return nil
}

func wrongKind(argument, resource string, kind broker.QueueType) error {
	return broker.Refuse(broker.PreconditionFailed,
		"invalid arg '%s' for %s of queue type rabbit_%s_queue", argument, resource, kind)
}

// argumentDifferences pairs up the arguments on which a redeclare must agree with the existing resource.
// known names the ones that RabbitMQ compares.
func (f *flavor) argumentDifferences(received, current broker.Table, known []string) (all []difference) {
	if f.strictRedeclare {
		known = nil
		for _, field := range slices.Concat(received, current) {
			known = append(known, field.Name)
		}
	}
	for _, name := range known {
		if name != "x-queue-type" { // The caller compares the type, after applying its default.
			all = append(all, difference{name, received.Get(name), current.Get(name)})
		}
	}
	return all
}

func comparedArguments(kind broker.QueueType) (names []string) {
	for _, p := range parameters {
		if p.on.has(kind) && !p.unchecked {
			names = append(names, "x-"+p.name)
		}
	}
	return names
}
