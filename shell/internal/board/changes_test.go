package board_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"stompsh/shell/internal/output/event"
)

// randomStep returns a step that may change the scene. It may also be refused.
func randomStep(dice *rand.Rand) string {
	steps := []string{
		"queue declare Q", "queue declare Q", "queue declare Q x-dead-letter-exchange=X", "queue delete Q",
		"exchange declare X topic", "exchange declare X fanout alternate-exchange=amq.fanout", "exchange delete X",
		"bind X Q K", "bind X Q K", "unbind X Q K", "bind amq.headers Q token=K",
		"send Q K", "send /exchange/X/K K --count 3", "queue purge Q",
		"subscribe /amq/queue/Q --ack client --prefetch 2 --id K", "unsubscribe K", "ack",
	}
	name := func(prefix string, among int) string { return fmt.Sprint(prefix, dice.IntN(among)) }
	return strings.NewReplacer("Q", name("q", 12), "X", name("x", 3), "K", name("k", 4)).Replace(steps[dice.IntN(len(steps))])
}

func TestApplyingTheChangesAlwaysGivesTheWholeScene(t *testing.T) {
	for seed := range uint64(4) {
		inClassroom(t, "", func(t *testing.T, c classroom) {
			dice := rand.New(rand.NewPCG(seed, 30))
			viewers := []*viewer{c.open(), c.open(), c.open()}
			changes, wholes := 0, 0
			for round := range 200 {
				for range dice.IntN(5) {
					_ = c.Try(randomStep(dice))
				}
				time.Sleep(time.Second)
				fresh := newViewer(t, c.board, administrator, "/")
				fresh.ask()
				for i, v := range viewers {
					if dice.IntN(1+i*i*8) > 0 {
						continue // The later viewers are ever further behind.
					}
					v.ask()
					changes += len(v.last.Changes)
					wholes += min(1, len(v.last.Scene))
					if got, want := fmt.Sprintf("%s", v.scene), fmt.Sprintf("%s", fresh.scene); got != want {
						t.Fatalf("seed %d, round %d, viewer %d:\n got %s\nwant %s", seed, round, i, got, want)
					}
				}
			}
			if changes < 100 || wholes == 0 {
				t.Errorf("seed %d has tried only %d changes and %d whole scenes", seed, changes, wholes)
			}
		})
	}
}

func TestABoardOfManyQueuesSendsOnlyWhatHasChanged(t *testing.T) {
	var setUp strings.Builder
	for n := range 1000 {
		fmt.Fprintf(&setUp, "queue declare q%d\n", n)
	}
	inClassroom(t, setUp.String(), func(t *testing.T, c classroom) {
		v := newViewer(t, c.board, administrator, "/")
		first, idle := v.ask(), 0
		for range 4 {
			time.Sleep(250 * time.Millisecond)
			idle += v.ask()
		}
		c.Run("send q500 hello")
		time.Sleep(250 * time.Millisecond)
		if changed := v.ask(); idle > first/100 || changed > first/100 || v.queue("q500").Ready != 1 {
			t.Errorf("%d bytes at first, %d in an idle second, and %d for one message", first, idle, changed)
		}
	})
}

func TestTroubleIsTheVerdictOfStatus(t *testing.T) {
	const setUp = `queue declare idle
queue declare unread
send unread m --count 3
queue declare dead
bind amq.fanout dead
queue declare full x-max-length=1 x-dead-letter-exchange=amq.fanout
send full m --count 2
`
	inClassroom(t, setUp, func(t *testing.T, c classroom) {
		time.Sleep(time.Minute)
		v := c.open()
		c.Run("status")
		attention := c.Events[0].(event.Status).Attention
		for _, d := range attention {
			if got := v.queue(d.Queue).Trouble; got != d.State+": "+d.Text {
				t.Errorf("%s: %q, where status has %+v", d.Queue, got, d)
			}
		}
		if idle := v.queue("idle"); len(attention) != 3 || idle.Trouble != "" || idle.Waiting == nil {
			t.Errorf("%d need attention, and the idle queue is %+v", len(attention), idle)
		}
	})
}

func TestAQueueShowsItsFirstMessagesInOrder(t *testing.T) {
	inClassroom(t, "queue declare q x-max-priority=5\nsend q low --count 1500\nsend q high -H priority:5", func(t *testing.T, c classroom) {
		v := c.open()
		line := v.queue("q").Waiting
		if got := fmt.Sprint(line[1:]); line[0].Label != "high" || got != "[{1 low} {2 low} {3 low} {4 low}]" {
			t.Errorf("%v are waiting", line)
		}
		v.detail(line[0].Number).Want(t, 200, "priority: 5", "its publish is not in the record")
	})
}
