package convert

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

// propertyPrefix starts a header that sets a property of 1.0. An SQL filter names properties in the same way.
const propertyPrefix = "properties."

// Published is To10 for a message that the shell sends. It refuses one of which the conversion would leave something out.
// A header such as properties.subject becomes that property, since 0-9-1 has no place for it. The error is a *broker.Refusal.
func Published(m *broker.Message) (none amqp10.Message, _ error) {
	if m.Original != nil {
		return To10(m), broker.CheckShort("the routing key", m.RoutingKey)
	}
	if err := checkFits(m); err != nil {
		return none, err
	}
	isProperty := func(f broker.Field) bool { return strings.HasPrefix(f.Name, propertyPrefix) }
	if !slices.ContainsFunc(m.Headers, isProperty) {
		return To10(m), nil
	}
	rest := *m
	rest.Headers = slices.DeleteFunc(slices.Clone(m.Headers), isProperty)
	converted := To10(&rest)
	sections, _ := amqp10.ParseSections(converted.Bare) // To10 has just written them.
	if sections.Properties == nil {
		sections.Properties = &amqp10.Properties{}
	}
	for _, f := range m.Headers {
		if name, isProperty := strings.CutPrefix(f.Name, propertyPrefix); isProperty {
			if problem := setProperty(sections.Properties, name, f.Value); problem != "" {
				return none, broker.Refuse(broker.PreconditionFailed, "the header %s %s", f.Name, problem)
			}
		}
	}
	converted.Bare = sections.Append(nil)
	return converted, nil
}

func checkFits(m *broker.Message) error {
	if err := m.Check(); err != nil {
		return err
	}
	if m.Expiration != "" {
		ttl, err := strconv.ParseUint(m.Expiration, 10, 64)
		if err != nil {
			return broker.Refuse(broker.PreconditionFailed, "invalid expiration '%s': it must be a number of milliseconds", m.Expiration)
		}
		if ttl > math.MaxUint32 {
			return broker.Refuse(broker.NotImplemented,
				"AMQP 1.0 has no room for an expiration of more than %d ms; use --protocol amqp091", uint32(math.MaxUint32))
		}
	}
	for _, f := range m.Headers {
		_, isArray := f.Value.(broker.Array)
		if isNested(f.Value) && !strings.HasPrefix(f.Name, "x-") && (f.Name != ccHeader || !isArray) {
			return broker.Refuse(broker.NotImplemented,
				"AMQP 1.0 carries a list or a table only in a header whose name starts with x-, and so not in %s; use --protocol amqp091", f.Name)
		}
	}
	return nil
}

// setProperty returns what is wrong with the name or the value, or "".
func setProperty(p *amqp10.Properties, name string, v broker.Value) (problem string) {
	text := broker.Text(v)
	switch name {
	case "message-id":
		p.MessageID = typedID(v)
	case "correlation-id":
		p.CorrelationID = typedID(v)
	case "to":
		p.To = text
	case "subject":
		p.Subject = text
	case "reply-to":
		p.ReplyTo = text
	case "group-id":
		p.GroupID = text
	case "reply-to-group-id":
		p.ReplyToGroupID = text
	case "group-sequence":
		n, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return "must be a whole number of up to 32 bits"
		}
		p.GroupSequence = amqp10.Some(uint32(n))
	case "creation-time":
		return setTime(&p.CreationTime, text)
	case "absolute-expiry-time":
		return setTime(&p.AbsoluteExpiryTime, text)
	default:
		return "is none of message-id, correlation-id, to, subject, reply-to, group-id, group-sequence, reply-to-group-id, " +
			"creation-time and absolute-expiry-time; the other properties have their usual headers"
	}
	return ""
}

// typedID makes a ulong of a number.
func typedID(v broker.Value) amqp10.Value {
	if n, isNumber := broker.Integer(v); isNumber && n >= 0 {
		return amqp10.Ulong(n)
	}
	return idOf(broker.Text(v))
}

func setTime(property *amqp10.Optional[int64], text string) (problem string) {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return "must be a time such as 2030-01-31T12:00:00Z"
	}
	*property = amqp10.Some(at.UnixMilli())
	return ""
}
