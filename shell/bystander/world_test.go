//go:build !windows

package bystander

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// answers is the queue that the bystander's messages name as their reply-to. No step is told of it.
const answers = "answers"

// world is the bystander's vhost.
type world struct {
	t *testing.T
	server
	// vhost is also the start of each name that a step may give to a user or a vhost, since cases share a broker.
	vhost   string
	conn    *amqp.Connection
	channel *amqp.Channel
	// worker is a second connection, which owns the exclusive queues.
	worker *amqp.Connection

	queues    []*queue
	exchanges []string
	bindings  []binding
	// hashing holds those of the exchanges that give each message to one queue.
	hashing  []string
	policies []string
	// traps are destinations that would lose messages.
	traps     []string
	plots     []plot
	routes    []route
	published int
	// unconfirmed holds the marks of the messages that the broker did not confirm. They may be anywhere.
	// RabbitMQ nacks a message that is on its way to any client's queue while that is deleted.
	unconfirmed []string
	story       []string
}

type queue struct {
	name                  string
	arguments             amqp.Table
	autoDelete, exclusive bool
	// backlog is how many messages it holds at the start.
	backlog int
	// full is true if it is at its limit, or nearly. The bystander then publishes no more to it.
	full bool
	// quiet is true until it has a consumer. The bystander publishes to it only then, or at the end, so that steps can find it empty.
	quiet bool
	// expected is what it would hold in the end, without the shell.
	expected []message
}

func (q *queue) is(kind string) bool { return q.arguments["x-queue-type"] == kind }

// route is a way to publish, and where such a message ends.
type route struct {
	exchange, key string
	to            *queue
	// through holds the exchanges, the queues and the policies that the message depends on.
	through []string
}

func buildWorld(t *testing.T, s server, d dice) *world {
	w := &world{t: t, server: s, vhost: "by-" + strings.ToLower(rand.Text()[:8])}
	w.put("vhosts/"+w.vhost, struct{}{})
	t.Cleanup(w.remove)
	w.put("permissions/"+w.vhost+"/guest", map[string]string{"configure": ".*", "write": ".*", "read": ".*"})
	w.conn, w.worker = w.dial(), w.dial()
	w.channel = w.open(w.conn)
	check(t, w.channel.Confirm(false))
	w.declare(&queue{name: answers})
	for range 1 + d.IntN(2) {
		pick(d, w.addPlainQueue, w.addPlainQueue, w.addExchange, w.addExchange, w.addAlternate, w.addAlternate,
			w.addHashing, w.addUnusedExchange, w.addDeadLetters, w.addTrap, w.addTap, w.addLastDeliveries)(d)
	}
	w.publishBacklogs()
	return w
}

func (w *world) String() string {
	return fmt.Sprintf("%s\nunconfirmed: %v", strings.Join(w.story, "\n"), w.unconfirmed)
}

