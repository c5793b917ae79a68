//go:build !windows

package session_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
)

// endsIn7 chooses m7, m17, m27 and so on.
const endsIn7 = `.body | endswith("7")`

const whereEndsIn7 = " --where '" + endsIn7 + "'"

func without(bodies []string, taken ...string) []string {
	return slices.DeleteFunc(slices.Clone(bodies), func(body string) bool { return slices.Contains(taken, body) })
}

func wantShown(t *testing.T, output string, want ...string) {
	t.Helper()
	if shown := shownIn(output); !slices.Equal(shown, want) {
		t.Fatalf("it showed %v, want %v:\n%.2000s", shown, want, output)
	}
}

// onBothKinds runs a check on a classic queue and on a quorum queue.
func onBothKinds(check func(t *testing.T, r route, kind amqp.Table)) func(*testing.T, route, string) {
	return func(t *testing.T, r route, _ string) {
		t.Run("classic", func(t *testing.T) { check(t, r, nil) })
		t.Run("quorum", func(t *testing.T) { check(t, r, quorumQueue) })
	}
}

// subscribeAtPrompt opens the prompt, and subscribes to a queue while that is empty.
func (r route) subscribeAtPrompt(t *testing.T, q sharedQueue, flags string) *shelltest.Terminal {
	v := shelltest.OpenTerminal(t, 200, 50, r.on...).Types("subscribe " + q.destination + flags + "\r")
	if !r.hasAPI() && !r.overAMQP() && !strings.Contains(flags, "--count") {
		v.Shows("Drain it?").Types("y\r")
	}
	return v.Shows("subscribed sub-1")
}

