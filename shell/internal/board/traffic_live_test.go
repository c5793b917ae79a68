//go:build live

package board_test

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"stompsh/frames"
	"stompsh/shell/internal/shelltest"

	"github.com/chromedp/chromedp"
	amqp "github.com/rabbitmq/amqp091-go"
)

var trafficSeed = flag.Uint64("traffic-seed", 1, "the seed of the random classroom traffic")

// dot is one that the page has had in view. From and To are the ids of boxes.
type dot struct {
	Label, Kind, From, To string
	Times, Frame          int
}

// observe makes the page note each dot that it draws from now on.
func (p page) observe() {
	p.Helper()
	p.do(chromedp.Evaluate(shelltest.Read(p.T, "testdata/observe.js"), nil))
}

func (p page) dots() (dots []dot) {
	p.Helper()
	p.do(chromedp.Evaluate("seen.dots", &dots))
	return dots
}

// trips counts the dots that have been drawn, in the words of a crowd's log.
func (p page) trips() map[string]int {
	p.Helper()
	name := func(id string) string {
		_, rest, _ := strings.Cut(id, ":")
		if parts := strings.Split(rest, "\n"); len(parts) > 1 {
			return parts[1] // A consumer goes by its client.
		}
		return rest
	}
	trips := map[string]int{}
	for _, d := range p.dots() {
		trips[trip(d.Label, d.Kind, name(d.From), name(d.To))] += d.Times
	}
	return trips
}

// rows counts the rows by their label and fate.
func (p page) rows() map[string]int {
	p.Helper()
	var texts []string
	p.do(chromedp.Evaluate(`[...document.querySelectorAll('#messages li')]
		.map(row => row.querySelector('.label').textContent + ': ' + row.querySelector('.fate').textContent)`, &texts))
	rows := map[string]int{}
	for _, text := range texts {
		rows[text]++
	}
	return rows
}

func trip(label, kind, from, to string) string {
	return fmt.Sprintf("%s %s: %s to %s", label, kind, from, to)
}

func differences(got, want map[string]int) (found []string) {
	all := maps.Clone(got)
	maps.Copy(all, want)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if got[key] != want[key] {
			found = append(found, fmt.Sprintf("%q is there %d times, not %d", key, got[key], want[key]))
		}
	}
	return found
}

// crowd has real clients on the topology of classroom.stomp, and logs what they do and get.
type crowd struct {
	page
	random *rand.Rand
	url    string
	shop   *amqp.Channel
	// readers are the deliveries of each AMQP client that stays. The STOMP client reads west, and also sends.
	readers   map[string]<-chan amqp.Delivery
	stomp     shelltest.RawSTOMP
	stompIn   *frames.Reader
	stompName string

	sent int
	// wantTrips and wantRows are the log.
	wantTrips, wantRows map[string]int
}

func openWithCrowd(t *testing.T) *crowd {
	t.Helper()
	out := shelltest.Start(t, exec.Command("stompsh", strings.Fields("serve --stomp 0 --amqp 0 --http 0 --init testdata/classroom.stomp")...))
	var stomp, url, api string
	shelltest.OrFatal(fmt.Fscanf(out, strings.Repeat("listening on %s\n", 3), &stomp, &url, &api))(t)
	c := &crowd{
		page:      openPage(t, asGuest(api)),
		random:    rand.New(rand.NewPCG(*trafficSeed, 0)),
		url:       url,
		shop:      client(t, url, "shop"),
		readers:   map[string]<-chan amqp.Delivery{},
		stomp:     shelltest.DialRawSTOMP(t, stomp),
		wantTrips: map[string]int{},
		wantRows:  map[string]int{},
	}
	for name, queue := range map[string]string{"ann": "north", "bob": "south", "cy": "east", "worker-1": "jobs", "worker-2": "jobs"} {
		c.readers[name] = shelltest.OrFatal(client(t, c.url, name).Consume(queue, "", name == "cy", false, false, false, nil))(t)
	}
	c.stomp.Ask("SUBSCRIBE\nid:west\nack:client-individual\ndestination:/amq/queue/west")
	c.stompIn = frames.NewReader(c.stomp.In)
	c.stompName = c.stomp.LocalAddr().String()
	c.has(6, ".node.consumer")
	c.observe()
	return c
}

func (c *crowd) did(label, kind, from, to string) { c.wantTrips[trip(label, kind, from, to)]++ }

func (c *crowd) ended(label, fate string) { c.wantRows[label+": "+fate]++ }

// publish sends n messages from one client, which should reach the given boxes.
func (c *crowd) publish(n int, exchange, key string, reach ...string) (labels []string) {
	usesSTOMP := c.random.IntN(3) == 0
	for range n {
		c.sent++
		label, sender := fmt.Sprint("m", c.sent), "shop"
		if usesSTOMP {
			sender = c.stompName
			shelltest.OrFatal(fmt.Fprintf(c.stomp, "SEND\ndestination:/exchange/%s/%s\n\n%s\x00", exchange, key, label))(c.T)
		} else {
			shelltest.OrFatal(0, c.shop.Publish(exchange, key, false, false, amqp.Publishing{Body: []byte(label)}))(c.T)
		}
		for _, box := range reach {
			c.did(label, "published", sender, box)
		}
		labels = append(labels, label)
	}
	return labels
}

