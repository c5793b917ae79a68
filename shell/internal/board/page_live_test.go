//go:build live

package board_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"

	"github.com/chromedp/chromedp"
	amqp "github.com/rabbitmq/amqp091-go"
)

var pictures = flag.String("pictures", "", "write screenshots of the board to this folder")

type page struct {
	*testing.T
	browser context.Context //nolint:containedctx // chromedp keeps its tab in one.
}

func openPage(t *testing.T, url string) page {
	t.Helper()
	allocator, stopBrowser := chromedp.NewExecAllocator(t.Context(), append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox)...)
	t.Cleanup(stopBrowser)
	browser, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	p := page{t, browser}
	p.do(chromedp.EmulateViewport(1280, 720), chromedp.Navigate(url))
	return p
}

func (p page) do(actions ...chromedp.Action) {
	p.Helper()
	if err := chromedp.Run(p.browser, actions...); err != nil {
		p.Fatal(err)
	}
}

// eventually waits until there is nothing wrong.
func (p page) eventually(wrong func() string) {
	p.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for what := wrong(); what != ""; what = wrong() {
		if time.Now().After(deadline) {
			var all string
			p.do(chromedp.Evaluate("document.body.textContent.replace(/\\s+/g, ' ')", &all))
			p.Fatalf("%s\nin: %.1500s", what, all)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// holds waits until an expression is true in the page.
func (p page) holds(expression string) {
	p.Helper()
	p.eventually(func() string {
		var isTrue bool
		if p.do(chromedp.Evaluate(expression, &isTrue)); !isTrue {
			return "not true: " + expression
		}
		return ""
	})
}

// shows waits for an element that has the text in it.
func (p page) shows(selector, text string) {
	p.Helper()
	p.holds(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text))
}

// has waits until there are just n such elements.
func (p page) has(n int, selector string) {
	p.Helper()
	p.holds(fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, n))
}

// hasInView waits until all of an element is in the window, and nothing lies over its middle.
func (p page) hasInView(selector string) {
	p.Helper()
	p.holds(fmt.Sprintf(`(e => {
		const r = e.getBoundingClientRect();
		return r.width > 0 && r.left >= 0 && r.top >= 0 && r.right <= innerWidth && r.bottom <= innerHeight &&
			e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2));
	})(document.querySelector(%q))`, selector))
}

func (p page) count(selector string) (n int) {
	p.do(chromedp.Evaluate(fmt.Sprintf("document.querySelectorAll(%q).length", selector), &n))
	return n
}

func (p page) photograph(name string, width, height int64) {
	var png []byte
	if *pictures != "" {
		p.do(chromedp.EmulateViewport(width, height), chromedp.CaptureScreenshot(&png))
		if err := os.WriteFile(filepath.Join(*pictures, name+".png"), png, 0o600); err != nil {
			p.Fatal(err)
		}
	}
}

func asGuest(url string) string { return shelltest.WithLogin(url, "guest:guest") + "/" }

func client(t *testing.T, url, name string) *amqp.Channel {
	t.Helper()
	conn, err := amqp.DialConfig(url, amqp.Config{Properties: amqp.Table{"connection_name": name}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	channel, _ := conn.Channel()
	_ = channel.Qos(2, 0, false)
	return channel
}

func TestLiveBoardFollowsMessages(t *testing.T) {
	args := shelltest.ServeWithAPI(t, "--init testdata/board.stomp")
	p := openPage(t, asGuest(args[3]))
	billing, _ := client(t, args[1], "accounts").Consume("billing", "", false, false, false, false, nil)
	_, _ = client(t, args[1], "warehouse").Consume("shipping", "", false, false, false, false, nil)
	shop := client(t, args[1], "shop")
	p.shows(".consumer", "warehouse")

	_ = shop.Publish("orders", "us.paid", false, false, amqp.Publishing{Body: []byte("order 1")})
	p.shows("#messages .fate", "held by accounts · waiting in audit")
	p.do(chromedp.Click("#messages button"))
	p.shows("#detail", `word 1 is "us", not "eu"`)
	_ = (<-billing).Reject(false)
	p.shows("#messages .fate", "dead-lettered to failed · waiting in audit")
	p.shows(".queue", "failed1 ready")
	p.shows("#detail", "dead-lettered from billing")

	const markup = `<img src=x onerror=alert(1)>`
	_, _ = shop.QueueDeclare(markup, false, false, false, false, nil)
	_ = shop.Publish("", markup, false, false, amqp.Publishing{Body: []byte("<b id=bold>")})
	p.shows(".queue title", markup)
	p.shows("#messages", "<b id=bold>")
	if p.count("img, #bold") > 0 {
		t.Error("a name became markup")
	}

	p.do(chromedp.Click("#close-detail"), chromedp.SetValue("#exchange", "orders"), chromedp.SendKeys("#key", "eu.new"))
	p.shows("#links .lit", "")
	p.do(chromedp.SendKeys("#body", "typed\r"))
	p.shows("#messages .fate", "held by warehouse")

	for range 20_000 {
		_ = shop.Publish("", "audit", false, false, amqp.Publishing{})
	}
	p.shows("#status", "sample")
	p.shows(".queue", "audit20,002 ready")
	// Whether the list still reaches back to a gap depends on when the page asked.
	p.holds(`[...document.querySelectorAll('#messages button')].every((row, i, rows) =>
		i === 0 || rows[i - 1].dataset.number - row.dataset.number === 1 || row.parentElement.matches('.before-gap'))`)
}

func TestLiveBoardKeepsBusyQueuesInSight(t *testing.T) {
	args := shelltest.ServeWithAPI(t, "")
	unnamed := client(t, args[1], "")
	for i := range 40 {
		_, _ = unnamed.QueueDeclare(fmt.Sprint("q", i), true, false, false, false, nil)
		_, _ = unnamed.QueueDeclare("", false, false, true, false, nil)
	}
	p := openPage(t, asGuest(args[3]))
	p.shows(".tile", "private40 queues")
	_ = unnamed.Publish("", "q0", false, false, amqp.Publishing{})
	p.filterBy("q0")
	p.shows(".producer .detail", "port ")
}

func TestLiveBoardRecoversFromARestart(t *testing.T) {
	var api string
	t.Run("before", func(t *testing.T) { api = shelltest.ServeWithAPI(t, "")[3] }) // This finds a free port.
	port := api[strings.LastIndex(api, ":")+1:]
	start := func() *exec.Cmd {
		cmd := exec.Command("stompsh", "serve", "--http", port)
		out := shelltest.Start(t, cmd)
		_, _ = out.ReadString('\n')
		return cmd
	}
	declare := func(queue string) {
		request, _ := http.NewRequest(http.MethodPut, asGuest(api)+"api/queues/%2F/"+queue, nil) // The URL is well formed.
		if response, err := http.DefaultClient.Do(request); err != nil || response.Body.Close() != nil {
			t.Fatal(err)
		}
	}
	first := start()
	p := openPage(t, asGuest(api))
	p.shows("#empty", "Nothing to draw")
	declare("earlier")
	p.shows(".queue", "earlier")
	shelltest.KillAndWait(first)
	p.shows("#status", "trying again")
	p.shows("#status", "s old")
	start()
	declare("later")
	p.shows(".queue", "later")
}

func TestLiveBoardOfALiveBroker(t *testing.T) {
	args, _ := shelltest.InOwnVhost(t)
	shelltest.Run("queue declare jobs\nsend jobs waiting", args...).Want(t, 0)
	url := shelltest.StartWatcher(t, append([]string{"watch", "--web", "--read-only"}, args...)...).URL
	p := openPage(t, url)
	p.shows(".queue", "jobs1 ready")
	for target, want := range map[string]string{url + "board/publish?vhost=" + args[len(args)-1]: "read-only", url[:len(url)-3] + "/board/state": "whole address"} {
		response, err := http.Post(target, "", strings.NewReader(`{"key": "jobs"}`))
		if err != nil {
			t.Fatal(err)
		}
		if text, _ := io.ReadAll(response.Body); response.Body.Close() != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s: %s", response.Status, text)
		}
	}
}

func TestLiveBoardSaysWhenItCannotSeeConsumers(t *testing.T) {
	args, vhost := shelltest.InOwnVhost(t)
	shelltest.AddUser(t, vhost, "", "", "")
	shelltest.Rabbitmqctl(t, "set_permissions", "-p", vhost, vhost, ".*", ".*", ".*")
	shelltest.Rabbitmqctl(t, "set_user_tags", vhost, "management")
	args[1] = "amqp://" + vhost + ":" + vhost + "@" + shelltest.HostOf(args[1])
	p := openPage(t, shelltest.StartWatcher(t, append([]string{"watch", "--web", "--read-only"}, args...)...).URL)
	p.shows("#status", "Consumers may be missing: user "+vhost)
}

// TestLiveBoardPictures draws the README's picture, and others to look at.
func TestLiveBoardPictures(t *testing.T) {
	t.Setenv("STOMPSH_PASSWORD", "chalk")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	args := shelltest.ServeWithAPI(t, "--class --quiet --init testdata/board.stomp")
	for i := range 20 {
		shelltest.Run([]string{"\n\n3\n", "\n\nhint\n2\n\n\nsend x y\n", "\n\n1\n"}[i%3], "learn", fmt.Sprint(1+i%2), "--class", args[3], "--name", fmt.Sprint("student-", i+1))
	}
	p := openPage(t, asGuest(args[3]))
	billing, _ := client(t, args[1], "accounts").Consume("billing", "", false, false, false, false, nil)
	for _, name := range []string{"warehouse-1", "warehouse-2"} {
		_, _ = client(t, args[1], name).Consume("shipping", "", false, false, false, false, nil)
	}
	shop := client(t, args[1], "shop")
	p.shows(".consumer", "warehouse-2")
	for i, key := range []string{"us.paid", "eu.new", "eu.new"} {
		_ = shop.Publish("orders", key, false, false, amqp.Publishing{Body: fmt.Append(nil, "order ", i+1)})
	}
	_ = (<-billing).Reject(false)
	p.shows("#messages .fate", "dead-lettered to failed")
	p.has(0, ".dot")
	// A queue with no consumer is called growing for as long as its last message counts in its rate.
	p.shows(`[data-id="queue:failed"] .trouble`, "waiting")
	// The frames stop once the next deliveries are about half way, where they look best.
	p.do(chromedp.Evaluate(`{
		const nextFrame = requestAnimationFrame;
		let left;
		window.requestAnimationFrame = (draw) => {
			left ??= document.getElementById('dots').textContent.includes('order 4: delivered') ? performance.now() : undefined;
			window.isStill = performance.now() - left > 190;
			return isStill ? 0 : nextFrame(draw);
		};
		undefined;
	}`, nil))
	_ = shop.Publish("orders", "eu.paid", false, false, amqp.Publishing{Body: []byte("order 4")})
	p.holds("window.isStill === true")
	p.do(chromedp.Evaluate("document.querySelector('#messages button').click()", nil))
	p.shows("#detail", "order 4")
	g := p.measureOpening("producer:shop", "queue:audit", "queue:failed")
	if g.Crossings != 0 {
		t.Errorf("%d lines cross in the README's picture", g.Crossings)
	}
	p.photograph("board", 1280, 720)
	p.do(chromedp.Click("#theme"))
	p.photograph("dark", 1920, 1080)
	p.do(chromedp.Click("#theme"), chromedp.Click("#show-class"))
	p.shows("#students", "student-20")
	p.photograph("class-large", 1920, 1080)
	p.photograph("class", 1280, 720)
}
