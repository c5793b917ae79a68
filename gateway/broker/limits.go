package broker

import "cmp"

// maxShort is the length of an AMQP short string, in which names, keys and most properties travel.
const maxShort = 255

// CheckShort refuses a name or key that AMQP cannot carry. what names it in the refusal.
func CheckShort(what, text string) error {
	if len(text) <= maxShort {
		return nil
	}
	return Refuse(PreconditionFailed, "%s is %d bytes long, and the limit is %d", what, len(text), maxShort)
}

// MaxNesting limits how deep tables and arrays may lie within one another.
const MaxNesting = 64

// Check refuses a table that AMQP cannot carry.
func (t Table) Check() error { return t.check(1) }

func (t Table) check(depth int) (err error) {
	for _, f := range t {
		err = cmp.Or(err, CheckShort("a header or argument name", f.Name), checkNested(f.Value, depth+1))
	}
	return err
}

func checkNested(v Value, depth int) (err error) {
	table, isTable := v.(Table)
	items, isArray := v.(Array)
	if (isTable || isArray) && depth > MaxNesting {
		return Refuse(PreconditionFailed, "tables and arrays are nested deeper than the limit of %d", MaxNesting)
	}
	for _, item := range items {
		err = cmp.Or(err, checkNested(item, depth+1))
	}
	return cmp.Or(err, table.check(depth))
}

// Check refuses a message that AMQP cannot carry.
func (m *Message) Check() error {
	if max(len(m.Exchange), len(m.RoutingKey), len(m.ContentType), len(m.ContentEncoding), len(m.CorrelationID), len(m.ReplyTo),
		len(m.Expiration), len(m.MessageID), len(m.Type), len(m.UserID), len(m.AppID)) <= maxShort {
		return m.Headers.Check()
	}
	return cmp.Or(
		CheckShort("the exchange name", m.Exchange), CheckShort("the routing key", m.RoutingKey),
		CheckShort("content-type", m.ContentType), CheckShort("content-encoding", m.ContentEncoding),
		CheckShort("correlation-id", m.CorrelationID), CheckShort("reply-to", m.ReplyTo),
		CheckShort("expiration", m.Expiration), CheckShort("amqp-message-id", m.MessageID),
		CheckShort("type", m.Type), CheckShort("user-id", m.UserID), CheckShort("app-id", m.AppID))
}

// Check refuses a declaration that AMQP cannot carry.
func (q Queue) Check() error {
	return cmp.Or(CheckShort("the queue name", q.Name), q.Arguments.Check())
}

// Check refuses a declaration that AMQP cannot carry.
func (e Exchange) Check() error {
	return cmp.Or(CheckShort("the exchange name", e.Name), CheckShort("the exchange type", string(e.Type)), e.Arguments.Check())
}

// Check refuses a binding that AMQP cannot carry.
func (b Binding) Check() error {
	return cmp.Or(CheckShort("the exchange name", b.Source), CheckShort("the destination's name", b.Destination),
		CheckShort("the binding key", b.Key), b.Arguments.Check())
}

// Check refuses a consumer that AMQP cannot describe.
func (c Consumption) Check() error {
	return cmp.Or(CheckShort("the queue name", c.Queue), CheckShort("the consumer tag", c.Tag), c.Arguments.Check())
}
