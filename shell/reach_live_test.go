//go:build live

package shell_test

import (
	"fmt"
	"strings"
	"testing"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/shelltest"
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
