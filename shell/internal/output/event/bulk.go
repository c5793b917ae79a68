package event

import (
	"encoding/json"
	"time"

	"stompsh/gateway/broker"
)

// Moved sums up a move.
type Moved struct {
	From string `json:"from"`
	// To is empty if dead letters were returned to the queues they died in.
	To     string `json:"to"`
	DryRun bool   `json:"dry_run"`
	Moved  int    `json:"moved"`
	// PutBack counts the messages that were examined but not moved.
	PutBack int `json:"put_back"`
	// NotDead counts those that were put back because they had no x-death header.
	NotDead int `json:"not_dead"`
	// ToOrigin is true if dead letters were published to their original exchanges.
	ToOrigin bool `json:"to_origin,omitempty"`
	// Broker is set if the messages went to another broker or vhost.
	Broker string `json:"broker,omitempty"`
}

// Dumped sums up a dump.
type Dumped struct {
	Queue  string `json:"queue"`
	File   string `json:"file"`
	Dumped int    `json:"dumped"`
	// Removed counts those that --take removed from the queue.
	Removed int `json:"removed"`
	// PutBack counts the messages that were examined and are still in the queue.
	PutBack int `json:"put_back"`
	// Held counts those that consumers held, and that could therefore not be examined.
	Held broker.Count `json:"held"`
}

// Replayed sums up a replay.
type Replayed struct {
	File string `json:"file"`
	// To is empty if each message went to an address of its own.
	To       string `json:"to"`
	ToOrigin bool   `json:"to_origin,omitempty"`
	DryRun   bool   `json:"dry_run"`
	Replayed int    `json:"replayed"`
	// PassedOver counts the messages that the filter did not want.
	PassedOver int `json:"passed_over"`
	// Skip is how many of the file's Total messages have been dealt with. Given as --skip, it resumes the replay.
	Skip  int `json:"skip"`
	Total int `json:"total"`
}

// Group is one row of a tally.
type Group struct {
	Key   json.RawMessage `json:"key"`
	Count int             `json:"count"`
	// Oldest and Newest are zero if none of its messages has a time.
	Oldest time.Time `json:"oldest,omitzero"`
	Newest time.Time `json:"newest,omitzero"`
	// Sample is the start of its first message's body.
	Sample string `json:"sample"`
	// Death is set if the key is the default one, whose parts get a column each.
	Death *DeathKey `json:"-"`
}

// DeathKey is what a tally groups by unless it is told otherwise.
type DeathKey struct {
	Reason     string `json:"reason"`
	Queue      string `json:"queue"`
	RoutingKey string `json:"routing_key"`
}

func (Moved) Type() string    { return "moved" }
func (Dumped) Type() string   { return "dumped" }
func (Replayed) Type() string { return "replayed" }
func (Group) Type() string    { return "group" }
