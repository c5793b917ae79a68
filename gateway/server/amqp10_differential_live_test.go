//go:build live

package server

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"stompsh/gateway/broker/brokertest"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/filter"
)

var sequences = flag.Int("sequences", 12, "how many random sequences TestLiveAMQP10Differential runs")

// corners are seeds that reach a dynamic source with filters, a missing exchange without permission,
// the handover between a quorum queue's single active consumers, and an offset beyond a stream's end.
var corners = []int{16, 23, 45, 56}

// TestLiveAMQP10Differential applies the same random operations of AMQP 1.0 to the listener and to RabbitMQ.
// After each it compares the answer, all that every link has received, and every queue's depth and consumers.
func TestLiveAMQP10Differential(t *testing.T) {
	for seed := range max(*sequences, slices.Max(corners)+1) {
		if seed >= *sequences && !slices.Contains(corners, seed) {
			continue
		}
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			s := &walk{t: t, dice: dice{rand.New(rand.NewPCG(uint64(seed), 0))}}
			twins, remove := newTwins(t)
			defer remove()
			for i, b := range twins {
				s.sides[i] = &walker{twin: b, observer: b.dial(t, "guest")}
			}
			s.run()
		})
	}
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func oneOf[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// walk is one random sequence. The first side is the engine.
type walk struct {
	dice
	t       *testing.T
	sides   [2]*walker
	history []string
}

type walker struct {
	twin
	// The second client lacks some rights.
	clients  [2]*probe
	observer *probe
	links    []walkedLink
}

type walkedLink struct {
	*probeLink
	client *probe
}

// Each queue has a dead-letter queue, so that no two race to fill one.
var walkedQueues = []string{"q0", "q1", "q2", "q0-dead", "q1-dead", "q2-dead"}

func (s *walk) queue() string { return oneOf(s.dice, "q0", "q0", "q0", "q1", "q1", "q1", "q2") }

func (s *walk) exchange() string { return oneOf(s.dice, "x0", "x0", "x1", "x1", "x2", "amq.topic") }

func (s *walk) key() string { return oneOf(s.dice, "a", "a", "a.b", "#", "a/b c") }

func (s *walk) run() {
	s.reconnect(0)
	s.reconnect(1)
	for _, name := range walkedQueues[3:] {
		s.request(0, "PUT /queues/"+name, named())
	}
	for range 2 {
		for _, step := range []func(){s.declareQueue, s.declareQueue, s.declareExchange, s.bind, s.attachSender, s.attachReceiver} {
			step()
		}
	}
	for range 80 {
		oneOf(s.dice, s.declareQueue, s.declareExchange, s.bind, s.otherRequest, s.otherRequest, s.leave,
			s.attachSender, s.attachReceiver, s.attachReceiver, s.credit, s.credit, s.credit, s.settle, s.settle, s.settle, s.settle,
			s.publish, s.publish, s.publish, s.publish, s.publish, s.publish, s.publish)()
	}
	for _, name := range walkedQueues {
		if n, isOpen := s.attach(0, receiverOf(amqp10.Terminus{Address: "/queues/" + name})); isOpen {
			s.giveCredit(n, 100, true)
		}
	}
}

// both runs an operation on each side, compares, and replaces a client whose session has ended.
func (s *walk) both(what string, operation func(*walker) string) {
	s.history = append(s.history, what)
	var answers [2]string
	for i, side := range s.sides {
		answers[i] = side.anonymous(operation(side))
	}
	s.history[len(s.history)-1] += " → " + answers[0]
	if answers[0] != answers[1] {
		s.differ(answers[0], answers[1])
	}
	s.compareStates()
	for i, client := range s.sides[0].clients {
		if client.ended != "" {
			s.reconnect(i)
			s.compareStates()
		}
	}
}

// compareStates asks until both have caught up, since they work in the background.
func (s *walk) compareStates() {
	for deadline := time.Now().Add(*patience); ; {
		ours, rabbit := s.sides[0].state(), s.sides[1].state()
		if slices.Equal(ours, rabbit) {
			return
		}
		if time.Now().After(deadline) {
			only := func(lines, others []string) string {
				return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(l string) bool { return slices.Contains(others, l) }), "\n")
			}
			s.differ(only(ours, rabbit), only(rabbit, ours))
		}
	}
}

