// Package definitions reads and writes RabbitMQ's definitions JSON, as far as it is topology.
// Users, permissions and runtime parameters, which may hold passwords, have no place in its types.
package definitions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"stompsh/gateway/broker"
)

// operatorPolicy is the component of the runtime parameter that holds an operator policy.
const operatorPolicy = "operator_policy"

type located struct {
	Vhost string `json:"vhost,omitempty"`
}

type (
	vhost struct {
		broker.Vhost
		Metadata metadata `json:"metadata"`
	}
	metadata struct {
		DefaultQueueType broker.QueueType `json:"default_queue_type,omitempty"`
	}
	exchange struct {
		located
		broker.Exchange
	}
	queue struct {
		located
		broker.Queue
		// Type is how 3.10 gives it, beside or instead of x-queue-type.
		Type broker.QueueType `json:"type,omitempty"`
	}
	binding struct {
		located
		broker.Binding
	}
	policy struct {
		located
		broker.Policy
	}
	parameter struct {
		located
		Component string          `json:"component"`
		Name      string          `json:"name"`
		Value     json.RawMessage `json:"value"`
	}
	policyValue struct {
		Pattern    string       `json:"pattern"`
		ApplyTo    string       `json:"apply-to"`
		Definition broker.Table `json:"definition"`
		Priority   int          `json:"priority"`
	}
)

type file struct {
	Vhosts     []vhost     `json:"vhosts,omitempty"`
	Metadata   *metadata   `json:"metadata,omitempty"`
	Parameters []parameter `json:"parameters"`
	Policies   []policy    `json:"policies"`
	Exchanges  []exchange  `json:"exchanges"`
	Queues     []queue     `json:"queues"`
	Bindings   []binding   `json:"bindings"`
}

// known drops the "undefined" that RabbitMQ writes for a vhost without a default.
func known(kinds ...broker.QueueType) broker.QueueType {
	for _, kind := range kinds {
		if kind == broker.Classic || kind == broker.Quorum || kind == broker.Stream {
			return kind
		}
	}
	return ""
}

// Parse reads a file of a whole broker, or of one vhost, which then has no name.
func Parse(text []byte) ([]*broker.Definitions, error) {
	var f file
	if err := json.Unmarshal(text, &f); err != nil {
		return nil, locate(text, err)
	}
	if f.Vhosts == nil && f.Exchanges == nil && f.Queues == nil && f.Bindings == nil && f.Policies == nil {
		return nil, errors.New("it has no vhosts, exchanges, queues, bindings or policies, so it is not RabbitMQ's definitions")
	}
	var all []*broker.Definitions
	byName := map[string]*broker.Definitions{}
	in := func(name string) *broker.Definitions {
		if byName[name] == nil {
			byName[name] = &broker.Definitions{Vhost: broker.Vhost{Name: name}}
			all = append(all, byName[name])
		}
		return byName[name]
	}
	for _, v := range f.Vhosts {
		in(v.Name).Vhost.DefaultQueueType = known(v.Metadata.DefaultQueueType, v.DefaultQueueType)
	}
	if f.Metadata != nil && f.Vhosts == nil {
		in("").Vhost.DefaultQueueType = known(f.Metadata.DefaultQueueType)
	}
	for _, x := range f.Exchanges {
		in(x.Vhost).Exchanges = append(in(x.Vhost).Exchanges, x.Exchange)
	}
	for _, q := range f.Queues {
		if known(q.Type) != "" && q.Arguments.Get("x-queue-type") == nil {
			q.Arguments = q.Arguments.With("x-queue-type", broker.String(q.Type))
		}
		q.Exclusive = false
		in(q.Vhost).Queues = append(in(q.Vhost).Queues, q.Queue)
	}
	for _, b := range f.Bindings {
		if b.To != broker.KindQueue && b.To != broker.KindExchange {
			return nil, fmt.Errorf("the binding from '%s' to '%s' needs a destination_type of queue or exchange", b.Source, b.Destination)
		}
		in(b.Vhost).Bindings = append(in(b.Vhost).Bindings, b.Binding)
	}
	policies, err := f.allPolicies()
	for _, p := range policies {
		p.ApplyTo = cmp.Or(p.ApplyTo, "all")
		in(p.Vhost).Policies = append(in(p.Vhost).Policies, p.Policy)
	}
	return all, err
}

func (f *file) allPolicies() ([]policy, error) {
	all := f.Policies
	for _, p := range f.Parameters {
		if p.Component != operatorPolicy {
			continue
		}
		operator := policy{located: p.located}
		if err := json.Unmarshal(p.Value, &operator.Policy); err != nil {
			return nil, fmt.Errorf("operator policy '%s': %w", p.Name, err)
		}
		operator.Name, operator.Operator = p.Name, true
		all = append(all, operator)
	}
	return all, nil
}

// locate gives a JSON error its line.
func locate(text []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d is not JSON: %w", line(syntax.Offset), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %s cannot be a JSON %s", line(mismatch.Offset), cmp.Or(mismatch.Field, "the whole file"), mismatch.Value)
	}
	return err
}

// Format writes definitions. One vhost without a name gives the form for a single vhost.
func Format(all []*broker.Definitions) ([]byte, error) {
	f := file{Parameters: []parameter{}, Policies: []policy{}, Exchanges: []exchange{}, Queues: []queue{}, Bindings: []binding{}}
	for _, d := range all {
		at := located{d.Vhost.Name}
		if at.Vhost != "" {
			f.Vhosts = append(f.Vhosts, vhost{d.Vhost, metadata{d.Vhost.DefaultQueueType}})
		}
		for _, x := range d.Exchanges {
			f.Exchanges = append(f.Exchanges, exchange{at, x})
		}
		for _, q := range d.Queues {
			f.Queues = append(f.Queues, queue{located: at, Queue: q})
		}
		for _, b := range d.Bindings {
			f.Bindings = append(f.Bindings, binding{at, b})
		}
		for _, p := range d.Policies {
			if !p.Operator {
				f.Policies = append(f.Policies, policy{at, p})
				continue
			}
			value, err := json.Marshal(policyValue{p.Pattern, p.ApplyTo, p.Definition, p.Priority})
			if err != nil {
				return nil, err
			}
			f.Parameters = append(f.Parameters, parameter{at, operatorPolicy, p.Name, value})
		}
	}
	text, err := json.MarshalIndent(f, "", "  ")
	return append(text, '\n'), err
}
