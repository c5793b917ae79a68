//go:build live

package board_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	amqp "github.com/rabbitmq/amqp091-go"
)

// draws waits until the boxes whose ids start with a prefix are just those that are named.
func (p page) draws(prefix string, names ...string) {
	p.Helper()
	slices.Sort(names)
	drawn := fmt.Sprintf("[...document.querySelectorAll('[data-id^=%q]')].map(e => e.dataset.id.slice(%d)).sort().join(' ')", prefix, len(prefix))
	if err := chromedp.Run(p.browser, chromedp.Poll(fmt.Sprintf("%s === %q", drawn, strings.Join(names, " ")), nil)); err != nil {
		var got string
		p.do(chromedp.Evaluate(drawn, &got))
		p.Fatalf("drew %s %q, want %q: %v", prefix, got, names, err)
	}
}

// fromTheTop returns the ids that start with a prefix, in the order in which their boxes stand.
func (g geometry) fromTheTop(prefix string) []string {
	ids := slices.SortedFunc(maps.Keys(g.Boxes), func(a, b string) int { return cmp.Compare(g.Boxes[a].Y, g.Boxes[b].Y) })
	return slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, prefix) })
}

func TestLiveBoardKeepsItsViewInTheAddress(t *testing.T) {
	args := shelltest.ServeWithAPI(t, "--quiet --init testdata/board.stomp")
	shelltest.Run("vhost declare demo\nvhost use demo\nqueue declare elsewhere", args...).Want(t, 0)
	all := []string{"audit", "billing", "failed", "shipping"}
	back := chromedp.Evaluate("history.back()", nil)
	p := openPage(t, asGuest(args[3]))
	p.draws("queue:", all...)

	p.clickBox("queue:failed")
	p.draws("queue:", "billing", "failed")
	p.draws("exchange:", "dead", "orders")
	p.do(back)
	p.draws("queue:", all...)

	p.do(chromedp.Click("#theme"), chromedp.SendKeys("#filter", "ship"), chromedp.Reload())
	p.draws("queue:", "shipping")
	p.shows(`html[data-theme="dark"] #showing`, "1 match for “ship”")
	p.do(back)
	p.draws("queue:", all...)

	p.filterBy("nobody")
	p.shows("#empty", "has “nobody” in its name")
	p.do(chromedp.Click("#everything"))
	p.draws("queue:", all...)

	p.do(chromedp.Focus(`[data-id="queue:audit"]`), chromedp.KeyEvent(kb.Enter))
	p.draws("queue:", "audit")
	p.do(chromedp.KeyEvent(kb.Escape))
	p.draws("queue:", all...)

	p.do(chromedp.SetValue("#vhost", "demo"), chromedp.Reload())
	p.draws("queue:", "elsewhere")
	p.do(back)
	p.draws("queue:", all...)
}

func TestLiveBoardZoomsAndPans(t *testing.T) {
	args := shelltest.ServeWithAPI(t, "--quiet --init testdata/board.stomp")
	p := openPage(t, asGuest(args[3]))
	p.shows(".queue", "billing")
	const id = "queue:billing"
	opening := p.measure()
	x, y := opening.Boxes[id].X, opening.Boxes[id].Y
	mouse := func(kind input.MouseType, dx float64) *input.DispatchMouseEventParams {
		return input.DispatchMouseEvent(kind, x+dx, y).WithButton(input.Left).WithButtons(1).WithClickCount(1)
	}
	wheel := input.DispatchMouseEvent(input.MouseWheel, x, y)
	fingers := func(offsets ...float64) (points []*input.TouchPoint) {
		for i, dx := range offsets {
			points = append(points, &input.TouchPoint{X: x + dx, Y: y, ID: float64(i + 1)})
		}
		return points
	}
	touch := func(from, to []*input.TouchPoint) chromedp.Tasks {
		return chromedp.Tasks{
			input.DispatchTouchEvent(input.TouchStart, from), input.DispatchTouchEvent(input.TouchMove, to),
			input.DispatchTouchEvent(input.TouchEnd, []*input.TouchPoint{}),
		}
	}
	// The zoom buttons keep the window's middle in place, so only their scale is known.
	anywhere := math.NaN()
	for _, gesture := range []struct {
		name          string
		action        chromedp.Action
		scale, dx, dy float64
	}{
		{"the button +", chromedp.Click("#zoom-in"), 1.3, anywhere, anywhere},
		{"the key -", chromedp.KeyEvent("-"), 1 / 1.3, anywhere, anywhere},
		{"an arrow key", chromedp.Tasks{chromedp.Focus("#stage"), chromedp.KeyEvent(kb.ArrowRight)}, 1, -80, 0},
		{"a drag", chromedp.Tasks{mouse(input.MousePressed, 0), mouse(input.MouseMoved, 60), mouse(input.MouseReleased, 60)}, 1, 60, 0},
		{"the wheel", wheel.WithDeltaY(50), 1, 0, -50},
		{"Ctrl and the wheel", wheel.WithDeltaY(-100).WithModifiers(input.ModifierCtrl), 1.3, 0, 0},
		{"a finger", touch(fingers(0), fingers(70)), 1, 70, 0},
		{"a pinch", touch(fingers(-40, 40), fingers(-80, 80)), 2, anywhere, anywhere},
	} {
		p.do(gesture.action)
		g := p.measure()
		scale, dx, dy := g.Scale/opening.Scale, g.Boxes[id].X-x, g.Boxes[id].Y-y
		if math.Abs(scale-gesture.scale) > 0.01 || math.Abs(dx-gesture.dx) > 2 || math.Abs(dy-gesture.dy) > 2 || len(g.Boxes) != len(opening.Boxes) {
			t.Errorf("%s: scaled by %.2f, moved by %.0f and %.0f, and left %d boxes", gesture.name, scale, dx, dy, len(g.Boxes))
		}
		p.do(chromedp.Click("#fit"))
		if fitted := p.measure(); !maps.Equal(fitted.Boxes, opening.Boxes) {
			t.Fatalf("Fit after %s gives %v, want %v", gesture.name, fitted.Boxes, opening.Boxes)
		}
	}
}

