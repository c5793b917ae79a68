package assist_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/shelltest"
)

func TestTabCompletesTheLanguage(t *testing.T) {
	withPrompt(t, "subscribe orders --id worker\nconnect other", func(p prompt) {
		p.offers(map[string]string{
			"unsu":                                 "unsubscribe",
			"pub":                                  "",
			"pub ord":                              "orders",
			"queue pur":                            "purge",
			"defer @main queue pur":                "purge",
			"@ot":                                  "@other",
			"@nobody send ord":                     "",
			"send q --cou":                         "--count",
			`send q {"a": "b --file c"} --cou`:     "--count",
			"send q {\n  \"a\": 1\n} --cou":        "--count",
			"send q 'a --cou":                      "",
			"send q -- --cou":                      "",
			"subscribe q --ack client-":            "client-individual",
			"subscribe q --ack=client-":            "--ack=client-individual",
			"exchange declare x fa":                "fanout",
			"send --count 2 /top":                  "/topic/",
			"SUBSCRIBE ack:a":                      "ack:auto",
			"SUBSCRIBE\nack: a":                    "auto",
			"SUBSCRIBE\nid:a\npref":                "prefetch-count:",
			"SEND\ndestination:/queue/o":           "/queue/orders",
			"SEND\ndestination:q\n\nunsu":          "",
			"SEND\ndestination:q\n\nbody\n^@\nuns": "unsubscribe",
			"# unsu":                               "",
			"@main unsubscribe w":                  "worker",
			"bind amq.topic orders x-m":            "",
			"bind amq.topic --to-exchange amq.f":   "amq.fanout",
			"queue purge q extra":                  "",
			"!echo ${ru":                           "",
			"queues | grep ${ru":                   "",
			"nonsense x":                           "",
			"queues | ord":                         "",
		})
		if len(p.tab("\t").Suggestions) != len(p.tab("").Suggestions) {
			t.Error("a pasted tab is not completed as an empty line is")
		}
	})
}

const traffic = `
exchange declare shop topic
queue declare audit
bind shop audit refunds.*
subscribe /exchange/shop/orders.# --id orders --ack client-individual
send /exchange/shop/orders.eu {"total": 5, "state": "new", "items": [{"sku": "a"}], "ship-to": {"city": "Oslo"}} -H region:eu
send /exchange/shop/orders.us {"total": 7, "state": "paid"} -H region:us
send /topic/unheard.of {"unheard": 1} -H colour:red
ack 1
set order {"id": 1, "lines": {"first": 2}}
`

func TestTabCompletesWhatTheShellHasSeen(t *testing.T) {
	withPrompt(t, traffic, func(p prompt) {
		p.offers(map[string]string{
			"send /exchange/sh":                      "/exchange/shop/",
			"send /exchange/shop/":                   "/exchange/shop/orders.us /exchange/shop/orders.eu /exchange/shop/orders.# /exchange/shop/refunds.*",
			"send /topic/":                           "/topic/unheard.of",
			"explain /topic/u":                       "/topic/unheard.of",
			"explain shop orders.e":                  "orders.eu",
			"bind shop audit r":                      "refunds.*",
			"tap shop orders.u":                      "orders.us",
			"SUBSCRIBE exchange:shop routing_key:re": "routing_key:refunds.*",
			"send q -H reg":                          "region:",
			"send q -H region:":                      "region:us region:eu",
			"send q -H colour:":                      "colour:red",
			"send q -H message-i":                    "",
			"SEND\nregion: e":                        "eu",
			"show ":                                  "2 1",
			"ack 1":                                  "",
			"nack 2":                                 "2",

			"peek q --where '.js":                               "json",
			"peek q --where '.json.":                            `state total items "ship-to" unheard`,
			"peek q --where '.json.total > 1 and .json.st":      "state",
			"peek q --where '.json.items[0].":                   "sku",
			"peek q --where '.json.items[] | select(.s":         "sku",
			`peek q --where '.json."ship-to".`:                  "city",
			`peek q --where ".json.sh`:                          `\"ship-to\"`,
			`peek q --where=.json.sh`:                           `'"ship-to"'`,
			`peek q --where '.json.state == "`:                  `"paid" "new"`,
			`peek q --where '.headers.region == "e`:             `"eu"`,
			`peek q --where '.body == "see .js`:                 "",
			"tally q --by .json.to":                             "total",
			"queues --where '.js":                               "",
			"expect message --json s":                           "state= ship-to.",
			"expect message --json ship-to.":                    "ship-to.city=",
			"move a b --set items.0.":                           "items.0.sku=",
			"send q ${or":                                       "${order}",
			"send q ${order.":                                   "${order.id} ${order.lines.",
			`send q {"id": "${uu`:                               "${uuid}",
			`send q "a ${sub.`:                                  "${sub.orders.queue}",
			"send q '${or":                                      "",
			"send q $${or":                                      "",
			`send q \${or`:                                      "",
			"peek q --where '.json.id == ${or":                  "${order}",
			"SEND\ndestination:q\n\nit's ${or":                  "${order}",
			"for city in a b\n  send q ${ci":                    "${city}",
			"send q ${message.":                                 "",
			"send /exchange/shop/orders.eu x -H region:${order": "${order}",
		})
		p.run("expect message --json total=5")
		p.offers(map[string]string{
			"echo ${message.json.to":   "${message.json.total}",
			"echo ${message.header.re": "${message.header.redelivered} ${message.header.region}",
		})
	})
}

