// Package finding lists the kinds of mistake that the shell can name, in a client's traffic or in a topology.
package finding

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
	Refused         Code = "refused"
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
)

// OfTraffic lists the codes that watching a client can give.
var OfTraffic = []Code{
	Refused, Unrouted, NearMiss, BadAck, PrefetchFull, UnackedAtClose, RedeliveryLoop,
	HeartbeatMissed, Churn, Polling, NotUTF8, BadLength,
}

// Severity returns the code's usual severity.
func (c Code) Severity() Severity {
	switch c {
	case Refused, Unrouted, BadAck, RedeliveryLoop, NotUTF8, BadLength:
		return Error
	}
	return Warning
}

// Names returns codes as the choices of a parameter.
func Names(codes []Code) []string {
	names := make([]string, len(codes))
	for i, code := range codes {
		names[i] = string(code)
	}
	return names
}
