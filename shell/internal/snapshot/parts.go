package snapshot

import (
	"fmt"
	"iter"
)

// Part is a part of a vhost that can be loaded by itself. Parts combine with |.
type Part uint

// The parts.
const (
	// Queues are the declarations and states, with the policies and limits in force.
	Queues Part = 1 << iota
	// Counts are the queues' messages and consumers, and Rates what moves through them.
	Counts
	Rates
	Exchanges
	Bindings
	Policies
	Consumers
	Connections
	// Links are the shovels and federation upstreams.
	Links
	// Health is the whole broker's nodes and alarms.
	Health
	Unrouted
	// Limits are the vhost's, and Parameters its shovels, upstreams and other runtime parameters as they are defined.
	Limits
	Parameters
	Permissions
	TopicPermissions
	// Users and Globals, the runtime parameters of no vhost, are the whole broker's.
	Users
	Globals

	// Administration is loaded by itself, and is no part of Everything.
	Administration = Limits | Parameters | Permissions | TopicPermissions | Users | Globals

	Everything = Unrouted<<1 - 1
	// Topology is all that a definitions file would hold.
	Topology = Queues | Exchanges | Bindings | Policies
)

var partNames = map[Part]string{
	Queues:      "queues",
	Counts:      "counts",
	Rates:       "rates",
	Exchanges:   "exchanges",
	Bindings:    "bindings",
	Policies:    "policies",
	Consumers:   "consumers",
	Connections: "connections",
	Links:       "shovels and upstreams",
	Health:      "alarms",
	Unrouted:    "unrouted messages",

	Limits:           "limits",
	Parameters:       "parameters (shovels and upstreams)",
	Permissions:      "permissions",
	TopicPermissions: "topic permissions",
	Users:            "users",
	Globals:          "global parameters",
}

// Has reports whether any of some parts is among p.
func (p Part) Has(some Part) bool { return p&some != 0 }

// Each yields the single parts, in order.
func (p Part) Each() iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for one := Part(1); one <= p; one <<= 1 {
			if p.Has(one) && !yield(one) {
				return
			}
		}
	}
}

// String names a single part.
func (p Part) String() string { return partNames[p] }

// MarshalText names a single part, as the key of a gap.
func (p Part) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// notLoaded is the gap of a part that nobody has asked for, or that has been loaded for some names only.
const notLoaded = "they were not asked for"

// Saw records that some parts have been loaded whole.
func (v *Vhost) Saw(parts Part) {
	for p := range parts.Each() {
		delete(v.Gaps, p)
	}
}

// Miss records why some parts are absent, or may not be whole.
func (v *Vhost) Miss(parts Part, why string) {
	for p := range parts.Each() {
		v.Gaps[p] = why
	}
}

// Lacks says why the first of some parts that may not be whole is so. It returns "" if all of them are whole.
func (v *Vhost) Lacks(parts Part) string {
	for p := range parts.Each() {
		if why := v.Gaps[p]; why != "" {
			return why
		}
	}
	return ""
}

// WasAskedFor reports whether a part has been loaded for the whole vhost, though it may have a gap.
func (v *Vhost) WasAskedFor(part Part) bool { return v.Gaps[part] != notLoaded }

// Hides is Lacks, but for the parts that have not been asked for. It gives the reason that the broker shows less than was wanted.
func (v *Vhost) Hides(parts Part) string {
	for p := range parts.Each() {
		if why := v.Gaps[p]; why != "" && why != notLoaded {
			return why
		}
	}
	return ""
}

// RequireWhole is for a step whose job is to be complete. It fails unless the parts are whole, and says what is missing.
func (v *Vhost) RequireWhole(parts Part) error {
	for p := range parts.Each() {
		if why := v.Gaps[p]; why != "" {
			return fmt.Errorf("the %s of vhost %s cannot all be seen: %s", p, v.Name, why)
		}
	}
	return nil
}
