package clients

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/text/wording"
)

const (
	// roundLength is how long keys are gathered. They are compared with subscriptions one round later,
	// which gives a message that was routed the time to arrive.
	roundLength = 500 * time.Millisecond
	// minArrivalTime is the time that a message has to arrive when an expectation cannot wait for the rounds.
	minArrivalTime = 200 * time.Millisecond
	// maxRoundKeys limits the keys of one round, and maxComparisons the work of comparing them with patterns.
	maxRoundKeys   = 200
	maxComparisons = 20_000
	// maxDelivered limits the destinations that are remembered to have been delivered.
	maxDelivered = 2000
	// maxKeyLength is beyond any AMQP exchange and key together.
	maxKeyLength = 1 << 10
)

type vhostKey struct{ vhost, destination string }

// passingKeys are the destinations that messages have lately been sent to.
type passingKeys struct {
	round int
	began time.Time
	// Each maps a key to when it passed.
	current, previous map[vhostKey]time.Time
	everDelivered     map[vhostKey]bool
}

func (k *passingKeys) passed(vhost, destination string) {
	if k.current == nil {
		k.current = map[vhostKey]time.Time{}
	}
	if len(k.current) < maxRoundKeys && len(destination) <= maxKeyLength {
		k.current[vhostKey{vhost, destination}] = time.Now()
	}
}

func (k *passingKeys) delivered(vhost, destination string) {
	k.passed(vhost, destination)
	if k.everDelivered == nil || len(k.everDelivered) >= maxDelivered {
		k.everDelivered = map[vhostKey]bool{}
	}
	if len(destination) <= maxKeyLength {
		k.everDelivered[vhostKey{vhost, destination}] = true
	}
}

func (k *passingKeys) wasDelivered(vhost, destination string) bool {
	return k.everDelivered[vhostKey{vhost, destination}]
}

// takeBefore removes and returns the keys that passed before a time.
func (k *passingKeys) takeBefore(limit time.Time) map[vhostKey]time.Time {
	taken := map[vhostKey]time.Time{}
	for _, round := range []map[vhostKey]time.Time{k.previous, k.current} {
		for key, when := range round {
			if when.Before(limit) {
				taken[key] = when
				delete(round, key)
			}
		}
	}
	return taken
}

func (m *Monitor) checkNearMisses(now time.Time) {
	k := &m.keys
	if now.Sub(k.began) < roundLength {
		return
	}
	keys := k.previous
	k.previous = k.current
	k.current = nil
	k.began = now
	k.round++
	m.findNearMisses(keys)
}

// fedQueues returns the queues that some subscription has had a message from.
func (m *Monitor) fedQueues() map[vhostKey]bool {
	fed := map[vhostKey]bool{}
	for _, c := range m.open {
		for _, s := range c.subscriptions {
			if s.received > 0 {
				fed[vhostKey{c.vhost, s.queue}] = true
			}
		}
	}
	return fed
}

func (m *Monitor) findNearMisses(keys map[vhostKey]time.Time) {
	if len(keys) == 0 {
		return
	}
	// A worker that gets nothing because another takes the messages has made no mistake.
	fed := m.fedQueues()
	budget := maxComparisons
	for _, c := range m.open {
		for _, s := range c.subscriptions {
			if fed[vhostKey{c.vhost, s.queue}] || s.ended || c.untracked {
				continue
			}
			for _, pattern := range c.patternsOf(s) {
				budget -= len(keys)
				if budget < 0 {
					return
				}
				c.compareKeys(s, pattern, keys)
			}
		}
	}
}

// patternsOf returns the destinations that a subscription is known to be meant for.
func (c *client) patternsOf(s *subscription) []string {
	if c.speaksSTOMP() {
		return []string{c.destinationOf(routeKey{key: s.destination})}
	}
	var patterns []string
	for _, b := range c.made.BindingsTo(broker.KindQueue, s.queue) {
		patterns = append(patterns, adapter.Destination(b.Source, b.Key))
	}
	if patterns == nil {
		return []string{adapter.Destination("", s.destination)}
	}
	return patterns
}

func (c *client) compareKeys(s *subscription, pattern string, keys map[vhostKey]time.Time) {
	for key, when := range keys {
		if key.vhost != c.vhost || when.Before(s.since) {
			continue
		}
		if why := whyNear(c.dialect, pattern, key.destination); why != "" {
			c.find(finding.NearMiss, pattern, "its subscription to %s has got nothing, while messages go to %s: %s", pattern, key.destination, why)
			return
		}
	}
}

// whyNear says how a pattern just fails to match a destination. It returns "" if it matches, or is far off.
func whyNear(d dialect.Dialect, pattern, destination string) string {
	if len(pattern) > maxKeyLength || d.Matches(pattern, destination) {
		return ""
	}
	if d.Matches(strings.ToLower(pattern), strings.ToLower(destination)) {
		return "they differ in upper and lower case, so write it as the publisher does"
	}
	if fixed := withRightWildcard(d, pattern); fixed != pattern && d.Matches(fixed, destination) {
		return "that wildcard does not reach so far here, so write " + fixed
	}
	patternKind, patternRest := splitKind(pattern)
	kind, rest := splitKind(destination)
	isSpecific := patternRest != "" && !strings.ContainsAny(patternRest[:1], "*#>")
	if kind != patternKind && isSpecific && d.Matches("/topic/"+patternRest, "/topic/"+rest) {
		return fmt.Sprintf("the names agree, but %s is not %s, so use the same kind on both sides", patternKind, kind)
	}
	if written, meant := mistypedWord(pattern, destination); written != "" {
		return fmt.Sprintf("one has %s where the other has %s, so correct whichever is mistyped", written, meant)
	}
	return ""
}

// withRightWildcard replaces whatever wildcard ends a pattern with the server's own for any number of words.
func withRightWildcard(d dialect.Dialect, pattern string) string {
	stem := strings.TrimRight(pattern, "*#>")
	if stem == pattern || d.AnyWords == nil || strings.HasPrefix(pattern, "/queue/") && d.Exchanges {
		return pattern
	}
	if !strings.HasSuffix(stem, d.Separator) && !strings.HasSuffix(stem, "/") {
		stem += d.Separator
	}
	return stem + d.AnyWords[0]
}

// splitKind parts /exchange/a/b into /exchange/ and a.b.
func splitKind(destination string) (kind, rest string) {
	kind, rest, _ = strings.Cut(strings.TrimPrefix(destination, "/"), "/")
	return "/" + kind + "/", strings.ReplaceAll(rest, "/", ".")
}

// mistypedWord returns the one word in which two destinations differ, if that looks like a slip.
func mistypedWord(pattern, destination string) (written, meant string) {
	split := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return r == '.' || r == '/' })
	}
	words := split(destination)
	patternWords := split(pattern)
	last := len(patternWords) - 1
	endsInAnyWords := last >= 0 && slices.Contains([]string{"#", ">", "**"}, patternWords[last])
	if endsInAnyWords && last <= len(words) {
		patternWords, words = patternWords[:last], words[:last]
	}
	if len(words) != len(patternWords) {
		return "", ""
	}
	for i, word := range patternWords {
		if word == "*" || word == words[i] {
			continue
		}
		// Short words such as eu and ru differ on purpose.
		const longEnough = 4
		if written != "" || len(word) < longEnough {
			return "", ""
		}
		if len(wording.NearMisses(word, words[i:i+1])) == 0 || wording.Distance(word, words[i]) > 1 {
			return "", ""
		}
		written, meant = word, words[i]
	}
	return written, meant
}
