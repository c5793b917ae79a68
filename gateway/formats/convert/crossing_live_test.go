//go:build live

package convert_test

import (
	"cmp"
	"crypto/rand"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

var seeds = flag.Int("seeds", 3, "how many seeds each of the live tests of conversion runs")

var protocols = []string{"amqp10", "amqp091", "stomp"}

func forSeeds(t *testing.T, run func(t *testing.T, d dice, prefix string)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			run(t, newDice(seed), "convert-"+rand.Text()[:8]+"-")
		})
	}
}

// crashOf is convert.Crashes for a message of any protocol.
func crashOf(message any) string {
	switch m := message.(type) {
	case amqp10.Message:
		view := brokertest.Must(convert.From10(m))
		return cmp.Or(convert.CrashesOwn(view), convert.Crashes(view))
	case *broker.Message:
		return convert.Crashes(m)
	}
	return ""
}

func (d dice) message(protocol string) any {
	switch protocol {
	case "amqp10":
		return d.message10()
	case "amqp091":
		return d.message091()
	}
	return d.frame()
}

// soundMessage draws until it has one that RabbitMQ can convert.
func (d dice) soundMessage(protocol string) any {
	for {
		if m := d.message(protocol); crashOf(m) == "" {
			return m
		}
	}
}

func text(name, value string) broker.Field {
	return broker.Field{Name: name, Value: broker.String(value)}
}

func deadLettersTo(queue string) []broker.Field {
	return []broker.Field{text("x-dead-letter-exchange", ""), text("x-dead-letter-routing-key", queue)}
}

// wantSame reports the lines in which the two brokers' texts differ.
func wantSame(t *testing.T, what string, sent any, ours, rabbit string) {
	t.Helper()
	if ours == rabbit {
		return
	}
	only := func(a, b string) string {
		others := strings.Split(b, "\n")
		return strings.Join(slices.DeleteFunc(strings.Split(a, "\n"), func(line string) bool { return slices.Contains(others, line) }), "\n")
	}
	t.Errorf("%s\nonly the engine: %.900s\nonly RabbitMQ:   %.900s\nsent: %.1500s", what, only(ours, rabbit), only(rabbit, ours), showSent(sent))
}

func showSent(message any) string {
	switch m := message.(type) {
	case amqp10.Message:
		return show10(brokertest.Must(amqp10.ParseMessage(m.Append(nil))))
	case *broker.Message:
		return show091(broker.Delivery{Message: m})
	case frames.Frame:
		return showFrame(m)
	}
	return ""
}

// way is the queues that a message passes. It dies in each but the last.
type way []broker.QueueType

var ways = []way{
	{broker.Classic}, {broker.Quorum}, {broker.Stream},
	{broker.Classic, broker.Classic}, {broker.Quorum, broker.Classic, broker.Classic}, {broker.Classic, broker.Stream},
}

// declare returns the name of the last queue.
func (w way) declare(s *side, exchange, prefix string) (last string) {
	name := func(i int) string { return fmt.Sprint(prefix, "-", i) }
	for i, kind := range w {
		var arguments []broker.Field
		if i < len(w)-1 {
			arguments = append(deadLettersTo(name(i+1)), broker.Field{Name: "x-max-length", Value: broker.Int(0)})
		}
		s.declareQueue(name(i), kind, arguments...)
	}
	s.bind(exchange, name(0), "")
	return name(len(w) - 1)
}

// TestLiveMessagesCrossProtocolsAlike sends random messages by each protocol along several ways, and reads them by each.
func TestLiveMessagesCrossProtocolsAlike(t *testing.T) {
	forSeeds(t, func(t *testing.T, d dice, prefix string) {
		var sent []any
		for range 25 {
			sent = append(sent, d.soundMessage("amqp10"), d.soundMessage("amqp091"), d.soundMessage(pick(d, protocols...)))
		}
		for i, m := range sent {
			sent[i] = numbered(m, i)
		}
		ours, rabbit := engineSide(t), rabbitSide(t)
		for _, reader := range protocols {
			sent := slices.DeleteFunc(slices.Clone(sent), func(m any) bool { return isKnownToDiffer(m, reader) })
			ourWays, rabbitWays := cross(ours, prefix+reader, sent, reader), cross(rabbit, prefix+reader, sent, reader)
			for w := range ways {
				for i, m := range sent {
					wantSame(t, fmt.Sprint(ways[w], " read over ", reader), m, ourWays[w][i], rabbitWays[w][i])
				}
			}
		}
	})
}

