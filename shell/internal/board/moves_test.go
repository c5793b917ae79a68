package board_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/board"
	"stompsh/shell/internal/shelltest"
)

func wantTally(t *testing.T, v *viewer, want map[string]int) {
	t.Helper()
	if got := v.tally(); !maps.Equal(got, want) || v.missed != 0 {
		t.Errorf("got %v with %d missed, want %v", got, v.missed, want)
	}
}

// take gets one message, and settles it unless verdict is nil.
func take(t *testing.T, from broker.Fetcher, verdict *broker.Verdict) {
	t.Helper()
	d := shelltest.OrFatal(from.Next(t.Context()))(t)
	if verdict != nil {
		shelltest.NoError(t, from.Settle(d.Tag, false, *verdict))
	}
}

func TestABurstToThirtyWorkersIsWholeOnEveryBoard(t *testing.T) {
	const workers, burst = 30, 200
	var setUp strings.Builder
	for n := range workers {
		fmt.Fprintf(&setUp, "queue declare q%d\nbind amq.fanout q%[1]d\n", n)
	}
	inClassroom(t, setUp.String(), func(t *testing.T, c classroom) {
		other := newViewer(t, board.New(c.Hub.Current.Target, nil), administrator, "/").catchUp()
		viewers := []*viewer{c.open(), c.open(), other}
		c.Run(fmt.Sprint("send /exchange/amq.fanout news --count ", burst))
		for n := range workers {
			from := shelltest.OrFatal(c.connect("worker").Fetch(t.Context(), fmt.Sprint("q", n)))(t)
			for range burst {
				take(t, from, new(broker.Ack))
			}
		}
		for _, v := range viewers {
			wantTally(t, v.catchUp(), map[string]int{"published": burst, "delivered": workers * burst, "acked": workers * burst})
			for i, m := range v.moves {
				if m.Seq != i+1 {
					t.Fatalf("move %d has the seq %d", i+1, m.Seq)
				}
			}
		}
	})
}

func TestAPageThatOpensLateGetsTheNewestMovesOfAnyVhost(t *testing.T) {
	inClassroom(t, "vhost declare ann\nvhost use ann\nqueue declare q", func(t *testing.T, c classroom) {
		const bursts, burst = 30, 200
		for n := range bursts {
			c.Run(fmt.Sprintf("send q burst-%d --count %d", n+1, burst))
			time.Sleep(time.Second)
		}
		v := newViewer(t, c.board, administrator, "ann").catchUp()
		if last := v.moves[len(v.moves)-1]; last.Label != "burst-30" || last.Seq != bursts*burst || len(v.moves)+v.missed != bursts*burst {
			t.Errorf("%d moves and %d missed, up to %+v", len(v.moves), v.missed, last)
		}
		if moves := c.open().moves; len(moves) > 0 {
			t.Errorf("another vhost has %d of them", len(moves))
		}
	})
}

func TestARequeueStormIsFolded(t *testing.T) {
	inClassroom(t, "queue declare q\nsend q earlier\nqueue purge q\nsend q poison", func(t *testing.T, c classroom) {
		const requeues = 30_000
		v := c.open()
		from := shelltest.OrFatal(c.connect("worker").Fetch(t.Context(), "q"))(t)
		for n := range requeues {
			take(t, from, new(broker.Requeue))
			time.Sleep(100 * time.Microsecond)
			if n%2500 == 0 {
				v.ask()
			}
		}
		if during := v.tally()["requeued"]; during < requeues/2 {
			t.Errorf("only %d requeues were shown while the storm lasted", during)
		}
		c.Run("queue purge q\nsend q later")
		wantTally(t, v.catchUp(), map[string]int{"published": 3, "purged": 2, "delivered": requeues, "requeued": requeues})
		if n := len(v.moves); n > 40 || v.moves[n-2].Kind != "purged" || v.moves[n-1].Label != "later" {
			t.Errorf("%d moves end with %+v", n, v.moves[n-2:])
		}
		v.detail(v.moves[2].Number).Want(t, 200, "requeued in q by worker, ", " times", "purged from q")
	})
}

func TestAFloodIsSampledAndWhatIsLeftOutIsCounted(t *testing.T) {
	inClassroom(t, "queue declare q\nqueue declare quiet", func(t *testing.T, c classroom) {
		const rounds, perRound = 20, 3000
		attentive, absent := c.open(), c.open()
		from := shelltest.OrFatal(c.connect("worker").Fetch(t.Context(), "q"))(t)
		flooder := c.connect("flooder")
		for range rounds {
			for range perRound {
				flooder.Publish(t.Context(), &broker.Message{RoutingKey: "q"}, func(broker.Outcome) {})
				take(t, from, new(broker.Ack))
			}
			c.Run("send quiet by-hand")
			time.Sleep(time.Second)
			attentive.ask()
		}
		for _, v := range []*viewer{attentive.catchUp(), absent.catchUp()} {
			if all := rounds * (3*perRound + 1); len(v.moves)+v.missed != all || v.missed == 0 {
				t.Errorf("%d moves and %d missed, of %d", len(v.moves), v.missed, all)
			}
		}
		kinds := attentive.tally()
		if kinds["published"] != kinds["acked"]+rounds || kinds["delivered"] != kinds["acked"] {
			t.Errorf("the sample should have whole stories, and each message that was sent by hand: %v", kinds)
		}
	})
}