func (c *crowd) ack(d amqp.Delivery, name string) {
	shelltest.OrFatal(0, d.Ack(false))(c.T)
	c.did(string(d.Body), "acked", name, name)
}

func (c *crowd) broadcast(n int) {
	for _, label := range c.publish(n, "news", "all", "north", "south", "east", "west") {
		for name, queue := range map[string]string{"ann": "north", "bob": "south", "cy": "east"} {
			d := <-c.readers[name]
			c.did(string(d.Body), "delivered", queue, name)
			if name != "cy" {
				c.ack(d, name)
			}
		}
		f := shelltest.OrFatal(c.stompIn.Read())(c.T)
		c.did(string(f.Body), "delivered", "west", c.stompName)
		shelltest.OrFatal(io.WriteString(c.stomp, "ACK\nid:"+f.Headers.Get("ack")+"\n\n\x00"))(c.T)
		c.did(string(f.Body), "acked", c.stompName, c.stompName)
		c.ended(label, "acked by "+c.stompName+", ann, bob · received by cy")
	}
}

// work has the two workers ack, reject or requeue n jobs, until none is left.
func (c *crowd) work(n int) {
	requeues := map[string]int{}
	for left := len(c.publish(n, "work", "job", "jobs")); left > 0; {
		var d amqp.Delivery
		var name string
		select {
		case d = <-c.readers["worker-1"]:
			name = "worker-1"
		case d = <-c.readers["worker-2"]:
			name = "worker-2"
		}
		label := string(d.Body)
		c.did(label, "delivered", "jobs", name)
		fate := "acked by " + name
		switch c.random.IntN(5) {
		case 0:
			shelltest.OrFatal(0, d.Reject(true))(c.T)
			c.did(label, "requeued", name, "jobs")
			requeues[label]++
			continue
		case 1:
			shelltest.OrFatal(0, d.Reject(false))(c.T)
			c.did(label, "rejected", name, "jobs")
			c.did(label, "dead-lettered", "jobs", "failed")
			fate = "dead-lettered to failed"
		default:
			c.ack(d, name)
		}
		if times := requeues[label]; times == 1 {
			fate += " · requeued"
		} else if times > 1 {
			fate += fmt.Sprintf(" · requeued %d times", times)
		}
		c.ended(label, fate)
		left--
	}
}

// die has a worker take a job and go at once, and another come to finish it.
func (c *crowd) die() {
	label := c.publish(1, "work", "risky", "risky")[0]
	for _, name := range []string{"doomed", "rescuer"} {
		conn := shelltest.OrFatal(amqp.DialConfig(c.url, amqp.Config{Properties: amqp.Table{"connection_name": name}}))(c.T)
		channel := shelltest.OrFatal(conn.Channel())(c.T)
		d := <-shelltest.OrFatal(channel.Consume("risky", name, false, false, false, false, nil))(c.T)
		c.did(string(d.Body), "delivered", "risky", name)
		if name == "doomed" {
			c.did(string(d.Body), "requeued", name, "risky")
		} else {
			c.ack(d, name)
		}
		shelltest.OrFatal(0, conn.Close())(c.T)
	}
	c.ended(label, "acked by rescuer · requeued")
}

func (c *crowd) miss(n int) {
	for _, label := range c.publish(n, "work", "nowhere", "work") {
		c.did(label, "dropped", "work", "work")
		c.ended(label, "reached no queue")
	}
}

// isShown waits until the page has drawn and listed just what the log has.
func (c *crowd) isShown() {
	c.Helper()
	c.eventually(func() string {
		if c.count(".dot") > 0 {
			return "dots are still flying"
		}
		found := slices.Concat(differences(c.rows(), c.wantRows), differences(c.trips(), c.wantTrips))
		return strings.Join(found[:min(len(found), 20)], "\n")
	})
	var heap string
	if c.do(chromedp.Evaluate("seen.heap", &heap)); heap != "" {
		c.Errorf("the labels %s cover each other", heap)
	}
}

func TestLiveBoardShowsRandomTraffic(t *testing.T) {
	t.Log("-traffic-seed", *trafficSeed)
	c := openWithCrowd(t)
	few := func() int { return 1 + c.random.IntN(10) }
	acts := []func(){func() { c.broadcast(few()) }, func() { c.work(few()) }, func() { c.miss(few()) }, c.die}
	for _, hasFewFrames := range []bool{false, true} {
		if hasFewFrames {
			c.do(chromedp.Evaluate("window.requestAnimationFrame = (draw) => setTimeout(draw, 900)", nil))
		}
		for _, burst := range []func(int){c.work, c.broadcast} {
			round := slices.Concat(acts, acts, []func(){func() { burst(200) }})
			c.random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
			for _, act := range round {
				act()
			}
			c.isShown()
		}
	}
	if n := c.count(".before-gap"); n > 0 {
		t.Errorf("the list has %d gaps", n)
	}
}

func TestLiveBoardDrawsAFanoutTogether(t *testing.T) {
	c := openWithCrowd(t)
	c.broadcast(1)
	c.isShown()
	left := map[int]int{}
	for _, d := range c.dots() {
		if d.Kind == "delivered" {
			left[d.Frame]++
		}
	}
	if len(left) != 1 {
		t.Errorf("the deliveries left in several frames: %v", left)
	}
}
