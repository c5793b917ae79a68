// Package edit changes the copy of a message that move, replay or resend is about to publish.
package edit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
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
	// body, unless it is nil, is the text that replaces the whole body.
	body []byte
	// added holds the headers and properties to set.
	added broker.Properties
	// removed holds the names and patterns of the headers to remove, and cleared the names of the properties.
	removed, cleared []string
}

// Parse returns the edits that a step states with Flags, or nil if it states none.
func Parse(args params.Args, codec body.Codec) (*Edits, error) {
	if !args.Has("set") && !args.Has("set-header") && !args.Has("remove-header") {
		return nil, nil
	}
	e, err := Headers(args.Values("set-header"), args.Texts("remove-header"))
	if err != nil {
		return nil, fmt.Errorf("--set-header: %w", err)
	}
	e.codec = codec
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
	return e, nil
}

// Headers returns the edits that set some headers or properties, and remove others.
func Headers(set []params.Value, removed []string) (*Edits, error) {
	// The names mean what they do in a SEND, so that content-type or priority is the property.
	added, err := compose.Message("", "", set)
	if err == nil {
		err = added.Check()
	}
	if err != nil {
		return nil, errors.New(err.Error()) // It is a mistake in the step, and no broker's refusal.
	}
	e := &Edits{added: added.Properties, removed: removed, cleared: slices.Clone(removed)}
	// A property that is set is cleared first, since an empty text, timestamp:0 and persistent:false leave no trace in added.
	for _, h := range set {
		e.cleared = append(e.cleared, h.Name)
	}
	return e, nil
}

// WithBody returns the edits with one more, which replaces the body by one that decodes to text. e may be nil.
func (e *Edits) WithBody(codec body.Codec, text []byte) *Edits {
	more := *cmp.Or(e, &Edits{})
	more.codec = codec
	more.body = append([]byte{}, text...)
	return &more
}

// Apply changes a message's fields, and its Original to match. It leaves alone the body and the headers that those point at, which others share.
func (e *Edits) Apply(m *broker.Message) error {
	if len(e.changes) > 0 || e.body != nil {
		edited, err := e.editBody(body.Of(m))
		if err != nil {
			return err
		}
		m.Body = edited
		// RabbitMQ's STOMP plugin keeps this header of a SEND, and it would now be wrong.
		m.Headers = m.Headers.Without("content-length")
	}
	m.Headers = slices.DeleteFunc(slices.Clone(m.Headers), e.removes)
	for _, name := range e.cleared {
		adapter.ClearProperty(&m.Properties, name)
	}
	overlay(&m.Properties, e.added)
	m.Headers = m.Headers.WithAll(e.added.Headers)
	return convert.Amend(m)
}

func (e *Edits) editBody(b body.Body) ([]byte, error) {
	if e.body != nil {
		return e.codec.Replace(b, e.body)
	}
	edited, err := e.codec.Edit(b, e.changes)
	if err != nil {
		return nil, fmt.Errorf("--set cannot be applied: %w", err)
	}
	return edited, nil
}

func (e *Edits) removes(f broker.Field) bool {
	return slices.ContainsFunc(e.removed, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return f.Name == pattern || open && strings.HasPrefix(f.Name, prefix)
	})
}

// overlay copies to p each property that is set in added. It leaves the headers alone.
func overlay(p *broker.Properties, added broker.Properties) {
	targets := msgfile.TextProperties(p)
	for i, property := range msgfile.TextProperties(&added) {
		*targets[i].Value = cmp.Or(*property.Value, *targets[i].Value)
	}
	p.DeliveryMode = cmp.Or(added.DeliveryMode, p.DeliveryMode)
	p.Timestamp = cmp.Or(added.Timestamp, p.Timestamp)
	if added.HasPriority {
		p.Priority, p.HasPriority = added.Priority, true
	}
}