var patience = flag.Duration("patience", brokertest.Patience, "how long TestLiveAMQP10Differential waits for the brokers to agree")

func (s *walk) differ(ours, rabbit string) {
	s.t.Fatalf("after\n%s\nthe engine: %s\nRabbitMQ:   %s", strings.Join(s.history, "\n"), ours, rabbit)
}

func (w *walker) state() (lines []string) {
	for i, client := range w.clients {
		client.catchUp()
		lines = append(lines, fmt.Sprint("client ", i, ": ", client.ended))
	}
	for _, name := range walkedQueues {
		lines = append(lines, name+": "+answerText(w.observer.request("GET /queues/"+name, nil)))
	}
	for i, l := range w.links {
		for j, line := range l.log {
			lines = append(lines, w.anonymous(fmt.Sprint("link ", i, ", event ", j, ": ", line)))
		}
	}
	return lines
}

// answerText leaves out the words of a failure, and the counts of a stream, which lag in RabbitMQ.
// It leaves out the type among the arguments too, which RabbitMQ does not add for a queue that a link has declared.
func answerText(status string, body amqp10.Value) string {
	if fields, _ := body.(amqp10.Map); fields.Get("type") == amqp10.String("stream") {
		body = fields.Without("message_count").Without("consumer_count")
	}
	if fields, _ := body.(amqp10.Map); fields.Get("arguments") != nil {
		body = fields.With("arguments", fields.Get("arguments").(amqp10.Map).Without("x-queue-type"))
	}
	if !strings.HasPrefix(status, "2") {
		return status
	}
	return status + " " + amqp10.Text(steady(body))
}

// anonymous replaces the names that the broker has made up.
func (w *walker) anonymous(text string) string {
	for i, l := range w.links {
		if name, isQueue := strings.CutPrefix(l.dynamicAddress(), "/queues/"); isQueue {
			text = strings.ReplaceAll(text, name, fmt.Sprint("dynamic-", i))
		}
	}
	return strings.ReplaceAll(text, w.vhost, "vhost")
}

// dynamicAddress is empty unless the broker has made a queue for the link.
func (l *probeLink) dynamicAddress() string {
	switch a := l.answer; {
	case a == nil:
	case l.asked.IsReceiver && l.asked.Source.Dynamic && a.Source != nil:
		return a.Source.Address
	case !l.asked.IsReceiver && l.asked.Target.Dynamic && a.Target != nil:
		return a.Target.Address
	}
	return ""
}

func (s *walk) reconnect(client int) {
	for _, side := range s.sides {
		if old := side.clients[client]; old != nil {
			_ = old.conn.Close()
			old.await("the end", func() bool { return false })
		}
		side.clients[client] = side.dial(s.t, []string{"guest", side.vhost}[client])
	}
}

// openLink picks a link that is still attached, and that suits.
func (s *walk) openLink(suits func(*probeLink) bool) (n int, found bool) {
	var open []int
	for i, l := range s.sides[0].links {
		if !l.isDetached && l.client.ended == "" && suits(l.probeLink) {
			open = append(open, i)
		}
	}
	if open == nil {
		return 0, false
	}
	return oneOf(s.dice, open...), true
}

func (s *walk) request(client int, line string, body amqp10.Value) {
	s.both(fmt.Sprint(client, ": ", line, " ", amqp10.Text(body)), func(w *walker) string {
		return answerText(w.clients[client].request(line, body))
	})
}

func (s *walk) declareQueue() {
	name := s.queue()
	kind := oneOf(s.dice, "", "classic", "quorum", "quorum", "stream")
	fields, arguments := named(), named()
	maybe := func(n int, to *amqp10.Map, namesAndValues ...any) {
		if s.oneIn(n) {
			*to = append(*to, named(namesAndValues...)...)
		}
	}
	maybe(10, &fields, "durable", amqp10.Bool(false))
	maybe(12, &fields, "exclusive", amqp10.Bool(true))
	maybe(12, &fields, "auto_delete", amqp10.Bool(true))
	if kind != "" {
		maybe(1, &arguments, "x-queue-type", kind)
	}
	if kind != "stream" {
		maybe(2, &arguments, "x-dead-letter-exchange", "", "x-dead-letter-routing-key", name+"-dead")
		maybe(4, &arguments, "x-max-length", amqp10.Long(s.IntN(4)))
		maybe(10, &arguments, "x-single-active-consumer", amqp10.Bool(true))
	}
	switch kind {
	case "quorum": // When a full one starts and stops refusing depends on timing.
		maybe(2, &arguments, "x-delivery-limit", amqp10.Int(s.IntN(3)))
	case "classic":
		maybe(3, &arguments, "x-overflow", "reject-publish")
		maybe(3, &arguments, "x-max-priority", amqp10.Ubyte(5))
	}
	s.request(s.IntN(2), "PUT /queues/"+name, append(fields, named("arguments", arguments)...))
}

