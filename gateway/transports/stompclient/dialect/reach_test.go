package dialect

import (
	"strings"
	"testing"

	"stompsh/frames"
)

// marks returns ✓, ✗ or ? for each subscription, which is a destination and then headers, with spaces between.
func marks(d Dialect, destination string, subscriptions ...string) (all string) {
	var subscribers []Subscriber
	for _, written := range subscriptions {
		var h frames.Headers
		for field := range strings.FieldsSeq("destination:" + written) {
			name, value, _ := strings.Cut(field, ":")
			h.Add(name, value)
		}
		subscribers = append(subscribers, Subscriber{Headers: h, OnSender: true})
	}
	for _, verdict := range d.Reach(subscribers, destination) {
		switch {
		case verdict.Unknown != "":
			all += "?"
		case verdict.Reaches:
			all += "✓"
		default:
			all += "✗"
		}
	}
	return all
}

func TestReachIsTheServersAnswerOrUnknown(t *testing.T) {
	for _, c := range []struct {
		dialect                          Dialect
		destination, subscriptions, want string
	}{
		{ActiveMQ, "/queue/a/b", "/queue/a/> | /queue/* | /topic/*", "✗✓✗"},
		{ActiveMQ, "/topic/a.b", "/topic/a.> selector:x=1 | /topic/b.> selector:x=1 | /topic/>.b", "?✗?"},
		{ActiveMQ, "q", "/queue/q | q | q browser:true", "??✗"},
		{ActiveMQ, "/topic/VirtualTopic.t", "/queue/Consumer.a.VirtualTopic.t | /queue/Consumer.b.VirtualTopic.t | /queue/t", "✓✓✗"},
		{Spring, "/topic/room/7", `/topic/room/{id} | /topic/room/{id:\d{2}} | /topic/room/[7] | /topic//room/? | /topic/room/7/`, "✓✗✗✓✗"},
		{Spring, "/topic/7", "/topic/{id:(?=7).} | /topic/* selector:true | /**", "???"},
		{Spring, "/app/hello", "/app/hello | /topic/greetings", "??"},
		{Artemis, "/topic/a.b", "/topic/a.# | /topic/# | /topic/b.#", "✓?✗"},
	} {
		if got := marks(c.dialect, c.destination, strings.Split(c.subscriptions, " | ")...); got != c.want {
			t.Errorf("%s: %s to %s: got %s, want %s", c.dialect.Name, c.destination, c.subscriptions, got, c.want)
		}
	}
}
