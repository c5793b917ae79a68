package convert

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// Amend brings the Original of a copy into line with changes to its other fields. All that has not been changed keeps its type,
// and the bare message keeps its bytes unless a change is in it. It fails if 1.0 cannot hold a change.
func Amend(m *broker.Message) error {
	if m.Original == nil {
		return nil
	}
	sent := To10(m)
	was, err := From10(sent)
	if err != nil {
		if bytes.Equal(m.Body, m.Original.Bare) && len(m.Headers) == 0 {
			return nil
		}
		return fmt.Errorf("the message cannot be changed, since its AMQP 1.0 sections cannot be read: %w", err)
	}
	if m.DeliveryMode != broker.Persistent && was.DeliveryMode != broker.Persistent {
		m.DeliveryMode = was.DeliveryMode // 1.0 has one way to say transient.
	}
	if difference(was, m) == "" {
		return nil
	}
	a := amendment{was: was, now: m, annotations: sent.Annotations}
	a.sections, _ = amqp10.ParseSections(sent.Bare) // From10 has checked them.
	if err := a.changeBody(); err != nil {
		return err
	}
	a.changeHeaders()
	a.changeProperties()
	sent.Annotations = a.annotations
	if a.isBareChanged {
		sent.Bare = a.sections.Append(nil)
	}
	amended, err := From10(sent)
	if err != nil {
		return err
	}
	if what := difference(amended, asConverted(m)); what != "" {
		return fmt.Errorf("a message of AMQP 1.0 cannot hold that value of %s", what)
	}
	m.Original = amended.Original
	m.Body = amended.Body
	return nil
}

// asConverted returns a view with the values that it would have after a trip through 1.0, which makes no difference of bytes and text.
func asConverted(m *broker.Message) *broker.Message {
	view := *m
	view.Headers = slices.Clone(m.Headers)
	for i, f := range view.Headers {
		if f.Name != "x-message-id" && f.Name != "x-correlation-id" {
			view.Headers[i].Value = ValueFrom10(ValueTo10(f.Value))
		}
	}
	return &view
}

// amendment makes the changes between two views in the sections of the first.
type amendment struct {
	was, now      *broker.Message
	annotations   amqp10.Map
	sections      amqp10.Sections
	isBareChanged bool
}

func (a *amendment) changeBody() error {
	isData := a.sections.BodyKind == amqp10.DescribesData
	if !isData && a.now.Type != EncodedType {
		return errors.New("the type must stay amqp-1.0, since the body is an amqp-value or an amqp-sequence")
	}
	if bytes.Equal(a.was.Body, a.now.Body) {
		return nil
	}
	a.isBareChanged = true
	if isData {
		a.sections.Body = amqp10.AppendData(nil, a.now.Body)
		return nil
	}
	encoded, isEncoded := encodedBody(a.now)
	if !isEncoded {
		return errors.New("the body of a message of type amqp-1.0 must be in the encoding of AMQP 1.0")
	}
	a.sections.Body = encoded.Body
	a.sections.Footer = encoded.Footer
	return nil
}

// properties returns the section, for a change.
func (a *amendment) properties() *amqp10.Properties {
	a.isBareChanged = true
	if a.sections.Properties == nil {
		a.sections.Properties = &amqp10.Properties{}
	}
	return a.sections.Properties
}