func TestTabOffersNoSecret(t *testing.T) {
	const setUp = `
subscribe /topic/#
set password hunter2-hunter2
send /topic/a {"token": "tok-in-body", "auth": {"password": {"x": "deep-down"}}} -H authorization:bearer-abc123 -H note:${password}
send /topic/k.${password} x -H url:amqp://me:in-a-url@example.com
`
	withPrompt(t, setUp, func(p prompt) {
		p.offers(map[string]string{
			"send q -H authoriz":                        "authorization:",
			"send q -H authorization:":                  "",
			"send q -H note:":                           "",
			"send q -H url:":                            "",
			"send /topic/k":                             "",
			`peek q --where '.json.token == "`:          "",
			`peek q --where '.json.auth.password.x == `: "",
			`peek q --where '.headers.note == "`:        "",
			`peek q --where '.body == "`:                "",
		})
		p.previews(map[string]string{"send ${password}": "", "send hunter2-hunter2": "→ ***, a new queue"})
		if all := fmt.Sprint(p.tab("echo ${"), p.tab("show ")); strings.Contains(all, "hunter2") {
			t.Errorf("a secret is in the menu: %s", all)
		}
	})
}

var awkward = []string{
	"a b", "it's", `say "hi"`, "${x}", "$${x}", `back\slash`, "\x1b[2J", "tab\there", "-dash", "{brace", "=5", "k=v", "a:=b", "|pipe", ">file",
	"x^@y", "a/b", "100%", "%2F", "東京", "‘curly’", "no\u00a0break", "\u202eflip", "`tick`",
}

// only returns the text after a Tab that offers just one thing.
func (p prompt) only(text string) string {
	p.t.Helper()
	c := p.tab(text)
	if len(c.Suggestions) != 1 {
		p.t.Fatalf("Tab after %q offers %+v, want one", text, c.Suggestions)
	}
	done := text[:c.Start] + c.Suggestions[0].Text
	if strings.ContainsFunc(c.Suggestions[0].Text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		p.t.Errorf("%q would act on the terminal", done)
	}
	return done
}

