package clients

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/text/wording"
)

// Request is something that a client asked of its broker, in brief.
type Request struct {
	// Name is a command or a method, and Target the destination, queue or exchange that it names.
	Name, Target string
	// Arguments and ExchangeType are those of a declare.
	Arguments    broker.Table
	ExchangeType string

	receipt string
}

// requestOf takes a method, or a management request.
func requestOf(f *wiretap.Frame) Request {
	return Request{
		Name:         f.Name,
		Target:       cmp.Or(f.Text("queue"), f.Text("exchange"), f.Text("destination"), f.Text("virtual-host")),
		Arguments:    f.Table("arguments"),
		ExchangeType: f.Text("type"),
	}
}

func (r Request) String() string { return strings.TrimSpace(r.Name + " " + r.Target) }

// refuse reports a refusal. certain is false if the request is only the latest before it.
func (c *client) refuse(refusal *broker.Refusal, request Request, certain bool) {
	c.wasRefused = true
	reason := strings.TrimRight(refusal.Error(), ". ")
	text := fmt.Sprintf("the broker refused %s: %s", request, reason)
	if !certain {
		text = fmt.Sprintf("the broker sent an error%s: %s", after(request), reason)
	}
	advisor, vhost := c.watch.Advisor, c.vhost
	c.observe(observation{
		code:   finding.Refused,
		about:  fmt.Sprint(request, refusal.Code, refusal.Title),
		text:   text,
		advice: func(ctx context.Context) []string { return advisor.Refusal(ctx, vhost, refusal, request) },
	})
}

func after(request Request) string { return wording.If(request.Name != "", " after %s", request) }

// closedByBroker reports a close that the client did not ask for, unless a refusal has explained it.
func (c *client) closedByBroker(how string) {
	if c.leaving || c.wasRefused || c.untracked || !c.greeted {
		return
	}
	c.wasRefused = true
	request := c.rules.lastRequest()
	hint := "its log may say why"
	switch request.Name {
	case "connection.start-ok":
		hint = "that is how it answers a wrong user name or password"
	case "open":
		if !c.brokerGreeted {
			hint = "that is how it answers a vhost that is missing, or closed to the user"
		}
	}
	c.find(finding.Refused, how, "the broker closed the connection%s, %s; %s", after(request), how, hint)
}

// checkUpgrade reports an HTTP answer that opens no WebSocket. upgrading is whether the request asked for one.
func (c *client) checkUpgrade(response *wiretap.Frame, upgrading bool) {
	status := int(response.Number("status"))
	if !upgrading || status == http.StatusSwitchingProtocols {
		return
	}
	hint := "check the path: RabbitMQ's is /ws"
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		hint = "check the token or cookie, and whether the server allows the page's origin"
	}
	c.find(finding.Refused, fmt.Sprint(status), "the server answered the WebSocket's upgrade with HTTP %d %s, which a browser shows only as 1006; %s",
		status, http.StatusText(status), hint)
}