// Exchanges in a row that share a queue with each neighbour need no crossing, whatever their names.
func TestLiveBoardUntanglesAndThenStaysPut(t *testing.T) {
	args := shelltest.ServeWithAPI(t, "--quiet")
	s := newSystem(t, args[1], *geometrySeed)
	exchanges, names := s.random.Perm(5), s.random.Perm(9)
	for i, n := range exchanges {
		exchange := fmt.Sprint("x", n)
		s.exchange(exchange, "topic", nil)
		s.queue(fmt.Sprint("q", names[2*i]), nil, exchange, "own.#")
		if i > 0 {
			shared := s.queue(fmt.Sprint("q", names[2*i-1]), nil, exchange, "this.*")
			s.must(s.channel.QueueBind(shared, "that.*", fmt.Sprint("x", exchanges[i-1]), false, nil))
		}
	}
	p := openPage(t, asGuest(args[3]))
	p.draws("queue:", s.queues...)
	before := p.measureOpening()

	s.queue("a-newcomer", nil, fmt.Sprint("x", exchanges[2]), "new")
	s.consume("q4", "worker")
	p.shows(".consumer", "worker")
	after := p.measureOpening()
	others := slices.DeleteFunc(after.fromTheTop("queue:"), func(id string) bool { return id == "queue:a-newcomer" })
	if before.Crossings != 0 || after.Crossings != 0 || !slices.Equal(others, before.fromTheTop("queue:")) {
		t.Errorf("%d crossings in %v became %d in %v", before.Crossings, before.fromTheTop("queue:"), after.Crossings, after.fromTheTop("queue:"))
	}

	// Two exchanges that share three queues cannot do without.
	for _, queue := range []string{"q0", "q1", "q2"} {
		s.must(s.channel.QueueBind(queue, "", "amq.fanout", false, nil))
		s.must(s.channel.QueueBind(queue, "", "amq.direct", false, nil))
	}
	s.consume("q0", "latecomer")
	p.shows(".consumer", "latecomer")
	if p.measureOpening().Crossings < 3 {
		t.Error("the measurement misses crossings that must be there")
	}
}

