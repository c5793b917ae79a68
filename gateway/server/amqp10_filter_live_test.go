//go:build live

package server

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/amqp10/amqp10test"
	"stompsh/gateway/formats/filter"
)

var filterSeeds = flag.Int("filters", 2, "how many streams TestLiveFiltersDifferential fills, and reads with 200 filters each")

// TestLiveFiltersDifferential reads random messages through random filters, some of them malformed.
// Both brokers must accept the same filters, and deliver the same messages.
func TestLiveFiltersDifferential(t *testing.T) {
	const messages = 40
	for seed := range *filterSeeds {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(uint64(seed), 1))}
			var clients [2]*probe
			twins, remove := newTwins(t)
			defer remove()
			for i, b := range twins {
				clients[i] = b.dial(t, "guest")
				clients[i].request("PUT /queues/s", named("arguments", named("x-queue-type", "stream")))
				clients[i].attach(senderTo(amqp10.Terminus{Address: "/queues/s"}))
			}
			var sent []string
			for n := range messages {
				m, text := d.filteredMessage(n)
				sent = append(sent, text)
				for _, c := range clients {
					if outcome := c.transfer(c.links[2], m, false); !strings.HasPrefix(outcome, "accepted") {
						t.Fatalf("%s: %s %s", text, outcome, c.ended)
					}
				}
			}
			selective := 0
			for range 200 {
				filters := d.filterSet()
				accepted, passed := readThrough(clients[0], filters)
				rabbitAccepted, rabbitPassed := readThrough(clients[1], filters)
				if accepted != rabbitAccepted {
					t.Fatalf("of %s\nthe engine accepts %s\nRabbitMQ accepts   %s", amqp10.Text(filters), accepted, rabbitAccepted)
				}
				for n, text := range sent {
					if passes := slices.Contains(passed, fmt.Sprint(n)); passes != slices.Contains(rabbitPassed, fmt.Sprint(n)) {
						t.Errorf("%s on %s: only the engine says %v", amqp10.Text(filters), text, passes)
						break
					}
				}
				if len(passed) > 0 && len(passed) < messages {
					selective++
				}
			}
			if selective < 40 {
				t.Errorf("only %d filters told the messages apart", selective)
			}
		})
	}
}

// readThrough returns the filters that the broker accepts, and the bodies of the messages that pass them.
func readThrough(p *probe, filters amqp10.Map) (accepted string, bodies []string) {
	a := receiverOf(amqp10.Terminus{Address: "/queues/s"})
	a.SenderMode = amqp10.SendsSettled
	a.Source.Filter = filters.With("offset", amqp10.Described{Descriptor: filter.DescribesOffset, Value: amqp10.String("first")})
	l := p.attach(a)
	if p.ended != "" || l.isDetached {
		return fmt.Sprint("nothing: ", p.ended, l.log), nil
	}
	p.credit(l, 100, true)
	p.detach(l)
	for _, m := range l.messages {
		sections := brokertest.Must(amqp10.ParseSections(m.Bare))
		bodies = append(bodies, string(sections.Data()))
	}
	return amqp10.Text(l.answer.Source.Filter) + p.ended, bodies
}

func (d dice) text() string {
	return oneOf(d, "", "a", "a", "ab", "abc", "b", "aXb", "é", "aéb", "a%", "a_b", "it's", "&a", "ab\n", "a\nb", "1")
}

func (d dice) filteredValue() amqp10.Value {
	n := d.IntN(4)
	return oneOf[amqp10.Value](d, amqp10.String(d.text()), amqp10.String(d.text()), amqp10.String(d.text()), amqp10.Symbol("ab"),
		amqp10.Binary("a\xffb"), amqp10.Long(n-1), amqp10.Int(n), amqp10.Ubyte(n), amqp10.Double(n)/2, amqp10.Float(n), amqp10.Bool(n > 1),
		amqp10.Bool(n > 1), amqp10.Timestamp(n), amqp10.Ulong(math.MaxUint64), amqp10.Long(1<<53+1), nil,
		oneOf[amqp10.Value](d, amqp10.Char('a'), amqp10.UUID{}, amqp10.Decimal32{}, amqp10.Double(math.Inf(1)), amqp10.Double(math.NaN())))
}

func (d dice) filteredMessage(n int) (m amqp10.Message, text string) {
	if d.oneIn(2) {
		m.Header.Priority = amqp10.Some(uint8(d.IntN(6)))
	}
	// The properties are a plain list, so that a text can be empty.
	properties := amqp10.List{
		oneOf[amqp10.Value](d, amqp10.Ulong(d.IntN(3)), amqp10.String(d.text()), amqp10.Binary("ab")), nil, nil, amqp10.String(d.text()),
		nil, nil, amqp10.Symbol("ab"), nil, nil, amqp10.Timestamp(d.IntN(3)), amqp10.String(d.text()), amqp10.Uint(d.IntN(3)),
	}
	for i := range properties {
		if d.oneIn(4) {
			properties[i] = nil
		}
	}
	application := named()
	for _, name := range []string{"x", "y", "z", "odd [name]"} {
		if !d.oneIn(5) {
			application = append(application, named(name, d.filteredValue())...)
		}
	}
	if !d.oneIn(10) {
		m.Bare = amqp10.AppendSection(m.Bare, amqp10.DescribesProperties, properties)
	}
	m.Bare = amqp10.AppendSection(m.Bare, amqp10.DescribesApplicationProperties, application)
	m.Bare = amqp10.AppendData(m.Bare, fmt.Append(nil, n))
	return m, fmt.Sprint(m.Header.Priority, amqp10.Text(properties), amqp10.Text(application))
}

