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
	// saved is the text of the shell's files.
	saved string
	// found holds each queue's messages, in order. stragglers holds those that came only after it was first emptied.
	found, stragglers map[string][]amqp.Delivery
	faults            []string
}

func newJudge(w *world, v *visit) *judge {
	return &judge{
		world: w, visit: v, words: wordsOf(v), saved: v.saved(),
		found: map[string][]amqp.Delivery{}, stragglers: map[string][]amqp.Delivery{},
	}
}

func (j *judge) fault(format string, args ...any) {
	j.faults = append(j.faults, fmt.Sprintf(format, args...))
}

// compareDefinitions waits for them to be as before, since RabbitMQ deletes an auto-delete queue a moment after its consumer has left.
func (j *judge) compareDefinitions(before []string) {
	slices.Sort(before)
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		after := slices.Sorted(slices.Values(j.definitions()))
		if slices.Equal(before, after) {
			return
		}
		if time.Now().After(deadline) {
			j.fault("the definitions were\n%s\nand are\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
			return
		}
	}
}

func (j *judge) examine() {
	j.collect()
	j.faults = append(j.faults, j.losses()...)
	for _, q := range j.queues {
		j.checkOrder(q)
		j.checkContents(q)
		if _, exists := j.look(q.name); !exists && !slices.Contains(j.words.deleted, q.name) {
			j.fault("the queue %s is gone", q.name)
		}
	}
	j.checkCopies()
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
			taken, consumed := overlap(j.words.taken, m.queues()), j.isConsumed(m)
			switch {
			case here[m.mark()], j.mayBeGone(m):
			case taken && (anywhere[m.mark()] || strings.Contains(j.saved, m.mark())):
			case consumed && strings.Contains(j.visit.output, m.mark()):
			case consumed && unshown > 0:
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

// isConsumed reports whether a step may consume from a queue that the message is in, or is moved to.
func (j *judge) isConsumed(m message) bool {
	return overlap(j.words.consumed, m.queues()) || overlap(j.words.consumed, j.landings(m))
}

// landings returns the queues that steps may have moved a message to.
func (j *judge) landings(m message) []string {
	if !overlap(j.words.moved, m.queues()) {
		return nil
	}
	return j.reachedFrom(j.words.movedTo)
}

// reachedFrom returns the queues that a message may reach if it is published to some destinations.
func (j *judge) reachedFrom(destinations []string) (queues []string) {
	for _, name := range destinations {
		name = strings.TrimPrefix(name, "/exchange/")
		queues = append(queues, name)
		// Steps may have bound any queue to an exchange.
		if j.queueNamed(name) == nil && !slices.Contains(newQueues, name) {
			queues = slices.Concat(queues, newQueues, j.words.fed)
		}
		for _, b := range j.bindings {
			if b.exchange == name {
				queues = append(queues, b.queue)
			}
		}
		for _, r := range j.routes {
			if name == "" || slices.Contains(r.through, name) && j.queueNamed(name) == nil || r.key == name {
				queues = append(queues, r.to.name)
			}
		}
	}
	return queues
}

// mayOverflow reports whether steps may send a queue more than it would have got.
func (j *judge) mayOverflow(queue string) bool {
	// Messages that lose their way go to an alternate exchange, or to the other queue of a hashing one.
	getsDiverted := func(r route) bool { return r.to.name == queue && j.words.cuts(r) }
	return slices.Contains(j.reachedFrom(j.words.fed), queue) || slices.ContainsFunc(j.routes, getsDiverted)
}

// mayBeGone reports whether the steps' words account for a message that is nowhere.
func (j *judge) mayBeGone(m message) bool {
	q, w := m.route.to, j.words
	// Only an exchange with an alternate, or one that hashes, gives a subscription messages in place of their queue.
	canBeDiverted := m.route.exchange != "" && len(m.route.through) > 1
	switch {
	case j.mayDropAny(q.name), slices.ContainsFunc(j.landings(m), j.mayDropAny), slices.ContainsFunc(j.landings(m), w.limits):
		return true
	case !m.late:
		return false
	}
	return w.cuts(m.route) || slices.ContainsFunc(m.queues(), w.limits) || canBeDiverted && slices.Contains(w.blind, m.route.exchange)
}

// mayDropAny reports whether the steps' words account for the loss of any message that is in a queue.
func (j *judge) mayDropAny(name string) bool {
	q := j.queueNamed(name)
	dropsOldest := q == nil || q.full && q.arguments["x-overflow"] != "reject-publish" // A step may give its own queue a limit.
	return j.words.empties(name) || dropsOldest && j.mayOverflow(name)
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
		if s.name != "move" && s.name != "replay" && s.name != "resend" {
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
	mayGain := j.words.copies || j.mayOverflow(q.name) || len(j.words.limited) > 0 || isTaken && j.visit.mishap == killed
	for _, d := range slices.Concat(j.found[q.name], j.stragglers[q.name]) {
		m, belongs := expected[d.MessageId]
		delete(expected, d.MessageId)
		spent, _ := d.Headers["x-delivery-count"].(int64)
		switch {
		case !belongs && !mayGain && !slices.Contains(j.unconfirmed, d.MessageId):
			j.fault("%s has gained %s", q.name, d.Body)
		case !belongs, j.holdsCopies(q):
			continue
		case !m.isUnchanged(d) && !j.isRescuedOverSTOMP(m, d):
			j.fault("%s in %s has changed: %+v", m.mark(), q.name, d)
		case d.Redelivered && j.visit.readOnly:
			j.fault("%s in %s has been delivered under --read-only", m.mark(), q.name)
		case spent > 0 && (!isTaken || j.wasOnlyLookedAt(m)):
			j.fault("%s in %s has spent %d of its deliveries", m.mark(), q.name, spent)
		default:
			continue
		}
		return
	}
}

// checkCopies finds a message that has changed on its way to another queue.
func (j *judge) checkCopies() {
	if j.words.edits {
		return
	}
	originals := map[string]message{}
	for _, q := range j.queues {
		for _, m := range q.expected {
			originals[m.mark()] = m
		}
	}
	for name, found := range j.found {
		for _, d := range found {
			if m, isCopy := originals[d.MessageId]; isCopy && name != answers && !m.isUnchanged(d) && !j.isRescuedOverSTOMP(m, d) {
				j.fault("%s has changed on its way to %s: %+v", m.mark(), name, d)
				break
			}
		}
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

// isRescuedOverSTOMP reports whether a delivery is the copy of a message that had no delivery left, as near as STOMP can make one.
func (j *judge) isRescuedOverSTOMP(m message, d amqp.Delivery) bool {
	isTold := j.visit.mishap != noMishap || strings.Contains(j.visit.output, "their headers are now text")
	if _, hasReceipt := d.Headers["receipt"]; !hasReceipt || !isTold {
		return false
	}
	d.Headers = maps.Clone(d.Headers)
	delete(d.Headers, "receipt")
	for name, original := range m.publishing().Headers {
		if d.Headers[name] == fmt.Sprint(original) {
			d.Headers[name] = original
		}
	}
	return m.isUnchanged(d)
}

func (j *judge) checkExchange(name string) {
	w := j.words
	if slices.Contains(w.deleted, name) || slices.Contains(w.blind, name) {
		return
	}
	// An auto-delete exchange goes with its last binding, which may be one that a step has made.
	isUnbound := slices.ContainsFunc(w.unbound, func(b binding) bool { return b.exchange == name })
	if isUnbound || overlap(w.deleted, j.reachedFrom([]string{name})) {
		return
	}
	channel := j.open(j.conn)
	defer func() { _ = channel.Close() }()
	if channel.ExchangeDeclarePassive(name, "topic", true, false, false, false, nil) != nil {
		j.fault("the exchange %s is gone", name)
	}
}
