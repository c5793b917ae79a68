package server

import (
	"strings"
	"testing"

	"stompsh/gateway/broker/brokertest"
)

func TestTheAPIRefusesStrangers(t *testing.T) {
	t.Parallel()
	s := startServer(t, Options{HTTP: "0"})
	for _, c := range []struct {
		line    string
		headers []string
		status  int
	}{
		{"guest GET overview", nil, 200},
		{"guest GET overview", []string{"Host", "localhost:1"}, 200},
		{"nobody GET overview", nil, 401},
		{" GET overview", nil, 401},
		{"guest GET overview", []string{"Host", "rebound.example.com"}, 403},
		{"guest GET users", []string{"Sec-Fetch-Site", "cross-site"}, 403},
		{"guest GET users", []string{"Sec-Fetch-Site", "same-site"}, 403},
		{"guest PUT queues/%2F/q {}", []string{"Origin", "https://example.com"}, 403},
		{"guest PUT queues/%2F/q " + strings.Repeat(" ", 25<<20), []string{"Expect", "100-continue"}, 413},
		{`guest PUT queues/%2F/q {"durable": 5}`, nil, 400},
	} {
		if status, body := brokertest.CallAPI(t, s.HTTPURL(), c.line, c.headers...); status != c.status {
			t.Errorf("%.40s with %v: %d %v", c.line, c.headers, status, body)
		}
	}
}