// cross returns what a reader sees of each message at the end of each way.
func cross(s *side, exchange string, sent []any, reader string) (seen [][]string) {
	s.declareExchange(exchange, broker.Fanout)
	var ends []string
	for i, w := range ways {
		ends = append(ends, w.declare(s, exchange, fmt.Sprint(exchange, "-", i)))
	}
	for _, m := range sent {
		s.publish(exchange, "key", m)
	}
	for i, w := range ways {
		seen = append(seen, byNumber(s.read(reader, ends[i], w[len(w)-1] == broker.Stream, len(sent))))
	}
	return seen
}

// isKnownToDiffer picks the messages for which the engine does not follow RabbitMQ on one of the ways.
func isKnownToDiffer(message any, reader string) bool {
	m, _ := message.(*broker.Message)
	if m10, is10 := message.(amqp10.Message); is10 {
		// RabbitMQ's queues put these two in the header, and its streams do not.
		if m10.Annotations.Get("x-basic-priority") != nil || m10.Annotations.Get("x-basic-expiration") != nil {
			return true
		}
		m = brokertest.Must(convert.From10(m10))
	}
	return m != nil && slices.ContainsFunc(m.Headers, func(f broker.Field) bool {
		raw, _ := f.Value.(broker.Bytes)
		text, _ := f.Value.(broker.String)
		n, _ := f.Value.(broker.Int)
		switch {
		case reader == "stomp" && strings.Contains(string(raw)+string(text), "\x00"):
			return true // RabbitMQ writes the NUL as it is, which ends the frame.
		case reader == "stomp" && m.Original != nil && n < 0:
			return true // It may be a ulong beyond 63 bits, which RabbitMQ shows unsigned to STOMP alone.
		case reader == "amqp10" && strings.HasPrefix(f.Name, "x-") && f.Value == broker.Value(broker.Void{}):
			return true // Out of a stream it is a null annotation, on which RabbitMQ fails.
		}
		return false
	})
}

// numberName is the header that tells which message a reader has got, since priorities change their order.
const numberName = "x-number"

func numbered(message any, n int) any {
	number := fmt.Sprintf("#%04d#", n)
	switch m := message.(type) {
	case amqp10.Message:
		m.Annotations = m.Annotations.With(numberName, amqp10.String(number))
		return m
	case *broker.Message:
		m = convert.WithHeaders(m, text(numberName, number))
		if m.Headers.Get("x-amqp-1.0-message-annotations") != nil {
			given := section(amqp10.DescribesMessageAnnotations, symbols(numberName, amqp10.String(number), "x-given", amqp10.Uint(1)))
			m.Headers = m.Headers.With("x-amqp-1.0-message-annotations", broker.Bytes(given))
		}
		return m
	case frames.Frame:
		m.Headers = slices.Clone(m.Headers)
		m.Headers.Add(numberName, number)
		return m
	}
	return nil
}

func byNumber(seen []string) []string {
	number := func(text string) string {
		end := strings.Index(text, `#"`)
		return text[max(0, end-4):max(0, end)]
	}
	slices.SortFunc(seen, func(a, b string) int { return strings.Compare(number(a), number(b)) })
	return seen
}

// step is a delivery over one of the two AMQPs, and how it is settled.
type step struct {
	over10  bool
	outcome amqp10.State
	verdict broker.Verdict
}