// choosingCases hold on every route.
var choosingCases = map[string]func(t *testing.T, r route, config string){
	"one command's filter takes only what it shows": onBothKinds(func(t *testing.T, r route, kind amqp.Table) {
		q := r.queue(t, 300, kind)
		got := r.run("", "subscribe", q.destination, "--where", endsIn7, "--count", "3", "--allow-redelivery").Want(t, 0)
		wantShown(t, got.Text, "m7", "m17", "m27")
		q.holds(without(numbered(0, 300), "m7", "m17", "m27")...)
	}),
	"what a filter passes over goes back while the prompt stays open": onBothKinds(func(t *testing.T, r route, kind amqp.Table) {
		q := r.queue(t, 300, kind)
		v := r.subscribeAtPrompt(t, q, whereEndsIn7+" --count 2 --allow-redelivery").Shows("unsubscribed sub-1")
		wantShown(t, v.Output(), "m7", "m17")
		q.holds(without(numbered(0, 300), "m7", "m17")...)
		v.Types("exit\r").Exits(0)
	}),
	"a filter keeps the order of what has come back before": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 40, quorumQueue)
		r.wear(q, 30, 1)
		r.run("subscribe "+q.destination+whereEndsIn7+" --count 1 --allow-redelivery\nexpect message --within 20s\nsleep 100ms").Want(t, 0, "unsubscribed")
		q.holds(without(numbered(0, 40), "m7")...)
	},
	"a filter loses no last delivery": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 10, quorumQueue)
		r.wear(q, 10, 20)
		r.run("subscribe "+q.destination+` --where '.body == "m9"' --allow-redelivery`+"\nexpect message --within 20s\nunsubscribe sub-1").
			Want(t, 0, "no delivery left")
		q.holds(numbered(0, 9)...)
	},
	"a filter on a quorum queue needs consent": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 10, quorumQueue)
		r.run("subscribe "+q.destination+whereEndsIn7).Want(t, 3, "spend a delivery", "--allow-redelivery")
		if q.holds(numbered(0, 10)...)[0].Redelivered {
			t.Fatal("m0 has spent a delivery")
		}
	},
	"a filter says when it can pass over no more": onBothKinds(func(t *testing.T, r route, kind amqp.Table) {
		q := r.queue(t, 9, kind)
		v := shelltest.OpenTerminal(t, 200, 50, r.on...)
		v.Types("subscribe " + q.destination + whereEndsIn7 + " --ack client-individual --prefetch 4 --allow-redelivery\r")
		v.Shows("has passed over 4 messages, which is all that it can hold").Types("exit\r").Exits(0)
		q.holds(numbered(0, 9)...)
	}),
	"no ACK covers what a filter has passed over": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 9, nil)
		r.run("subscribe "+q.destination+whereEndsIn7+" --ack client").Want(t, 2, "use --ack client-individual")
		r.run("subscribe "+q.destination+whereEndsIn7+" --ack client-individual\nexpect message\nack").Want(t, 0)
		q.holds(without(numbered(0, 9), "m7")...)
	},
	"copies that a filter passes over do not fill the prefetch": func(t *testing.T, r route, _ string) {
		topic := "/topic/" + r.queue(t, 0, nil).name
		r.run(fmt.Sprintf("subscribe %s%s --ack client-individual --prefetch 1\nsend %[1]s m0 --count 3\nsend %[1]s m7\nexpect message --body m7 --within 20s\nack",
			topic, whereEndsIn7)).Want(t, 0)
	},
	"a count takes no more, and ends the subscription": onBothKinds(func(t *testing.T, r route, kind amqp.Table) {
		q := r.queue(t, 200, kind)
		v := r.subscribeAtPrompt(t, q, " --count 120").Shows("unsubscribed sub-1")
		wantShown(t, v.Output(), numbered(0, 120)...)
		q.holds(numbered(120, 200)...)
		v.Types("exit\r").Exits(0)
	}),
	"a count waits for the verdicts": onBothKinds(func(t *testing.T, r route, kind amqp.Table) {
		q := r.queue(t, 9, kind)
		v := r.subscribeAtPrompt(t, q, " --count 2 --ack client-individual --allow-redelivery").Shows("  m1")
		v.Types("ack 1\r").Shows("acknowledged #1").Types("ack 2\r").Shows("unsubscribed sub-1")
		wantShown(t, v.Output(), "m0", "m1")
		// The last ACK makes room for a delivery. If that crosses the UNSUBSCRIBE, RabbitMQ's STOMP plugin holds it until the connection ends.
		if r.overAMQP() {
			q.await(func(s amqp.Queue) bool { return s.Messages == 7 })
		}
		v.Types("exit\r").Exits(0)
		q.holds(numbered(2, 9)...)
	}),
	"a test's count takes only what it expects": onBothKinds(func(t *testing.T, r route, kind amqp.Table) {
		q := r.queue(t, 9, kind)
		r.test(t, "subscribe "+q.destination+" --count 3 --allow-redelivery\nsleep 300ms\nexpect message --count 2").Want(t, 0)
		q.holds(numbered(2, 9)...)
	}),
	"what arrives while muted waits, and then is shown or goes back": onBothKinds(func(t *testing.T, r route, kind amqp.Table) {
		q := r.queue(t, 0, kind)
		v := r.subscribeAtPrompt(t, q, "").Types("mute sub-1 --allow-redelivery\r").Shows("wait for unmute")
		q.put(amqp.Publishing{}, numbered(0, 5)...)
		q.await(func(s amqp.Queue) bool { return s.Messages < 5 })
		v.Types("subscriptions\r").Shows("  muted")
		wantShown(t, v.Output())
		v.Types("unmute sub-1\r").Shows("  m4").Types("mute sub-1 --allow-redelivery\recho again${run}\r")
		v.Until("the echo", regexp.MustCompile(`again\w`).MatchString)
		q.put(amqp.Publishing{}, numbered(5, 150)...)
		q.await(func(s amqp.Queue) bool { return s.Messages < 145 })
		v.Types("unsubscribe sub-1\r").Shows("unsubscribed sub-1")
		wantShown(t, v.Output(), numbered(0, 5)...)
		q.holds(numbered(5, 150)...)
		v.Types("exit\r").Exits(0)
	}),
	"a mute on a quorum queue needs consent, and loses no last delivery": func(t *testing.T, r route, config string) {
		q := r.queue(t, 0, shelltest.QuorumWithLimit(0))
		r.run("subscribe "+q.destination+"\nmute sub-1").Want(t, 3, "spend a delivery", "--allow-redelivery")
		r.run(fmt.Sprintf("subscribe %s\nmute sub-1 --allow-redelivery\nsend %[1]s m0\nsleep 1s", q.destination)).Want(t, 0)
		// A STOMP server that cannot stop delivering leaves the copy in its file.
		for _, file := range q.spareFiles(config) {
			q.put(amqp.Publishing{}, slices.Collect(maps.Keys(shelltest.BodiesIn(t, file)))...)
		}
		q.holds("m0")
	},
	"the prompt holds a filter's flood back, and gives its time": func(t *testing.T, r route, _ string) {
		q := r.queue(t, 0, nil)
		v := r.subscribeAtPrompt(t, q, ` --where '.body != "m0"'`)
		q.put(amqp.Publishing{}, numbered(0, 3000)...)
		v.Shows("is slowed to").Shows("  m250").Types("unsubscribe sub-1\r").Shows("unsubscribed sub-1").Types("exit\r").Exits(0)
		shown := len(shownIn(v.Output()))
		wantShown(t, v.Output(), numbered(1, 1+shown)...)
		if shown == 2999 || !regexp.MustCompile(`\d\d:\d\d:\d\d\S* \S*#1\b`).MatchString(v.Output()) {
			t.Fatalf("it showed %d messages:\n%.2000s", shown, v.Output())
		}
		q.holds(append(numbered(0, 1), numbered(1+shown, 3000)...)...)
	},
}

