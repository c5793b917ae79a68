//go:build live

package board_test

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	amqp "github.com/rabbitmq/amqp091-go"
)

func (p page) press(keys string) {
	p.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// lists waits until the rows are just these, each as its label and its fate.
func (p page) lists(rows ...string) {
	p.Helper()
	want := map[string]int{}
	for _, row := range rows {
		want[row]++
	}
	p.eventually(func() string { return strings.Join(differences(p.rows(), want), "\n") })
}

// drew waits until the page has drawn a dot since observe.
func (p page) drew(label, kind string) {
	p.Helper()
	p.holds(fmt.Sprintf("seen.dots.some(dot => dot.label === %q && dot.kind === %q)", label, kind))
}

func sendJob(t *testing.T, channel *amqp.Channel, body string) {
	t.Helper()
	shelltest.NoError(t, channel.Publish("work", "job", false, false, amqp.Publishing{Body: []byte(body)}))
}

func TestLiveBoardGoesBackInTime(t *testing.T) {
	args := shelltest.ServeWithAPI(t, "--init testdata/classroom.stomp")
	shop := client(t, args[1], "shop")
	sendJob(t, shop, "first")
	worker := client(t, args[1], "worker")
	<-shelltest.OrFatal(worker.Consume("jobs", "", false, false, false, false, nil))(t)
	shelltest.OrFatal(0, worker.Close())(t)
	p := openPage(t, asGuest(args[3]))
	p.lists("first: waiting in jobs · requeued")
	sendJob(t, shop, "second")
	p.lists("first: waiting in jobs · requeued", "second: waiting in jobs")
	p.has(1, "#past[hidden]")

	p.press("p")
	p.shows("#past", "Paused at ")
	p.hasInView("#past")
	sendJob(t, shop, "third")
	p.holds("document.getElementById('slider').max === '5'")
	p.lists("first: waiting in jobs · requeued", "second: waiting in jobs")
	p.shows(".queue", "jobs2 ready")

	// All the rest happened before the page was opened.
	p.press("bbb")
	p.shows("#past", "“first” delivered to worker")
	p.lists("first: held by worker")
	p.shows(".queue", "jobs0 ready · 1 unacked")
	p.shows(".consumer", "workerholds 1")
	p.shows(".dot.delivered .label[display=inline]", "first")
	p.photograph("past", 1280, 720)
	p.press("n")
	p.shows("#past", "“first” requeued by worker")
	p.shows(".queue", "jobs1 ready · 0 unacked")
	p.do(chromedp.Focus("#slider"))
	p.press(kb.ArrowLeft)
	p.lists("first: held by worker")
	p.press(kb.Home)
	p.lists()
	p.shows(".queue", "jobs0 ready · 0 unacked")

	p.has(0, ".dot")
	p.observe()
	p.press("p")
	p.drew("third", "published")
	p.has(1, "#past[hidden]")
	if n := len(p.dots()); n != 5 {
		t.Errorf("the replay had %d dots: %v", n, p.dots())
	}
	p.shows(".queue", "jobs3 ready")

	p.do(chromedp.Evaluate("seen.dots = []", nil), chromedp.Click("#messages li:last-child button"), chromedp.Click("#again"))
	p.shows("#past", "“first” requeued by worker")
	p.drew("first", "delivered")
	p.holds("seen.dots.every(dot => dot.label === 'first')")
	p.press("l")
	p.has(3, "#messages li")
	p.has(1, "#past[hidden]")
}

func TestLiveBoardStaysOfNowAfterAStorm(t *testing.T) {
	args := shelltest.ServeWithAPI(t, "--init testdata/classroom.stomp")
	p := openPage(t, asGuest(args[3]))
	p.shows(".queue", "jobs")
	p.observe()
	shop := client(t, args[1], "shop")
	worker := client(t, args[1], "worker")
	jobs := shelltest.OrFatal(worker.Consume("jobs", "", false, false, false, false, nil))(t)
	sendJob(t, shop, "poison")
	for range 3999 {
		shelltest.OrFatal(0, (<-jobs).Reject(true))(t)
	}
	<-jobs
	shelltest.OrFatal(0, worker.Close())(t)
	shelltest.OrFatal(shop.QueuePurge("jobs", false))(t)
	sendJob(t, shop, "healthy")
	p.lists("poison: purged from jobs · requeued 4,000 times", "healthy: waiting in jobs")
	p.drew("healthy", "published")
	p.drew("poison", "purged")
	p.has(0, ".dot")
	if times, dots := p.trips()[trip("poison", "requeued", "worker", "jobs")], len(p.dots()); times != 4000 || dots > 400 {
		t.Errorf("%d requeues were drawn, among %d dots", times, dots)
	}
}

func TestLiveBoardReopensOnTheLastMessages(t *testing.T) {
	args := shelltest.ServeWithAPI(t, "--init testdata/classroom.stomp")
	shop := client(t, args[1], "shop")
	p := openPage(t, asGuest(args[3]))
	p.shows(".queue", "jobs")
	p.do(chromedp.Navigate("about:blank"))
	for i := range 400 {
		sendJob(t, shop, fmt.Sprint("job ", i+1))
	}
	shelltest.OrFatal(shop.QueueDeclarePassive("jobs", true, false, false, false, nil))(t)
	p.do(chromedp.Navigate(asGuest(args[3])))
	p.shows("#messages li:first-child", "job 400")
	p.shows("#messages li:nth-child(200)", "job 201")
}

func TestLiveBoardShowsAMessage(t *testing.T) {
	args := shelltest.ServeWithAPI(t, "--init testdata/classroom.stomp")
	shelltest.Run("vhost declare other", args...).Want(t, 0)
	shop := client(t, args[1], "shop")
	const id = int64(9007199254740993)
	shelltest.OrFatal(0, shop.QueueBind("jobs", "", "amq.headers", false, amqp.Table{"id": id}))(t)
	message := amqp.Publishing{Body: []byte(strings.Repeat("long ", 10_000)), Headers: amqp.Table{"id": id}, CorrelationId: "c-17"}
	shelltest.OrFatal(0, shop.Publish("amq.headers", "", false, false, message))(t)
	jobs := shelltest.OrFatal(client(t, args[1], "worker").Consume("jobs", "", false, false, false, false, nil))(t)
	shelltest.OrFatal(0, (<-jobs).Reject(false))(t)

	p := openPage(t, asGuest(args[3]))
	p.shows("#messages", "dead-lettered to failed")
	for _, width := range []int64{1280, 640} {
		p.do(chromedp.EmulateViewport(width, 720), chromedp.Click("#messages button"))
		for _, text := range []string{"9007199254740993", "c-17", "rejected", "amq.headers"} {
			p.shows("#detail", text)
		}
		p.shows("#detail-note", "50,000 bytes")
		p.has(5, "#links .lit")
		for _, selector := range []string{"#detail-lines", "#detail-note", "#close-detail", "#again", "#theme", "#filter", "#now", "#slider"} {
			p.hasInView(selector)
		}
		p.holds("document.querySelector('header').offsetHeight < 2 * document.getElementById('theme').offsetHeight")
		p.photograph(fmt.Sprint("detail-", width), width, 720)
		p.press(kb.Escape)
		p.has(1, "#detail[hidden]")
		p.has(0, "#links .lit")
	}
	p.do(chromedp.Click("#messages button"))
	p.shows("#detail", "c-17")
	p.do(chromedp.SetValue("#vhost", "other"))
	p.has(1, "#detail[hidden]")
	p.lists()
}

func TestLiveBoardSaysHowOldItIsWhileTheServerHangs(t *testing.T) {
	server := exec.Command("stompsh", "serve", "--http", "0", "--init", "testdata/classroom.stomp")
	var api string
	shelltest.OrFatal(fmt.Fscanf(shelltest.Start(t, server), "listening on %s\n", &api))(t)
	p := openPage(t, asGuest(api))
	p.shows(".queue", "jobs")
	signal := func(name string) {
		shelltest.OrFatal(0, exec.Command("kill", name, strconv.Itoa(server.Process.Pid)).Run())(t)
	}
	signal("-STOP")
	p.holds(`/^The figures are (\d+) s old. Out of date/.exec(document.getElementById('status').textContent)?.[1] >= 5`)
	p.hasInView("#status")
	p.photograph("stale", 640, 720)
	signal("-CONT")
	p.has(1, "#status:empty")
}

func TestLiveBoardListsASendOnALiveBrokerOnce(t *testing.T) {
	args, _ := shelltest.InOwnVhost(t)
	shelltest.InFolder(t, "s.stomp", "echo done")
	u := startTyping(t, append([]string{"run", "--step", "s.stomp"}, args...)...)
	p := openPage(t, u.enter("queue declare jobs\nsubscribe jobs --id mine\nwatch --web\n", "http://"))
	p.shows(".consumer", "mine")
	p.shows("#status", " s old")
	u.enter("send jobs hello\necho over\n", "over")
	p.holds("/^(delivered to|received by) /.test(document.querySelector('#messages .fate')?.textContent)")
	p.has(1, "#messages li")
	p.has(1, ".node.consumer")
	p.has(1, "#track[hidden]")
	p.photograph("live", 1280, 720)
}
