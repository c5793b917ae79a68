package mgmt

import (
	"time"

	"stompsh/gateway/broker"
)

// The types in this file are the answers of the engine's own API. They leave out the fields that it has no value for.

// QueueReport is a queue, with its counts and rates.
type QueueReport struct {
	Name           string            `json:"name"`
	Vhost          string            `json:"vhost"`
	Node           string            `json:"node"`
	Type           broker.QueueType  `json:"type"`
	State          broker.QueueState `json:"state"`
	Durable        bool              `json:"durable"`
	AutoDelete     bool              `json:"auto_delete"`
	Exclusive      bool              `json:"exclusive"`
	Arguments      broker.Table      `json:"arguments"`
	Policy         string            `json:"policy,omitempty"`
	OperatorPolicy string            `json:"operator_policy,omitempty"`
	Definition     broker.Table      `json:"effective_policy_definition"`
	Totals
	Histories
	Bytes         int              `json:"message_bytes"`
	UnackedBytes  int              `json:"message_bytes_unacknowledged"`
	ReadyBytes    int              `json:"message_bytes_ready"`
	DeadLetters   *int             `json:"messages_dlx,omitempty"`
	Delayed       int              `json:"messages_delayed,omitempty"`
	HeadTimestamp int64            `json:"head_message_timestamp,omitempty"`
	Consumers     int              `json:"consumers"`
	Readers       []ConsumerReport `json:"consumer_details,omitzero"`
	Stats         Counters         `json:"message_stats,omitzero"`
	// Time is when the counts were taken, in milliseconds since 1970.
	Time int64 `json:"-"`
}

// WithHistories returns the report with the samples that a client has asked for. The engine keeps no past
// counts, so each history has only the present one, and no rate.
func (r QueueReport) WithHistories() QueueReport {
	historyOf := func(count int) History { return History{Samples: []Sample{{Count: count, Time: r.Time}}} }
	r.Histories = Histories{
		MessagesHistory: historyOf(r.Messages),
		ReadyHistory:    historyOf(r.Ready),
		UnackedHistory:  historyOf(r.Unacked),
	}
	return r
}

// Histories are the samples of Totals.
type Histories struct {
	MessagesHistory History `json:"messages_details,omitzero"`
	ReadyHistory    History `json:"messages_ready_details,omitzero"`
	UnackedHistory  History `json:"messages_unacknowledged_details,omitzero"`
}

// WithSamples returns the report with a history of its lengths and its running totals, which ends now.
func (r QueueReport) WithSamples(history broker.History, now time.Time) QueueReport {
	for i, s := range history {
		at := now.Add(-time.Duration(i) * broker.SampleInterval).UnixMilli()
		add := func(to *[]Sample, count int) { *to = append(*to, Sample{Count: count, Time: at}) }
		add(&r.MessagesHistory.Samples, s.Ready+s.Unacked)
		add(&r.ReadyHistory.Samples, s.Ready)
		add(&r.UnackedHistory.Samples, s.Unacked)
		add(&r.Stats.Publish.Samples, s.Published)
		add(&r.Stats.Deliver.Samples, s.Delivered)
		add(&r.Stats.Redeliver.Samples, s.Redelivered)
		add(&r.Stats.Ack.Samples, s.Acked)
	}
	return r
}

// History is a count over time.
type History struct {
	Samples []Sample `json:"samples"`
}

// Sample is a count at one time.
type Sample struct {
	Count int   `json:"sample"`
	Time  int64 `json:"timestamp,omitzero"`
}

// NodeReport is a node. The engine has no disk alarm and no maintenance mode, so those fields stay false.
type NodeReport struct {
	Name         string   `json:"name"`
	Type         string   `json:"type"`
	Running      bool     `json:"running"`
	BeingDrained bool     `json:"being_drained"`
	Partitions   []string `json:"partitions"`
	Process      string   `json:"os_pid"`
	Processors   int      `json:"processors"`
	// Uptime is in milliseconds.
	Uptime      int64 `json:"uptime"`
	MemoryUsed  int   `json:"mem_used"`
	MemoryLimit int   `json:"mem_limit"`
	MemoryAlarm bool  `json:"mem_alarm"`
	DiskAlarm   bool  `json:"disk_free_alarm"`
}

// DeprecatedFeature is one that RabbitMQ is phasing out.
type DeprecatedFeature struct {
	Name       string `json:"name"`
	State      string `json:"state"`
	Phase      string `json:"deprecation_phase"`
	ProvidedBy string `json:"provided_by"`
}

// Totals are the messages of one queue, or of several.
type Totals struct {
	Messages int `json:"messages"`
	Ready    int `json:"messages_ready"`
	Unacked  int `json:"messages_unacknowledged"`
}

// Add counts further messages.
func (t *Totals) Add(more Totals) {
	t.Messages += more.Messages
	t.Ready += more.Ready
	t.Unacked += more.Unacked
}

// Counters count what has happened to messages since the start, and in the last second.
type Counters struct {
	Published   uint64 `json:"publish"`
	Delivered   uint64 `json:"deliver_get"`
	Redelivered uint64 `json:"redeliver"`
	Acked       uint64 `json:"ack"`
	MessageStats
}

