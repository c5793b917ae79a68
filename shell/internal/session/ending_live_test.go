//go:build live

package session_test

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"

	"github.com/tidwall/gjson"
)

// TestLiveReportsOfAnEndAreTrue ends each kind of subscription in each way, while it holds one unsettled message.
// It compares the report with what another connection then finds. An @ stands for a name that no other case has.
func TestLiveReportsOfAnEndAreTrue(t *testing.T) {
	const durable = "/topic/@ -H durable:true -H auto-delete:false"
	const named = durable + " -H x-queue-name:@"
	subscriptions := []string{
		"/topic/@", "/topic/@ -H auto-delete:false", "/topic/@ -H durable:true", "/topic/@ -H x-queue-name:@", durable, named,
		"/exchange/amq.topic/@", "/exchange/amq.topic/@ -H durable:true -H auto-delete:false",
		"/queue/@", "/queue/@ -H auto-delete:true", "/queue/@ -H exclusive:true", "/queue/@ -H durable:false", "/amq/queue/@",
	}
	vhost := "endings-" + rand.Text()
	shelltest.Run("vhost declare "+vhost, shelltest.WithAPI(t, "AMQP")...).Want(t, 0)
	t.Cleanup(func() { shelltest.Run("vhost delete "+vhost, shelltest.WithAPI(t, "AMQP")...).Want(t, 0) })
	other := strings.TrimSuffix(shelltest.Live(t, "AMQP"), "/") + "/" + vhost
	transports := map[string][]string{
		"stomp": {"-b", shelltest.Live(t, "STOMP")}, "stomp and api": shelltest.WithAPI(t, "STOMP"),
		"amqp": {"-b", shelltest.Live(t, "AMQP")}, "amqp and api": shelltest.WithAPI(t, "AMQP"),
	}
	for transport, on := range transports {
		for _, subscription := range subscriptions {
			endings := []string{"unsubscribe s", "disconnect"}
			if subscription == durable || subscription == named {
				endings = append(endings, "unsubscribe s -H durable:true", "unsubscribe s -H persistent:true -H x-queue-name:@", "crash")
			}
			for _, ending := range endings {
				t.Run(transport+" "+subscription+" "+ending, func(t *testing.T) {
					t.Parallel()
					checkEnding(t, slices.Concat(on, []string{"--vhost", vhost}), other, subscription, ending)
				})
			}
		}
	}
}

func checkEnding(t *testing.T, on []string, other, subscription, ending string) {
	name := "end" + rand.Text()
	destination := strings.Fields(subscription)[0]
	if strings.HasPrefix(destination, "/amq/") {
		shelltest.Run("queue declare "+name+" --auto-delete", "-b", other).Want(t, 0)
	}
	// Whether a second message is routed shows whether the queue is still there, even if it has no known name.
	script := fmt.Sprintf("subscribe %s --id s --ack client --allow-deletion\nsend %s x\nexpect message\n%s\nsleep 300ms\n", subscription, destination, ending)
	script = strings.ReplaceAll(script, "@", name) + "connect other " + other + "\n"
	probe := "send /amq/queue/" + name
	if strings.Contains(destination, "topic") {
		probe = "send /topic/" + name
	}
	output := shelltest.Run(script+"@other "+probe+" probe", append(slices.Clip(on), "-o", "json")...).Text
	sent := shelltest.EventsOf(output, "sent")
	if len(sent) != 2 {
		t.Fatal(output)
	}
	stays := sent[1].Get("unrouted").Int() == 0

	report := slices.Concat(shelltest.EventsOf(output, "unsubscribed"), shelltest.EventsOf(output, "disconnected"))[0]
	count := func(field string) int64 { return report.Get(field).Int() }
	saysDeleted := report.Get("deleted").Bool() || count("deleted_queues.#") > 0 || count("discarded") > 0
	unsure := report.Get("may_be_deleted").Bool() || count("may_be_discarded") > 0
	switch {
	case unsure && (saysDeleted || count("requeued") > 0 && report.Get("type").Str == "disconnected"),
		unsure && slices.Contains(on, shelltest.Live(t, "API")),
		!unsure && saysDeleted == stays,
		!unsure && !stays && count("requeued") > 0,
		!stays && report.Get("discarded").Type == gjson.Number && !unsure && count("discarded") != 1,
		!unsure && stays && report.Get("type").Str == "disconnected" && count("requeued") != 1:
		t.Errorf("the queue stays: %v, but the report is %s", stays, report.Raw)
	}
}

func TestLiveAClosedSubscriptionGetsNoPublishNacked(t *testing.T) {
	const round = `connect listener
@listener subscribe /topic/${run}.#
@listener disconnect
@main send /topic/${run}.a x --count 20
`
	shelltest.Run(strings.Repeat(round, 100), "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
}