func (d dice) step() step {
	if d.IntN(3) == 0 {
		return step{verdict: pick(d, broker.Requeue, broker.Reject)}
	}
	outcome := amqp10.State{Kind: pick(d, amqp10.Released, amqp10.Rejected, amqp10.Modified, amqp10.Modified)}
	if outcome.Kind == amqp10.Modified {
		outcome.DeliveryFailed, outcome.UndeliverableHere = d.IntN(2) == 0, d.IntN(3) == 0
		for _, name := range d.some("x-a", "x-why", "x-opt-tries") {
			v := pick[amqp10.Value](d, amqp10.String("late"), amqp10.Symbol("s"), amqp10.Ubyte(2), amqp10.Bool(true), amqp10.Timestamp(1234), amqp10.Binary("b"))
			// The publisher may have set x-a. If a list replaced a consumer's text there, RabbitMQ would bring the publisher's header back.
			if name != "x-a" {
				v = pick[amqp10.Value](d, v, v, amqp10.List{amqp10.Int(1)}, symbols("k", amqp10.Uint(1)))
			}
			outcome.Annotations = outcome.Annotations.With(name, v)
		}
	}
	return step{over10: true, outcome: outcome}
}

func (p step) discards() bool {
	return p.verdict == broker.Reject || p.outcome.Kind == amqp10.Rejected || p.outcome.UndeliverableHere
}

func (p step) take(s *side, queue string) (seen string) {
	if p.over10 {
		s.over10.receive(queue, false, 1)
		id, m, err := s.over10.next()
		brokertest.Check(s.t, err)
		s.over10.settleAndDetach(id, p.outcome)
		return show10(m)
	}
	ctx := s.t.Context()
	fetcher := brokertest.Must(s.over091.Fetch(ctx, queue))
	// Nothing tells when a message that was settled on another connection is back.
	for deadline := time.Now().Add(brokertest.Patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if d := brokertest.Must(fetcher.Next(ctx)); d != nil {
			brokertest.Check(s.t, fetcher.Settle(d.Tag, false, p.verdict))
			brokertest.Check(s.t, fetcher.Sync(ctx))
			brokertest.Check(s.t, fetcher.Close(ctx))
			return show091(*d)
		}
	}
	s.t.Fatalf("%s stays empty", queue)
	return ""
}

// TestLiveOutcomesChangeMessagesAlike sends messages around a ring of queues, by random outcomes, and compares every delivery.
func TestLiveOutcomesChangeMessagesAlike(t *testing.T) {
	ring := []broker.QueueType{broker.Quorum, broker.Classic, broker.Quorum}
	forSeeds(t, func(t *testing.T, d dice, prefix string) {
		name := func(i int) string { return fmt.Sprint(prefix, i%len(ring)) }
		sides := []*side{engineSide(t), rabbitSide(t)}
		for _, s := range sides {
			s.declareExchange(prefix, broker.Fanout)
			for i, kind := range ring {
				s.declareQueue(name(i), kind, deadLettersTo(name(i+1))...)
			}
			s.bind(prefix, name(0), "")
		}
		for _, protocol := range slices.Concat(protocols, protocols) {
			m, at := d.soundMessage(protocol), 0
			for _, s := range sides {
				s.publish(prefix, "key", m)
			}
			var history []step
			for n := range 16 {
				p := step{over10: true, outcome: amqp10.State{Kind: amqp10.Accepted}}
				if n < 15 {
					p = d.step()
				}
				wantSame(t, fmt.Sprintf("in %s after %+v", name(at), history), m, p.take(sides[0], name(at)), p.take(sides[1], name(at)))
				if t.Failed() {
					return
				}
				history = append(history, p)
				if p.discards() {
					at++
				}
			}
		}
	})
}

