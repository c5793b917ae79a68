package engine

import (
	"runtime"
	"strings"
	"testing"
	"weak"

	"stompsh/gateway/broker"
)

func openChannel(t *testing.T, conn broker.Conn) *Channel {
	ch, err := conn.(*Conn).GetChannel()
	must(t, err)
	return ch
}

func TestEmptyAcksInATransactionAreNotKept(t *testing.T) {
	_, conn := stoppedEngine(t)
	ch := openChannel(t, conn)
	must(t, ch.Postpone(0, true, broker.Ack))
	if len(ch.postponed) != 0 {
		t.Errorf("%d settlements are kept, want none", len(ch.postponed))
	}
}

func TestADeletedQueueCountsUntilItsMessagesAreSettled(t *testing.T) {
	e, conn := stoppedEngine(t)
	without := e.topologyMemory
	declare(t, conn, "q")
	with := e.topologyMemory
	publish(t, conn, "", "q")
	ch := openChannel(t, conn)
	d, _, err := ch.Get("q", false)
	must(t, err)
	_, err = conn.DeleteQueue(t.Context(), "q", broker.Condition{})
	must(t, err)
	if e.topologyMemory != with {
		t.Errorf("before the ack, %d bytes are counted, want %d", e.topologyMemory, with)
	}
	must(t, ch.Settle(d.Tag, false, broker.Ack))
	if e.topologyMemory != without {
		t.Errorf("after the ack, %d bytes are counted, want %d", e.topologyMemory, without)
	}
}

func TestUncountedConsumersKeepNoArguments(t *testing.T) {
	_, conn := stoppedEngine(t)
	declare(t, conn, "q")
	publish(t, conn, "", "q")
	ch := openChannel(t, conn)
	arguments := broker.Table{text("note", "large")}
	must(t, ch.Consume(broker.Consumption{Queue: "q", Tag: "a", Arguments: arguments}, false, func() {}))
	must(t, ch.Cancel("a"))
	if kept := ch.unacked.items[0].consumer.Arguments; kept != nil {
		t.Errorf("a cancelled consumer keeps %v", kept)
	}
	must(t, ch.Consume(broker.Consumption{Queue: broker.DirectReplyTo, Arguments: arguments}, true, func() {}))
	if kept := ch.replyConsumer.Arguments; kept != nil {
		t.Errorf("a consumer of direct replies keeps %v", kept)
	}
}

func TestRetentionFreesAStreamsUnackedMessage(t *testing.T) {
	e, conn := stoppedEngine(t)
	declare(t, conn, "s",
		text("x-queue-type", "stream"), number("x-max-length-bytes", 1), number("x-stream-max-segment-size-bytes", 1))
	var last lastTag
	consumer, err := conn.Consume(t.Context(), broker.Consumption{Queue: "s", Prefetch: 10}, &last)
	must(t, err)
	publish(t, conn, "", "s")
	first := weak.Make(e.vhosts["/"].queues["s"].log.entries[0].message)
	publish(t, conn, "", "s")
	runtime.GC()
	if first.Value() != nil {
		t.Error("the first message is still in memory")
	}
	must(t, consumer.Settle(last.tag, true, broker.Reject))
	wantReady(t, e, "s", 1)
}

func TestAVhostsNameCounts(t *testing.T) {
	view := New(Options{StopClock: true, MaxMemory: 1}).View("/")
	half := strings.Repeat("v", minTopologyMemory/2)
	_, err := view.DeclareVhost(t.Context(), broker.Vhost{Name: half + "1"})
	must(t, err)
	_, err = view.DeclareVhost(t.Context(), broker.Vhost{Name: half + "2"})
	if broker.CodeOf(err) != broker.ResourceError {
		t.Errorf("got %v, want a resource error", err)
	}
}