func (w *world) dial() *amqp.Connection {
	conn, err := amqp.DialConfig(w.amqp, amqp.Config{Vhost: w.vhost})
	check(w.t, err)
	w.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (w *world) open(conn *amqp.Connection) *amqp.Channel {
	channel, err := conn.Channel()
	check(w.t, err)
	return channel
}

func (w *world) drawQueue(d dice) *queue {
	kind := pick(d, "classic", "classic", "classic", "classic", "quorum", "quorum", "quorum", "stream")
	q := &queue{arguments: amqp.Table{"x-queue-type": kind}, backlog: pick(d, 0, 3, 12, 12, 25, 25)}
	q.quiet = q.backlog == 0 && kind != "stream"
	switch {
	case kind == "stream":
		return w.add(q)
	case kind == "quorum" && d.oneIn(2):
		q.arguments["x-delivery-limit"] = pick(d, 0, 1, 2)
	case kind == "classic" && d.oneIn(4):
		q.autoDelete = true
	case kind == "classic" && d.oneIn(6):
		q.exclusive, q.backlog = true, 5
	case kind == "classic" && d.oneIn(5):
		q.arguments["x-max-priority"] = 3
	}
	if d.oneIn(4) {
		q.arguments["x-message-ttl"] = 3_600_000
	}
	if q.backlog > 0 && d.oneIn(4) {
		q.full = true
		q.arguments["x-max-length"] = q.backlog + d.IntN(3)
		q.arguments["x-overflow"] = pick(d, "drop-head", "drop-head", "reject-publish")
	}
	return w.add(q)
}

func (w *world) add(q *queue) *queue {
	q.name = numbered("q", len(w.queues)+1)
	w.declare(q)
	w.queues = append(w.queues, q)
	w.story = append(w.story, fmt.Sprintf("queue %s: %d waiting, %v, auto-delete %t, exclusive %t", q.name, q.backlog, q.arguments, q.autoDelete, q.exclusive))
	return q
}

// queueNamed returns nil for a queue that is not one of the bystander's.
func (w *world) queueNamed(name string) *queue {
	if at := slices.IndexFunc(w.queues, func(q *queue) bool { return q.name == name }); at >= 0 {
		return w.queues[at]
	}
	return nil
}

func (w *world) declare(q *queue) {
	channel := w.channel
	if q.exclusive {
		channel = w.open(w.worker)
	}
	_, err := channel.QueueDeclare(q.name, !q.exclusive, q.autoDelete, q.exclusive, false, q.arguments)
	check(w.t, err)
}

func (w *world) exchange(kind string, autoDelete bool, arguments amqp.Table) string {
	name := numbered("x", len(w.exchanges)+1)
	check(w.t, w.channel.ExchangeDeclare(name, kind, true, autoDelete, false, false, arguments))
	w.exchanges = append(w.exchanges, name)
	w.story = append(w.story, fmt.Sprintf("exchange %s: %s, %v, auto-delete %t", name, kind, arguments, autoDelete))
	return name
}

func (w *world) bind(exchange string, q *queue, key string) {
	channel := w.channel
	if q.exclusive {
		channel = w.open(w.worker)
	}
	check(w.t, channel.QueueBind(q.name, key, exchange, false, nil))
	w.bindings = append(w.bindings, binding{exchange, q.name})
	w.story = append(w.story, fmt.Sprintf("binding %s to %s by %q", exchange, q.name, key))
}

func (w *world) policy(subject string, definition map[string]any) string {
	name := numbered("p", len(w.policies)+1)
	w.put("policies/"+w.vhost+"/"+name, map[string]any{"pattern": "^" + subject + "$", "definition": definition})
	w.policies = append(w.policies, name)
	w.story = append(w.story, fmt.Sprintf("policy %s on %s: %v", name, subject, definition))
	return name
}

func (w *world) addPlainQueue(d dice) {
	q := w.drawQueue(d)
	w.routes = append(w.routes, route{key: q.name, to: q})
}

// addTrap adds a queue, and a destination at which its messages, or those that are there, would be lost.
func (w *world) addTrap(d dice) {
	w.addPlainQueue(d)
	source := w.queues[len(w.queues)-1]
	var trap *queue
	if d.oneIn(3) {
		trap = &queue{name: numbered("expiring", len(w.traps)), arguments: amqp.Table{"x-message-ttl": 0}}
		w.declare(trap)
	} else {
		limit := pick(d, amqp.Table{"x-max-length": 6}, amqp.Table{"x-max-length-bytes": 150})
		trap = w.add(&queue{arguments: limit, backlog: pick(d, 0, 5), full: true})
		w.routes = append(w.routes, route{key: trap.name, to: trap})
	}
	if d.oneIn(2) {
		w.setTrap(source, trap.name)
		return
	}
	exchange := w.exchange("fanout", false, nil)
	w.bind(exchange, trap, "")
	w.setTrap(source, "/exchange/"+exchange)
}

func (w *world) addExchange(d dice) {
	q := w.drawQueue(d)
	exchange := "amq.topic"
	if d.oneIn(4) && !slices.Contains(w.exchanges, exchange) {
		w.exchanges = append(w.exchanges, exchange)
	} else {
		exchange = w.exchange(pick(d, "direct", "topic", "fanout", "headers"), d.oneIn(3), nil)
	}
	w.bind(exchange, q, "a")
	w.routes = append(w.routes, route{exchange, "a", q, []string{exchange}})
}

func (w *world) addAlternate(d dice) {
	matched, rest := w.drawQueue(d), w.drawQueue(d)
	alternate := w.exchange("fanout", false, nil)
	w.bind(alternate, rest, "")
	kind := pick(d, "topic", "direct")
	through := []string{alternate}
	var exchange string
	if d.oneIn(2) {
		exchange = w.exchange(kind, false, amqp.Table{"alternate-exchange": alternate})
	} else {
		exchange = w.exchange(kind, false, nil)
		through = append(through, w.policy(exchange, map[string]any{"alternate-exchange": alternate}))
	}
	w.bind(exchange, matched, "a")
	w.routes = append(w.routes, route{exchange, "a", matched, []string{exchange}})
	w.routes = append(w.routes, route{exchange, "b", rest, append(through, exchange, matched.name)})
}

// addHashing learns from the broker which of two queues gets each key.
func (w *world) addHashing(dice) {
	exchange := w.exchange("x-consistent-hash", false, nil)
	w.hashing = append(w.hashing, exchange)
	w.plots = append(w.plots, joining(exchange))
	shards := []*queue{w.add(&queue{backlog: 3}), w.add(&queue{backlog: 3})}
	for _, q := range shards {
		w.bind(exchange, q, "1")
	}
	for n := range 4 {
		key := numbered("k", n)
		w.confirm(w.send(exchange, key, amqp.Publishing{}))
		for _, q := range shards {
			if _, found, _ := w.channel.Get(q.name, true); found {
				w.routes = append(w.routes, route{exchange, key, q, []string{exchange, shards[0].name, shards[1].name}})
			}
		}
	}
}

// addUnusedExchange adds an auto-delete exchange, which the end of any binding would delete.
func (w *world) addUnusedExchange(d dice) {
	w.exchange("topic", true, nil)
	w.addPlainQueue(d)
}

// addDeadLetters adds a queue whose messages all die at once, and reach another by a policy.
func (w *world) addDeadLetters(d dice) {
	dead := w.drawQueue(d)
	dying := w.add(&queue{arguments: amqp.Table{"x-message-ttl": 0}})
	policy := w.policy(dying.name, map[string]any{"dead-letter-exchange": "", "dead-letter-routing-key": dead.name})
	w.routes = append(w.routes, route{key: dying.name, to: dead, through: []string{dying.name, policy}})
}

func (w *world) call(method, path string, body any) (status int, answer []byte) {
	text, err := json.Marshal(body)
	check(w.t, err)
	if body == nil {
		text = nil
	}
	request, err := http.NewRequest(method, strings.TrimSuffix(w.api, "/")+"/api/"+path, bytes.NewReader(text))
	check(w.t, err)
	request.SetBasicAuth("guest", "guest")
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	check(w.t, err)
	defer func() { _ = response.Body.Close() }()
	answer, err = io.ReadAll(response.Body)
	check(w.t, err)
	return response.StatusCode, answer
}

func (w *world) put(path string, body any) {
	if status, answer := w.call(http.MethodPut, path, body); status >= 300 {
		w.t.Fatalf("PUT %s: %d %s", path, status, answer)
	}
}

// freeName is a name for a step to give to something new.
func (w *world) freeName() string { return w.vhost + "-new" }

func (w *world) remove() {
	for _, path := range []string{"vhosts/" + w.vhost, "vhosts/" + w.freeName(), "users/" + w.freeName()} {
		w.call(http.MethodDelete, path, nil)
	}
}

// definitions returns a line for each thing that a step could have made, changed or deleted.
func (w *world) definitions() (lines []string) {
	_, answer := w.call(http.MethodGet, "definitions/"+w.vhost, nil)
	var sections map[string]any
	check(w.t, json.Unmarshal(answer, &sections))
	for name, section := range sections {
		entries, _ := section.([]any)
		for _, entry := range entries {
			lines = append(lines, fmt.Sprint(name, entry))
		}
	}
	for _, path := range []string{"vhosts/" + w.freeName(), "users/" + w.freeName()} {
		status, _ := w.call(http.MethodGet, path, nil)
		lines = append(lines, fmt.Sprint(path, status))
	}
	return lines
}