func (s *walk) declareExchange() {
	s.request(s.IntN(2), "PUT /exchanges/"+s.exchange(), named(
		"type", oneOf(s.dice, "direct", "fanout", "topic", "headers"),
		"auto_delete", amqp10.Bool(s.oneIn(8)), "internal", amqp10.Bool(s.oneIn(10))))
}

func (s *walk) bind() {
	destination := named("destination_queue", s.queue())
	if s.oneIn(6) {
		destination = named("destination_exchange", s.exchange())
	}
	arguments := oneOf(s.dice, named(), named(), named("n", amqp10.Long(1)))
	s.request(s.IntN(2), "POST /bindings",
		append(named("source", s.exchange(), "binding_key", s.key(), "arguments", arguments), destination...))
}

func (s *walk) otherRequest() {
	client, queue, exchange, key := s.IntN(2), s.queue(), s.exchange(), amqp10.Escape(s.key())
	switch s.IntN(6) {
	case 0:
		s.both(fmt.Sprint(client, ": delete ", queue), func(w *walker) string {
			_, before := w.observer.request("GET /queues/"+queue, nil)
			status, body := w.clients[client].request("DELETE /queues/"+queue, nil)
			if fields, _ := before.(amqp10.Map); fields.Get("type") == amqp10.String("stream") {
				return status
			}
			return answerText(status, body)
		})
	case 1:
		s.request(client, "DELETE /queues/"+queue+"/messages", nil)
	case 2:
		s.request(client, "DELETE /exchanges/"+exchange, nil)
	case 3:
		s.request(client, fmt.Sprintf("DELETE /bindings/src=%s;dstq=%s;key=%s;args=", exchange, queue, key), nil)
	default:
		s.request(client, "GET /queues/"+queue, nil)
	}
}

func receiverOf(source amqp10.Terminus) amqp10.Attach {
	return amqp10.Attach{IsReceiver: true, Source: &amqp10.Source{Terminus: source}, Target: &amqp10.Target{}}
}

func senderTo(target amqp10.Terminus) amqp10.Attach {
	return amqp10.Attach{SenderMode: amqp10.SendsMixed, Source: &amqp10.Source{}, Target: &amqp10.Target{Terminus: target}}
}

var dynamicTerminus = amqp10.Terminus{Dynamic: true, ExpiryPolicy: "link-detach", Capabilities: []amqp10.Symbol{"temporary-queue"}}

func (s *walk) attach(client int, a amqp10.Attach) (n int, isOpen bool) {
	n = len(s.sides[0].links)
	s.both(fmt.Sprint(client, ": link ", n, " ", amqp10.Text(amqp10.Fields(&a))), func(w *walker) string {
		l := w.clients[client].attach(a)
		w.links = append(w.links, walkedLink{l, w.clients[client]})
		switch {
		case l.isDetached || w.clients[client].ended != "":
			return fmt.Sprint("refused ", l.log, w.clients[client].ended)
		case a.IsReceiver:
			return fmt.Sprint(l.answer.Source.Address, " mode ", l.answer.SenderMode, " ", amqp10.Text(l.answer.Source.Filter))
		}
		return fmt.Sprint(l.answer.Target.Address, " mode ", l.answer.SenderMode)
	})
	l := s.sides[0].links[n]
	return n, !l.isDetached && l.client.ended == ""
}

func (s *walk) targetAddress() string {
	return oneOf(s.dice, "/queues/"+s.queue(), "/queues/"+s.queue(), "/queues/"+s.queue(),
		amqp10.ExchangeAddress(s.exchange(), s.key()), "/exchanges/"+s.exchange())
}