func TestLiveBoardShowsKeysLinesAndTrouble(t *testing.T) {
	args := shelltest.ServeWithAPI(t, "--quiet")
	s := newSystem(t, args[1], *geometrySeed)
	s.exchange("logs", "direct", nil)
	s.queue("jobs", amqp.Table{"x-max-length": 3}, "logs", "error", "warning")
	for _, body := range []string{"one", "two", "six"} {
		s.must(s.channel.Publish("logs", "error", false, false, amqp.Publishing{Body: []byte(body)}))
	}
	p := openPage(t, asGuest(args[3]))
	p.shows("#labels g", "error,warning")
	p.shows(".queue .trouble", "▲ ")
	p.shows(".queue .waiting", "six")
	var line []string
	p.do(chromedp.Evaluate(`[...document.querySelectorAll('.waiting text')].sort((a, b) => b.getBBox().x - a.getBBox().x).map(e => e.textContent)`, &line))
	if !slices.Equal(line, []string{"one", "two", "six"}) {
		t.Errorf("from its head, the line is %v", line)
	}
	p.measureOpening("queue:jobs")
	p.photograph("waiting", 1280, 720)

	long := strings.Repeat("department.", 6)
	for _, part := range []string{"north", "south"} {
		s.queue(long+part+"."+long+"in", nil, "logs", long+part)
		s.queue(strings.Repeat("x", 60)+part+strings.Repeat("y", 60), nil, "logs", part)
	}
	p.do(chromedp.EmulateViewport(640, 720))
	p.draws("queue:", s.queues...)
	p.measureOpening()
	p.photograph("long-names", 640, 720)

	for i := range 60 {
		s.queue(fmt.Sprint("tenant-", i), nil, "")
	}
	p.shows("#showing", "65 queues in 3 groups, ▲ 1 in trouble")
	p.shows(`[data-id="group:logs"] .trouble`, "▲ jobs: ")
	p.clickBox("group:tenant-40 to tenant-59")
	p.shows("#showing", "20 queues")

	s.queue("delay", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "tenant-7"}, "")
	p.filterBy("delay")
	p.draws("queue:", "delay", "tenant-7")

	// Groups that have no room are behind the last tile. Of groups that are alike, the last by name come last.
	for i := range 12 {
		s.exchange(fmt.Sprint("extra-", i), "fanout", nil)
		s.queue(fmt.Sprint("reader-", i), nil, fmt.Sprint("extra-", i), "")
	}
	p.do(chromedp.Click("#everything"))
	p.shows("#showing", "78 queues")
	p.clickBox(p.measureOpening().fromTheTop("after:")[0])
	p.shows(".tile .name", "extra-11")
}

func TestLiveBoardAccountsForEveryWaitingMessage(t *testing.T) {
	args := shelltest.ServeWithAPI(t, "--quiet")
	s := newSystem(t, args[1], *geometrySeed)
	s.exchange("news", "fanout", nil)
	s.queue("jobs", nil, "news", "ignored")
	for i := range 40 {
		s.must(s.channel.Publish("news", "", false, false, amqp.Publishing{Body: fmt.Append(nil, "job ", i)}))
	}
	p := openPage(t, asGuest(args[3]))
	p.shows(".queue", "40 ready")
	var line []string
	p.do(chromedp.Evaluate(`[...document.querySelectorAll('.waiting text')].map(e => e.textContent)`, &line))
	if named := len(line) - 1; named < 1 || line[0] != "job 0" || line[named] != fmt.Sprint("+", 40-named) {
		t.Errorf("40 messages wait, and the line is %q", line)
	}
	if p.count("#labels text") > 0 {
		t.Error("a fanout's binding shows a key")
	}
	p.measureOpening("queue:jobs")

	for i := range 5 {
		s.queue(fmt.Sprint("other-", i), nil, "")
	}
	p.do(chromedp.EmulateViewport(640, 720))
	p.has(1, ".waiting .more")
}

func TestLiveBoardTurnsToALitRoute(t *testing.T) {
	args := shelltest.ServeWithAPI(t, "--quiet")
	s := newSystem(t, args[1], *geometrySeed)
	for i := range 12 {
		s.exchange(fmt.Sprint("x", i), "fanout", nil)
		s.queue(fmt.Sprint("q", i), nil, fmt.Sprint("x", i), "")
	}
	p := openPage(t, asGuest(args[3]))
	p.do(chromedp.EmulateViewport(640, 720))
	p.draws("queue:", s.queues...)
	for _, n := range []string{"11", "0"} {
		if p.measure().Boxes["queue:q"+n].InView {
			t.Fatalf("q%s is in view before its route is lit", n)
		}
		p.do(chromedp.SetValue("#exchange", "x"+n), chromedp.SendKeys("#key", "k"))
		p.shows("#detail", "q"+n)
		p.measureOpening("exchange:x"+n, "queue:q"+n)
		p.do(chromedp.Click("#zoom-in")) // The next route finds a view that someone has moved.
	}
}

func TestLiveBoardLabelsAFoldedDotBetweenCloseBoxes(t *testing.T) {
	args := shelltest.ServeWithAPI(t, "--quiet")
	s := newSystem(t, args[1], *geometrySeed)
	s.queue("jobs", nil, "")
	p := openPage(t, asGuest(args[3]))
	p.do(chromedp.EmulateViewport(640, 720))
	p.draws("queue:", "jobs")
	s.must(s.channel.Publish("", "jobs", false, false, amqp.Publishing{}))
	deliveries, err := client(t, args[1], "a-worker-that-fails").Consume("jobs", "", false, false, false, false, nil)
	s.must(err)
	for range 500 {
		s.must((<-deliveries).Reject(true))
	}
	p.shows("#messages .fate", "500 times")
	p.do(chromedp.Click("#back"), chromedp.Click("#back"))
	p.shows(`.dot .label[display="inline"]`, " times")
}
