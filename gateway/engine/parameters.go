package engine

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
)

// CheckParameter refuses a vhost's runtime parameter that the engine does not keep. Keeping a shovel
// or an upstream would tell the caller that messages are being moved.
func CheckParameter(p broker.Parameter) error {
	switch p.Component {
	case broker.FederationUpstreamSet:
		if _, isList := p.Value.(broker.Array); !isList {
			return broker.Refuse(broker.PreconditionFailed, "%s must be a list of upstreams", p)
		}
		return nil
	case broker.Shovel, broker.FederationUpstream:
		return broker.Refuse(broker.PreconditionFailed,
			"%s is refused, since stompsh's engine runs no shovels and no federation links", p)
	}
	return broker.Refuse(broker.PreconditionFailed, "component %s not found", p.Component)
}

// Parameters returns the vhost's runtime parameters as the API lists them, with its limits and operator policies.
func (w View) Parameters() ([]definitions.ParameterEntry, error) {
	return withVhost(w, func(v *vhost) ([]definitions.ParameterEntry, error) {
		return definitions.ParameterEntries(&broker.Definitions{
			Vhost:      broker.Vhost{Name: v.name},
			Policies:   v.policies.specs(),
			Limits:     v.limits,
			Parameters: sortedValues(v.runtimeParameters),
		}), nil
	})
}

// DeleteParameter deletes one of those that Parameters lists. It refuses with NotFound if there is none.
func (w View) DeleteParameter(ctx context.Context, component, name string) error {
	if component == definitions.OperatorPolicy {
		return w.DeletePolicy(ctx, name, true)
	}
	p := broker.Parameter{Component: component, Name: name}
	return w.change(func(v *vhost) error {
		if err := v.beginChange(); err != nil {
			return err
		}
		_, exists := v.runtimeParameters[p.String()]
		switch {
		case component == definitions.VhostLimits && name == definitions.LimitsName && len(v.limits) > 0:
			v.limits = nil
		case exists:
			delete(v.runtimeParameters, p.String())
		default:
			return broker.Refuse(broker.NotFound, "no %s in vhost '%s'", p, v.name)
		}
		v.save()
		return nil
	})
}

func parametersCost(all ...broker.Parameter) (bytes int) {
	for _, p := range all {
		bytes += partOverhead + broker.Table{{Name: p.Name, Value: p.Value}}.Size()
	}
	return bytes
}

// ClusterNameParameter is the global parameter that holds the cluster's name, once that has been set.
const ClusterNameParameter = "cluster_name"

type globalParameter struct {
	broker.Parameter
	serial uint64
}

// ClusterName returns the name that both AMQP's connection.start and the management API give.
func (e *Engine) ClusterName() string {
	e.lock()
	defer e.unlock()
	if name, isSet := e.globals[ClusterNameParameter].Value.(broker.String); isSet {
		return string(name)
	}
	return NodeName
}

// GlobalParameters returns the runtime parameters that belong to no vhost, in order of name.
func (e *Engine) GlobalParameters() []broker.Parameter {
	e.lock()
	defer e.unlock()
	return mapSlice(sortedValues(e.globals), func(g globalParameter) broker.Parameter { return g.Parameter })
}

// CheckGlobalParameter refuses a cluster's name that no client could be given.
func CheckGlobalParameter(p broker.Parameter) error {
	if p.Name != ClusterNameParameter {
		return nil
	}
	name, isText := p.Value.(broker.String)
	if !isText {
		return broker.Refuse(broker.PreconditionFailed, "the cluster's name must be a string")
	}
	return broker.CheckShort("the cluster's name", string(name))
}

// SetGlobalParameters makes or replaces each, and leaves the others as they are. If it refuses one, it sets none.
func (e *Engine) SetGlobalParameters(all ...broker.Parameter) error {
	for _, p := range all {
		if err := CheckGlobalParameter(p); err != nil {
			return err
		}
	}
	return e.changeSettings(func() error {
		if err := e.checkRoomForSettings(parametersCost(all...)); err != nil {
			return err
		}
		for _, p := range all {
			e.putGlobal(p)
		}
		return nil
	})
}

func (e *Engine) putGlobal(p broker.Parameter) {
	g, exists := e.globals[p.Name]
	if !exists {
		g.serial = e.nextSerial()
	}
	g.Parameter = p
	e.globals[p.Name] = g
	e.saveGlobal(g)
}

// DeleteGlobalParameter refuses with NotFound if there is none of that name.
func (e *Engine) DeleteGlobalParameter(name string) error {
	return e.changeSettings(func() error {
		g, exists := e.globals[name]
		if !exists {
			return broker.Refuse(broker.NotFound, "no global parameter '%s'", name)
		}
		delete(e.globals, name)
		e.write(globalRecord, g.serial, 0, nil)
		e.mustCommit = e.store != nil
		return nil
	})
}
