// Package edit changes the copy of a message that move or replay is about to publish.
package edit

import (
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/message/compose"
)

// Flags state the edits. A command that calls Parse must declare them all.
var Flags = params.Params{
	{Name: "set", Kind: params.JSONPath, Repeated: true, Help: "change a value in the body, such as order.state=new; PATH:=JSON gives its exact type"},
	{Name: "set-header", Kind: params.Header, Repeated: true, Help: "add or replace a header or a property; name:=JSON gives a typed one"},
	{Name: "remove-header", Kind: params.Text, Repeated: true, Help: "remove a header or a property; a last * stands for any ending of a header's name"},
}

// Edits are the changes that a step asks for.
type Edits struct {
	codec   body.Codec
	changes []body.Change
	// added holds the headers and properties to set, and cleared has a value in each property to remove.
	added, cleared broker.Properties
	// setsMode is true if persistent is among the headers to set, since false leaves no trace in added.
	setsMode bool
	removed  []string
}

// Parse returns the edits that a step states with Flags, or nil if it states none.
func Parse(args params.Args, codec body.Codec) (*Edits, error) {
	if !args.Has("set") && !args.Has("set-header") && !args.Has("remove-header") {
		return nil, nil
	}
	e := &Edits{codec: codec, removed: args.Texts("remove-header")}
	for _, set := range args.Values("set") {
		path, err := body.ParsePath(set.Name)
		if err != nil {
			return nil, fmt.Errorf("--set: %w", err)
		}
		e.changes = append(e.changes, body.Change{
			Path:       path,
			Value:      set.Text,
			Strict:     set.Typed != nil,
			LikeFilter: strings.HasPrefix(set.Name, ".json."),
		})
	}
	// The names mean what they do in a SEND, so that content-type or priority is the property.
	added, err := compose.Message("", "", args.Values("set-header"))
	if err == nil {
		err = added.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("--set-header: %s", err.Error())
	}
	e.added = added.Properties
	e.setsMode = slices.ContainsFunc(args.Values("set-header"), func(h params.Value) bool { return h.Name == "persistent" })
	for _, name := range e.removed {
		e.clearProperty(name)
	}
	for _, h := range args.Values("set-header") {
		if h.Text == "" {
			e.clearProperty(h.Name) // An empty property is an absent one.
		}
	}
	return e, nil
}

// clearProperty marks the property of that name for removal, if there is one. Only the gateway knows which
// name is which property, so it is given a SEND with that header, and whatever that sets is the one.
func (e *Edits) clearProperty(name string) {
	header := params.Value{Name: name, Text: "1"}
	if name == "persistent" {
		header.Text = "true"
	}
	if m, err := compose.Message("", "", []params.Value{header}); err == nil {
		overlay(&e.cleared, m.Properties, m.Properties)
	}
}

// Apply changes a message's fields. It leaves alone the body and the headers that those point at, which others share.
func (e *Edits) Apply(m *broker.Message) error {
	if len(e.changes) > 0 {
		edited, err := e.codec.Edit(body.Body{Bytes: m.Body, ContentType: m.ContentType, ContentEncoding: m.ContentEncoding}, e.changes)
		if err != nil {
			return fmt.Errorf("--set cannot be applied: %w", err)
		}
		m.Body = edited
		// RabbitMQ's STOMP plugin keeps this header of a SEND, and it would now be wrong.
		m.Headers = m.Headers.Without("content-length")
	}
	m.Headers = slices.DeleteFunc(slices.Clone(m.Headers), e.removes)
	overlay(&m.Properties, e.cleared, broker.Properties{})
	overlay(&m.Properties, e.added, e.added)
	if e.setsMode {
		m.DeliveryMode = e.added.DeliveryMode
	}
	m.Headers = m.Headers.WithAll(e.added.Headers)
	return nil
}

func (e *Edits) removes(f broker.Field) bool {
	return slices.ContainsFunc(e.removed, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return f.Name == pattern || open && strings.HasPrefix(f.Name, prefix)
	})
}

// overlay copies from values to p each property that is set in chosen. It leaves the headers alone.
func overlay(p *broker.Properties, chosen, values broker.Properties) {
	targets, sources := msgfile.TextProperties(p), msgfile.TextProperties(&values)
	for i, property := range msgfile.TextProperties(&chosen) {
		if *property.Value != "" {
			*targets[i].Value = *sources[i].Value
		}
	}
	if chosen.DeliveryMode != 0 {
		p.DeliveryMode = values.DeliveryMode
	}
	if chosen.HasPriority {
		p.HasPriority = values.HasPriority
		p.Priority = values.Priority
	}
	if chosen.Timestamp != 0 {
		p.Timestamp = values.Timestamp
	}
}