func (a *amendment) changeProperties() {
	was, now := a.was, a.now
	converted := propertiesOf(now)
	if converted == nil {
		converted = &amqp10.Properties{}
	}
	if was.MessageID != now.MessageID {
		a.properties().MessageID = idLike(a.properties().MessageID, now.MessageID)
	}
	if was.CorrelationID != now.CorrelationID {
		a.properties().CorrelationID = idLike(a.properties().CorrelationID, now.CorrelationID)
	}
	if was.UserID != now.UserID {
		a.properties().UserID = converted.UserID
	}
	if was.ReplyTo != now.ReplyTo {
		a.properties().ReplyTo = converted.ReplyTo
	}
	if was.ContentType != now.ContentType {
		a.properties().ContentType = converted.ContentType
	}
	if was.ContentEncoding != now.ContentEncoding {
		a.properties().ContentEncoding = converted.ContentEncoding
	}
	if was.Timestamp != now.Timestamp {
		a.properties().CreationTime = converted.CreationTime
	}
	if was.AppID != now.AppID {
		a.properties().GroupID = converted.GroupID
	}
	if was.Type != now.Type {
		a.annotations = a.annotations.Without(basicType)
		if now.Type != "" {
			a.annotations = a.annotations.With(basicType, amqp10.String(now.Type))
		}
	}
	// The header has these already, and an annotation would bring back one that has been removed.
	if was.DeliveryMode != now.DeliveryMode {
		a.annotations = a.annotations.Without(basicMode)
	}
	if was.HasPriority != now.HasPriority {
		a.annotations = a.annotations.Without(basicPriority)
	}
	if was.Expiration != now.Expiration {
		a.annotations = a.annotations.Without(basicExpiration)
	}
}

// idLike returns an id that is a number if it replaces one, and can be.
func idLike(was amqp10.Value, text string) amqp10.Value {
	if _, wasNumber := was.(amqp10.Ulong); wasNumber {
		if n, err := strconv.ParseUint(text, 10, 64); err == nil && strconv.FormatUint(n, 10) == text {
			return amqp10.Ulong(n)
		}
	}
	return idOf(text)
}

func (a *amendment) changeHeaders() {
	was, now := a.was.Headers.Index(), a.now.Headers.Index()
	for _, f := range a.was.Headers {
		if now(f.Name) == nil {
			a.removeHeader(f.Name)
		}
	}
	for _, f := range a.now.Headers {
		if !sameValue(was(f.Name), f.Value) {
			a.setHeader(f.Name, f.Value)
		}
	}
}

// annotationFor returns the name of the annotation that a header may stand for.
func annotationFor(header string) string {
	switch header {
	case ccHeader:
		return CC
	case deathHeader:
		return Deaths
	case "timestamp_in_ms":
		return receivedTime
	}
	return header
}

func (a *amendment) hasApplication(name string) bool {
	return slices.ContainsFunc(a.sections.Application, func(p amqp10.Pair) bool { return p.Key == amqp10.String(name) })
}

func (a *amendment) removeHeader(name string) {
	a.annotations = a.annotations.Without(annotationFor(name))
	if a.hasApplication(name) {
		a.sections.Application = a.sections.Application.Without(name)
		a.isBareChanged = true
	}
	if name == "x-message-id" && a.was.MessageID == "" {
		a.properties().MessageID = nil
	}
	if name == "x-correlation-id" && a.was.CorrelationID == "" {
		a.properties().CorrelationID = nil
	}
}

func (a *amendment) setHeader(name string, v broker.Value) {
	switch {
	case name == deathHeader:
		a.annotations = merge(a.annotations, annotation(Deaths, deathsAsMaps(v, timesOf(v))))
	case a.hasApplication(name) && !isNested(v):
		at := slices.IndexFunc(a.sections.Application, func(p amqp10.Pair) bool { return p.Key == amqp10.String(name) })
		a.sections.Application[at].Value = ValueTo10(v)
		a.isBareChanged = true
	case strings.HasPrefix(name, "x-") || name == ccHeader && isNested(v):
		a.annotations = merge(a.annotations, annotation(annotationFor(name), ValueTo10(v)))
	case !isNested(v):
		a.removeHeader(name)
		a.sections.Application = append(a.sections.Application, amqp10.Pair{Key: amqp10.String(name), Value: ValueTo10(v)})
		a.isBareChanged = true
	}
}

// timesOf returns the times that an x-death tells, which is only the first of each death.
func timesOf(deaths broker.Value) (times []broker.DeathTimes) {
	tables, _ := deaths.(broker.Array)
	for _, item := range tables {
		table, _ := item.(broker.Table)
		at, _ := table.Get("time").(broker.Timestamp)
		times = append(times, broker.DeathTimes{First: int64(at) * 1000, Last: int64(at) * 1000})
	}
	return times
}
