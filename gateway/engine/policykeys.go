package engine

import (
	"slices"
	"strings"

	"stompsh/gateway/broker"
)

func invalidPolicy(format string, args ...any) error {
	return broker.Refuse(broker.PreconditionFailed, "Validation failed: "+format, args...)
}

// checkPolicy refuses a policy that the release would not take from a definitions file.
func (f *flavor) checkPolicy(p broker.Policy) error {
	if _, known := applyTargets[p.ApplyTo]; !known {
		return invalidPolicy("apply-to '%s' unrecognised", p.ApplyTo)
	}
	if err := p.Definition.Check(); err != nil {
		return err
	}
	if len(p.Definition) == 0 && !f.laxPolicies {
		return invalidPolicy("no policy provided")
	}
	for _, field := range p.Definition {
		check := f.checkOfKey(field.Name, p.Operator)
		if check == nil {
			return invalidPolicy("'%s' is not among the recognised policy settings", field.Name)
		}
		if problem := check(field.Value); problem != "" {
			return invalidPolicy("%s: %s", field.Name, problem)
		}
	}
	if !f.laxPolicies {
		for _, check := range []func(broker.Table) string{mirroringProblem, federationProblem, retryProblem} {
			if problem := check(p.Definition); problem != "" {
				return invalidPolicy("%s", problem)
			}
		}
	}
	return f.refuseObjections(p.Objections43())
}

// checkPolicyCall is checkPolicy for a policy that is set by itself. Only there does LavinMQ look at the values,
// and only at their types.
func (f *flavor) checkPolicyCall(p broker.Policy) error {
	if err := f.checkPolicy(p); err != nil || !f.laxPolicies {
		return err
	}
	integers := []string{"max-length", "max-length-bytes", "message-ttl", "expires", "delivery-limit"}
	for _, field := range p.Definition {
		check := anyString
		if slices.Contains(integers, field.Name) {
			check = anyInteger
		}
		if problem := check(field.Value); problem != "" {
			return invalidPolicy("%s: %s", field.Name, problem)
		}
	}
	return nil
}

// checkOfKey returns the check for a policy's value, or nil if the release does not take the key.
func (f *flavor) checkOfKey(name string, operator bool) valueCheck {
	known := f.parameters.named(name)
	isKey := known != nil && known.precedence != argumentOnly && (!operator || known.operator != argumentOnly)
	switch {
	case f.laxPolicies && (isKey || !operator):
		return anyValue
	case isKey:
		return known.checkInPolicy
	case f.mirroring && (!operator || slices.Contains(operatorMirroringKeys, name)):
		if check := mirroringKeys[name]; check != nil {
			return check
		}
	}
	if !operator && (name == "alternate-exchange" || slices.Contains(federationKeys, name)) {
		return anyString
	}
	return nil
}

// passesOver reports whether a policy with this key does not apply to queues of this type at all.
func (f *flavor) passesOver(key string, kind broker.QueueType) bool {
	if f.laxPolicies {
		return false
	}
	// This holds on 4.x too, whose policies may date from before an upgrade.
	if mirroringKeys[key] != nil {
		return kind != broker.Classic
	}
	known := f.parameters.named(key)
	return known != nil && !known.tolerated && !f.parameters.hasEffect(key, kind)
}

// mirroringKeys are those of RabbitMQ 3's mirrored classic queues. They have no effect on one node.
var mirroringKeys = map[string]valueCheck{
	"ha-mode":                oneOf("all", "exactly", "nodes"),
	"ha-params":              anyValue, // It depends on ha-mode.
	"ha-sync-mode":           oneOf("manual", "automatic"),
	"ha-sync-batch-size":     positive,
	"ha-promote-on-shutdown": oneOf("always", "when-synced"),
	"ha-promote-on-failure":  oneOf("always", "when-synced"),
}

var operatorMirroringKeys = []string{"ha-mode", "ha-params", "ha-sync-mode"}

func mirroringProblem(definition broker.Table) string {
	mode, _ := definition.Text("ha-mode")
	params := definition.Get("ha-params")
	count, _ := broker.Integer(params)
	nodes, _ := params.(broker.Array)
	switch {
	case mode == "" && slices.ContainsFunc(definition, func(f broker.Field) bool { return mirroringKeys[f.Name] != nil }):
		return "the other ha- keys need ha-mode"
	case mode == "all" && params != nil:
		return "ha-mode=all takes no ha-params"
	case mode == "exactly" && count < 1:
		return "ha-mode=exactly needs a number of nodes in ha-params"
	case mode == "nodes" && (len(nodes) == 0 || len(appendStrings(nil, nodes)) < len(nodes)):
		return "ha-mode=nodes needs a list of names in ha-params"
	}
	return ""
}

// federationKeys are valid in a policy, but have no effect without the plugin.
var federationKeys = []string{"federation-upstream", "federation-upstream-set", "federation-upstream-pattern"}

func federationProblem(definition broker.Table) string {
	given := slices.DeleteFunc(slices.Clone(federationKeys), func(key string) bool { return definition.Get(key) == nil })
	if len(given) > 1 {
		return strings.Join(given, " and ") + " cannot be set together"
	}
	if pattern, set := definition.Text("federation-upstream-pattern"); set {
		if _, err := compilePattern(pattern); err != nil {
			return "federation-upstream-pattern is not a regular expression: " + err.Error()
		}
	}
	return ""
}

func retryProblem(definition broker.Table) string {
	kind, hasKind := definition.Text("delayed-retry-type")
	least, hasLeast := definition.Int("delayed-retry-min")
	most, hasMost := definition.Int("delayed-retry-max")
	switch {
	case hasKind && kind != "disabled" && !hasLeast:
		return "delayed-retry-type=" + kind + " needs delayed-retry-min"
	case hasMost && most < least:
		return "delayed-retry-max is below delayed-retry-min"
	}
	return ""
}
