//go:build !windows

package bystander

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// judge compares what is left of a world with what would have been, and with what the steps asked for.
type judge struct {
	*world
	visit *visit
	words words
	// kept is all that the shell has shown or saved.
	kept string
	// found holds each queue's messages, in order. stragglers holds those that came only after it was first emptied.
	found, stragglers map[string][]amqp.Delivery
	faults            []string
}

func newJudge(w *world, v *visit) *judge {
	return &judge{
		world: w, visit: v, words: wordsOf(v), kept: v.output + v.saved(),
		found: map[string][]amqp.Delivery{}, stragglers: map[string][]amqp.Delivery{},
	}
}

func (j *judge) fault(format string, args ...any) {
	j.faults = append(j.faults, fmt.Sprintf(format, args...))
}

func (j *judge) compareDefinitions(before, after []string) {
	slices.Sort(before)
	slices.Sort(after)
	if !slices.Equal(before, after) {
		j.fault("the definitions were\n%s\nand are\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
	}
}

func (j *judge) examine() {
	j.collect()
	j.faults = append(j.faults, j.losses()...)
	for _, q := range j.queues {
		j.checkOrder(q)
		j.checkContents(q)
		if _, exists := j.look(q.name); !exists && !slices.Contains(j.words.erased, q.name) {
			j.fault("the queue %s is gone", q.name)
		}
	}
	for _, name := range j.exchanges {
		j.checkExchange(name)
	}
}

// collect empties every queue. The broker puts back what a dead shell held a moment later, so it waits for what is missing.
func (j *judge) collect() {
	names := append([]string{answers}, newQueues...)
	for _, q := range j.queues {
		if q.is("stream") {
			j.found[q.name] = j.readStream(q.name)
		} else {
			names = append(names, q.name, q.name+".rescued")
		}
	}
	for _, name := range names {
		j.found[name] = j.drain(name)
	}
	for deadline := time.Now().Add(patience / 10); len(j.losses()) > 0 && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		for _, name := range names {
			j.stragglers[name] = append(j.stragglers[name], j.drain(name)...)
		}
	}
}

func (j *judge) marksIn(queues ...string) map[string]bool {
	marks := map[string]bool{}
	for _, name := range queues {
		for _, d := range slices.Concat(j.found[name], j.stragglers[name]) {
			marks[d.CorrelationId] = true // An answer has it too.
		}
	}
	return marks
}

// losses describes the messages that are not where they would have been, though no step's words account for that.
func (j *judge) losses() (faults []string) {
	anywhere := j.marksIn(slices.Collect(maps.Keys(j.found))...)
	unshown := j.words.expected
	for _, q := range j.queues {
		here := j.marksIn(q.name)
		window := 0
		if j.visit.mishap == killed {
			window = j.windowOf(q)
		}
		var lost []string
		for _, m := range q.expected {
			taken := overlap(j.words.taken, m.queues())
			switch {
			case here[m.mark()], j.mayBeGone(m):
			case taken && (anywhere[m.mark()] || strings.Contains(j.kept, m.mark()) || j.words.skips):
			case taken && unshown > 0:
				unshown--
			case window > 0:
				window--
			default:
				lost = append(lost, m.mark())
			}
		}
		if len(lost) > 0 {
			faults = append(faults, fmt.Sprintf("%s lacks %d of its %d messages: %.200s", q.name, len(lost), len(q.expected), strings.Join(lost, " ")))
		}
	}
	return faults
}

// queues returns the names of the queues that the message is in, at some time.
func (m message) queues() []string {
	if m.route.exchange == "" {
		return []string{m.route.key, m.route.to.name}
	}
	return []string{m.route.to.name}
}

// windowOf counts the messages that can be in hand on their last delivery, when something goes wrong: one for each step that takes them.
// Such a message cannot go back to its place. It is published again, unless the shell is killed at that moment.
func (j *judge) windowOf(q *queue) int {
	if _, limited := q.arguments["x-delivery-limit"]; !limited || j.visit.mishap == noMishap {
		return 0
	}
	return len(slices.DeleteFunc(slices.Clone(j.words.taken), func(name string) bool { return name != q.name }))
}

// mayBeGone reports whether the steps' words account for a message that is nowhere.
func (j *judge) mayBeGone(m message) bool {
	q, w := m.route.to, j.words
	wasMoved := overlap(w.moved, m.queues())
	wasEmpty := q.backlog == 0 || overlap(slices.Concat(w.taken, w.erased), []string{q.name})
	switch {
	case slices.Contains(w.erased, q.name), m.late && overlap(w.erased, m.route.through):
		return true
	case wasMoved && (len(w.erased) > 0 || w.publishes || w.limits || len(w.blind) > 0):
		return true // The steps may have done in its new queue what this allows in its own.
	case (w.publishes || len(w.erased) > 0) && q.full && q.arguments["x-overflow"] != "reject-publish":
		return true
	case w.limits && wasEmpty:
		return true
	}
	return m.late && m.route.exchange != "" && slices.Contains(w.blind, m.route.exchange)
}

