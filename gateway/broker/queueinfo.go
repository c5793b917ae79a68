package broker

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// QueueState says whether a queue delivers.
type QueueState string

// The states of a queue. A live broker may report others.
const (
	Running QueueState = "running"
	Paused  QueueState = "paused"
	Closed  QueueState = "closed"
	Deleted QueueState = "deleted"
	// Down is a queue whose node, or whose leader's node, is not running.
	Down QueueState = "down"
	// Minority is a replicated queue that has lost half of its members or more.
	Minority QueueState = "minority"
)

// QueueInfo is a queue's declaration and its current state.
type QueueInfo struct {
	Queue
	// Type and State are empty where they are not known.
	Type  QueueType  `json:"type"`
	State QueueState `json:"state"`
	// Node holds the queue or leads it. Members hold the copies of a replicated queue, and Online are those that run.
	Node      string   `json:"node,omitempty"`
	Members   []string `json:"members,omitempty"`
	Online    []string `json:"online,omitempty"`
	Ready     Count    `json:"messages_ready"`
	Unacked   Count    `json:"messages_unacknowledged"`
	Consumers Count    `json:"consumers"`
	// Withheld counts a quorum queue's messages that are neither ready nor unacknowledged: the dead letters that it keeps until
	// they can be routed, and the messages that wait for a retry.
	Withheld Count `json:"messages_withheld"`
	// ReadyBytes is the size of the ready messages' bodies.
	ReadyBytes Count `json:"message_bytes_ready"`
	// Flow is nil where the broker has no statistics for the queue.
	Flow *Flow `json:"flow"`
	// History is loaded only for the queues whose verdict depends on it.
	History History `json:"history,omitempty"`
	// HeadAge is how long the next message has waited, or nil. RabbitMQ knows it only from a timestamp property.
	HeadAge *time.Duration `json:"head_age,omitempty"`
	// Publishers names the connections that have lately published to the queue. Only the engine knows them.
	Publishers []string `json:"publishers,omitempty"`
	// Owner names the connection of an exclusive queue, where that is known.
	Owner string `json:"owner,omitempty"`
	// Opaque is true where the flags and arguments are not known.
	Opaque bool `json:"opaque,omitempty"`
	// Reported is what the broker itself says of the policies.
	Reported ReportedPolicies `json:"reported"`

	// Policy names the policy in force, and Settings are what the arguments and policies together put in force.
	// A Rulebook works them out from the rest.
	Policy   string    `json:"-"`
	Settings []Setting `json:"-"`
	// Limits are the Settings as typed values. They are nil where the arguments are not known.
	Limits *Limits `json:"-"`
	// PoliciesUnknown is true if a policy that cannot be seen may set other limits.
	PoliciesUnknown bool `json:"-"`
}

// ReportedPolicies names the policies that a broker says are in force. A name is empty for none, and nil if the broker has not said.
type ReportedPolicies struct {
	Policy   *string `json:"policy"`
	Operator *string `json:"operator_policy"`
	// DeliveryLimit is that of a quorum queue, which also depends on the release that declared it.
	DeliveryLimit *int `json:"delivery_limit,omitempty"`
}

// Flow is what has lately moved through a queue, in messages a second.
type Flow struct {
	In  float64 `json:"in"`
	Out float64 `json:"out"`
	// Redelivered is the part of Out that had been delivered before.
	Redelivered float64 `json:"redelivered"`
	// Acked includes the deliveries that need no acknowledgement.
	Acked float64 `json:"acked"`
	// Held is how many messages were unacknowledged when the rates were measured.
	Held int `json:"held"`
	// Unfinished is how many of all the messages that it has ever had were not acknowledged.
	Unfinished int `json:"unfinished"`
	// Over is the time that the rates were measured over.
	Over time.Duration `json:"over"`
}

