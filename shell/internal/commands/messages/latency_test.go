package messages_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// slowTenth has requests 1 to 9 answered at once, and the tenth after 3 s on the engine's clock.
const slowTenth = `exchange declare ask topic
queue declare work
queue declare slow x-message-ttl=3000 x-dead-letter-exchange= x-dead-letter-routing-key=work
for n in 1 2 3 4 5 6 7 8 9
  bind ask work ${n}
end
bind ask slow 10
reply work
`

func TestRequestsAreTimed(t *testing.T) {
	const run = slowTenth + "request /exchange/ask/${counter} ${uuid} --count 10 "
	got := shelltest.Run(run+"--p90 1s").Want(t, 0, "10 requests answered: min 0ms, median 0ms, p90 0ms, p95 3000ms, p99 3000ms, max 3000ms")
	got.Lacks(t, "#1 ", "#20 ")
	if n := strings.Count(got.Text, "routed to"); n != 1 {
		t.Errorf("%d sends were reported, want 1", n)
	}
	shelltest.Run(run+"--p95 1s").Want(t, 1, "a p95 of at most 1s", "3000ms")
	shelltest.Run(run+"--timeout 2s --p50 1s").Want(t, 1, "none within 2s", "request 10 of 10").Lacks(t, "median")
	shelltest.Run(run, "-o", "json").Want(t, 0,
		`{"type":"latency","connection":"main","count":10,"min_ms":0,"p50_ms":0,"p90_ms":0,"p95_ms":3000,"p99_ms":3000,"max_ms":3000}`)
}

func TestEachTimedRequestIsItsOwn(t *testing.T) {
	shelltest.Run(`reply /queue/r
request r ${uuid} --count 2
expect message
set body ${message.body}
set id ${message.header.correlation-id}
expect message --where '.body != "${body}" and .headers["correlation-id"] != "${id}"'
request r later`).Want(t, 0, "later")
	shelltest.Run("reply /queue/r\nrequest r x --count 2 -H correlation-id:7").Want(t, 2, "of its own")
	shelltest.Run("reply /queue/r\nrequest r ${uuid} --count 2 -H correlation-id:7").Want(t, 2, "of its own")
	shelltest.Run("request r x --p95 1s").Want(t, 2, "--p95 needs --count")
	shelltest.Run("request r x --count 0").Want(t, 2, "at least 1")
}
