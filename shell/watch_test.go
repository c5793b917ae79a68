//go:build !windows

package shell

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"stompsh/gateway/broker"
)

func TestWatch(t *testing.T) {
	v := openTerminal(t, 80, 24).types(strings.ReplaceAll(tangle, "\n", "\r") + "listen --amqp 0\r").shows("amqp://")
	url := regexp.MustCompile(`amqp://\S+`).FindString(v.text())
	v.types("watch\r").shows("┣▶ *.eu  → [eu] █········· 1")
	stompsh("send /exchange/orders/other stray", "-b", url).want(t, 0)
	v.shows("┗▶ alternate").shows("├─ *.eu").shows("latest: orders other → strays: stray")
	stompsh("send /exchange/big/k held", "-b", url).want(t, 0)
	v.shows("latest: big k").resize(80, 8)
	v.shows("lines 1-4 of 8").types("jj").shows("lines 3-6 of 8").resize(80, 24)
	v.types("qecho back\r").shows("#1 mine  /exchange/big/k  held").shows("\nback").types("watch\r").shows("q leaves")
	_ = v.process.Process.Signal(syscall.SIGTERM)
	v.exits(143)
	v.until("the first screen", func(string) bool { return strings.Count(v.output(), "\x1b[?1049l") == 2 })
	stompsh("watch").want(t, 2, "needs a terminal")
}

func TestWatchOutlastsAnAPIThatStopsAnswering(t *testing.T) {
	amqp, api := serveAsViewer(t, broker.Administrator)
	address := orFatal(url.Parse(api))(t)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address.Host})
	var silent atomic.Bool
	giveUp := make(chan struct{})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !silent.Load() {
			forward.ServeHTTP(w, r)
			return
		}
		select {
		case <-giveUp:
			w.WriteHeader(http.StatusGatewayTimeout)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(front.Close)
	address.Host = front.Listener.Addr().String()

	v := openTerminal(t, 60, 24, "-b", amqp, "--api", address.String()).types("queue declare early\rwatch\r").shows("q leaves")
	silent.Store(true)
	v.shows("these figures are").types("qecho back\r").shows("\nback")
	silent.Store(false)
	v.types("watch\r").shows("q leaves")
	silent.Store(true)
	v.shows("these figures are")
	close(giveUp)
	v.shows("trying again").shows("Timeout")
	stompsh("queue declare later", "-b", amqp).want(t, 0)
	silent.Store(false)
	v.shows("[later]")
	v.until("no warning", func(text string) bool { return !strings.Contains(text, "these figures") })
}
