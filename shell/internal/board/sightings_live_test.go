//go:build live

package board_test

import (
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"
)

// farAway returns a URL that leads to the same server, with so long a round trip.
func farAway(t *testing.T, url string, roundTrip time.Duration) string {
	listener := shelltest.OrFatal(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", shelltest.HostOf(url))
			if err != nil {
				_ = near.Close()
				continue
			}
			go copyLate(far, near, roundTrip/2)
			go copyLate(near, far, roundTrip/2)
		}
	}()
	return strings.Replace(url, shelltest.HostOf(url), listener.Addr().String(), 1)
}

func copyLate(to io.WriteCloser, from io.Reader, delay time.Duration) {
	type packet struct {
		bytes []byte
		due   time.Time
	}
	underWay := make(chan packet, 1024)
	go func() {
		defer close(underWay)
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			underWay <- packet{slices.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for p := range underWay {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.bytes) // A failure ends the other direction's read.
	}
	_ = to.Close()
}

// watchLive starts a shell with a board, and returns a viewer that has had its first answer.
func watchLive(t *testing.T, args []string, vhost string) (typist, *viewer) {
	shelltest.InFolder(t, "s.stomp", "echo done")
	u := startTyping(t, append([]string{"run", "--step", "s.stomp"}, args...)...)
	url := u.enter("watch --web\n", "http://")
	v := &viewer{t: t, vhost: vhost, get: func(path string) shelltest.Result {
		response, err := http.Get(url + path)
		shelltest.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		return shelltest.Result{Status: response.StatusCode, Text: string(shelltest.OrFatal(io.ReadAll(response.Body))(t))}
	}}
	v.ask()
	return u, v
}

func (v *viewer) until(what string, holds func() bool) {
	v.t.Helper()
	for deadline := time.Now().Add(shelltest.Patience); !holds(); v.ask() {
		if time.Now().After(deadline) {
			v.t.Fatalf("never %s: %v, in %s", what, v.tally(), v.scene["queues"])
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func TestLiveFiguresOfAFarBrokerAreFreshAndGiveTheirAge(t *testing.T) {
	near, vhost := shelltest.InOwnVhost(t)
	shelltest.Run("queue declare jobs", near...).Want(t, 0)
	far := slices.Clone(near)
	api := slices.Index(far, "--api") + 1
	far[api] = farAway(t, far[api], 150*time.Millisecond)
	_, v := watchLive(t, far, vhost)
	for sent := 1; sent <= 2; sent++ {
		shelltest.Run("send jobs work", near...).Want(t, 0)
		sentAt, oldest := time.Now().UnixMilli(), int64(0)
		v.until("the new count", func() bool {
			oldest = max(oldest, v.last.Now-v.last.SceneAt)
			isStale := v.queue("jobs").Ready < sent
			if isStale && v.last.SceneAt > sentAt {
				t.Fatalf("a count from before the send is said to be of %d ms after it", v.last.SceneAt-sentAt)
			}
			return !isStale
		})
		t.Logf("the count came after %d ms, and the greatest age that was given is %d ms", time.Now().UnixMilli()-sentAt, oldest)
	}
	v.until("the verdict", func() bool { return strings.Contains(v.queue("jobs").Trouble, "has no consumer") })
	if waiting := v.queue("jobs").Waiting; waiting != nil {
		t.Errorf("%v are said to wait, which cannot be known", waiting)
	}
}

func TestLiveSendsToTheShellsOwnSubscriptionAreOneRowEach(t *testing.T) {
	args, vhost := shelltest.InOwnVhost(t)
	u, v := watchLive(t, args, vhost)
	const loop = 200
	steps := "subscribe /queue/jobs\nsubscribe /topic/news\nsubscribe /topic/*\nsend jobs one\nsend /topic/news both\nsend jobs same --count 200\n" +
		"begin\nsend jobs never\nabort\nbegin\nsend jobs kept\ncommit\nexpect message --body kept\nsleep 100ms\necho fin ished\n"
	u.enter(steps, "fin ished")
	go func() { // Deliveries are printed, and so seen, only while there is a reader.
		for u.screen.Scan() {
			continue
		}
	}()
	v.until("every delivery", func() bool { return v.tally()["delivered"] == loop+4 })
	stories := map[int]string{}
	for _, m := range v.moves {
		stories[m.Number] += m.Label + " " + m.Kind + ", "
		if m.Kind == "published" && len(m.Queues) == 0 {
			t.Errorf("%+v has no route", m)
		}
	}
	rows := map[string]int{}
	for _, story := range stories {
		rows[story]++
	}
	for story, want := range map[string]int{
		"one published, one delivered, ":                   1,
		"both published, both delivered, both delivered, ": 1,
		"same published, same delivered, ":                 loop,
		"kept published, kept delivered, ":                 1,
	} {
		if rows[story] != want || len(stories) != loop+3 || v.missed > 0 {
			t.Fatalf("%v, and %d missed", rows, v.missed)
		}
	}
	v.detail(1).Want(t, 200, "it reached jobs", "delivered from jobs", "worked out from its topology")
}

func TestLiveARefusedSendEndsItsStory(t *testing.T) {
	args, vhost := shelltest.InOwnVhost(t)
	u, v := watchLive(t, args, vhost)
	u.enter("queue declare full x-max-length=0 x-overflow=reject-publish\nsend full m\necho fin ished\n", "fin ished")
	v.until("the refusal", func() bool { return v.tally()["dropped"] == 1 })
	v.detail(1).Want(t, 200, "the broker has refused it")
}

func TestLiveAProxysClientOfAMQP10IsOnTheBoard(t *testing.T) {
	args, vhost := shelltest.InOwnVhost(t)
	shelltest.Run("queue declare jobs", args...).Want(t, 0)
	u, v := watchLive(t, args, vhost)
	url := u.enter("proxy 0\n", "amqp://")
	go func() {
		for u.screen.Scan() {
			continue
		}
	}()
	shelltest.Run("subscribe /amq/queue/jobs\nsend /amq/queue/jobs one\nexpect message", "--protocol", "amqp10", "-b", url, "--vhost", vhost).Want(t, 0)
	v.until("the delivery", func() bool { return v.tally()["delivered"] == 1 })
	if len(v.moves) != 2 || v.moves[0].Kind != "published" || v.moves[0].Number != v.moves[1].Number {
		t.Errorf("the moves are %+v", v.moves)
	}
}
