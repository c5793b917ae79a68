package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/lazy"
)

// The values of x-overflow, as text.
const (
	dropHead         = string(broker.DropHead)
	rejectPublish    = string(broker.RejectPublish)
	rejectPublishDLX = string(broker.RejectPublishDLX)
)

// atLeastOnce is a value of x-dead-letter-strategy.
const atLeastOnce = "at-least-once"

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

func between(low, high int64) valueCheck {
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
func oneOf(choices ...string) valueCheck {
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
	agePattern = lazy.Regexp(`^([0-9]{1,9})([YMDhms])$`)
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
	if v == nil {
		return 0, false
	}
	m := agePattern().FindStringSubmatch(broker.Text(v))
	if m == nil {
		return 0, false
	}
	n, _ := strconv.ParseInt(m[1], 10, 64) // Nine digits at most cannot overflow.
	unit := ageUnits[m[2]]
	maxUnits := int64(maxTTL * time.Millisecond / unit)
	return time.Duration(min(n, maxUnits)) * unit, true
}

func age(v broker.Value) string {
	if interval, _ := parseAge(v); interval == 0 {
		return "expected a number above zero and one of Y, M, D, h, m, s"
	}
	return ""
}

func invalidArgument(name, resource, problem string) error {
	return broker.Refuse(broker.PreconditionFailed, "invalid arg '%s' for %s: %s", name, resource, problem)
}

// checkValues refuses known arguments with bad values.
func (f *flavor) checkValues(arguments broker.Table, kind broker.QueueType, resource string) error {
	for _, field := range arguments {
		name, prefixed := strings.CutPrefix(field.Name, "x-")
		p := f.parameters.named(name)
		if !prefixed || p == nil || p.anyType && !p.on.has(kind) {
			continue
		}
		problem := p.checkInDeclare(field.Value)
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
	for _, field := range arguments {
		name, prefixed := strings.CutPrefix(field.Name, "x-")
		p := f.parameters.named(name)
		if prefixed && p != nil && !p.anyType && !f.parameters.hasEffect(name, kind) {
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

func (f *flavor) comparedArguments(kind broker.QueueType) (names []string) {
	for _, p := range f.parameters {
		if p.on.has(kind) && (p.compared || !p.anyType) {
			names = append(names, "x-"+p.name)
		}
	}
	if kind == broker.Quorum {
		slices.SortStableFunc(names, func(a, b string) int { return slices.Index(quorumOrder, a) - slices.Index(quorumOrder, b) })
	}
	return names
}

// quorumOrder is the order in which RabbitMQ compares a quorum queue's arguments. A refusal names the first that differs.
var quorumOrder = []string{
	"x-dead-letter-exchange", "x-dead-letter-routing-key", "x-dead-letter-strategy", "x-expires", "x-max-length", "x-max-length-bytes",
	"x-max-in-memory-length", "x-max-in-memory-bytes", "x-overflow", "x-single-active-consumer", "x-quorum-initial-group-size",
	"x-delivery-limit", "x-message-ttl", "x-queue-leader-locator",
}
