package engine

import (
	"strings"

	"stompsh/gateway/broker"
)

// topicMatcher is a trie of pattern words. It walks all the live branches together, a key word at a
// time, so that no pattern, not even #.#.#.x, can make it backtrack. A branch is live while it
// matches all the words so far.
type topicMatcher struct {
	root       topicNode
	step       uint64
	live, next []*topicNode
	// message counts the calls of match.
	message uint64
}

type topicNode struct {
	children map[string]*topicNode
	bindings bindingSet
	// hash is true of a node reached by #, which may match further words.
	hash bool
	// step is the last step at which the node was live.
	step uint64
	// message is the last message that matched the node, so that further keys of it do not find the bindings again.
	message uint64
}

// words splits a key or pattern. An empty one has no words, though "a..b" has three.
func words(key string) []string {
	if key == "" {
		return nil
	}
	return strings.Split(key, ".")
}

func (m *topicMatcher) add(b *binding) {
	node := &m.root
	for _, word := range words(b.Key) {
		if node.children == nil {
			node.children = map[string]*topicNode{}
		}
		if node.children[word] == nil {
			node.children[word] = &topicNode{hash: word == "#"}
		}
		node = node.children[word]
	}
	node.bindings.add(b)
}

func (m *topicMatcher) remove(b *binding) { m.root.prune(words(b.Key), b) }

// prune removes b from the node at the end of path, and the nodes that this leaves empty.
// It reports whether n itself is now empty.
func (n *topicNode) prune(path []string, b *binding) (empty bool) {
	if len(path) == 0 {
		delete(n.bindings, b.serial)
	} else if n.children[path[0]].prune(path[1:], b) {
		delete(n.children, path[0])
	}
	return len(n.bindings) == 0 && len(n.children) == 0
}

func (m *topicMatcher) match(s *subject, found []*binding) []*binding {
	m.message++
	for _, key := range s.keys {
		for _, node := range m.walk(key) {
			if node.message != m.message {
				node.message = m.message
				found = node.bindings.appendTo(found)
			}
		}
	}
	return found
}

// walk returns the nodes whose patterns match the key. The slice is valid until the next call.
func (m *topicMatcher) walk(key string) []*topicNode {
	m.beginStep()
	m.enter(&m.root)
	rest := key
	more := key != ""
	for more && len(m.next) > 0 {
		var word string
		word, rest, more = strings.Cut(rest, ".")
		m.beginStep()
		for _, node := range m.live {
			if node.hash {
				m.enter(node)
			}
			m.enter(node.children[word])
			m.enter(node.children["*"])
		}
	}
	return m.next
}

func (m *topicMatcher) beginStep() {
	m.step++
	m.live, m.next = m.next, m.live[:0]
}

// enter makes a node live, and the # nodes below it, since those may match no word at all.
func (m *topicMatcher) enter(node *topicNode) {
	for ; node != nil && node.step != m.step; node = node.children["#"] {
		node.step = m.step
		m.next = append(m.next, node)
	}
}

// MatchTopic reports whether a topic exchange would route a key by a binding with this pattern.
func MatchTopic(pattern, key string) bool {
	var m topicMatcher
	m.add(&binding{Binding: broker.Binding{Key: pattern}})
	return len(m.match(&subject{keys: []string{key}}, nil)) > 0
}