// Add counts further events.
func (c *Counters) Add(more Counters) {
	c.Published += more.Published
	c.Delivered += more.Delivered
	c.Redelivered += more.Redelivered
	c.Acked += more.Acked
	c.Publish.Rate += more.Publish.Rate
	c.Deliver.Rate += more.Deliver.Rate
	c.Redeliver.Rate += more.Redeliver.Rate
	c.Ack.Rate += more.Ack.Rate
}

// ExchangeReport is an exchange.
type ExchangeReport struct {
	broker.Exchange
	Vhost  string `json:"vhost"`
	Policy string `json:"policy,omitempty"`
}

// VhostReport is a vhost, with the sums of its queues.
type VhostReport struct {
	Name string `json:"name"`
	VhostMetadata
	Metadata VhostMetadata `json:"metadata"`
	Tracing  bool          `json:"tracing"`
	// ClusterState is the vhost's state on each node.
	ClusterState map[string]string `json:"cluster_state"`
	Totals
	Stats   Counters     `json:"message_stats,omitzero"`
	Objects ObjectTotals `json:"-"`
}

// VhostMetadata are a vhost's settings.
type VhostMetadata struct {
	Description      string           `json:"description"`
	Tags             broker.Tags      `json:"tags"`
	DefaultQueueType broker.QueueType `json:"default_queue_type"`
}

// ObjectTotals count what a broker has.
type ObjectTotals struct {
	Channels    int `json:"channels"`
	Connections int `json:"connections"`
	Consumers   int `json:"consumers"`
	Exchanges   int `json:"exchanges"`
	Queues      int `json:"queues"`
}

// Peer names a connection, and its client's address.
type Peer struct {
	Name     string `json:"name"`
	PeerHost string `json:"peer_host,omitempty"`
	PeerPort int    `json:"peer_port,omitempty"`
}

// Handshake is what a client and a listener have agreed on.
type Handshake struct {
	Host             string       `json:"host,omitempty"`
	Port             int          `json:"port,omitempty"`
	TLS              bool         `json:"ssl"`
	Mechanism        string       `json:"auth_mechanism,omitempty"`
	ChannelMax       int          `json:"channel_max,omitempty"`
	FrameMax         int          `json:"frame_max,omitempty"`
	Heartbeat        *int         `json:"timeout,omitempty"`
	ClientName       string       `json:"user_provided_name,omitempty"`
	ContainerID      string       `json:"container_id,omitempty"`
	ClientProperties broker.Table `json:"client_properties,omitzero"`
}

// Owner says whose a connection or a channel is.
type Owner struct {
	User  string `json:"user"`
	Vhost string `json:"vhost"`
	Node  string `json:"node"`
}

// ConnectionReport is a connection.
type ConnectionReport struct {
	Peer
	Owner
	Handshake
	Protocol    string `json:"protocol"`
	State       string `json:"state"`
	Channels    int    `json:"channels"`
	ConnectedAt int64  `json:"connected_at"`
	// Address is the client's host:port, or empty for one in this process.
	Address string `json:"-"`
}

// ChannelSettings are what a client has chosen for a channel.
type ChannelSettings struct {
	Number        int  `json:"number"`
	Confirm       bool `json:"confirm"`
	Transactional bool `json:"transactional"`
	Prefetch      int  `json:"prefetch_count"`
}

// ChannelReport is a channel.
type ChannelReport struct {
	Name string `json:"name"`
	Owner
	ChannelSettings
	Connection Peer             `json:"connection_details"`
	State      string           `json:"state"`
	Consumers  int              `json:"consumer_count"`
	Unacked    int              `json:"messages_unacknowledged"`
	Stats      PublishCounter   `json:"message_stats,omitzero"`
	Readers    []ConsumerReport `json:"consumer_details,omitzero"`
}

// PublishCounter counts a channel's publishes.
type PublishCounter struct {
	Published uint64 `json:"publish"`
	Rate      Rate   `json:"publish_details"`
}

// ConsumerReport is a consumer.
type ConsumerReport struct {
	Queue    QueueInVhost `json:"queue"`
	Tag      string       `json:"consumer_tag"`
	Prefetch int          `json:"prefetch_count"`
	// Credit is only for a link of AMQP 1.0. RabbitMQ does not have the field.
	Credit      *int           `json:"link_credit,omitempty"`
	AckRequired bool           `json:"ack_required"`
	Exclusive   bool           `json:"exclusive"`
	Active      bool           `json:"active"`
	Status      string         `json:"activity_status"`
	Arguments   broker.Table   `json:"arguments"`
	Channel     ChannelDetails `json:"channel_details"`
}

// QueueInVhost refers to a queue.
type QueueInVhost struct {
	Name  string `json:"name"`
	Vhost string `json:"vhost"`
}

// ChannelDetails refer to a channel. Its Name is the channel's own.
type ChannelDetails struct {
	Peer
	Number     int    `json:"number"`
	Connection string `json:"connection_name"`
	User       string `json:"user"`
	Node       string `json:"node"`
}
