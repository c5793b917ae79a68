package dialect

import (
	"slices"
	"strings"
)

// activeMQName is one destination as ActiveMQ reads it.
type activeMQName struct {
	prefix string
	// words are split at dots only. A slash is a plain character.
	words []string
}

// activeMQNames reads a destination header, which may list several with commas, and have options after a question mark.
func activeMQNames(destination string) (names []activeMQName) {
	destination, _, _ = strings.Cut(destination, "?")
	for written := range strings.SplitSeq(destination, ",") {
		written = strings.TrimSpace(written)
		prefix := "/queue/"
		if at := slices.IndexFunc(ActiveMQ.Prefixes, func(p string) bool { return strings.HasPrefix(written, p) }); at >= 0 {
			prefix = ActiveMQ.Prefixes[at]
		}
		names = append(names, activeMQName{prefix, strings.Split(strings.TrimPrefix(written, prefix), ".")})
	}
	return names
}

func isActiveMQWildcard(word string) bool { return word == "*" || word == ">" }

func (n activeMQName) isQueue() bool { return strings.HasSuffix(n.prefix, "queue/") }

func (n activeMQName) isTemporary() bool { return strings.Contains(n.prefix, "temp-") }

// activeMQReaches follows ActiveMQ Classic as it is configured by default.
func activeMQReaches(pattern, destination string) Verdict {
	patterns := activeMQNames(pattern)
	verdict := misses
	for _, p := range patterns {
		for _, name := range activeMQNames(destination) {
			verdict = verdict.or(p.reachedBy(name))
		}
	}
	mixed := slices.ContainsFunc(patterns, func(p activeMQName) bool { return p.prefix != patterns[0].prefix })
	if mixed && verdict != misses {
		return unknown("it lists both queues and topics, and ActiveMQ need not subscribe to them all")
	}
	return verdict
}

func (n activeMQName) reachedBy(sent activeMQName) Verdict {
	switch {
	case n.isTemporary() && sent.isTemporary() && n.prefix != sent.prefix && n.isQueue() == sent.isQueue():
		return unknown("only the server knows the remote name of a temporary destination")
	case n.prefix == "/queue/" && sent.prefix == "/topic/" && sent.words[0] == "VirtualTopic":
		return n.reachedByVirtualTopic(sent)
	case n.prefix != sent.prefix:
		return misses
	case n.isTemporary():
		return known(slices.Equal(n.words, sent.words))
	case slices.ContainsFunc(sent.words, isActiveMQWildcard):
		return unknown("the message's own destination has a wildcard")
	}
	return matchesActiveMQWords(n.words, sent.words)
}

// reachedByVirtualTopic knows that the topic VirtualTopic.T copies its messages to each queue Consumer.NAME.VirtualTopic.T.
func (n activeMQName) reachedByVirtualTopic(sent activeMQName) Verdict {
	head := n.words[:min(len(n.words), 3)]
	switch {
	case head[0] != "Consumer" && !isActiveMQWildcard(head[0]):
		return misses
	case slices.ContainsFunc(head, isActiveMQWildcard) || slices.ContainsFunc(sent.words, isActiveMQWildcard):
		return unknown("it depends on which queues of the virtual topic exist")
	case len(head) < 3:
		return misses
	}
	return matchesActiveMQWords(n.words[2:], sent.words)
}

func matchesActiveMQWords(pattern, words []string) Verdict {
	for i, word := range pattern {
		switch {
		case word == ">" && i < len(pattern)-1:
			return unknown("ActiveMQ defines > only as the last word")
		case word == ">":
			return reaches
		case i == len(words) || word != "*" && word != words[i]:
			return misses
		}
	}
	return known(len(pattern) == len(words))
}
