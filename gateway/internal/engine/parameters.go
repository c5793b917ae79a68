package engine

import (
	"maps"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/definitions"
)

// Parameters returns the vhost's runtime parameters, as the API lists them.
func (w View) Parameters() ([]definitions.ParameterEntry, error) {
	return withVhost(w, func(v *vhost) ([]definitions.ParameterEntry, error) {
		return definitions.ParameterEntries(&broker.Definitions{
			Vhost:    broker.Vhost{Name: v.name},
			Policies: v.policies.specs(),
			Limits:   v.limits,
		}), nil
	})
}

// Limits returns the vhost's limits.
func (w View) Limits() (broker.UsageLimits, error) {
	return withVhost(w, func(v *vhost) (broker.UsageLimits, error) { return maps.Clone(v.limits), nil })
}
