//go:build live

package board_test

import (
	_ "embed"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	amqp "github.com/rabbitmq/amqp091-go"
)

var geometrySeed = flag.Uint64("geometry-seed", 1, "the first seed of the topologies whose pictures are measured")

//go:embed testdata/geometry.js
var measuring string

// geometry is what testdata/geometry.js finds.
type geometry struct {
	Faults       []string
	Crossings    int
	SmallestText float64
	Scale        float64
	Boxes        map[string]drawnBox
	PageScrolls  bool
}

type drawnBox struct {
	X, Y   float64
	InView bool
}

// measure waits until the page has answered any change of its size, and fails if anything covers anything else.
func (p page) measure() (g geometry) {
	p.Helper()
	// Observers are called in the order in which they were made, so this one comes just after the page's own.
	const afterResizing = "new Promise(done => { const o = new ResizeObserver(() => { o.disconnect(); done((%s)()) }); o.observe(document.body) })"
	awaited := func(e *runtime.EvaluateParams) *runtime.EvaluateParams { return e.WithAwaitPromise(true) }
	p.do(chromedp.Evaluate(fmt.Sprintf(afterResizing, measuring), &g, awaited))
	for _, fault := range g.Faults {
		p.Error(fault)
	}
	return g
}

// measureOpening also checks what must hold before anyone zooms or pans, and that the named boxes are in view.
func (p page) measureOpening(inView ...string) geometry {
	p.Helper()
	g := p.measure()
	if g.SmallestText < 11 || g.PageScrolls {
		p.Errorf("the smallest text has %.1f px, and the page scrolls sideways: %v", g.SmallestText, g.PageScrolls)
	}
	for _, id := range inView {
		if !g.Boxes[id].InView {
			p.Errorf("%s is not in view: %+v", id, g.Boxes[id])
		}
	}
	return g
}

func (p page) filterBy(text string) {
	p.Helper()
	p.do(chromedp.Evaluate(fmt.Sprintf("filter.value = %q; filter.dispatchEvent(new Event('input'))", text), nil))
}

func (p page) clickBox(id string) {
	p.Helper()
	box := p.measure().Boxes[id]
	if !box.InView {
		p.Fatalf("%s is not in view", id)
	}
	p.do(chromedp.MouseClickXY(box.X, box.Y))
}

// system declares a topology as applications do, and remembers its named queues.
type system struct {
	*testing.T
	url     string
	channel *amqp.Channel
	random  *rand.Rand
	workers map[string]*amqp.Channel
	queues  []string
	count   int
}

func newSystem(t *testing.T, url string, seed uint64) *system {
	t.Helper()
	return &system{T: t, url: url, channel: client(t, url, "shop"), random: rand.New(rand.NewPCG(seed, 0)), workers: map[string]*amqp.Channel{}}
}

func (s *system) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *system) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *system) oneOf(words string) string {
	all := strings.Fields(words)
	return all[s.random.IntN(len(all))]
}

func (s *system) exchange(name, kind string, arguments amqp.Table) {
	s.must(s.channel.ExchangeDeclare(name, kind, true, false, false, false, arguments))
}

// queue declares a queue and binds it once for each key. One without a name is private.
func (s *system) queue(name string, arguments amqp.Table, exchange string, keys ...string) string {
	q, err := s.channel.QueueDeclare(name, name != "", false, name == "", false, arguments)
	s.must(err)
	for _, key := range keys {
		s.must(s.channel.QueueBind(q.Name, key, exchange, false, nil))
	}
	if s.count++; name != "" {
		s.queues = append(s.queues, name)
	}
	return q.Name
}

func (s *system) consume(queue, worker string) {
	if s.workers[worker] == nil {
		s.workers[worker] = client(s.T, s.url, worker)
	}
	_, err := s.workers[worker].Consume(queue, "", false, false, false, false, nil)
	s.must(err)
}

// service declares an exchange with as many queues as it is given, some of them for its retries and unrouted messages.
func (s *system) service(name string, queues int) {
	end := s.count + queues
	var ofExchange, ofQueues amqp.Table
	if queues > 3 && s.oneIn(3) {
		ofExchange = amqp.Table{"alternate-exchange": name + ".unrouted"}
		s.exchange(name+".unrouted", "fanout", nil)
		s.queue(name+".lost", nil, name+".unrouted", "")
	}
	kind := s.oneOf("topic topic topic direct fanout headers")
	s.exchange(name, kind, ofExchange)
	if s.oneIn(3) {
		s.exchange("events", "topic", nil)
		s.must(s.channel.ExchangeBind(name, name+".#", "events", false, nil))
	}
	if queues > 2 && s.oneIn(2) {
		ofQueues = amqp.Table{"x-dead-letter-exchange": name + ".retry"}
		s.exchange(name+".retry", "fanout", nil)
		s.queue(name+".wait", amqp.Table{"x-dead-letter-exchange": name, "x-message-ttl": 600_000}, name+".retry", "")
	}
	naming := s.oneOf("%s.job-%d %s.job-%d %s.job-%d com.example.platform.%s.notifications.outbound.priority-%d com.example.platform.%s.region-%d.notifications.outbound.high-priority.v2")
	for i := 1; s.count < end; i++ {
		if kind == "fanout" && i > 1 {
			_, err := s.channel.Consume(s.queue("", nil, name, ""), "", true, false, false, false, nil)
			s.must(err)
			continue
		}
		queue := s.queue(fmt.Sprintf(naming, name, i), []amqp.Table{ofQueues, nil}[s.random.IntN(2)], name)
		s.bindAtRandom(queue, name, kind)
		for range s.random.IntN(3) {
			s.consume(queue, s.oneOf("worker-1 worker-2 mailer reporting-service"))
		}
		if s.oneIn(5) {
			for n := range 1 + s.random.IntN(12) {
				s.must(s.channel.Publish(name, "eu.paid", false, false, amqp.Publishing{Body: fmt.Append(nil, "job ", n+1), Headers: amqp.Table{"format": "pdf"}}))
			}
		}
	}
}

