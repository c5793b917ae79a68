// Package death reads the x-death header, in which a broker records why and where a message was dead-lettered.
package death

import "stompsh/gateway/broker"

// Entry is one element of x-death. It sums up a message's deaths in one queue, for one reason.
type Entry struct{ broker.Table }

// Queue returns where the message died.
func (e Entry) Queue() string {
	queue, _ := e.Text("queue")
	return queue
}

// Reason returns rejected, expired, maxlen or delivery_limit.
func (e Entry) Reason() string {
	reason, _ := e.Text("reason")
	return reason
}

// Address returns the exchange and the key that had brought the message to that queue.
func (e Entry) Address() (exchange, key string, known bool) {
	exchange, known = e.Text("exchange")
	keys, _ := e.Get("routing-keys").(broker.Array)
	if !known || len(keys) == 0 {
		return "", "", false
	}
	return exchange, broker.Text(keys[0]), true // Any further keys came from CC.
}

// Entries returns the message's deaths, newest first.
func Entries(m *broker.Message) []Entry {
	var all []Entry
	array, _ := m.Headers.Get("x-death").(broker.Array)
	for _, element := range array {
		if table, ok := element.(broker.Table); ok {
			all = append(all, Entry{table})
		}
	}
	return all
}

// Latest returns the message's most recent death. It reports false for one that is no dead letter.
func Latest(m *broker.Message) (Entry, bool) {
	all := Entries(m)
	if len(all) == 0 {
		return Entry{}, false
	}
	return all[0], true
}

// First returns the message's first death, whose address is the one that it was published to.
// A repeated death moves its entry to the front, so the first is not always the last in the header.
func First(m *broker.Message) (Entry, bool) {
	all := Entries(m)
	if len(all) == 0 {
		return Entry{}, false
	}
	queue, _ := m.Headers.Text("x-first-death-queue")
	reason, _ := m.Headers.Text("x-first-death-reason")
	for _, e := range all {
		if e.Queue() == queue && e.Reason() == reason {
			return e, true
		}
	}
	return all[len(all)-1], true
}

// OriginalKey returns the routing key that a message was published with, whether it has died since or not.
func OriginalKey(m *broker.Message) string {
	first, _ := First(m)
	if _, key, known := first.Address(); known {
		return key
	}
	return m.RoutingKey
}