// LimitsKnown reports whether Limits are all that are in force, those of policies included.
func (q QueueInfo) LimitsKnown() bool { return q.Limits != nil && !q.PoliciesUnknown }

// Outage says why the queue cannot be reached or counted, such as "its node rabbit@two is down", or returns "".
func (q QueueInfo) Outage() string {
	switch q.State {
	case "", Running, "idle", "flow", "syncing", Paused, Closed, Deleted:
		return ""
	case Down, Minority:
		return q.lostNodes()
	}
	return fmt.Sprintf("the broker says that its state is %s", q.State)
}

func (q QueueInfo) lostNodes() string {
	offline := slices.DeleteFunc(slices.Clone(q.Members), func(node string) bool { return slices.Contains(q.Online, node) })
	switch {
	case len(q.Members) <= 1:
		return strings.TrimSpace("its node "+q.Node) + " is down"
	case 2*len(q.Online) > len(q.Members):
		return "its leader on " + q.Node + " is down, and it has no other yet"
	}
	verb := "are"
	if len(offline) == 1 {
		verb = "is"
	}
	return fmt.Sprintf("it has no majority, with %d of its %d members online; %s %s down",
		len(q.Online), len(q.Members), strings.Join(offline, " and "), verb)
}

// Halt says why the queue delivers nothing, or returns "" if its state lets it deliver.
func (q QueueInfo) Halt() string {
	if q.State == Paused || q.State == Closed || q.State == Deleted || q.State == "syncing" {
		return "it is " + string(q.State)
	}
	return q.Outage()
}

// ForgetFigures makes every count unknown, for one reason.
func (q *QueueInfo) ForgetFigures(why string) {
	q.Ready = Unknown(why)
	q.Unacked = Unknown(why)
	q.Consumers = Unknown(why)
	q.Withheld = Unknown(why)
	q.ReadyBytes = Unknown(why)
	q.Flow = nil
	q.History = nil
	q.HeadAge = nil
}

// AddStatistics gives a queue that has just been counted the figures that only its statistics have.
func (q *QueueInfo) AddStatistics(statistics QueueInfo) {
	if q.Outage() != "" {
		return
	}
	ready := q.Ready.Else(statistics.Ready)
	q.Ready = statistics.Ready
	q.ReadyBytes = statistics.ReadyBytes
	q.Recount(ready)
	q.Unacked = q.Unacked.Else(statistics.Unacked)
	q.Withheld = q.Withheld.Else(statistics.Withheld)
	q.Consumers = q.Consumers.Else(statistics.Consumers)
	q.Flow = statistics.Flow
	q.HeadAge = statistics.HeadAge
}

// Recount gives a queue a newer depth. A size that was measured at another depth is then out of date.
func (q *QueueInfo) Recount(ready Count) {
	if depth, known := ready.Get(); known && q.ReadyBytes.Known() && !q.Ready.Is(depth) {
		q.ReadyBytes = Unknown("the broker's figure is too old, since the queue's depth has changed")
	}
	q.Ready = ready
}

// Depth returns what counts towards the queue's length limits, and whether the number of ready messages is known.
// Any other figure that is unknown is taken as zero, which is the least that it can be.
func (q QueueInfo) Depth() (_ Depth, known bool) {
	ready, known := q.Ready.Get()
	return Depth{Messages: ready + q.Withheld.Or(0), Bytes: q.ReadyBytes.Or(0)}, known
}

// UnavailableError is the failure of a step that needs a queue which exists, but cannot be reached.
type UnavailableError struct{ Queue, Why string }

// Error names the queue and the reason.
func (e *UnavailableError) Error() string {
	return fmt.Sprintf("queue %s is unavailable: %s", e.Queue, e.Why)
}

// CheckAvailable returns an *UnavailableError if the queue has an outage.
func (q QueueInfo) CheckAvailable() error {
	if why := q.Outage(); why != "" {
		return &UnavailableError{q.Name, why}
	}
	return nil
}
