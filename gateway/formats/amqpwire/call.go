package amqpwire

import (
	"fmt"

	"stompsh/gateway/broker"
)

// Call is a method with the values of its fields, decoded by the table of methods.
//
// A Call can be reused. Read then keeps a short string that is the same as last time, so consecutive
// publishes to one address allocate nothing here, and their messages share strings.
// Asking for a field that the method lacks is a programming error, and panics.
type Call struct {
	Method Method

	description *description
	values      [maxFields]value
}

// value holds a field in whichever of these suits its type. A bit is the number 0 or 1.
type value struct {
	number uint64
	text   string
	table  broker.Table
}

// Read decodes the fields of method m. d must be positioned at the first of them.
// A method that is not in the table is read as having no fields.
func (c *Call) Read(m Method, d *Decoder) error {
	if c.description == nil || c.Method != m {
		c.Method = m
		c.description = methods[m]
	}
	if c.description == nil {
		c.description = &description{}
	}
	for i, f := range c.description.fields {
		c.values[i].read(f.kind, d)
	}
	return d.Err
}

func (v *value) read(kind fieldType, d *Decoder) {
	switch kind {
	case bitField:
		v.number = 0
		if d.Flag() {
			v.number = 1
		}
	case octetField:
		v.number = uint64(d.Octet())
	case shortField:
		v.number = uint64(d.Short())
	case longField:
		v.number = uint64(d.Long())
	case longLongField:
		v.number = d.LongLong()
	case shortStringField:
		text := d.take(uint32(d.Octet()))
		if string(text) != v.text { // the comparison does not allocate
			v.text = string(text)
		}
	case longStringField:
		v.text = d.LongString()
	case tableField:
		v.table = d.Table()
	}
}

func (c *Call) field(name string) *value {
	at := c.indexOf(name)
	if at < 0 {
		panic(fmt.Sprintf("%s has no field %q", c.Method, name))
	}
	return &c.values[at]
}

func (c *Call) indexOf(name string) int {
	fields := c.description.fields
	for i := range fields {
		if fields[i].name == name {
			return i
		}
	}
	return -1
}

// Has reports whether the method has a field.
func (c *Call) Has(name string) bool { return c.indexOf(name) >= 0 }

// Name returns the method's name. It is faster than Method.String.
func (c *Call) Name() string {
	if c.description.name == "" {
		return c.Method.String()
	}
	return c.description.name
}

// Text returns a string field.
func (c *Call) Text(name string) string { return c.field(name).text }

// Number returns an integer field.
func (c *Call) Number(name string) uint64 { return c.field(name).number }

// Flag returns a bit field.
func (c *Call) Flag(name string) bool { return c.field(name).number != 0 }

// Table returns a table field.
func (c *Call) Table(name string) broker.Table { return c.field(name).table }

// Fields returns what a trace shows of the call. It leaves out secrets, reserved fields, flags that
// are off and empty tables.
func (c *Call) Fields() broker.Table {
	var shown broker.Table
	for i, f := range c.description.fields {
		if f.name == "" || f.secret {
			continue
		}
		if v := c.values[i].traced(f); v != nil {
			shown = append(shown, broker.Field{Name: f.name, Value: v})
		}
	}
	return shown
}

// traced returns nil for a value that is not worth showing.
func (v value) traced(f field) broker.Value {
	switch {
	case f.kind == shortStringField || f.kind == longStringField:
		return broker.String(v.text)
	case f.kind == tableField && len(v.table) == 0:
		return nil
	case f.kind == tableField:
		return v.table
	case v.number == 0 && (f.kind == bitField || f.omitZero):
		return nil
	case f.kind == bitField:
		return broker.Bool(true)
	}
	return broker.Int(v.number)
}
