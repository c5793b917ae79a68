// Package mgmt names the JSON objects of RabbitMQ's management API, so that its client and any server
// of it use the same ones. Exchanges, bindings and policies are package broker's own types,
// whose JSON names are the API's.
//
// It serves the shell, and may change from release to release.
package mgmt

import (
	"encoding/json"

	"stompsh/gateway/broker"
)

// Error is the body of a response that reports a failure.
type Error struct {
	Error  string `json:"error"`
	Reason string `json:"reason"`
}

// Page is one page of a list.
type Page[T any] struct {
	Items     []T `json:"items"`
	PageCount int `json:"page_count"`
}

// Overview describes the broker. Only one of the two versions is set.
type Overview struct {
	RabbitMQVersion string `json:"rabbitmq_version,omitempty"`
	LavinMQVersion  string `json:"lavinmq_version,omitempty"`
	ClusterName     string `json:"cluster_name,omitempty"`
	// DisableStats is true if the metrics collector is off.
	DisableStats bool `json:"disable_stats"`
	// RatesMode is none, basic or detailed.
	RatesMode string `json:"rates_mode,omitempty"`
}

// User is the answer to whoami.
type User struct {
	Name string      `json:"name"`
	Tags broker.Tags `json:"tags"`
}

// Vhost holds all the settings that a PUT of a vhost replaces.
type Vhost struct {
	Name             string           `json:"name"`
	Description      string           `json:"description"`
	Tags             broker.Tags      `json:"tags,omitempty"`
	DefaultQueueType broker.QueueType `json:"default_queue_type,omitempty"`
	Tracing          bool             `json:"tracing"`
	Protected        bool             `json:"protected_from_deletion,omitempty"`
}

// Connection is a client's connection.
type Connection struct {
	// Name is made of the two addresses. ClientName is the one that the client chose, if any.
	Name       string `json:"name"`
	ClientName string `json:"user_provided_name"`
	User       string `json:"user"`
	Vhost      string `json:"vhost"`
	Protocol   string `json:"protocol"`
	State      string `json:"state"`
}

// Consumer is a consumer of a queue.
type Consumer struct {
	Queue       QueueName `json:"queue"`
	Tag         string    `json:"consumer_tag"`
	Prefetch    int       `json:"prefetch_count"`
	AckRequired bool      `json:"ack_required"`
	Exclusive   bool      `json:"exclusive"`
	// Credit is nil unless the broker is stompsh serve, and the consumer a link of AMQP 1.0.
	Credit *int `json:"link_credit"`
	// Active is nil on a broker that has no single active consumers.
	Active    *bool        `json:"active"`
	Arguments broker.Table `json:"arguments"`
	// Channel is a Table, not a struct, because RabbitMQ gives [] here just after the channel opens.
	Channel broker.Table `json:"channel_details"`
}

// QueueName refers to a queue.
type QueueName struct {
	Name string `json:"name"`
}

// Binding is a binding, with the key by which its URL names it.
type Binding struct {
	broker.Binding
	PropertiesKey string `json:"properties_key"`
}

// Queue is a queue in any of the API's forms, each of which leaves some fields out.
type Queue struct {
	broker.Queue
	Vhost   string            `json:"vhost"`
	Type    broker.QueueType  `json:"type"`
	State   broker.QueueState `json:"state"`
	Node    string            `json:"node"`
	Members []string          `json:"members"`
	Online  []string          `json:"online"`

	Policy         string `json:"policy"`
	OperatorPolicy string `json:"operator_policy"`
	// Definition is there exactly in the forms that tell both policies.
	Definition json.RawMessage `json:"effective_policy_definition"`
	// DeliveryLimit is a number, or "unlimited".
	DeliveryLimit json.RawMessage `json:"delivery_limit"`

	Messages   broker.Count `json:"messages"`
	Ready      broker.Count `json:"messages_ready"`
	Unacked    broker.Count `json:"messages_unacknowledged"`
	ReadyBytes broker.Count `json:"message_bytes_ready"`
	Consumers  broker.Count `json:"consumers"`
	Stats      QueueStats   `json:"message_stats"`
	// HeadTimestamp is the timestamp property of the next message, if that has one.
	HeadTimestamp broker.Count `json:"head_message_timestamp"`
}

// QueueStats are a queue's rates, with its running totals.
type QueueStats struct {
	Counters
	DeliveredNoAck uint64 `json:"deliver_no_ack"`
	GotNoAck       uint64 `json:"get_no_ack"`
}

// Sampled is a queue or a channel, with the samples of some period. A channel has no lengths.
type Sampled struct {
	Stats   MessageStats `json:"message_stats"`
	Ready   Rate         `json:"messages_ready_details"`
	Unacked Rate         `json:"messages_unacknowledged_details"`
}

// Exchange is an exchange, with its policy and statistics.
type Exchange struct {
	broker.Exchange
	Policy string       `json:"policy"`
	Stats  MessageStats `json:"message_stats"`
}

// VhostTotals is a vhost with the sums of its queues and channels.
type VhostTotals struct {
	broker.VhostInfo
	Stats MessageStats `json:"message_stats"`
}

// MessageStats hold a rate for each thing that can happen to a message.
type MessageStats struct {
	Publish      Rate `json:"publish_details"`
	Deliver      Rate `json:"deliver_get_details"`
	Redeliver    Rate `json:"redeliver_details"`
	Ack          Rate `json:"ack_details"`
	DeliverNoAck Rate `json:"deliver_no_ack_details,omitzero"`
	GetNoAck     Rate `json:"get_no_ack_details,omitzero"`
	// These two are a vhost's.
	DropUnroutable   Rate `json:"drop_unroutable_details,omitzero"`
	ReturnUnroutable Rate `json:"return_unroutable_details,omitzero"`
	// These two are an exchange's: the messages that came in, and the copies that reached a queue.
	PublishIn  Rate `json:"publish_in_details,omitzero"`
	PublishOut Rate `json:"publish_out_details,omitzero"`
}

// Channel is a channel of a client's connection.
type Channel struct {
	Name string `json:"name"`
	// Connection is a Table, not a struct, because RabbitMQ gives [] here just after the channel opens.
	Connection broker.Table `json:"connection_details"`
	Consumers  int          `json:"consumer_count"`
	Unacked    broker.Count `json:"messages_unacknowledged"`
	Stats      MessageStats `json:"message_stats"`
}

// AlarmCheck is the answer to the health check for alarms.
type AlarmCheck struct {
	Status string         `json:"status"`
	Alarms []broker.Alarm `json:"alarms,omitempty"`
}

// Parameter is a runtime parameter, such as a shovel. Its value may hold passwords.
type Parameter struct {
	Component string       `json:"component"`
	Name      string       `json:"name"`
	Value     broker.Table `json:"value"`
}

// Rate is in events a second.
type Rate struct {
	Rate float64 `json:"rate"`
	// Samples are there if a period was asked for. The newest comes first.
	Samples []Sample `json:"samples,omitempty"`
}

// At returns the newest sample that is no later than a time, or else the oldest. It is 0 if there is none.
func (r Rate) At(time int64) (count int) {
	for _, s := range r.Samples {
		count = s.Count
		if s.Time <= time {
			break
		}
	}
	return count
}

// Events returns how many there were in the period of the samples.
func (r Rate) Events() int {
	if len(r.Samples) == 0 {
		return 0
	}
	return max(0, r.Samples[0].Count-r.Samples[len(r.Samples)-1].Count)
}
