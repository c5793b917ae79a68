package broker

import (
	"context"
	"fmt"
)

// Operator has what the person on call needs beyond an Inspector. On a live broker it goes through the management API.
type Operator interface {
	// Health describes the whole broker.
	Health(ctx context.Context) (Health, error)
	// History returns the samples of a queue, or nil if there are none.
	History(ctx context.Context, queue string) (History, error)
	// Vhosts lists those that the user may see.
	Vhosts(ctx context.Context) ([]VhostInfo, error)
	// Unrouted tells of the vhost's latest publishes that reached no queue.
	Unrouted(ctx context.Context) (Unrouted, error)
	// Links lists the vhost's shovels and federation upstreams. It fails if the user may not see them.
	Links(ctx context.Context) ([]Link, error)
	// CloseConnection closes one of the vhost's connections, which is named by its ConnectionInfo.Peer.
	CloseConnection(ctx context.Context, peer string) error
}

// Health is the state of a whole broker.
type Health struct {
	// Product is RabbitMQ, LavinMQ or stompsh.
	Product string `json:"product"`
	Version string `json:"version"`
	Cluster string `json:"cluster,omitempty"`
	// Alarms block every publisher. They are nil if the broker would not tell.
	Alarms []Alarm `json:"alarms"`
	// Nodes is nil if the user may not see them.
	Nodes []Node `json:"nodes"`
}

// Node is a node of a cluster.
type Node struct {
	Name    string `json:"name"`
	Running bool   `json:"running"`
}

// Down names the nodes that are known not to be running.
func (h Health) Down() (names []string) {
	for _, node := range h.Nodes {
		if !node.Running {
			names = append(names, node.Name)
		}
	}
	return names
}

// WhyNoMajority is empty unless half or more of the nodes are known to be down.
func (h Health) WhyNoMajority() string {
	up := len(h.Nodes) - len(h.Down())
	if len(h.Nodes) == 0 || 2*up > len(h.Nodes) {
		return ""
	}
	return fmt.Sprintf("only %d of the cluster's %d nodes can be reached", up, len(h.Nodes))
}

// Alarm is a node's shortage of a resource, such as memory or disk.
type Alarm struct {
	Node     string `json:"node"`
	Resource string `json:"resource"`
}

// VhostInfo is a vhost with the totals of its queues.
type VhostInfo struct {
	Vhost
	Ready   Count `json:"messages_ready"`
	Unacked Count `json:"messages_unacknowledged"`
}

// Link is a shovel, or a federation upstream. It holds no URI, since those have passwords in them.
type Link struct {
	// Kind is shovel or upstream.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// From and To are a shovel's ends, which may be on other brokers. An upstream has neither.
	From Resource `json:"from"`
	To   Resource `json:"to"`
}

// Manager is an administrator's view of one vhost.
type Manager interface {
	Admin
	Operator
}