func (d dice) filterSet() (filters amqp10.Map) {
	for i := range oneOf(d, 1, 1, 1, 1, 2, 3) {
		if filters.Get("sql-filter") == nil && !d.oneIn(4) {
			filters = filters.With("sql-filter", amqp10.Described{Descriptor: filter.DescribesSQL, Value: amqp10.String(d.expression())})
		} else {
			filters = filters.With(fmt.Sprint("f", i), d.propertyFilter())
		}
	}
	return filters
}

func (d dice) propertyFilter() amqp10.Described {
	text := amqp10.String(oneOf(d, "", "", "&p:", "&s:", "&") + d.text())
	if d.oneIn(2) {
		value := oneOf[amqp10.Value](d, text, d.filteredValue(), d.filteredValue(), amqp10test.Scalar(d.Rand))
		return amqp10.Described{Descriptor: filter.DescribesApplication, Value: named(oneOf(d, "x", "y"), value)}
	}
	entries := oneOf(d, named("subject", text), amqp10.Map{}.With("subject", text), amqp10.Map{}.With("message-id", text),
		amqp10.Map{}.With(oneOf(d, "message-id", "content-type", "creation-time", "group-sequence", "group-id"),
			oneOf[amqp10.Value](d, amqp10.Ulong(1), amqp10.Uint(1), amqp10.Timestamp(1), amqp10.Symbol("ab"), amqp10.Binary("ab"), nil)))
	return amqp10.Described{Descriptor: oneOf[amqp10.Value](d, filter.DescribesProperties, amqp10.Ulong(0x173)), Value: entries}
}

// expression now and then has one word replaced.
func (d dice) expression() string {
	words := strings.Split(d.condition(2), " ")
	if d.oneIn(5) {
		words[d.IntN(len(words))] = oneOf(d, "", "and", "NOT", "NULL", "(", ")", "-", "=", "1.", "1E3", "0xab", "date", "h.ttl", "x-p.to", "_x", "'")
	}
	return strings.Join(words, oneOf(d, " ", " ", " ", " ", " ", "\n\t", ""))
}

func (d dice) condition(depth int) string {
	if depth > 0 && d.oneIn(2) {
		a, b := d.condition(depth-1), d.condition(depth-1)
		return oneOf(d, a+" AND "+b, a+" OR "+b, "NOT "+a, "NOT ( "+a+" )", "( "+a+" ) = ( "+b+" )")
	}
	not := oneOf(d, "", "NOT ")
	switch d.IntN(8) {
	case 0:
		return d.name() + " IS " + not + "NULL"
	case 1:
		return d.operand(1) + " " + not + "IN ( " + d.operand(0) + " , " + d.operand(1) + " )"
	case 2, 3:
		pattern := ""
		for range d.IntN(4) {
			pattern += oneOf(d, "a", "a", "b", "%", "%", "%", "_", "_", "é", "!", ".")
		}
		return d.name() + " " + not + "LIKE '" + pattern + "'" + oneOf(d, "", "", "", " ESCAPE '!'", " ESCAPE '%'")
	case 4:
		return d.name()
	}
	return oneOf(d, d.name(), d.operand(2)) + " " + oneOf(d, "=", "<>", "!=", "<", "<=", ">", ">=") + " " + d.operand(1)
}

func (d dice) name() string {
	return oneOf(d, "x", "x", "y", "a.y", "application_properties.z", "[odd [[name]]]", "h.priority",
		"p.subject", "properties.message_id", "p.creation_time", "p.group_sequence", oneOf(d, "p.content_type", "p.group_id", "missing"))
}

func (d dice) operand(depth int) string {
	switch {
	case depth > 0 && d.oneIn(2):
		a, b := d.operand(depth-1), d.operand(depth-1)
		return oneOf(d, a+" + "+b, a+" - "+b, a+" * "+b, a+" / "+b, a+" % "+b, "- "+a, "+ ( "+a+" )")
	case d.oneIn(2):
		return d.name()
	}
	return oneOf(d, "0", "1", "2", "0.5", "1.0E0", "97", "9007199254740992.0", "18446744073709551615", "TRUE", "FALSE", "0x6162", `"ab"`,
		"'"+strings.ReplaceAll(d.text(), "'", "''")+"'")
}