func (s *walk) attachSender() {
	target := amqp10.Terminus{Address: s.targetAddress()}
	switch s.IntN(10) {
	case 0, 1, 2:
		target.Address = ""
	case 3, 4:
		target.Address = oneOf(s.dice, "/queue/"+s.queue(), s.queue(), "/amq/queue/"+s.queue(), "/queue", "/topic/a",
			"/exchange/"+s.exchange(), "/exchange/"+s.exchange()+"/a", "/queues/", "/exchanges/x0/a+b", "/exchanges/x0/a/b", "/exchanges/amq.default/q0")
	case 5:
		target = oneOf(s.dice, dynamicTerminus, amqp10.Terminus{})
	}
	s.attach(s.IntN(2), senderTo(target))
}

func (s *walk) attachReceiver() {
	queue := s.queue()
	a := receiverOf(amqp10.Terminus{Address: "/queues/" + queue})
	a.SenderMode = oneOf(s.dice, amqp10.SendsUnsettled, amqp10.SendsUnsettled, amqp10.SendsMixed, amqp10.SendsSettled)
	switch s.IntN(12) {
	case 0:
		a.Source.Address = oneOf(s.dice, "/queue/"+queue, queue, "/amq/queue/"+queue, "/exchanges/x0", "/queues/")
	case 1:
		a.Source.Address = oneOf(s.dice, "/topic/a", "/exchange/"+s.exchange()+"/a", "/exchange/x0")
	case 2:
		a.Source.Terminus = dynamicTerminus
	case 3:
		a.Source.Address += "-dead"
	case 4:
		a.Properties = amqp10.Map{}.With("rabbitmq:priority", amqp10.Int(s.IntN(3)-1))
	}
	_, described := s.sides[0].observer.request("GET /queues/"+queue, nil)
	if fields, _ := described.(amqp10.Map); fields.Get("type") == amqp10.String("stream") || s.oneIn(15) {
		a.Source.Filter = s.filters()
	}
	if n, isOpen := s.attach(s.IntN(2), a); isOpen && !s.oneIn(4) {
		s.giveCredit(n, 1+s.Uint32N(4), false)
	}
}

func (s *walk) filters() (filters amqp10.Map) {
	maybe := func(n int, name string, descriptor amqp10.Symbol, values ...amqp10.Value) {
		if s.oneIn(n) {
			filters = filters.With(name, amqp10.Described{Descriptor: descriptor, Value: oneOf(s.dice, values...)})
		}
	}
	maybe(1, "offset", filter.DescribesOffset, amqp10.Symbol("first"), amqp10.String("first"), amqp10.String("next"),
		amqp10.String("last"), amqp10.Ulong(1), amqp10.Long(-1), amqp10.Timestamp(1000), amqp10.String("1h"))
	maybe(5, "values", filter.DescribesValues, amqp10.String("red"), amqp10.List{amqp10.String("red"), amqp10.String("blue")})
	maybe(8, "unfiltered", filter.DescribesMatchUnfiltered, amqp10.Bool(true))
	maybe(4, "sql-filter", filter.DescribesSQL, amqp10.String("n = 1"), amqp10.String("n ="))
	maybe(4, "application", filter.DescribesApplication, named("n", amqp10.Ubyte(0)))
	return filters
}

func (s *walk) credit() {
	if n, found := s.openLink(func(l *probeLink) bool { return l.asked.IsReceiver }); found {
		s.giveCredit(n, s.Uint32N(4), s.oneIn(3))
	}
}

func (s *walk) giveCredit(n int, credit uint32, drain bool) {
	s.both(fmt.Sprint("link ", n, ": credit ", credit, ", drain ", drain), func(w *walker) string {
		w.links[n].client.credit(w.links[n].probeLink, credit, drain)
		return ""
	})
}

