package clients

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/finding"
)

// talk plays both ends of a session of AMQP 1.0, which has one link to the queue q.
type talk struct{ *client }

func startTalk(m *Monitor, publishes bool) talk {
	t := talk{newClient(m, &Watch{}, wiretap.AMQP, "127.0.0.1:1")}
	t.Listening(wiretap.ToBroker, true)
	queue := amqp10.Terminus{Address: "/queues/q"}
	for _, d := range []wiretap.Direction{wiretap.ToBroker, wiretap.ToClient} {
		t.Bytes(d, []byte(amqp10.ProtocolHeader))
		begin := &amqp10.Begin{RemoteChannel: amqp10.Optional[uint16]{Present: d == wiretap.ToClient}}
		t.say(d, &amqp10.Open{}, begin, &amqp10.Attach{
			IsReceiver: publishes == (d == wiretap.ToClient), Source: &amqp10.Source{Terminus: queue}, Target: &amqp10.Target{Terminus: queue},
		})
	}
	return t
}

func (t talk) say(d wiretap.Direction, performatives ...amqp10.Performative) {
	var w amqp10.Writer
	for _, p := range performatives {
		if transfer, isTransfer := p.(*amqp10.Transfer); isTransfer {
			w.Transfer(0, transfer, nil, amqp10.AppendData(nil, []byte("m")), math.MaxInt32)
		} else {
			w.Frame(0, p)
		}
	}
	t.Bytes(d, w.Bytes)
}

func (t talk) transfer(d wiretap.Direction, first uint32, count int) {
	for i := range uint32(count) {
		t.say(d, &amqp10.Transfer{DeliveryID: amqp10.Some(first + i)})
	}
}

func outcome(kind amqp10.Descriptor, first, last uint32) *amqp10.Disposition {
	return &amqp10.Disposition{IsReceiver: true, First: first, Last: amqp10.Some(last), Settled: true, State: amqp10.State{Kind: kind}}
}

func (t talk) give(counted, credit uint32, drain bool) {
	t.say(wiretap.ToBroker, &amqp10.Flow{Handle: amqp10.Some[uint32](0), DeliveryCount: amqp10.Some(counted), LinkCredit: amqp10.Some(credit), Drain: drain})
}

func TestOutcomesAreCountedAcrossTheEndOfTheIDs(t *testing.T) {
	m := unattended()
	c := startTalk(m, true)
	c.transfer(wiretap.ToBroker, 0, 1)
	c.say(wiretap.ToClient, outcome(amqp10.Accepted, 0, 0))
	before := c.held
	c.transfer(wiretap.ToBroker, math.MaxUint32-1, 6)
	c.say(wiretap.ToClient, outcome(amqp10.Accepted, 2, 3), outcome(amqp10.Released, math.MaxUint32, 1), outcome(amqp10.Accepted, math.MaxUint32-1, math.MaxUint32-1))
	if got := m.Summary().Findings; len(got) != 1 || got[0].Code != finding.Unrouted || got[0].Count != 3 || c.held != before {
		t.Errorf("got %v, and %d bytes are left", got, c.held-before)
	}
}

