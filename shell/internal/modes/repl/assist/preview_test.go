package assist_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/modes/repl/assist"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/shelltest"
	"stompsh/shell/internal/text/wording"
)

const shop = `
exchange declare shop topic
exchange declare idle direct
queue declare billing
queue declare audit
bind shop billing orders.*.paid
bind shop audit orders.#
bind amq.headers audit x-match=all region=eu
send /exchange/shop/orders.eu.paid x
send /exchange/shop/orders.us.paid x
send /exchange/shop/orders.eu.new x
send /exchange/amq.headers x -H region:eu
send /exchange/amq.headers x -H region:us
set region eu
`

var shopPreviews = map[string]string{
	"send /exchange/shop/orders.eu.paid":                         "→ audit, billing",
	`request /exchange/shop/orders.eu {"a": `:                    "→ audit",
	"pub /exchange/shop/orders.${region}.paid -H id:${uuid}":     "→ audit, billing",
	"send /exchange/shop/orders.${uuid}":                         "",
	"send /exchange/shop/order.eu":                               `→ no queue; nearest: audit by orders.#; word 1 is "order", not "orders"`,
	"send /exchange/idle/k":                                      "→ no queue; idle has no binding",
	"send /exchange/shp/k":                                       "there is no exchange shp; did you mean shop?",
	"send billing":                                               "→ billing",
	"send biling":                                                "→ biling, a new queue; did you mean billing?",
	"send /amq/queue/biling":                                     "there is no queue biling; did you mean billing?",
	"send /exchange/amq.headers -H region:eu":                    "→ audit",
	"send /exchange/amq.headers -H region:${uuid}":               "→ it depends on the headers, which amq.headers reads",
	"SEND destination:/exchange/amq.headers region:eu -- body":   "→ audit",
	"SEND\ndestination: /exchange/amq.headers\nregion: eu":       "→ audit",
	"SEND\nexchange:shop\ndestination:orders.x\n\nbody":          "→ audit",
	"explain shop orders.a":                                      "→ audit",
	"explain idle":                                               "→ no queue; idle has no binding",
	"move audit /exchange/shop/orders.a.paid":                    "→ audit, billing",
	"move audit nowhere":                                         "there is no queue nowhere",
	"move audit nowhere --to-broker b":                           "",
	"bind shop audit orders.eu.*":                                "← 2 of 3 keys seen: orders.eu.new, orders.eu.paid",
	"bind shop audit refunds":                                    "← 0 of 3 keys seen",
	"bind shop audit ":                                           "",
	"bind shop adit k":                                           "there is no queue adit; did you mean audit?",
	"bind shop idle k":                                           "idle is an exchange, so this needs --to-exchange",
	"bind amq.headers audit region=us":                           "← 1 of 2 sets of headers seen",
	"tap shop *.us.*":                                            "← 1 of 3 keys seen: orders.us.paid",
	"tap amq.fanout":                                             "← every message of amq.fanout, whatever its key",
	"subscribe /topic/a.#":                                       "← topic exchange amq.topic; this shell has seen none of its messages yet",
	"SUBSCRIBE\ndestination:\nexchange:shop\nrouting_key:*.us.#": "← 1 of 3 keys seen: orders.us.paid",
	"subscribe audit":                                            "← audit",
	"subscribe fresh":                                            "← fresh, a new queue",
	`send $'\e[2J'`:                                              `→ \x1b[2J, a new queue`,
	"queue delete audit\nsend audit":                             "",
	"for region in a b\nsend ${region}":                          "",
	"for n in a b\nsend audit x\nsend billing":                   "→ billing",
	"queue purge audit":                                          "",
	"send ":                                                      "",
}

// onEachPath runs a test on the engine itself, and through AMQP and the management API.
func onEachPath(t *testing.T, test func(t *testing.T, connect string)) {
	t.Run("engine", func(t *testing.T) { test(t, "") })
	t.Run("API", func(t *testing.T) { test(t, connectTo(shelltest.StartBroker(t))) })
}

func connectTo(b shelltest.Broker) string {
	return fmt.Sprintf("connect live %s --api %s\nuse live\nqueues\n", b.AMQP, b.API)
}

func TestPreview(t *testing.T) { onEachPath(t, testPreview) }

func testPreview(t *testing.T, connect string) {
	withPrompt(t, connect+shop, func(p prompt) {
		p.previews(shopPreviews)
		p.offers(map[string]string{"queue purge b": "billing", "explain shop orders.*": "orders.*.paid"})
		p.run("unbind shop audit orders.#\nqueue declare biling")
		p.previews(map[string]string{"send /exchange/shop/orders.eu.paid": "→ billing", "send biling": "→ biling"})
	})
}

func TestPreviewAgreesWithExplain(t *testing.T) {
	for seed := range uint64(shelltest.Rounds(8, 100)) {
		onEachPath(t, func(t *testing.T, connect string) { testAgreement(t, connect, seed) })
	}
}