func (j *judge) checkOrder(q *queue) {
	w := j.words
	isTaken := slices.Contains(w.taken, q.name)
	// A queue serves what was given back in the order of its return. What a consumer has held dies later than the rest.
	diesLate := slices.ContainsFunc(j.routes, func(r route) bool { return r.to == q && r.key != q.name && slices.Contains(w.taken, r.key) })
	if isTaken && w.givesBack || diesLate || (isTaken || len(w.moved) > 0) && j.holdsCopies(q) {
		return
	}
	place := map[string]int{}
	for i, m := range q.expected {
		place[m.mark()] = i
	}
	var marks []string
	seen := map[string]bool{}
	for _, d := range j.found[q.name] {
		_, belongs := place[d.MessageId]
		if belongs && !seen[d.MessageId] {
			marks = append(marks, d.MessageId)
		}
		seen[d.MessageId] = true
	}
	overtaken, furthest := 0, 0
	for _, mark := range marks {
		if place[mark] < furthest {
			overtaken++
		}
		furthest = max(furthest, place[mark])
	}
	if overtaken > j.windowOf(q) {
		j.fault("%s is out of order: %.400s", q.name, strings.Join(marks, " "))
	}
}

// holdsCopies reports whether a step that publishes messages again can reach the queue.
func (j *judge) holdsCopies(q *queue) bool {
	return slices.ContainsFunc(j.visit.acting(), func(s step) bool {
		if s.name != "move" && s.name != "replay" {
			return false
		}
		to := s.names
		if s.name == "move" {
			to = to[1:]
		}
		namesOneQueue := len(to) == 1 && slices.ContainsFunc(j.queues, func(other *queue) bool { return other.name == to[0] && other.arguments["x-message-ttl"] != 0 })
		return !namesOneQueue && !overlap(to, newQueues) || slices.Contains(to, q.name)
	})
}

// checkContents finds messages that have changed, have spent a delivery, or should not be there.
func (j *judge) checkContents(q *queue) {
	expected := map[string]message{}
	for _, m := range q.expected {
		expected[m.mark()] = m
	}
	isTaken := slices.Contains(j.words.taken, q.name)
	mayGain := j.words.copies || j.words.publishes || j.words.limits || len(j.words.erased) > 0 || isTaken && j.visit.mishap == killed
	for _, d := range slices.Concat(j.found[q.name], j.stragglers[q.name]) {
		m, belongs := expected[d.MessageId]
		delete(expected, d.MessageId)
		spent, _ := d.Headers["x-delivery-count"].(int64)
		switch {
		case !belongs && !mayGain && !slices.Contains(j.unconfirmed, d.MessageId):
			j.fault("%s has gained %s", q.name, d.Body)
		case !belongs, j.holdsCopies(q):
			continue
		case !m.isUnchanged(d):
			j.fault("%s in %s has changed: %+v", m.mark(), q.name, d)
		case spent > 0 && (!isTaken || j.wasOnlyLookedAt(m)):
			j.fault("%s in %s has spent %d of its deliveries", m.mark(), q.name, spent)
		default:
			continue
		}
		return
	}
}

// wasOnlyLookedAt reports whether a step has shown a waiting message and left it, though it could see what that costs.
func (j *judge) wasOnlyLookedAt(m message) bool {
	canSee := j.visit.withAPI || !j.visit.overSTOMP
	return canSee && !m.late && j.visit.mishap == noMishap && strings.Contains(j.visit.output, m.mark())
}

func (m message) isUnchanged(d amqp.Delivery) bool {
	got := amqp.Publishing{
		MessageId: d.MessageId, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, ContentType: d.ContentType, DeliveryMode: d.DeliveryMode,
		Priority: d.Priority, Expiration: d.Expiration, Headers: maps.Clone(d.Headers), Body: d.Body,
	}
	maps.DeleteFunc(got.Headers, func(name string, _ any) bool { return strings.HasPrefix(name, "x-") }) // The broker adds those.
	return reflect.DeepEqual(got, m.publishing())
}

func (j *judge) checkExchange(name string) {
	if len(j.words.erased) > 0 || slices.Contains(j.words.blind, name) {
		return // An auto-delete exchange goes with its last binding.
	}
	channel := j.open(j.conn)
	defer func() { _ = channel.Close() }()
	if channel.ExchangeDeclarePassive(name, "topic", true, false, false, false, nil) != nil {
		j.fault("the exchange %s is gone", name)
	}
}
