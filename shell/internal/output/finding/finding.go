// Package finding lists the kinds of mistake that the shell can name, in a client's traffic or in a topology.
package finding

import (
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/text/wording"
)

// Code names a kind of finding. Programs read these, so they must not change.
type Code string

// Severity is error if something fails or is lost, and otherwise warning.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// The codes for a client's traffic.
const (
	Unrouted        Code = "unrouted"
	NearMiss        Code = "near-miss"
	BadAck          Code = "bad-ack"
	PrefetchFull    Code = "prefetch-full"
	UnackedAtClose  Code = "unacked-at-close"
	RedeliveryLoop  Code = "redelivery-loop"
	HeartbeatMissed Code = "heartbeat-missed"
	Churn           Code = "churn"
	Polling         Code = "polling"
	NotUTF8         Code = "not-utf8"
	BadLength       Code = "bad-length"
	NoCredit        Code = "no-credit"
	NeverSettled    Code = "never-settled"
	FilterDropped   Code = "filter-dropped"
	Unconvertible   Code = "unconvertible"
)

// The codes that are found both in traffic and in a topology.
const (
	Refused     Code = "refused"
	RefusedBy43 Code = "refused-by-4.3"
)

// The codes for a topology.
const (
	MissingDeadLetterExchange Code = "missing-dead-letter-exchange"
	DeadLettersDropped        Code = "dead-letters-dropped"
	DeadLetterCycle           Code = "dead-letter-cycle"
	MissingAlternateExchange  Code = "missing-alternate-exchange"
	WildcardOnDirect          Code = "wildcard-on-direct"
	BadWildcard               Code = "bad-wildcard"
	DanglingBinding           Code = "dangling-binding"
	TiedPolicies              Code = "tied-policies"
	ShadowedPolicy            Code = "shadowed-policy"
	UnboundExchange           Code = "unbound-exchange"
	MisspelledArgument        Code = "misspelled-argument"
	DiscardsAtDeliveryLimit   Code = "discards-at-delivery-limit"
	DeadLettersStuck          Code = "dead-letters-stuck"
	LeftOut                   Code = "left-out"
	Ignored                   Code = "ignored"
	NoUsers                   Code = "no-users"
)

// OfTopology lists the codes that lint can give.
var OfTopology = []Code{
	MissingDeadLetterExchange, DeadLettersDropped, DeadLetterCycle, MissingAlternateExchange, WildcardOnDirect, BadWildcard,
	DanglingBinding, TiedPolicies, ShadowedPolicy, UnboundExchange, MisspelledArgument, DiscardsAtDeliveryLimit, DeadLettersStuck,
	Refused, RefusedBy43, LeftOut, Ignored, NoUsers,
}

// OfTraffic lists the codes that watching a client can give.
var OfTraffic = []Code{
	Refused, Unrouted, NearMiss, BadAck, PrefetchFull, UnackedAtClose, RedeliveryLoop,
	HeartbeatMissed, Churn, Polling, NotUTF8, BadLength, NoCredit, NeverSettled, FilterDropped, Unconvertible, RefusedBy43,
}

// Severity returns the code's usual severity.
func (c Code) Severity() Severity {
	switch c {
	case Refused, Unrouted, BadAck, RedeliveryLoop, NotUTF8, BadLength, FilterDropped,
		MissingDeadLetterExchange, DeadLettersDropped, DeadLetterCycle, MissingAlternateExchange,
		WildcardOnDirect, BadWildcard, DanglingBinding, TiedPolicies, MisspelledArgument, LeftOut:
		return Error
	}
	return Warning
}

// Check refuses a name that is none of the codes.
func Check(name string, codes []Code) error {
	if slices.Contains(codes, Code(name)) {
		return nil
	}
	names := Names(codes)
	hint := wording.DidYouMean(name, names)
	if hint == "" {
		hint = "; there are: " + strings.Join(names, ", ")
	}
	return fmt.Errorf("there is no finding %q%s", name, hint)
}

// Names returns codes as the choices of a parameter.
func Names(codes []Code) []string {
	names := make([]string, len(codes))
	for i, code := range codes {
		names[i] = string(code)
	}
	return names
}
