package definitions

import (
	"cmp"
	"encoding/json"
	"slices"

	"stompsh/gateway/broker"
)

// The entries of a file, as they are written.
type (
	vhostField struct {
		Vhost string `json:"vhost,omitempty"`
	}
	vhost struct {
		broker.Vhost
		Metadata metadata `json:"metadata"`
	}
	metadata struct {
		Description      string           `json:"description,omitempty"`
		Tags             []string         `json:"tags,omitempty"`
		DefaultQueueType broker.QueueType `json:"default_queue_type,omitempty"`
	}
	exchange struct {
		vhostField
		broker.Exchange
	}
	queue struct {
		vhostField
		broker.Queue
	}
	binding struct {
		vhostField
		broker.Binding
	}
	policy struct {
		vhostField
		broker.Policy
	}
)

// File is the topology of a definitions file, as it is written.
type File struct {
	Vhosts     []vhost          `json:"vhosts,omitempty"`
	Metadata   *metadata        `json:"metadata,omitempty"`
	Parameters []ParameterEntry `json:"parameters"`
	Policies   []policy         `json:"policies"`
	Exchanges  []exchange       `json:"exchanges"`
	Queues     []queue          `json:"queues"`
	Bindings   []binding        `json:"bindings"`
}

// NewFile arranges definitions in sections. One vhost without a name gives the form for a single vhost.
// Everything is sorted, so the same topology always gives the same file.
func NewFile(all []*broker.Definitions) *File {
	// The lists are not nil, so that an empty one is written as [] and not as null.
	f := &File{
		Parameters: []ParameterEntry{},
		Policies:   []policy{},
		Exchanges:  []exchange{},
		Queues:     []queue{},
		Bindings:   []binding{},
	}
	for _, d := range sortedBy(all, func(d *broker.Definitions) string { return d.Vhost.Name }) {
		f.add(d)
	}
	return f
}

// Format writes the file that NewFile arranges, with indentation. Of the runtime parameters it writes only
// operator policies and limits, since any other may hold a password.
func Format(all []*broker.Definitions) ([]byte, error) {
	file := NewFile(all)
	file.Parameters = slices.DeleteFunc(file.Parameters, func(p ParameterEntry) bool {
		return p.Component != OperatorPolicy && p.Component != VhostLimits
	})
	text, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		return nil, err
	}
	return append(text, '\n'), nil
}

func (f *File) add(d *broker.Definitions) {
	at := vhostField{d.Vhost.Name}
	// Empty settings are omitted. Otherwise an import of the file would erase them on the target broker.
	settings := metadata{Tags: d.Tags, DefaultQueueType: d.Vhost.DefaultQueueType}
	if d.Description != nil {
		settings.Description = *d.Description
	}
	if at.Vhost != "" && !d.VhostMustExist {
		f.Vhosts = append(f.Vhosts, vhost{d.Vhost, settings})
	}
	if at.Vhost == "" && (settings.Description != "" || len(settings.Tags) > 0) {
		f.Metadata = &settings
	}
	for _, x := range sortedBy(d.Exchanges, func(x broker.Exchange) string { return x.Name }) {
		x.Arguments = x.Arguments.Sorted()
		f.Exchanges = append(f.Exchanges, exchange{at, x})
	}
	for _, q := range sortedBy(d.Queues, func(q broker.Queue) string { return q.Name }) {
		q.Arguments = q.Arguments.Sorted()
		f.Queues = append(f.Queues, queue{at, q})
	}
	for _, b := range slices.SortedFunc(slices.Values(d.Bindings), compareBindings) {
		b.Arguments = b.Arguments.Sorted()
		f.Bindings = append(f.Bindings, binding{at, b})
	}
	for _, p := range sortedBy(d.Policies, func(p broker.Policy) string { return p.Name }) {
		p.Definition = p.Definition.Sorted()
		if !p.Operator {
			f.Policies = append(f.Policies, policy{at, p})
		}
	}
	f.Parameters = append(f.Parameters, ParameterEntries(d)...)
}

func sortedBy[T any](items []T, name func(T) string) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(name(a), name(b)) })
}

func compareBindings(a, b broker.Binding) int {
	order := cmp.Or(
		cmp.Compare(a.Source, b.Source),
		cmp.Compare(a.Destination, b.Destination),
		cmp.Compare(a.Key, b.Key),
	)
	if order != 0 {
		return order
	}
	// ID is costly, so it is used only to break ties.
	return cmp.Compare(a.ID(), b.ID())
}
