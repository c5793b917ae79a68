package engine

import (
	"testing"
	"time"

	"stompsh/gateway/broker"
)

// settleNext gets the next message of q and settles it. It returns the message's headers.
func settleNext(t *testing.T, conn broker.Conn, verdict broker.Verdict) broker.Table {
	t.Helper()
	ch, err := conn.(*Conn).GetChannel()
	must(t, err)
	defer ch.Close()
	d, _, err := ch.Get("q", false)
	if d == nil {
		t.Fatalf("no message is ready: %v", err)
	}
	must(t, ch.Settle(d.Tag, false, verdict))
	return d.Headers
}

func TestHowLongARetryWaits(t *testing.T) {
	verdicts := []broker.Verdict{broker.Requeue, broker.Fail, broker.Fail, broker.Requeue, broker.Fail}
	for policy, seconds := range map[string][]time.Duration{
		"delayed-retry-type=all delayed-retry-min=2000 delayed-retry-max=5000":      {2, 2, 4, 4, 5},
		"delayed-retry-type=failed delayed-retry-min=2000":                          {0, 2, 2, 0, 2},
		"delayed-retry-type=returned delayed-retry-min=2000 delayed-retry-max=5000": {2, 0, 0, 4, 0},
		"delayed-retry-type=all delayed-retry-min=2000 delivery-limit=-1":           {0, 2, 2, 0, 2},
		"delayed-retry-type=disabled delayed-retry-min=2000":                        {0, 0, 0, 0, 0},
	} {
		e, conn := engineOf(t, "4.3.5")
		must(t, setPolicy(t, e, policy, false))
		declare(t, conn, "q", text("x-queue-type", "quorum"))
		publish(t, conn, "", "q")
		for i, verdict := range verdicts {
			settleNext(t, conn, verdict)
			if waited := e.Advance(seconds[i] * time.Second * 2); waited != seconds[i]*time.Second {
				t.Errorf("%s: return %d waited %v, want %d s", policy, i+1, waited, seconds[i])
			}
			wantReady(t, e, "q", 1)
		}
	}
}

func TestOnlyFailedDeliveriesCountOn43(t *testing.T) {
	e, conn := engineOf(t, "4.3.5")
	declare(t, conn, "q", tableOf("x-queue-type=quorum x-delivery-limit=1")...)
	publish(t, conn, "", "q")
	for _, step := range []struct {
		headers string
		verdict broker.Verdict
	}{
		{"", broker.Requeue},
		{"x-acquired-count=1", broker.Fail},
		{"x-acquired-count=2 x-delivery-count=1", broker.Requeue},
		{"x-acquired-count=3 x-delivery-count=1", broker.Fail},
	} {
		if got := settleNext(t, conn, step.verdict); !broker.Equivalent(got, tableOf(step.headers)) {
			t.Errorf("the headers are %v, want %s", got, step.headers)
		}
	}
	wantReady(t, e, "q", 0)
}

func TestADelayedRetryOutlivesTheProcess(t *testing.T) {
	folder := t.TempDir()
	e, conn := openEngine(t, folder)
	declare(t, conn, "q", tableOf("x-queue-type=quorum x-delayed-retry-type=all x-delayed-retry-min=7200000")...)
	publish(t, conn, "", "q")
	settleNext(t, conn, broker.Requeue)
	must(t, e.Close())

	e, conn = openEngine(t, folder)
	pass(e, time.Hour)
	wantReady(t, e, "q", 0)
	pass(e, time.Hour+time.Minute)
	if got := settleNext(t, conn, broker.Ack); got.Get("x-acquired-count") != broker.Int(1) {
		t.Errorf("the headers are %v", got)
	}
	must(t, e.Close())
}