func (s *walk) publish() {
	n, found := s.openLink(func(l *probeLink) bool { return !l.asked.IsReceiver })
	if !found {
		s.attachSender()
		return
	}
	m := amqp10.Message{Header: amqp10.Header{Durable: s.oneIn(2)}}
	if s.oneIn(3) {
		m.Header.Priority = amqp10.Some(oneOf[uint8](s.dice, 0, 2, 7))
	}
	if s.oneIn(3) {
		m.Annotations = m.Annotations.With("x-stream-filter-value", oneOf[amqp10.String](s.dice, "red", "green"))
	}
	if s.oneIn(10) {
		m.Annotations = m.Annotations.With("x-cc", amqp10.List{amqp10.String(oneOf(s.dice, "a", s.queue()))})
	}
	body, to, subject := fmt.Sprint("m", len(s.history)), s.targetAddress(), oneOf(s.dice, "a", s.queue())
	application, settled := named("n", amqp10.Long(s.IntN(2))), s.oneIn(6)
	dynamic, toDynamic := s.openLink(func(l *probeLink) bool { return l.dynamicAddress() != "" })
	if toDynamic = toDynamic && s.oneIn(3); toDynamic {
		to = fmt.Sprint("the queue of link ", dynamic)
	}
	what := fmt.Sprintf("link %d: send %s, settled %v, to %s, subject %s, %s %s %s", n, body, settled, to, subject,
		amqp10.Text(amqp10.Fields(&m.Header)), amqp10.Text(m.Annotations), amqp10.Text(application))
	s.both(what, func(w *walker) string {
		sections := amqp10.Sections{
			Properties: &amqp10.Properties{To: to, Subject: subject}, Application: application, Body: amqp10.AppendData(nil, []byte(body)),
		}
		if toDynamic {
			sections.Properties.To = w.links[dynamic].dynamicAddress()
		}
		m.Bare = sections.Append(nil)
		return w.links[n].client.transfer(w.links[n].probeLink, m, settled)
	})
}

func (s *walk) settle() {
	n, found := s.openLink(func(l *probeLink) bool { return len(l.unsettled) > 0 })
	if !found {
		s.credit()
		return
	}
	state := amqp10.State{Kind: oneOf(s.dice, amqp10.Accepted, amqp10.Rejected, amqp10.Released, amqp10.Modified, amqp10.Modified)}
	if state.Kind == amqp10.Modified {
		state.DeliveryFailed = s.oneIn(2)
		state.UndeliverableHere = s.oneIn(3)
		state.Annotations = oneOf(s.dice, nil, amqp10.Map{}.With("x-opt-step", amqp10.Int(len(s.history))))
	}
	i := s.IntN(len(s.sides[0].links[n].unsettled))
	s.both(fmt.Sprintf("link %d: settle unsettled %d as %s %s", n, i, state.Kind, amqp10.Text(amqp10.Fields(&state))), func(w *walker) string {
		l := w.links[n]
		l.client.send(&amqp10.Disposition{IsReceiver: true, First: l.unsettled[i], Settled: true, State: state})
		l.unsettled = slices.Delete(l.unsettled, i, i+1)
		return ""
	})
}

// leave detaches a link, or now and then drops a connection.
func (s *walk) leave() {
	n, found := s.openLink(func(*probeLink) bool { return true })
	if !found || s.oneIn(5) {
		client := s.IntN(2)
		s.reconnect(client)
		s.both(fmt.Sprint(client, ": drop the connection"), func(*walker) string { return "" })
		return
	}
	s.both(fmt.Sprint("link ", n, ": detach"), func(w *walker) string {
		w.links[n].client.detach(w.links[n].probeLink)
		return ""
	})
}