func TestWhatIsNotShownStaysInItsQueue(t *testing.T) {
	checkAcknowledging(t, engineRoutes(t), choosingCases)
}

func TestAFilterThatFillsItsWindowSaysSo(t *testing.T) {
	shelltest.Run("send q m0 --count 10001\nsubscribe q"+whereEndsIn7+"\nsubscriptions\nunsubscribe sub-1\nexpect queue q ready=10001").
		Want(t, 0, "has passed over 10000 messages", "  full")
}

func TestAMuteAndACountOutlastALostConnection(t *testing.T) {
	r := engineRoutes(t)["amqp"]
	q := r.queue(t, 1, nil)
	proxy := shelltest.NewFaultProxy(t, r.owner, shelltest.Cut, "")
	v := shelltest.OpenTerminal(t, 200, 50, "-b", proxy.URL)
	v.Types("subscribe " + q.destination + " --count 3\r").Shows("  m0").Types("mute sub-1\r").Shows("wait for unmute")
	proxy.Strike(shelltest.Cut)
	v.Shows("was lost")
	proxy.Heal()
	v.Shows("went back to the queue")
	q.put(amqp.Publishing{}, numbered(1, 5)...)
	v.Types("subscriptions\r").Shows("  muted")
	wantShown(t, v.Output(), "m0")
	v.Types("unmute sub-1\r").Shows("unsubscribed sub-1").Types("exit\r").Exits(0)
	wantShown(t, v.Output(), "m0", "m0", "m1", "m2")
	q.holds(numbered(3, 5)...)
}

func TestACountTakesAgainWhatALostConnectionGaveBack(t *testing.T) {
	r := engineRoutes(t)["amqp"]
	q := r.queue(t, 3, nil)
	proxy := shelltest.NewFaultProxy(t, r.owner, shelltest.Cut, "")
	v := shelltest.OpenTerminal(t, 200, 50, "-b", proxy.URL)
	v.Types("subscribe " + q.destination + " --count 2 --ack client-individual\r").Shows("  m1")
	proxy.Strike(shelltest.Cut)
	v.Shows("was lost")
	proxy.Heal()
	v.Shows("#4 ").Types("ack all\r").Shows("unsubscribed sub-1").Types("exit\r").Exits(0)
	wantShown(t, v.Output(), "m0", "m1", "m0", "m1")
	q.holds("m2")
}