func TestAnswersStaySmallInAFloodOfLargeMoves(t *testing.T) {
	var setUp strings.Builder
	for n := range 100 {
		fmt.Fprintf(&setUp, "bind amq.fanout q k%d note=%s\n", n, strings.Repeat("<", 100))
	}
	inClassroom(t, "queue declare q\n"+setUp.String(), func(t *testing.T, c classroom) {
		const sent, maxAnswer = 200, 2300 << 10
		early := c.open()
		c.Run(fmt.Sprintf("send /exchange/amq.fanout %s --count %d", strings.Repeat("<", 5000), sent))
		time.Sleep(time.Second)
		late := newViewer(t, c.board, administrator, "/")
		for _, v := range []*viewer{early, late} {
			if size := v.ask(); size > maxAnswer || len(v.moves) == sent {
				t.Errorf("%d moves in %d bytes", len(v.moves), size)
			}
		}
		wantTally(t, early.catchUp(), map[string]int{"published": sent})
		if late.last.LastMove != sent || len(late.moves)+late.missed != sent {
			t.Errorf("a new page got %d up to %d, and %d missed", len(late.moves), late.last.LastMove, late.missed)
		}
		for _, query := range []string{"after=-1", "after=18446744073709551615", "after=x&version=.-1", "unrecorded=99&after=0", "vhost=none"} {
			if size := len(early.get("board/state?"+query).Want(t, 200).Text); size > maxAnswer {
				t.Errorf("%s: %d bytes", query, size)
			}
		}
	})
}

func TestMovesWaitForTheSceneOnlyIfTheyMayNameSomethingNew(t *testing.T) {
	inClassroom(t, "queue declare old\nsend old first", func(t *testing.T, c classroom) {
		v := c.open()
		c.Run("send old second")
		if v.ask(); len(v.last.Moves) != 1 {
			t.Errorf("%d moves came at once", len(v.last.Moves))
		}
		c.Run("queue declare new\nsend new third")
		for len(v.moves) < 3 {
			v.ask()
			time.Sleep(time.Millisecond)
		}
		if v.queue("new").Ready != 1 {
			t.Errorf("a move has come before its queue: %s", v.scene["queues"])
		}
	})
}

func TestAJobGoesToAWorkerThatDiesAndComesBack(t *testing.T) {
	inClassroom(t, "queue declare jobs\nsend jobs one\nsend jobs two", func(t *testing.T, c classroom) {
		worker := c.connect("doomed")
		take(t, shelltest.OrFatal(worker.Fetch(t.Context(), "jobs"))(t), nil)
		shelltest.NoError(t, worker.Close(t.Context()))
		var got []string
		for _, m := range c.open().moves {
			got = append(got, fmt.Sprint(m.Label, " ", m.Kind, " ", m.Client, " ", m.Counts["jobs"], m.Reason))
		}
		want := []string{
			"one published main {1 0}", "two published main {2 0}",
			"one delivered doomed {1 1}", "one requeued doomed {2 0}its consumer has gone",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}

func TestEveryStoryHasAnEnd(t *testing.T) {
	const dead = "queue declare dead\nbind amq.fanout dead\n"
	for steps, want := range map[string]string{
		"queue declare q\nsend q m\nqueue purge q":                                                     "published purged",
		"queue declare q\nsend q m\nqueue delete q":                                                    "published dropped",
		"queue declare q x-message-ttl=10\nsend q m\nsleep 1s":                                         "published expired dropped",
		"queue declare q x-max-length=1\nsend q m\nsend q other":                                       "published dropped",
		"queue declare q x-max-length=0 x-overflow=reject-publish\nsend q m":                           "published dropped",
		"queue declare q\nsend q m -H persistent:false\nrestart":                                       "published dropped",
		"subscribe q --ack client\nsend q m\nexpect message\nack":                                      "published delivered acked",
		"subscribe q --ack client\nsend q m\nexpect message\nnack --no-requeue":                        "published delivered rejected dropped",
		dead + "queue declare q x-message-ttl=1 x-dead-letter-exchange=amq.fanout\nsend q m\nsleep 1s": "published expired dead-lettered",
	} {
		inClassroom(t, "", func(t *testing.T, c classroom) {
			err := c.Try(steps)
			v := c.open()
			var kinds []string
			var counts struct{ Ready, Unacked int }
			for _, m := range v.moves {
				if m.Label == "m" {
					kinds = append(kinds, m.Kind)
				}
				counts = m.Counts["q"]
			}
			if got := strings.Join(kinds, " "); got != want {
				t.Errorf("%q: %s, want %s (%v)", steps, got, want, err)
			}
			if q := v.queue("q"); counts.Ready != q.Ready || counts.Unacked != q.Unacked {
				t.Errorf("%q: the last move has the counts %v, and the scene %+v", steps, counts, q)
			}
		})
	}
}

func TestAMoveHasTheAlternateThatWasTaken(t *testing.T) {
	setUp := "exchange declare spare fanout\nexchange declare x topic alternate-exchange=spare\nqueue declare q\nbind spare q\nsend /exchange/x/k m"
	inClassroom(t, setUp, func(t *testing.T, c classroom) {
		v := c.open()
		if got := fmt.Sprint(v.moves[0].Links); got != "[{exchange:spare queue:q binding} {exchange:x exchange:spare alternate}]" {
			t.Error(got)
		}
		v.detail(1).Want(t, 200, "through the alternate spare; it reached q")
	})
}
