package engine

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// original returns a message of AMQP 1.0 for the queue q, with much that 0-9-1 cannot say.
func original(p amqp10.Properties) *broker.Message {
	p.Subject, p.MessageID = "about", amqp10.Ulong(7)
	s := amqp10.Sections{
		Properties:  &p,
		Application: amqp10.Map{{Key: amqp10.String("BCC"), Value: amqp10.Symbol("no array")}},
		Body:        amqp10.AppendData(amqp10.AppendData(nil, []byte("two ")), []byte("parts")),
		Footer:      amqp10.AppendSection(nil, amqp10.DescribesFooter, amqp10.Map{}.With("x-sum", amqp10.Uint(1))),
	}
	header := amqp10.Header{Durable: true, TTL: amqp10.Some[uint32](600_000)}
	m := brokertest.Must(convert.From10(amqp10.Message{Header: header, Annotations: amqp10.Map{}.With("x-id", amqp10.UUID{1}), Bare: s.Append(nil)}))
	m.RoutingKey = "q"
	return m
}

// modifyNext gets a queue's next message, and settles it with the outcome modified.
func modifyNext(t *testing.T, conn broker.Conn, queue string, m broker.Modification) (broker.Delivery, error) {
	t.Helper()
	ch := brokertest.Must(conn.(*Conn).GetChannel())
	defer ch.Close()
	d, _, err := ch.Get(queue, false)
	if d == nil {
		t.Fatalf("no message is ready in %s: %v", queue, err)
	}
	return *d, ch.Modify(d.Tag, m)
}

func oneAnnotation(name string, v amqp10.Value) []byte {
	return convert.EncodeAnnotations(amqp10.Map{}.With(name, v))
}

func TestBothViewsSurviveARestartWithTheirDeaths(t *testing.T) {
	converted := &broker.Message{RoutingKey: "q", Properties: broker.Properties{Expiration: "600000", Headers: broker.Table{text("x-death", "mine")}}}
	for name, sent := range map[string]*broker.Message{"1.0": original(amqp10.Properties{}), "0-9-1": converted} {
		t.Run(name, func(t *testing.T) {
			options := Options{DataDir: t.TempDir(), StopClock: true}
			e := brokertest.Must(Open(options))
			c := brokertest.Connect(t, e)
			declare(t, c.Conn, "q", text("x-queue-type", "quorum"), text("x-dead-letter-exchange", ""), text("x-dead-letter-routing-key", "q"))
			must(t, c.Send(sent).Err)
			why := oneAnnotation("x-why", amqp10.List{amqp10.Symbol("late")})
			brokertest.Must(modifyNext(t, c.Conn, "q", broker.Modification{Failed: true, UndeliverableHere: true, Annotations: why}))
			e.Advance(1500 * time.Millisecond)
			brokertest.Must(modifyNext(t, c.Conn, "q", broker.Modification{UndeliverableHere: true}))
			before := brokertest.Must(modifyNext(t, c.Conn, "q", broker.Modification{Failed: true}))
			memory := e.memory
			must(t, e.Close())

			e = startEngine(t, options)
			if e.memory != memory {
				t.Errorf("it weighed %d, and now weighs %d", memory, e.memory)
			}
			after := brokertest.Must(modifyNext(t, brokertest.Connect(t, e).Conn, "q", broker.Modification{}))
			got, want := convert.Delivered(after), convert.Delivered(before)
			want.Header.DeliveryCount++
			if !reflect.DeepEqual(got, want) || !bytes.Equal(got.Bare, convert.To10(sent).Bare) {
				t.Errorf("1.0 got %+v, want %+v", got, want)
			}
			if !broker.Equivalent(after.Headers, before.Headers) || !bytes.Equal(after.Body, sent.Body) {
				t.Errorf("0-9-1 got %+v, want %+v", after.Message, before.Message)
			}
			death := got.Annotations.Get(convert.Deaths).(amqp10.Array)[0].(amqp10.Map)
			apart := death.Get("last-time").(amqp10.Timestamp) - death.Get("first-time").(amqp10.Timestamp)
			if apart != 1500 || death.Get("count") != amqp10.Ulong(2) || got.Header.DeliveryCount != 2 || got.Annotations.Get("x-why") == nil {
				t.Errorf("got %+v", got)
			}
			if hasStaleTTL := got.Header.TTL.Present; hasStaleTTL != (sent.Original == nil) || after.Expiration != "" {
				t.Errorf("the ttl is %+v, and the expiration %q", got.Header.TTL, after.Expiration)
			}
		})
	}
}

func TestWhichReturnsRaiseTheDeliveryCount(t *testing.T) {
	verdicts := []broker.Verdict{broker.Requeue, broker.Modified, broker.Fail, broker.ModifiedFailed, broker.Abandon, broker.Ack}
	for where, want := range map[string]string{
		"4.2.5 classic": "000000", "4.2.5 quorum": "000012", "4.3.5 classic": "000123", "4.3.5 quorum": "000123",
	} {
		release, kind, _ := strings.Cut(where, " ")
		_, conn := engineOf(t, release)
		declare(t, conn, "q", text("x-queue-type", kind))
		publish(t, conn, "", "q")
		ch := brokertest.Must(conn.(*Conn).GetChannel())
		got := ""
		for i, verdict := range verdicts {
			d, _, err := ch.Get("q", false)
			must(t, err)
			header := convert.Delivered(*d).Header
			got += fmt.Sprint(header.DeliveryCount)
			if header.FirstAcquirer != (i == 0) {
				t.Errorf("%s: delivery %d has %+v", where, i, header)
			}
			must(t, ch.Settle(d.Tag, false, verdict))
		}
		if got != want {
			t.Errorf("%s: the counts are %s, want %s", where, got, want)
		}
	}
}