func TestAReceiverIsFoundOnlyInTheTroubleThatItIsIn(t *testing.T) {
	for name, c := range map[string]struct {
		play func(talk)
		want finding.Code
	}{
		"never gives credit": {func(talk) {}, finding.NoCredit},
		"waits with credit":  {func(c talk) { c.give(0, 5, false) }, ""},
		"takes it back":      {func(c talk) { c.give(0, 5, false); c.give(0, 0, false) }, ""},
		"does not renew it": {func(c talk) {
			c.give(0, 2, false)
			c.transfer(wiretap.ToClient, math.MaxUint32, 2)
			c.say(wiretap.ToBroker, outcome(amqp10.Accepted, math.MaxUint32, 0))
		}, finding.NoCredit},
		"pulls": {func(c talk) {
			c.give(0, 1, true)
			c.transfer(wiretap.ToClient, 0, 1)
			c.say(wiretap.ToBroker, outcome(amqp10.Accepted, 0, math.MaxUint32))
		}, ""},
		"holds all":  {func(c talk) { c.give(0, 2, false); c.transfer(wiretap.ToClient, 0, 2) }, finding.PrefetchFull},
		"holds some": {func(c talk) { c.give(0, 5, false); c.transfer(wiretap.ToClient, 0, 2) }, ""},
		"renews and holds": {func(c talk) {
			for n := range uint32(3) {
				c.give(n, 2, false)
				c.transfer(wiretap.ToClient, n, 1)
			}
		}, finding.NeverSettled},
		"is behind a stall": {func(c talk) { c.Listening(wiretap.ToBroker, false) }, ""},
	} {
		m := unattended()
		talk := startTalk(m, false)
		c.play(talk)
		now := time.Now()
		talk.checkPrefetch(now)
		talk.checkPrefetch(now.Add(stuckAfter - 1))
		early := m.Summary().Findings
		talk.checkPrefetch(now.Add(stuckAfter))
		got := slices.Concat(m.Summary().Findings, []event.Finding{{}})
		if len(early) > 0 || got[0].Code != c.want || len(got) > 2 {
			t.Errorf("one that %s: got %v early and %v in all, want %q", name, early, got, c.want)
		}
	}
}

func TestAnEndedSessionLeavesOnlyItsQueueAndRoute(t *testing.T) {
	for publishes, d := range map[bool]wiretap.Direction{true: wiretap.ToBroker, false: wiretap.ToClient} {
		c := startTalk(unattended(), publishes)
		c.transfer(d, 0, 3)
		c.say(wiretap.ToBroker, &amqp10.End{})
		want := bytesOf([]string{"q"})
		if publishes {
			want += bytesOf([]string{"q", "/queue/q"})
		}
		if c.held != want || len(c.subscriptions) > 0 {
			t.Errorf("%d bytes and %d subscriptions are left, want %d bytes", c.held, len(c.subscriptions), want)
		}
	}
}

func TestLargeFieldsCountTowardsTheBacklog(t *testing.T) {
	m := unattended()
	c := startTalk(m, true)
	c.watch.Keep = true
	large := &amqp10.Flow{Properties: amqp10.Map{}.With("a", amqp10.String(strings.Repeat("x", maxBacklogBytes/4)))}
	c.say(wiretap.ToBroker, slices.Repeat([]amqp10.Performative{large}, 5)...)
	if m.backlog.skipped != 1 {
		t.Errorf("%d frames were skipped", m.backlog.skipped)
	}
}

func FuzzAMQP10Rules(f *testing.F) {
	var w amqp10.Writer
	w.Transfer(0, &amqp10.Transfer{DeliveryID: amqp10.Some[uint32](1)}, nil, amqp10.AppendData(nil, []byte("m")), math.MaxInt32)
	sent := slices.Clone(w.Bytes)
	w.Bytes = nil
	for _, p := range []amqp10.Performative{
		&amqp10.Flow{Handle: amqp10.Some[uint32](0), LinkCredit: amqp10.Some[uint32](1)}, outcome(amqp10.Released, 0, 1),
		&amqp10.Attach{Name: "b", Source: &amqp10.Source{}}, &amqp10.Detach{Error: amqp10.Fail(amqp10.NotFound, "no")}, &amqp10.End{},
	} {
		w.Frame(0, p)
	}
	f.Add(true, sent, w.Bytes)
	f.Add(false, sent, w.Bytes)
	f.Fuzz(func(t *testing.T, publishes bool, sent, answered []byte) {
		c := startTalk(unattended(), publishes)
		c.watch.Keep = true
		d := wiretap.ToClient
		if publishes {
			d = wiretap.ToBroker
		}
		c.Bytes(d, sent)
		c.Bytes(1-d, answered)
		c.Bytes(d, answered)
		c.checkPrefetch(time.Now())
		c.Closed(nil)
		if c.held < 0 {
			t.Errorf("%d bytes are counted", c.held)
		}
	})
}
