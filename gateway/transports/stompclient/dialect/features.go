package dialect

import "slices"

// Feature is something that a script may need, and that only some servers have.
type Feature string

// The features.
const (
	Requeue        Feature = "requeue"
	Exchanges      Feature = "exchanges"
	QueueArguments Feature = "queue-arguments"
	Wildcards      Feature = "wildcards"
	Selectors      Feature = "selectors"
	Durable        Feature = "durable-subscriptions"
	TempQueues     Feature = "temp-queues"
)

// Features lists them all.
var Features = []Feature{Requeue, Exchanges, QueueArguments, Wildcards, Selectors, Durable, TempQueues}

// Lacks says why the server cannot be relied on for a feature, or returns "".
func (d Dialect) Lacks(feature Feature) string {
	var has bool
	var what string
	switch feature {
	case Requeue:
		has, what = d.Nack == Requeues, "give a message back on NACK"
	case Exchanges:
		has, what = d.Exchanges, "have exchanges"
	case QueueArguments:
		has, what = d.Exchanges, "take a queue's settings from headers"
	case Wildcards:
		has, what = d.AnyWords != nil, "have wildcards"
	case Selectors:
		has, what = !d.IgnoresSelectors && d.Name != Generic.Name, "have selectors"
	case Durable:
		has, what = d.DurableHeaders != nil, "have durable subscriptions"
	case TempQueues:
		has, what = slices.Contains(d.Prefixes, "/temp-queue/"), "have /temp-queue/ destinations"
	}
	switch {
	case has:
		return ""
	case d.Name == Generic.Name:
		return "this server is not known to " + what + "; --dialect names its kind"
	}
	return d.Title + " does not " + what
}