func TestOnlyAnAnswerThatIsCommittedTakesItsRequest(t *testing.T) {
	r := engineRoutes(t)["amqp"]
	q := r.queue(t, 0, nil)
	q.put(amqp.Publishing{ReplyTo: "nobody"}, "m0", "m1", "m2")
	r.test(t, "subscribe "+q.destination+"\nexpect message --body m2 --skip\nbegin\nanswer 1 no\nabort\nbegin\nanswer 2 yes\ncommit").Want(t, 0)
	q.holds("m0")
}

func TestTheEngineKeepsWhatIsNotShown(t *testing.T) {
	const fill = "send q m6\nsend q m7\nsend q m8\n"
	for script, want := range map[string][]string{
		fill + "subscribe q --count 1" + whereEndsIn7 + "\nexpect queue q ready=2 consumers=0":                          {"m7"},
		fill + "subscribe q --count 2\nexpect queue q ready=1 consumers=0\nexpect message sub-1 --count 2":              {"m6", "m7"},
		"subscribe q\nsend q m5\nmute sub-1\n" + fill + "unsubscribe sub-1\nexpect queue q ready=3":                     {"m5"},
		"subscribe q\nmute sub-1\n" + fill + "unmute sub-1\nunsubscribe sub-1\nexpect queue q ready=0":                  {"m6", "m7", "m8"},
		"subscribe q --count 2\nmute sub-1\n" + fill + "unmute sub-1\nexpect queue q ready=1 consumers=0":               {"m6", "m7"},
		"tap amq.topic --count 1" + whereEndsIn7 + "\nsend /topic/a m6\nsend /topic/a m7\nsend /topic/a m17\nsleep 1ms": {"m7"},
	} {
		wantShown(t, shelltest.Run(script).Want(t, 0).Text, want...)
	}
	shelltest.Run("subscribe q\nmute sub-1\nsend q x\nexpect none").Want(t, 1, "since it is muted")
}

func TestAMutedSubscriptionsCopiesAreKept(t *testing.T) {
	got := shelltest.Run("subscribe /topic/a\nmute sub-1\nsend /topic/a m1 --count 3\nunmute sub-1\nsend /topic/a m2\nexpect message --count 4")
	wantShown(t, got.Want(t, 0, "3 messages came meanwhile, #1 to #3").Text, "m2")
}

func TestShowPrintsAPartOrElseTheMessage(t *testing.T) {
	const script = "subscribe q --show .json.id\n" + `send q '{"id":"a b","rest":1}'` + "\n" + `send q '{"other":2}'` + "\nsend q plain"
	shelltest.Run(script).Want(t, 0, "/queue/q  a b\n", "--show finds nothing in #2", `  {"other":2}`, "  plain")
	shelltest.Run(script, "-o", "raw").Want(t, 0, "a b\n").Lacks(t, "rest")
	shelltest.Run(script, "-o", "json").Want(t, 0, `"shown":"a b"`)
	shelltest.Run(script+"\nshow 1", "-o", "raw").Want(t, 0, "rest")
}

func TestShowHidesAnotherProgramsToken(t *testing.T) {
	r := engineRoutes(t)["amqp"]
	q := r.queue(t, 0, nil)
	q.put(amqp.Publishing{Headers: amqp.Table{"authorization": "Bearer hunter22"}}, "amqp://ann:hunter33@host")
	r.run("", "subscribe", q.destination, "--count", "1", "--show", "[.headers.authorization, .body]").Want(t, 0, "***").Lacks(t, "hunter")
}
