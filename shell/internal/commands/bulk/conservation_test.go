package bulk_test

import (
	"bytes"
	goflag "flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/shelltest"
)

var moveCases = goflag.Int("moves", 0, "how many random cases of move and peek to run")

// moveCase is a random topology with messages in it, and random moves and peeks among them.
type moveCase struct {
	*rand.Rand
	prefix       string
	setUp, steps []string
	queues       []string
	bodies       []string
	tearDown     []string
	// blind runs the steps without the management API, in a shell that has declared nothing.
	blind bool
	// forcedFilter is set if the source has a delivery limit, so that --force is only for putting back.
	forcedFilter string
}

func (c *moveCase) pick(from ...string) string { return from[c.IntN(len(from))] }

func (c *moveCase) declare(name string, settings ...string) {
	c.queues = append(c.queues, name)
	kind := c.pick("classic", "quorum")
	if kind == "quorum" {
		settings = append(settings, c.pick("", "delivery-limit=0", "delivery-limit=0", "delivery-limit=1", "delivery-limit=2", "delivery-limit=-1"))
	}
	settings = slices.DeleteFunc(settings, func(s string) bool { return s == "" })
	// RabbitMQ ignores a policy with a key that the queue's type lacks, and takes no negative limit in one.
	if len(settings) > 0 && c.IntN(4) == 0 && !slices.Contains(settings, "delivery-limit=-1") {
		c.setUp = append(c.setUp, fmt.Sprintf("policy set %s ^%[1]s$ %s --apply-to queues", name, strings.Join(settings, " ")))
		c.tearDown = append(c.tearDown, "policy delete "+name)
		settings = nil
	}
	declare := "queue declare " + name + " x-queue-type=" + kind
	for _, setting := range settings {
		declare += " x-" + setting
	}
	c.setUp = append(c.setUp, declare)
}

func (c *moveCase) send(queue, flags string) {
	body := fmt.Sprintf("m%03d", len(c.bodies))
	c.bodies = append(c.bodies, body)
	c.setUp = append(c.setUp, fmt.Sprint("send ", queue, " ", body, " ", c.pick("", "-H persistent:true"), " ", flags))
}

func newMoveCase(seed uint64, live bool) *moveCase {
	c := &moveCase{Rand: rand.New(rand.NewPCG(seed, 11)), prefix: fmt.Sprintf("move%d-%d.", os.Getpid(), seed)}
	c.blind = c.IntN(4) == 0 && live
	source, exchange, roomy, count := c.prefix+"source", c.prefix+"x", c.prefix+"roomy", 1+c.IntN(14)
	if c.IntN(3) == 0 {
		c.declare(source, fmt.Sprint("max-length=", count), c.pick("", "overflow=reject-publish"))
	} else {
		c.declare(source)
	}
	if setUp := strings.Join(c.setUp, " "); strings.Contains(setUp, "quorum") && !strings.Contains(setUp, "=-1") {
		c.forcedFilter = "-H h:b --force"
	}
	c.declare(roomy)
	c.setUp = append(c.setUp, "exchange declare "+exchange+" "+c.pick("direct", "topic", "fanout", "headers", "headers"))
	c.tearDown = append(c.tearDown, "exchange delete "+exchange)
	var targets []string
	for i := range 1 + c.IntN(3) {
		name, room := fmt.Sprint(c.prefix, "to", i), c.IntN(7)
		limit := c.pick("", fmt.Sprint("max-length=", room), fmt.Sprint("max-length=", room), fmt.Sprint("max-length-bytes=", 4*room))
		c.declare(name, limit, c.pick("", "overflow=drop-head", "overflow=reject-publish", "overflow=reject-publish-dlx"))
		// The size of what a live queue already holds takes seconds to learn, so few cases have any.
		if !live || !strings.Contains(limit, "bytes") || c.IntN(8) == 0 {
			for range c.IntN(room + 1) {
				c.send(name, "")
			}
		}
		targets = append(targets, name)
	}
	for _, name := range append(slices.Clone(targets), c.pick(source, roomy, roomy)) {
		if c.IntN(4) > 0 {
			c.setUp = append(c.setUp, fmt.Sprint("bind ", exchange, " ", name, " ", c.pick("k", "k", "#"), " ", c.pick("", "h=a", "h=b")))
		}
	}
	for range count {
		death := fmt.Sprintf(`-H x-death:=[{"queue":"%s"}]`, c.pick(append(targets, roomy, c.prefix+"gone")...))
		c.send(source, "-H h:"+c.pick("a", "b")+" "+c.pick("", "", "-H priority:9")+" "+c.pick(death, death, death, death, ""))
	}
	for range 1 + c.IntN(4) {
		c.steps = append(c.steps, c.pick(
			"peek "+source+" --force --count "+c.pick("1", "3", "99"),
			"move "+source+" "+roomy+" --force -H h:a "+c.pick("", "--count 1", "--dry-run"),
			"move "+source+" "+source,
		))
		dest := c.pick(c.pick(targets...), "", "/exchange/"+exchange+"/k", "/exchange/"+exchange+"/k")
		c.steps = append(c.steps, "move "+source+" "+dest+" "+c.pick("", "", "--count 2", "--count 5", "-H h:b", c.forcedFilter))
	}
	return c
}