// TestLiveMessagesOf10AreRoutedAlike compares the queues that application properties, annotations and x-cc lead to.
func TestLiveMessagesOf10AreRoutedAlike(t *testing.T) {
	prefix := "convert-" + rand.Text()[:8] + "-"
	values := []amqp10.Value{
		amqp10.String("v"), amqp10.Symbol("v"), amqp10.Binary("v"), amqp10.Ulong(7), amqp10.Byte(7), amqp10.Timestamp(7), amqp10.Timestamp(7000),
		amqp10.Char(7), amqp10.Double(0.5), amqp10.Bool(true), amqp10.Bool(false), nil, amqp10.UUID{}, amqp10.Decimal32{}, amqp10.List{amqp10.String("v")},
	}
	wanted := []broker.Value{broker.String("v"), broker.Int(7), broker.Float(0.5), broker.Bool(true), broker.Void{}}
	observe := func(s *side) (lines []string) {
		s.declareExchange(prefix+"headers", broker.Headers)
		s.declareExchange(prefix+"direct", broker.Direct)
		s.declareQueue(prefix+"cc", broker.Classic)
		s.bind(prefix+"direct", prefix+"cc", "v")
		queues := []string{prefix + "cc"}
		for i, value := range wanted {
			queues = append(queues, fmt.Sprint(prefix, i))
			s.declareQueue(queues[i+1], broker.Classic)
			s.bind(prefix+"headers", queues[i+1], "", text("x-match", "any-with-x"), broker.Field{Name: "a", Value: value}, broker.Field{Name: "x-a", Value: value})
		}
		send := func(what, exchange string, annotations, application amqp10.Map) {
			sections := amqp10.Sections{Application: application, Body: amqp10.AppendData(nil, nil)}
			s.publish(prefix+exchange, "key", amqp10.Message{Annotations: annotations, Bare: sections.Append(nil)})
			for _, queue := range queues {
				if brokertest.Must(s.over091.PurgeQueue(t.Context(), queue)) > 0 {
					lines = append(lines, what+" reaches "+queue)
				}
			}
		}
		for _, v := range values {
			what := amqp10.TypeOf(v) + " " + amqp10.Text(v)
			send("the annotation "+what, "headers", symbols("x-a", v), nil)
			if _, isList := v.(amqp10.List); !isList {
				send("the property "+what, "headers", nil, amqp10.Map{{Key: amqp10.String("a"), Value: v}})
			}
		}
		send("x-cc", "direct", symbols(convert.CC, amqp10.List{amqp10.String("v")}), nil)
		send("CC", "direct", nil, amqp10.Map{{Key: amqp10.String("CC"), Value: amqp10.String("v")}})
		return lines
	}
	ours, rabbit := observe(engineSide(t)), observe(rabbitSide(t))
	wantSame(t, "routes", nil, strings.Join(ours, "\n"), strings.Join(rabbit, "\n"))
	if len(rabbit) == 0 {
		t.Error("nothing was routed")
	}
}

// TestLiveCrashesAreForeseen checks that RabbitMQ fails on what Crashes names, and that the engine delivers it.
// That it fails on nothing else is shown by the other tests, which send everything else.
func TestLiveCrashesAreForeseen(t *testing.T) {
	forSeeds(t, func(t *testing.T, d dice, prefix string) {
		ours, rabbit := engineSide(t), rabbitSide(t)
		isDelivered := func(s *side, queue string, m any) bool {
			s.declareQueue(queue, broker.Classic)
			s.publish("", queue, m)
			if m, is10 := m.(amqp10.Message); is10 && convert.CrashesOwn(brokertest.Must(convert.From10(m))) == "" {
				d, err := brokertest.Must(s.connect091().Fetch(t.Context(), queue)).Next(t.Context())
				return d != nil && err == nil
			}
			reader := dial10(t, s.amqpURL)
			reader.receive(queue, false, 1)
			_, _, err := reader.next()
			return err == nil
		}
		tried := map[string]bool{"": true}
		for len(tried) < 10 {
			m := d.message(pick(d, "amqp10", "amqp091"))
			why := crashOf(m)
			if tried[why] {
				continue
			}
			tried[why] = true
			queue := fmt.Sprint(prefix, len(tried))
			if !isDelivered(ours, queue, m) {
				t.Errorf("the engine did not deliver a message in which %s", why)
			}
			if isDelivered(rabbit, queue, m) {
				t.Errorf("RabbitMQ delivered a message in which %s:\n%.1500s", why, showSent(m))
			}
		}
	})
}
