package event

import "stompsh/gateway/broker"

// Status is the state of a broker, and of one of its vhosts.
type Status struct {
	Product string `json:"product"`
	Version string `json:"version"`
	Cluster string `json:"cluster,omitempty"`
	Vhost   string `json:"vhost"`
	// Alarms is nil if they cannot be seen.
	Alarms    []broker.Alarm `json:"alarms"`
	NodesDown []string       `json:"nodes_down,omitempty"`
	// NodesSeen is false if the user may not see the nodes, so that any of them may be down.
	NodesSeen bool `json:"nodes_seen"`
	// Blocked names the connections that an alarm is holding up. It is nil if none shows, and not all can be seen.
	Blocked     []string     `json:"blocked"`
	Connections broker.Count `json:"connections"`
	Queues      int          `json:"queues"`
	Consumers   broker.Count `json:"consumers"`
	Ready       broker.Count `json:"ready"`
	Unacked     broker.Count `json:"unacked"`
	Rates
	// MaxAge is how many seconds old the counts of some queues may be.
	MaxAge   int             `json:"max_age_seconds"`
	Unrouted broker.Unrouted `json:"unrouted"`
	// AllWell is true only if nothing is wrong, and enough was seen to know that.
	AllWell bool `json:"all_well"`
	// Attention holds the queues that need it, the worst first.
	Attention []Diagnosis `json:"attention"`
	Unseen    []string    `json:"unseen,omitempty"`
	// ShowAll asks for all of Attention as text too.
	ShowAll bool `json:"-"`
}

// Rates are in messages a second. They are nil where they are not known.
type Rates struct {
	In  *float64 `json:"rate_in"`
	Out *float64 `json:"rate_out"`
}

// RatesOf returns the rates of a flow, which is nil where it is not known.
func RatesOf(flow *broker.Flow) Rates {
	if flow == nil {
		return Rates{}
	}
	return Rates{In: &flow.In, Out: &flow.Out}
}

// Diagnosis says why a queue is as it is.
type Diagnosis struct {
	Queue string `json:"queue"`
	// State is down, stuck, full, growing, waiting, draining, flowing, empty or unknown.
	State string `json:"state"`
	// Cause is for programs, such as no-consumer or prefetch-full, and Text for people.
	Cause string `json:"cause"`
	Text  string `json:"text"`
	// NeedsAttention is true of the queues that status lists.
	NeedsAttention bool         `json:"needs_attention"`
	Ready          broker.Count `json:"ready"`
	Unacked        broker.Count `json:"unacked"`
	Rates
	Evidence []Evidence `json:"evidence,omitempty"`
	// Unseen says what could not be looked at.
	Unseen []string `json:"unseen,omitempty"`
}

// Evidence is one fact under a Diagnosis.
type Evidence struct {
	About string `json:"about"`
	Text  string `json:"text"`
}

// Linted sums up lint.
type Linted struct {
	Subject  string `json:"subject"`
	Errors   int    `json:"errors"`
	Warnings int    `json:"warnings"`
	Ignored  int    `json:"ignored"`
}

// Difference is a thing that only one of two topologies has, or that differs between them.
type Difference struct {
	// Change is added, removed or changed.
	Change string      `json:"change"`
	Kind   broker.Kind `json:"kind"`
	Name   string      `json:"name"`
	Vhost  string      `json:"vhost,omitempty"`
	// Details describe a new thing, or each change to an old one.
	Details []string `json:"details,omitempty"`
	// NeedsDelete is true if a declare cannot make the change.
	NeedsDelete bool `json:"needs_delete,omitempty"`
}

// RouteChange is a message that reaches a queue in only one of two topologies.
type RouteChange struct {
	Vhost    string       `json:"vhost,omitempty"`
	Exchange string       `json:"exchange"`
	Key      string       `json:"routing_key"`
	Headers  broker.Table `json:"headers,omitempty"`
	Queue    string       `json:"queue"`
	// Reaches is true if the second topology is the one in which it does.
	Reaches bool `json:"reaches"`
}

// Vhost is a row in a listing of vhosts.
type Vhost struct {
	Name             string           `json:"name"`
	Current          bool             `json:"current"`
	DefaultQueueType broker.QueueType `json:"default_queue_type"`
	Ready            broker.Count     `json:"ready"`
	Unacked          broker.Count     `json:"unacked"`
}

func (Status) Type() string      { return "status" }
func (Diagnosis) Type() string   { return "diagnosis" }
func (Linted) Type() string      { return "linted" }
func (Difference) Type() string  { return "difference" }
func (RouteChange) Type() string { return "route_change" }
func (Vhost) Type() string       { return "vhost" }