func TestAConsumerCanSetTheNextDeliveryOn43(t *testing.T) {
	for release, want := range map[string]time.Duration{"4.2.5": 0, "4.3.5": time.Minute} {
		e, conn := engineOf(t, release)
		declare(t, conn, "q", text("x-queue-type", "quorum"))
		publish(t, conn, "", "q")
		at := amqp10.Timestamp(e.clock.now.add(time.Minute) / instant(time.Millisecond))
		brokertest.Must(modifyNext(t, conn, "q", broker.Modification{Annotations: oneAnnotation(convert.DeliveryTime, at)}))
		if e.vhosts["/"].queues["q"].ready.length == 1 != (want == 0) || e.Advance(2*want) != want {
			t.Errorf("%s: it did not wait %v", release, want)
		}
		wantReady(t, e, "q", 1)
	}
}

func TestAnnotationsAreCountedAndBounded(t *testing.T) {
	e, conn := stoppedEngine(t)
	declare(t, conn, "q", text("x-queue-type", "quorum"))
	must(t, brokertest.Wrap(t, conn).Send(original(amqp10.Properties{})).Err)
	large := amqp10.List{make(amqp10.Binary, maxAnnotations*2/3)}
	brokertest.Must(modifyNext(t, conn, "q", broker.Modification{Annotations: oneAnnotation("x-a", large)}))
	if _, err := modifyNext(t, conn, "q", broker.Modification{Annotations: oneAnnotation("x-b", large)}); err == nil {
		t.Error("the annotations grew beyond their limit")
	}
	if e.memory < maxAnnotations*2/3 || e.memory > 2*maxAnnotations {
		t.Errorf("it weighs %d", e.memory)
	}
	settleNext(t, conn, broker.Ack)
	if e.memory != 0 {
		t.Errorf("%d bytes are still counted", e.memory)
	}
}

func TestMaxLengthBytesCountsTheBareMessage(t *testing.T) {
	e, conn := stoppedEngine(t)
	m := original(amqp10.Properties{})
	declare(t, conn, "q", number("x-max-length-bytes", 3*len(m.Original.Bare)-1))
	for range 4 {
		must(t, brokertest.Wrap(t, conn).Send(m).Err)
	}
	wantReady(t, e, "q", 2)
}

func TestAUserIDThat091CannotHoldIsRefused(t *testing.T) {
	_, conn := stoppedEngine(t)
	declare(t, conn, "q")
	if err := brokertest.Wrap(t, conn).Send(original(amqp10.Properties{UserID: []byte("admin\x00")})).Err; err == nil {
		t.Error("it was accepted")
	}
}

func TestADeadLetterKeyEndsTheRoutingByCC(t *testing.T) {
	e, conn := stoppedEngine(t)
	declare(t, conn, "copy")
	declare(t, conn, "first", number("x-max-length", 0), text("x-dead-letter-exchange", ""), text("x-dead-letter-routing-key", "q"))
	declare(t, conn, "q", text("x-dead-letter-exchange", ""))
	cc := broker.Table{{Name: "CC", Value: broker.Array{broker.String("copy")}}}
	must(t, brokertest.Wrap(t, conn).Send(&broker.Message{RoutingKey: "first", Properties: broker.Properties{Headers: cc}}).Err)
	settleNext(t, conn, broker.Reject)
	wantReady(t, e, "copy", 1)
}

func TestAQuorumQueueCountsOnFromADeadLettersFailures(t *testing.T) {
	for release, want := range map[string][]string{
		"4.2.5": {"x-delivery-count=2", "x-delivery-count=1"},
		"4.3.5": {"x-acquired-count=2 x-delivery-count=2", "x-acquired-count=1 x-delivery-count=2"},
	} {
		_, conn := engineOf(t, release)
		declare(t, conn, "first", text("x-queue-type", "quorum"), text("x-dead-letter-exchange", ""), text("x-dead-letter-routing-key", "q"))
		declare(t, conn, "q", text("x-queue-type", "quorum"))
		publish(t, conn, "", "first")
		brokertest.Must(modifyNext(t, conn, "first", broker.Modification{Failed: true}))
		brokertest.Must(modifyNext(t, conn, "first", broker.Modification{Failed: true, UndeliverableHere: true}))
		for _, counts := range want {
			d := brokertest.Must(modifyNext(t, conn, "q", broker.Modification{}))
			got := slices.DeleteFunc(slices.Clone(d.Headers), func(f broker.Field) bool { return !strings.HasSuffix(f.Name, "-count") })
			if !broker.Equivalent(got, tableOf(counts)) || !d.Redelivered || d.Failures() != 2 {
				t.Errorf("%s: got %v in %+v, want %s", release, got, d, counts)
			}
		}
	}
}
