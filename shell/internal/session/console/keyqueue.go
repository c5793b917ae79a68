package console

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// keyQueue holds what has been typed ahead, from one line to the next.
type keyQueue struct {
	// arrived receives when there may be a key, or the queue has closed.
	arrived chan struct{}

	mu     sync.Mutex // guards the rest
	keys   []key
	closed bool
}

func newKeyQueue() *keyQueue { return &keyQueue{arrived: make(chan struct{}, 1)} }

// update runs change under the lock, and then signals arrived.
func (q *keyQueue) update(change func()) {
	q.mu.Lock()
	change()
	q.mu.Unlock()
	select {
	case q.arrived <- struct{}{}:
	default:
	}
}

func (q *keyQueue) push(k key) { q.update(func() { q.keys = append(q.keys, k) }) }

func (q *keyQueue) clear() { q.update(func() { q.keys = nil }) }

func (q *keyQueue) close() { q.update(func() { q.closed = true }) }

// leadingText joins the text keys at the front of the queue, and counts them. The caller holds mu.
func (q *keyQueue) leadingText() (text string, count int) {
	var all strings.Builder
	for ; count < len(q.keys) && q.keys[count].isText(); count++ {
		all.WriteString(string(q.keys[count]))
	}
	return all.String(), count
}

// pop returns the next key, or "" if there is none. Consecutive text keys are returned as one.
func (q *keyQueue) pop() (k key, closed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.keys) == 0 {
		return "", q.closed
	}
	text, count := q.leadingText()
	if count > 0 {
		q.keys = q.keys[count:]
		return key(text), false
	}
	k = q.keys[0]
	q.keys = q.keys[1:]
	return k, false
}

// popOne is pop for one character at a time. It returns keyClosed at the end of input.
func (q *keyQueue) popOne() key {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.keys) == 0 && q.closed {
		return keyClosed
	}
	if len(q.keys) == 0 {
		return ""
	}
	k := q.keys[0]
	if _, size := utf8.DecodeRuneInString(string(k)); k.isText() && size < len(k) {
		q.keys[0] = k[size:]
		return k[:size]
	}
	q.keys = q.keys[1:]
	return k
}

// wholeLine takes the next line if it has been typed up to its Enter and holds no editing keys.
func (q *keyQueue) wholeLine() (string, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	text, count := q.leadingText()
	if count == len(q.keys) || q.keys[count] != keyEnter {
		return "", false
	}
	q.keys = q.keys[count+1:]
	return text, true
}