// run returns the messages that no queue holds afterwards, and the transcript.
func (c *moveCase) run(t *testing.T, address target.Address) (lost []string, _ string) {
	var transcript bytes.Buffer
	inSession := func(at target.Address, work func(*interp.Session)) {
		out := render.NewPrinter(render.Text, render.Stream{Writer: &transcript}, render.Stream{Writer: &transcript}, nil)
		env := &interp.Env{Table: commands.Table()}
		err := env.WithSessionAt(at, link.Options{}, out, func(s *interp.Session) error {
			work(s)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	do := func(s *interp.Session, steps []string, mayFail bool) {
		loaded, err := s.Env.Table.NewLoader().Read(strings.NewReader(strings.Join(steps, "\n")), "case", "")
		if err != nil {
			t.Fatal(err)
		}
		for i := range loaded.Steps {
			s.Announce(&loaded.Steps[i])
			if err := s.RunStep(t.Context(), &loaded.Steps[i]); err != nil && mayFail && fail.Is[*broker.Refusal](err) {
				s.Emit(fail.Describe(err))
			} else if err != nil {
				t.Fatalf("%v\n%s", err, &transcript)
			}
		}
	}
	inSession(address, func(s *interp.Session) {
		do(s, c.setUp, false)
		if c.blind {
			withoutAPI := address
			withoutAPI.API = ""
			inSession(withoutAPI, func(blind *interp.Session) { do(blind, c.steps, true) })
		} else {
			do(s, c.steps, true)
		}
		c.queues = append(c.queues, c.queues[0]+".rescued")
		lost = c.collect(t, s)
		for _, name := range c.queues {
			c.tearDown = append(c.tearDown, "queue delete "+name)
		}
		do(s, c.tearDown, false)
	})
	return lost, transcript.String()
}

// collect empties the queues until it has seen every message. One that was put back may take a moment to return.
func (c *moveCase) collect(t *testing.T, s *interp.Session) []string {
	conn, err := s.Hub.Current.AMQP(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	missing := slices.Clone(c.bodies)
	for deadline := time.Now().Add(5 * time.Second); len(missing) > 0 && time.Now().Before(deadline); {
		for _, name := range c.queues {
			fetcher, err := conn.Fetch(t.Context(), name)
			if err != nil {
				t.Fatal(err)
			}
			for d, _ := fetcher.Next(t.Context()); d != nil; d, _ = fetcher.Next(t.Context()) {
				missing = slices.DeleteFunc(missing, func(body string) bool { return body == string(d.Body) })
				_ = fetcher.Settle(d.Tag, false, broker.Ack)
			}
			_ = fetcher.Close(t.Context())
		}
	}
	return missing
}

func checkConservation(t *testing.T, url, api string, cases int) {
	address, _ := target.ParseAddress(url)
	address.API = api
	if *moveCases > 0 {
		cases = *moveCases
	}
	met := map[string]int{"published again": 0, "is full": 0, "has room for": 0, "nacked": 0, "no_route": 0}
	messages, lostInAll := 0, 0
	for seed := range uint64(cases) {
		c := newMoveCase(seed, api != "")
		lost, transcript := c.run(t, address)
		messages += len(c.bodies)
		lostInAll += len(lost)
		if len(lost) > 0 {
			t.Errorf("seed %d lost %v:\n%s", seed, lost, transcript)
		}
		for event := range met {
			met[event] += strings.Count(transcript, event)
		}
	}
	t.Logf("%d cases, %d messages, %d lost; met %v", cases, messages, lostInAll, met)
	for event, count := range met {
		if count == 0 {
			t.Errorf("no case met %q", event)
		}
	}
}

func TestMoveAndPeekLoseNothing(t *testing.T) {
	t.Parallel()
	checkConservation(t, "embedded", "", shelltest.Rounds(100, 400))
}
