//go:build !windows

package look_test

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
	"stompsh/shell/internal/shelltest"
)

func TestWatch(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenTerminal(t, 80, 24).Types(strings.ReplaceAll(tangle, "\n", "\r") + "listen --amqp 0\r").Shows("amqp://")
	url := regexp.MustCompile(`amqp://\S+`).FindString(v.Text())
	v.Types("watch\r").Shows("┣▶ *.eu  → [eu] █········· 1")
	shelltest.Run("send /exchange/orders/other stray", "-b", url).Want(t, 0)
	v.Shows("┗▶ alternate").Shows("├─ *.eu").Shows("latest: orders other → strays: stray")
	shelltest.Run("send /exchange/big/k held", "-b", url).Want(t, 0)
	v.Shows("latest: big k").Resize(80, 8)
	v.Shows("lines 1-4 of 8").Types("jj").Shows("lines 3-6 of 8").Resize(80, 24)
	v.Types("qecho back\r").Shows("#1 mine  /exchange/big/k  held").Shows("\nback").Types("watch\r").Shows("q leaves")
	_ = v.Process.Process.Signal(syscall.SIGTERM)
	v.Exits(143)
	v.Until("the first screen", func(string) bool { return strings.Count(v.Output(), "\x1b[?1049l") == 2 })
	shelltest.Run("watch").Want(t, 2, "needs a terminal")
}

func TestWatchOutlastsAnAPIThatStopsAnswering(t *testing.T) {
	t.Parallel()
	amqp, api := shelltest.ServeAsViewer(t, broker.Administrator)
	address := shelltest.OrFatal(url.Parse(api))(t)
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

	v := shelltest.OpenTerminal(t, 60, 24, "-b", amqp, "--api", address.String()).Types("queue declare early\rwatch\r").Shows("q leaves")
	silent.Store(true)
	v.Shows("these figures are").Types("qecho back\r").Shows("\nback")
	silent.Store(false)
	v.Types("watch\r").Shows("q leaves")
	silent.Store(true)
	v.Shows("these figures are")
	close(giveUp)
	v.Shows("trying again").Shows("Timeout")
	shelltest.Run("queue declare later", "-b", amqp).Want(t, 0)
	silent.Store(false)
	v.Shows("[later]")
	v.Until("no warning", func(text string) bool { return !strings.Contains(text, "these figures") })
}
