// Package snapshot is the one model of a broker that the shell's features read. A snapshot is a plain value, whether it
// came from the engine, the management API, a definitions file, or a ledger of what some clients have made.
//
// Each fact in it is known, or unknown for a reason. A count carries its own reason, and a list that may not be whole has a gap.
// Nothing here asks a broker: package inspect does the loading.
package snapshot

import (
	"math/bits"
	"time"

	"stompsh/gateway/broker"
)

// Snapshot is what was seen of a broker at one time.
type Snapshot struct {
	// Rules are those of the broker's product and release.
	Rules broker.Release `json:"rules"`
	// Time is zero for a file.
	Time time.Time `json:"time,omitzero"`
	// Health is nil unless it has been loaded.
	Health *broker.Health `json:"health"`
	// NodesUnseen says why Health has no nodes, or is "".
	NodesUnseen string   `json:"nodes_unseen,omitempty"`
	Vhosts      []*Vhost `json:"vhosts"`
	// Users hold secrets, so they are never written.
	Users   []User             `json:"-"`
	Globals []broker.Parameter `json:"global_parameters,omitempty"`
}

// New returns the snapshot of a broker with these rules. It has no vhost yet.
func New(rules broker.Release, at time.Time) *Snapshot { return &Snapshot{Rules: rules, Time: at} }

// Add adds a vhost of which nothing has been seen yet.
func (s *Snapshot) Add(named broker.Vhost) *Vhost {
	const all = Everything | Administration
	v := &Vhost{Vhost: named, Broker: s, Gaps: make(map[Part]string, bits.OnesCount(uint(all)))}
	v.Miss(all, notLoaded)
	s.Vhosts = append(s.Vhosts, v)
	return v
}

// Unseen returns a partial vhost with nothing in it yet, of a broker that cannot be asked even for its release.
func Unseen(name, why string) *Vhost {
	v := New(broker.Release{Version: broker.DefaultVersion}, time.Time{}).Add(broker.Vhost{Name: name})
	v.Partial = true
	v.Miss(Everything, why)
	for _, x := range broker.BuiltInExchanges() {
		v.Exchanges = append(v.Exchanges, broker.ExchangeInfo{Exchange: x})
	}
	v.Index()
	return v
}

// Vhost returns the vhost of that name, or nil.
func (s *Snapshot) Vhost(name string) *Vhost {
	for _, v := range s.Vhosts {
		if v.Name == name {
			return v
		}
	}
	return nil
}

// Alarms returns those that are known to be raised.
func (s *Snapshot) Alarms() []broker.Alarm {
	if s.Health == nil {
		return nil
	}
	return s.Health.Alarms
}