func TestWhatTabWritesReadsBackExactly(t *testing.T) {
	for _, text := range awkward {
		quoted := syntax.Quote(text)
		body, _ := json.Marshal(map[string]string{text: text})
		setUp := fmt.Sprintf("queue declare %s\nsubscribe /topic/#\nbind amq.topic %[1]s %[1]s\nsend /topic/t %s -H note:%[1]s", quoted, syntax.Quote(string(body)))
		withPrompt(t, setUp, func(p prompt) {
			p.run(p.only("expect message -H note:"))
			for _, quote := range []string{"'", `"`, "$'"} {
				field := p.only("expect message --where " + quote + ".json.")
				p.run(fmt.Sprintf("send /topic/t %s\n%s", syntax.Quote(string(body)), p.only(field+" == ")+quote[len(quote)-1:]))
			}
			for _, s := range p.tab("send /amq/queue/").Suggestions {
				p.run("send " + s.Text + " x --mandatory")
			}
			p.run("expect queue " + quoted + " ready=1")
			keys := p.tab("unbind amq.topic " + quoted + " ").Suggestions
			for _, s := range keys {
				p.run("unbind amq.topic " + quoted + " " + s.Text)
				if strings.IndexAny(s.Text, "|>") == 0 {
					t.Errorf("%s would start a pipe", s.Text)
				}
			}
			p.run("expect route amq.topic " + quoted + " ${sub.sub-1.queue}")
			if c := p.tab("SEND\ndestination:/topic/t\nnote:"); len(c.Suggestions) > 0 {
				p.run("SEND\ndestination:/topic/t\nnote:" + c.Suggestions[0].Text + "\n\n^@")
				i := slices.IndexFunc(p.Events, func(e event.Event) bool { _, is := e.(event.Message); return is })
				if got := p.Events[i].(event.Message).Frame.Headers.Get("note"); got != text {
					t.Errorf("a header line gave %q, want %q", got, text)
				}
			}
		})
	}
}

func TestTabCompletesFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	shelltest.NoError(t, os.Mkdir("my dir", 0o700))
	for _, name := range []string{"my dir/a [1].json", "my dir/.hidden"} {
		shelltest.Write(t, name, "body")
	}
	withPrompt(t, "", func(p prompt) {
		p.run(p.only(p.only("send q --file m")) + "\nexpect queue q ready=1")
		p.offers(map[string]string{`source "my d`: "'my dir/'", `source my\ dir/.`: "'my dir/.hidden'", "queues > m": "'my dir/'"})
	})
}

func TestACappedMenuSharesWhatAllNamesShare(t *testing.T) {
	var setUp strings.Builder
	for i := range 450 {
		fmt.Fprintf(&setUp, "queue declare tenant.%c.%03d\n", "aab"[i/150], i)
	}
	withPrompt(t, setUp.String(), func(p prompt) {
		found := p.tab("queue purge t").Suggestions
		if last := found[len(found)-1]; len(found) != 200 || last.Text != "tenant.b.300" || last.Description != "and 250 more" {
			t.Errorf("got %d suggestions, of which the last is %+v", len(found), last)
		}
	})
}

func TestTabOffersOnlyWhatTheBrokerCanDo(t *testing.T) {
	withPrompt(t, "connect plain "+shelltest.StartBroker(t).STOMP+"\nuse plain\nsubscribe /queue/seen.one\nsend /queue/seen.one x", func(p prompt) {
		p.offers(map[string]string{
			"@main mov": "move", "mov": "", "@main liste": "listen", "liste": "", "subscri": "subscribe subscriptions",
			"send /queue/s": "/queue/seen.one",
		})
	})
}

func FuzzTabAndPreview(f *testing.F) {
	for _, seed := range []string{"send q {", "@", "defer", "SEND\n:", "peek q --where '.", "bind x q k -H :", "send -H ${a}: q", "echo ${", "SEND\na:${b}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		withPrompt(t, traffic, func(p prompt) {
			if c := p.tab(text); c.Start < 0 || c.Start > len(text) {
				t.Errorf("the suggestions start at %d", c.Start)
			}
			if line := p.Preview(t.Context(), text); strings.ContainsFunc(line, unicode.IsControl) {
				t.Errorf("the preview %q would act on the terminal", line)
			}
		})
	})
}

func TestTabFindsAWordInsideANameIfNothingStartsWithIt(t *testing.T) {
	withPrompt(t, "queue declare shipping\nqueue declare billing\nqueue declare ill\nsubscribe ill --id worker\nsend ill x", func(p prompt) {
		p.offers(map[string]string{
			"peek ping":          "shipping",
			"peek ing":           "billing shipping",
			"peek ill":           "ill",
			"send ping":          "shipping",
			"send /queue/ping":   "/queue/shipping",
			"send /exchange/fan": "/exchange/amq.fanout/",
			"mute ork":           "worker",
			"peek q --ount":      "",
			"show #":             "#1",
		})
	})
}