// TestLiveManagementLinkDifferential makes the requests that random ones seldom reach. One that starts with ! is by the user who lacks rights.
func TestLiveManagementLinkDifferential(t *testing.T) {
	s := &walk{t: t}
	twins, remove := newTwins(t)
	defer remove()
	for i, b := range twins {
		s.sides[i] = &walker{twin: b, observer: b.dial(t, "guest")}
	}
	s.reconnect(0)
	s.reconnect(1)
	yes := amqp10.Bool(true)
	with := func(namesAndValues ...any) amqp10.Map { return named("arguments", named(namesAndValues...)) }
	binding := func(source, kind, destination string, arguments ...any) amqp10.Map {
		return append(with(arguments...), named("source", source, "destination_"+kind, destination, "binding_key", "k/ é")...)
	}
	const list = "GET /bindings?src=x0&dstq=q0&key=k%2F+%C3%A9"
	for _, r := range []struct {
		line string
		body amqp10.Value
	}{
		{"PUT /queues/q0", with("x-expires", amqp10.Uint(600_000), "own", amqp10.List{amqp10.Symbol("a")})},
		{"PUT /queues/q0", named()},
		{"PUT /queues/a+b%20%2F%C3%A9", named()},
		{"PUT /queues/", named()},
		{"PUT /queues/a%0Ab", named()},
		{"PUT /queues/amq.q", named()},
		{"PUT /queues/q1", named("colour", "red")},
		{"PUT /queues/q1", named("durable", "yes")},
		{"PUT /queues/q1", named("arguments", amqp10.Map{{Key: amqp10.Int(1), Value: yes}})},
		{"PUT /queues/q1", with("x-max-length", "many")},
		{"PUT /queues/q1", with("x-queue-type", "quorum", "x-max-priority", amqp10.Int(3))},
		{"PUT /queues/q1", with("x-queue-type", "stream", "x-message-ttl", amqp10.Int(3))},
		{"PUT /queues/q1", with("x-dead-letter-exchange", amqp10.Int(1))},
		{"PUT /queues/q1", append(with("x-queue-type", "quorum"), named("exclusive", yes)...)},
		{"!PUT /queues/q1", with("x-dead-letter-exchange", "x2")},
		{"PUT /queues/q1", named("exclusive", yes)},
		{"!PUT /queues/q1", named("exclusive", yes)},
		{"!DELETE /queues/q1", nil},
		{"!DELETE /queues/q1/messages", nil},
		{"!PUT /queues/q2", named()},
		{"!DELETE /queues/q2", nil},
		{"!DELETE /queues/q2/messages", nil},
		{"GET /queues/q0%0A", nil},
		{"GET /queues/%zz", nil},
		{"DELETE /queues/q0%0A", nil},
		{"DELETE /queues/amq.q", nil},
		{"PUT /exchanges/x0", named()},
		{"PUT /exchanges/x0", named("type", "topic")},
		{"PUT /exchanges/x1", named("type", "odd")},
		{"PUT /exchanges/x1", named("colour", "red")},
		{"PUT /exchanges/", named()},
		{"PUT /exchanges/amq.x", named()},
		{"PUT /exchanges/amq.direct", named()},
		{"PUT /exchanges/a%0Db", named()},
		{"!PUT /exchanges/x2", named()},
		{"DELETE /exchanges/", nil},
		{"DELETE /exchanges/amq.direct", nil},
		{"!DELETE /exchanges/x2", nil},
		{"POST /bindings", binding("x0", "queue", "q0", "b", yes, "a", amqp10.Int(1))},
		{list, nil},
		{"POST /bindings", binding("x0", "exchange", "amq.direct")},
		{"GET /bindings?src=x0&dste=amq.direct&key=k%2F%20%C3%A9", nil},
		{"POST /bindings", binding("", "queue", "q0")},
		{"POST /bindings", binding("x0", "exchange", "")},
		{"POST /bindings", binding("x0", "queue", "none")},
		{"POST /bindings", binding("none", "queue", "q0")},
		{"POST /bindings", binding("amq.headers", "queue", "q0", "x-match", "some")},
		{"POST /bindings", named("source", "x0")},
		{"POST /bindings", named("colour", "red")},
		{"!POST /bindings", binding("x0", "queue", "q1")},
		{"!POST /bindings", binding("x2", "queue", "q0")},
		{"!DELETE /bindings/src=x2;dstq=q0;key=;args=", nil},
		{"DELETE /bindings/src=x0", nil},
		{"GET /bindings?src=x0", nil},
		{"GET /exchanges/x0", nil},
		{"GET /queues/q0", named()},
		{"PUT /queues/q0", nil},
	} {
		line, lacksRights := strings.CutPrefix(r.line, "!")
		s.request(map[bool]int{true: 1}[lacksRights], line, r.body)
	}
	s.both("delete a binding at its location", func(w *walker) string {
		_, found := w.observer.request(list, nil)
		location, _ := amqp10.Name(found.(amqp10.List)[0].(amqp10.Map).Get("location"))
		return answerText(w.observer.request("DELETE "+location, nil)) + answerText(w.observer.request(list, nil))
	})
}