func testAgreement(t *testing.T, connect string, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	exchange := func() string { return pick("x0", "x1", "x2", "x3") }
	var setUp strings.Builder
	for i := range 4 {
		alternate := pick("", "", " alternate-exchange="+exchange())
		fmt.Fprintf(&setUp, "exchange declare x%d %s%s\nqueue declare q%[1]d\n", i, pick("topic", "topic", "direct", "fanout", "headers"), alternate)
	}
	for range 9 {
		to := pick("q0", "q1", "q2", "q3", exchange()+" --to-exchange")
		fmt.Fprintf(&setUp, "bind %s %s %s.%s h=%s --allow-diversion\n", exchange(), to, pick("a", "b", "*", "#"), pick("a", "b", "*", "#"), pick("y", "z"))
	}
	withPrompt(t, connect+setUp.String(), func(p prompt) {
		for range 30 {
			x, key, header := exchange(), pick("a", "b")+pick("", ".a", ".b", ".a.b"), "h:"+pick("y", "z", "w")
			explain := fmt.Sprintf("explain %s %s -H %s", x, key, header)
			p.Run(explain)
			var want string
			for _, e := range p.Events {
				if route, is := e.(event.Explanation); is {
					want = "→ " + wording.Fold(slices.Sorted(slices.Values(route.Queues)), 4) + wording.If(len(route.Queues) == 0, "no queue")
				}
			}
			destination := "/exchange/" + x + "/" + key
			for _, text := range []string{explain, "send " + destination + " x -H " + header, "SEND\ndestination:" + destination + "\n" + header} {
				if got, _, _ := strings.Cut(p.Preview(t.Context(), text), ";"); got != want {
					t.Fatalf("seed %d: the preview of %q is %q, but explain gives %q, after:\n%s", seed, text, got, want, &setUp)
				}
			}
		}
	})
}

func TestPreviewChangesNothing(t *testing.T) {
	uuidAfter := func(typed string) (uuid string) {
		withPrompt(t, "", func(p prompt) {
			p.Variables.SetRun("same")
			p.Preview(t.Context(), typed)
			p.tab(typed + " ${uu")
			if p.Hub.Current.IsOpen() {
				t.Errorf("typing %q has opened the connection", typed)
			}
			p.run("set id ${uuid}")
			uuid = p.Variables.All()["id"]
		})
		return uuid
	}
	if plain, previewed := uuidAfter(""), uuidAfter("send q -H id:${uuid}"); plain != previewed {
		t.Errorf("${uuid} is %s after a preview, and otherwise %s", previewed, plain)
	}
}

func TestPreviewSaysNothingWithoutTheAPI(t *testing.T) {
	withPrompt(t, "connect live "+shelltest.StartBroker(t).AMQP+"\nuse live\nqueue declare mine\nbind amq.topic mine k --allow-diversion", func(p prompt) {
		p.previews(map[string]string{"send /topic/other": "", "send /amq/queue/theirs": "", "bind theirs mine k": ""})
		p.offers(map[string]string{"queue purge m": "mine", "send /topic/": "/topic/k"})
	})
}

func TestTypingMakesNoRequestForEachKey(t *testing.T) {
	b := shelltest.StartBroker(t)
	api := shelltest.OrFatal(url.Parse(b.API))(t)
	var requests atomic.Int32
	var broken atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(api)
	counter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if broken.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	defer counter.Close()
	b.API = counter.URL
	withPrompt(t, connectTo(b)+shop, func(p prompt) {
		requests.Store(0)
		for _, text := range []string{"send /exchange/shop/orders.eu.paid hello", "send billing hello", "bind shop audit orders.*"} {
			for i := range len(text) {
				p.Preview(t.Context(), text[:i+1])
			}
		}
		p.Settle()
		// These are the queues' names, the exchanges with both kinds of policy, and those again with the bindings of shop.
		if got := requests.Load(); got != 8 {
			t.Errorf("typing made %d requests, want 8", got)
		}
		broken.Store(true)
		p.Expire()
		p.previews(map[string]string{"send /exchange/shop/other": "", "send /amq/queue/billing": ""})
	})
}

// BenchmarkPreview also reports how much of each call is spent on the session's goroutine.
func BenchmarkPreview(b *testing.B) {
	var setUp strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&setUp, "queue declare q%d\nbind amq.topic q%[1]d tenant.%[1]d.#\n", i)
	}
	setUp.WriteString("subscribe /topic/news.#\nsend /topic/news.a x --count 20000\n")
	env := &interp.Env{Table: commands.Table()}
	address := shelltest.OrFatal(target.ParseAddress("embedded"))(b)
	script := shelltest.OrFatal(env.Table.NewLoader().Read(strings.NewReader(setUp.String()), "set-up", ""))(b)
	shelltest.NoError(b, env.WithSessionAt(address, link.Options{}, discard{}, func(s *interp.Session) error {
		shelltest.NoError(b, s.RunFile(b.Context(), script))
		var borrowed time.Duration
		a := assist.New(s, func(work func()) {
			began := time.Now()
			work()
			borrowed += time.Since(began)
		})
		defer a.Close()
		for name, text := range map[string]string{
			"route": "send /topic/tenant.7.x", "miss": "send /topic/tenants.7", "queue": "send q77x", "binding": "subscribe /topic/news.*",
		} {
			b.Run(name, func(b *testing.B) {
				borrowed = 0
				for b.Loop() {
					a.Preview(b.Context(), text)
				}
				b.ReportMetric(float64(borrowed.Nanoseconds())/float64(b.N), "session-ns/op")
			})
		}
		return nil
	}))
}

type discard struct{}

func (discard) Emit(event.Event) {}

func (discard) Flush() error { return nil }
