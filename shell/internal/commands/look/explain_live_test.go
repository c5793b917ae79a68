//go:build live

package look_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/shelltest"

	"github.com/tidwall/gjson"
)

func TestLiveExplainAgreesWithActiveMQ(t *testing.T) {
	// An @ stands for a name that no other case has.
	for _, c := range []struct{ pattern, header, destination, want string }{
		{"/queue/@/>", "", "/queue/@/a", "false"},
		{"/queue/@.>", "", "/queue/@.a", "true"},
		{"/topic/@.>", "", "/topic/@", "true"},
		{"/topic/@.*.>", "", "/topic/@", "false"},
		{"/topic/@.*", "", "/topic/@.a/b", "true"},
		{"/topic/@.a*", "", "/topic/@.ab", "false"},
		{"/topic/@.#.*", "", "/topic/@.#.b", "true"},
		{"/topic/@", "", "/queue/@", "false"},
		{"@", "", "/queue/@", "true"},
		{"/topic/@.a,/topic/@.b", "", "/topic/@.b", "true"},
		{"/topic/@.a,@.b", "", "/topic/@.b", "false"},
		{"/topic/@.a,/queue/@.b", "", "/queue/@.b", "null"},
		{"/topic/@.b", "", "/queue/@.a,/topic/@.b", "true"},
		{"/topic/@.b", "", "/topic/@.a,@.b", "false"},
		{"/topic/@", "", "/topic/@?x=1", "true"},
		{"/queue/Consumer.A.VirtualTopic.@", "", "/topic/VirtualTopic.@", "true"},
		{"/queue/Consumer.A.VirtualTopic.@.>", "", "/topic/VirtualTopic.@.a", "true"},
		{"/queue/Consumer.A.VirtualTopic.@", "", "/topic/VirtualTopic.@.a", "false"},
		{"/temp-queue/@", "", "/temp-queue/@", "true"},
		{"/temp-topic/@.*", "", "/temp-topic/@.a", "false"},
		{"/topic/@", "activemq.noLocal:true", "/topic/@", "false"},
		{"/topic/@", "selector:region = 'eu'", "/topic/@", "null"},
		{"/topic/@", "selector:region = 'eu'", "/topic/@.a", "false"},
	} {
		word := func(text string) string { return `"` + strings.ReplaceAll(text, "@", "r${run}") + `"` }
		script := "subscribe " + word(c.pattern)
		if c.header != "" {
			script += " -H " + syntax.Quote(c.header)
		}
		script += fmt.Sprintf("\nexplain %s\nsend %[1]s x\n", word(c.destination))
		script += map[string]string{"true": "expect message", "false": "expect none"}[c.want]
		output := shelltest.Run(script, "-b", shelltest.Live(t, "ACTIVEMQ"), "-o", "json").Want(t, 0).Text
		row := shelltest.EventsOf(output, "reach")[0].Get("subscriptions.0")
		if row.Get("matches").Raw != c.want || row.Get("reason").Exists() != (c.want == "null") {
			t.Errorf("%s to %s: got %s, want %s", c.destination, c.pattern, row.Raw, c.want)
		}
	}
	shelltest.Run("subscribe /queue/c${run} --id a\nsubscribe /queue/c${run} --id b\nexplain /queue/c${run}", "-b", shelltest.Live(t, "ACTIVEMQ")).
		Want(t, 0, "? /queue/c", "(a): it competes").Lacks(t, "✓")
}

// TestLiveExplainAgreesWithDeliveries builds random topologies, and checks explain against where RabbitMQ then puts each message.
func TestLiveExplainAgreesWithDeliveries(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		exchange := func() string { return fmt.Sprintf("x%d-${run}", random.IntN(4)) }
		var script strings.Builder
		for i := range 4 {
			fmt.Fprintf(&script, "exchange declare x%d-${run} %s %s\nqueue declare q%[1]d-${run} --exclusive\nsubscribe q%[1]d-${run}\n",
				i, pick("topic", "topic", "direct", "fanout", "headers"), pick("", "alternate-exchange="+exchange()))
		}
		for range 12 {
			fmt.Fprintf(&script, "bind %s %s '%s' %s\n", exchange(), pick(fmt.Sprintf("q%d-${run}", random.IntN(4)), fmt.Sprintf("q%d-${run}", random.IntN(4)), exchange()+" --to-exchange"),
				pick("a", "a.b", "a.*", "#.b", "", "*.#.c"), pick("", "h=1", "x-match=any h:=1 i=1"))
		}
		for n := range 15 {
			x, key, header := exchange(), pick("a", "a.b", "", "a.b.c", "b"), pick("", "-H h:1", "-H h:=1", "-H i:1")
			fmt.Fprintf(&script, "explain %s '%s' %s\nsend /exchange/%[1]s/%[2]s %[4]d %[3]s\n", x, key, header, n)
		}
		for i := range 4 {
			fmt.Fprintf(&script, "send q%d-${run} end\nexpect message sub-%d --skip --body end\nexchange delete x%[1]d-${run}\n", i, i+1)
		}
		var explained []string
		delivered := make([][]string, 15)
		for line := range strings.Lines(shelltest.Run(script.String(), append(shelltest.WithAPI(t, "AMQP"), "-o", "json")...).Want(t, 0).Text) {
			switch e := gjson.Parse(line); {
			case e.Get("type").Str == "explanation":
				var queues []string
				for _, q := range e.Get("queues").Array() {
					queues = append(queues, fmt.Sprint("sub-", q.Str[1]-'0'+1))
				}
				explained = append(explained, fmt.Sprint(slices.Sorted(slices.Values(queues))))
			case e.Get("type").Str == "message" && e.Get("body").Str != "end":
				delivered[e.Get("body").Int()] = append(delivered[e.Get("body").Int()], e.Get("subscription").Str)
			}
		}
		for n, subs := range delivered {
			slices.Sort(subs)
			if fmt.Sprint(subs) != explained[n] {
				t.Fatalf("seed %d, message %d went to %v, but explain said %s:\n%s", seed, n, subs, explained[n], &script)
			}
		}
	}
}
