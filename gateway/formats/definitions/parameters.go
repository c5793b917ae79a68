package definitions

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"stompsh/gateway/broker"
)

// The components of the runtime parameters that have fields of their own in broker.Definitions.
const (
	OperatorPolicy = "operator_policy"
	VhostLimits    = "vhost-limits"
)

// LimitsName is the name of the parameter that holds a vhost's limits.
const LimitsName = "limits"

// NotImported is the remark for a parameter that an import leaves out.
func NotImported(p broker.Parameter) string {
	return p.String() + " was left out: runtime parameters are not imported"
}

// ParameterEntry is a runtime parameter as a file or the API gives it. Its value may hold passwords.
type ParameterEntry struct {
	Vhost     string          `json:"vhost,omitempty"`
	Component string          `json:"component,omitempty"`
	Name      string          `json:"name"`
	Value     json.RawMessage `json:"value"`
}

// NewParameterEntry returns the entry for a parameter. vhost is empty for a global one.
func NewParameterEntry(vhost string, p broker.Parameter) ParameterEntry {
	return ParameterEntry{Vhost: vhost, Component: p.Component, Name: p.Name, Value: broker.FormatJSON(p.Value)}
}

// Parameter returns the parameter that the entry stands for.
func (e ParameterEntry) Parameter() broker.Parameter {
	return broker.Parameter{Component: e.Component, Name: e.Name, Value: parseValue(e.Value)}
}

// parseValue gives null for a value that is missing.
func parseValue(text json.RawMessage) broker.Value {
	value, err := broker.ParseJSON(text)
	if err != nil {
		return broker.Void{}
	}
	return value
}

// valueOf reads the value of a file's parameter. rabbitmqctl writes some objects as [[name, value], …] where
// the API writes an object, and both give a table, so that the two exports of one broker are equal.
func valueOf(entry *object) broker.Value {
	value := parseValue(entry.fields["value"])
	if table, isPairs := tableOfPairs(value); isPairs && len(table) > 0 {
		return table
	}
	return value
}

// ParameterEntries returns all that RabbitMQ keeps as runtime parameters of a vhost: its operator policies,
// its limits and its Parameters. They are sorted by component and name.
func ParameterEntries(d *broker.Definitions) []ParameterEntry {
	var entries []ParameterEntry
	add := func(component, name string, value broker.Value) {
		p := broker.Parameter{Component: component, Name: name, Value: value}
		entries = append(entries, NewParameterEntry(d.Vhost.Name, p))
	}
	for _, p := range d.Policies {
		if p.Operator {
			add(OperatorPolicy, p.Name, broker.Table{
				{Name: "pattern", Value: broker.String(p.Pattern)},
				{Name: "apply-to", Value: broker.String(p.ApplyTo)},
				{Name: "definition", Value: p.Definition.Sorted()},
				{Name: "priority", Value: broker.Int(p.Priority)},
			})
		}
	}
	if len(d.Limits) > 0 {
		add(VhostLimits, LimitsName, d.Limits.Table())
	}
	for _, p := range d.Parameters {
		add(p.Component, p.Name, p.Value)
	}
	slices.SortStableFunc(entries, func(a, b ParameterEntry) int {
		return cmp.Or(cmp.Compare(a.Component, b.Component), cmp.Compare(a.Name, b.Name))
	})
	return entries
}

// ParseGlobalParameters reads the runtime parameters that belong to no vhost, such as the cluster's name.
func ParseGlobalParameters(text []byte) ([]broker.Parameter, error) {
	var found mistakes
	file, err := readFile(text, &found)
	if err != nil {
		return nil, err
	}
	all := readGlobals(file)
	if err := found.first(); err != nil {
		return nil, err
	}
	return all, nil
}

// readGlobals returns nil only if the file has no such section.
func readGlobals(file *object) (all []broker.Parameter) {
	if file.has("global_parameters") {
		all = []broker.Parameter{}
	}
	for _, entry := range file.list("global_parameters") {
		all = append(all, broker.Parameter{Name: entry.nonEmptyText("name"), Value: valueOf(entry)})
	}
	return all
}

func (p *parser) readParameter(entry *object) {
	isSound := entry.mark()
	d := p.vhostOf(entry)
	component := entry.nonEmptyText("component")
	name := entry.nonEmptyText("name")
	switch component {
	case OperatorPolicy:
		if policy := operatorPolicyOf(name, entry.child("value")); isSound() {
			d.Policies = append(d.Policies, policy)
		}
	case VhostLimits:
		// RabbitMQ takes a vhost's limits only from here, and ignores those in the vhost's own entry.
		if limits := vhostLimitsOf(entry); isSound() {
			d.Limits = limits
		}
	default:
		if isSound() {
			d.Parameters = append(d.Parameters, broker.Parameter{Component: component, Name: name, Value: valueOf(entry)})
		}
	}
}

func operatorPolicyOf(name string, value *object) broker.Policy {
	// RabbitMQ has no defaults here: it refuses the policy, or stores one that applies to nothing.
	if !value.has("apply-to") || !value.has("priority") {
		value.fail("an operator policy needs apply-to and priority")
	}
	policy := policyOf(name, value, value.tableOrPairs("definition"))
	policy.Operator = true
	return policy
}

func vhostLimitsOf(entry *object) broker.UsageLimits {
	if !entry.has("value") {
		entry.fail("it has no value")
	}
	limits := decode(entry, "value", broker.UsageLimits{}, "a JSON object of whole numbers")
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		if !slices.Contains(broker.VhostLimitNames(), name) {
			entry.fail("a vhost has no limit '%s', only %s", name, strings.Join(broker.VhostLimitNames(), " and "))
		}
	}
	return limits
}
