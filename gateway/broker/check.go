package broker

import "strings"

// maxShort is the length of an AMQP short string, in which names, keys and most properties travel.
const maxShort = 255

// CheckShort refuses, with PreconditionFailed, a text that is too long for an AMQP short string.
// what describes the text in the refusal, such as "the queue name".
func CheckShort(what, text string) error {
	if len(text) <= maxShort {
		return nil
	}
	return Refuse(PreconditionFailed, "%s is %d bytes long, and the limit is %d", what, len(text), maxShort)
}

// MaxNesting limits how deep tables and arrays may lie within one another.
const MaxNesting = 64

// Check refuses a table with a name that is too long for AMQP, or with nesting beyond MaxNesting.
func (t Table) Check() error { return t.check(1) }

func (t Table) check(depth int) error {
	for _, f := range t {
		if err := CheckShort("a header or argument name", f.Name); err != nil {
			return err
		}
		if err := checkNested(f.Value, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func checkNested(v Value, depth int) error {
	table, isTable := v.(Table)
	items, isArray := v.(Array)
	if (isTable || isArray) && depth > MaxNesting {
		return Refuse(PreconditionFailed, "tables and arrays are nested deeper than the limit of %d", MaxNesting)
	}
	if isTable {
		return table.check(depth)
	}
	for _, item := range items {
		if err := checkNested(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// shortString is a text that AMQP carries as a short string, and its description in a refusal.
type shortString struct{ what, text string }

// checkFields refuses the first text that is too long. If there is none, it checks the table.
func checkFields(table Table, texts ...shortString) error {
	for _, s := range texts {
		if err := CheckShort(s.what, s.text); err != nil {
			return err
		}
	}
	return table.Check()
}

// Check refuses a message that AMQP cannot carry.
func (m *Message) Check() error {
	// This runs for every publish, so the usual case takes a single comparison.
	longest := max(len(m.Exchange), len(m.RoutingKey), len(m.ContentType), len(m.ContentEncoding),
		len(m.CorrelationID), len(m.ReplyTo), len(m.Expiration), len(m.MessageID),
		len(m.Type), len(m.UserID), len(m.AppID))
	if longest <= maxShort {
		return m.Headers.Check()
	}
	return checkFields(m.Headers,
		shortString{"the exchange name", m.Exchange},
		shortString{"the routing key", m.RoutingKey},
		shortString{"content-type", m.ContentType},
		shortString{"content-encoding", m.ContentEncoding},
		shortString{"correlation-id", m.CorrelationID},
		shortString{"reply-to", m.ReplyTo},
		shortString{"expiration", m.Expiration},
		shortString{"amqp-message-id", m.MessageID},
		shortString{"type", m.Type},
		shortString{"user-id", m.UserID},
		shortString{"app-id", m.AppID},
	)
}

// Check refuses a declaration that AMQP cannot carry.
func (q Queue) Check() error {
	return checkFields(q.Arguments, shortString{"the queue name", q.Name})
}

// Check refuses a declaration that AMQP cannot carry.
func (e Exchange) Check() error {
	return checkFields(e.Arguments,
		shortString{"the exchange name", e.Name},
		shortString{"the exchange type", string(e.Type)},
	)
}

// Check refuses a binding that AMQP cannot carry.
func (b Binding) Check() error {
	return checkFields(b.Arguments,
		shortString{"the exchange name", b.Source},
		shortString{"the destination's name", b.Destination},
		shortString{"the binding key", b.Key},
	)
}

// Check refuses a consumer that AMQP cannot describe.
func (c Consumption) Check() error {
	return checkFields(c.Arguments,
		shortString{"the queue name", c.Queue},
		shortString{"the consumer tag", c.Tag},
	)
}

// StoredName returns the name that a broker gives a queue or an exchange. RabbitMQ drops the line breaks from a name, but not from a key.
func StoredName(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(name, "\r", ""), "\n", "")
}