func (s *system) bindAtRandom(queue, exchange, kind string) {
	for range 1 + s.random.IntN(2) {
		key := map[string]string{"topic": s.oneOf("eu.* *.paid # us.new.# *.refunded.partially.by-support"), "direct": s.oneOf("eu.paid error warning")}[kind]
		var headers amqp.Table
		if kind == "headers" {
			headers = amqp.Table{"x-match": s.oneOf("all any"), "format": s.oneOf("pdf zip")}
		}
		s.must(s.channel.QueueBind(queue, key, exchange, false, headers))
	}
	if s.oneIn(12) {
		s.must(s.channel.QueueBind(queue, "broadcast.#", "amq.topic", false, nil))
	}
}

// grow adds services until there are so many queues.
func (s *system) grow(queues int) {
	names := strings.Fields("orders billing shipping search mail stock users audit reports prices returns reviews")
	for i := 0; s.count < queues; i++ {
		name := names[i%len(names)]
		if i >= len(names) {
			name = fmt.Sprint(name, "-", 1+i/len(names))
		}
		s.service(name, min(queues-s.count, 3+s.random.IntN(4+queues/16)))
	}
}

func TestLiveBoardGeometry(t *testing.T) {
	browser := openPage(t, "about:blank").browser
	for i, queues := range []int{6, 6, 6, 60, 500} {
		seed := *geometrySeed + uint64(i)
		t.Run(fmt.Sprintf("%d-queues-seed-%d", queues, seed), func(t *testing.T) {
			args := shelltest.ServeWithAPI(t, "--quiet")
			s := newSystem(t, args[1], seed)
			s.grow(queues)
			for _, width := range []int64{1280, 640} {
				p := page{t, browser}
				theme := []string{"light", "dark"}[(i+int(width/1280)+1)%2]
				p.do(chromedp.EmulateViewport(width, 720), chromedp.Navigate(asGuest(args[3])+"?theme="+theme))
				checkViews(p, s, func(view string) {
					p.photograph(fmt.Sprintf("%d-queues-%d-%d-%s", queues, seed, width, view), width, 720)
				})
			}
		})
	}
}

// checkViews measures the opening view, a group if there are any, and the matches of some filters.
func checkViews(p page, s *system, photograph func(view string)) {
	if s.count == 6 {
		p.shows(".queue title", s.queues[len(s.queues)-1])
		p.Logf("%d crossings", p.measureOpening().Crossings)
		photograph("opening")
	} else {
		p.shows("#showing", fmt.Sprint(s.count, " queues in"))
		for id, box := range p.measureOpening().Boxes {
			if !box.InView {
				p.Errorf("the overview does not fit: %s is at %+v", id, box)
			}
		}
		photograph("opening")
		if cells := p.count(".tile .cell"); cells != s.count {
			p.Errorf("the overview has %d cells for %d queues", cells, s.count)
		}
		// The tiles move as verdicts and findings come in, so one is found and clicked in a single step.
		const click = `{ const all = document.querySelectorAll('[data-id^="group:"]'); all[%d %% all.length].dispatchEvent(new Event('click', {bubbles: true})) }`
		p.do(chromedp.Evaluate(fmt.Sprintf(click, s.random.IntN(100)), nil))
		p.shows(".node.queue", "ready")
		p.measureOpening()
		photograph("group")
	}
	for range 4 {
		name := s.queues[s.random.IntN(len(s.queues))]
		p.filterBy(name)
		p.shows(".match title", name)
		p.measureOpening("queue:" + name)
	}
	photograph("filter")
	if s.count == 60 {
		p.do(chromedp.Click("#everything"), chromedp.Click("#unfold"), chromedp.Click("#fit"))
		g := p.measure()
		for _, name := range s.queues {
			if !g.Boxes["queue:"+name].InView {
				p.Errorf("Fit leaves %s out of view", name)
			}
		}
		photograph("unfolded")
	}
}
