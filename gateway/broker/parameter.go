package broker

import (
	"errors"
	"fmt"
)

// Parameter is one of RabbitMQ's runtime parameters, such as a shovel. A global parameter has no Component.
type Parameter struct {
	Component string `json:"component,omitempty"`
	Name      string `json:"name"`
	// Value may hold passwords, in URIs or by themselves. It is therefore left out of the parameter's JSON and
	// of its String, and must not be shown.
	Value Value `json:"-"`
}

// The components that move messages between brokers.
const (
	Shovel                = "shovel"
	FederationUpstream    = "federation-upstream"
	FederationUpstreamSet = "federation-upstream-set"
)

// String names the parameter, as in "shovel 'orders'".
func (p Parameter) String() string {
	if p.Component == "" {
		return fmt.Sprintf("global parameter '%s'", p.Name)
	}
	return fmt.Sprintf("%s '%s'", p.Component, p.Name)
}

// UsageLimits are the limits of a vhost or of a user, by name. A negative value means no limit.
type UsageLimits map[string]int

// The names of the limits. A vhost can have the first two, and a user the last two.
const (
	MaxQueues      = "max-queues"
	MaxConnections = "max-connections"
	MaxChannels    = "max-channels"
)

// VhostLimitNames returns the names of the limits that a vhost can have.
func VhostLimitNames() []string { return []string{MaxConnections, MaxQueues} }

// UserLimitNames returns the names of the limits that a user can have.
func UserLimitNames() []string { return []string{MaxChannels, MaxConnections} }

// Get returns a limit, and whether it is in force.
func (l UsageLimits) Get(name string) (limit int, limited bool) {
	limit, isSet := l[name]
	return limit, isSet && limit >= 0
}

// Table returns the limits, sorted by name.
func (l UsageLimits) Table() Table {
	var table Table
	for name, limit := range l {
		table = append(table, Field{name, Int(limit)})
	}
	return table.Sorted()
}

// MarshalJSON writes an object, which is empty if there are no limits.
func (l UsageLimits) MarshalJSON() ([]byte, error) { return l.Table().MarshalJSON() }

// ErrNotLimits is the error for JSON that UsageLimits cannot hold.
var ErrNotLimits = errors.New("limits must be a JSON object of whole numbers")

// UnmarshalJSON reads an object of whole numbers, or any of RabbitMQ's ways to write an empty one.
func (l *UsageLimits) UnmarshalJSON(text []byte) error {
	var table Table
	if table.UnmarshalJSON(text) != nil {
		return ErrNotLimits
	}
	*l = UsageLimits{}
	for _, f := range table {
		limit, isWhole := f.Value.(Int)
		if !isWhole {
			return ErrNotLimits
		}
		(*l)[f.Name] = int(limit)
	}
	return nil
}
