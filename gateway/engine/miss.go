package engine

import (
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
)

// missExplainer tells why a binding did not match one message, and how near it came.
type missExplainer struct {
	kind    broker.ExchangeType
	key     string
	words   []string
	headers broker.Table
}

// wrongWordCost is what each wrong word adds to a distance. It is large, so that the number of wrong
// words matters more than how they are spelled.
const wrongWordCost = 100

// distance is smaller for a nearer miss. It allocates little, since it is called for every binding.
func (m *missExplainer) distance(b *binding) (total int) {
	switch m.kind {
	case broker.Headers:
		_, failed := compareHeaders(b.Arguments, m.headers)
		return len(failed) * wrongWordCost
	case broker.Topic:
		m.compare(b.Key, func(at int, wanted string) {
			total += wrongWordCost
			if at >= 0 && at < len(m.words) {
				total += min(wrongWordCost-1, spellingDistance(m.words[at], wanted))
			} else {
				total += wrongWordCost / 2
			}
		})
		return max(total, 1)
	}
	return spellingDistance(m.key, b.Key)
}

// spellingDistance counts the letters that one text has and the other lacks, so a swap costs nothing.
func spellingDistance(a, b string) (distance int) {
	var surplus [32]int8
	for i := range len(a) {
		surplus[a[i]%32]++
	}
	for i := range len(b) {
		surplus[b[i]%32]--
	}
	for _, n := range surplus {
		distance += int(max(n, -n))
	}
	return distance
}

// compare lines a pattern up with the key: from the left up to its first #, and from the right
// after its last. It calls wrong for each word that differs, with that word's index in the key.
// If the key is too short, the index is out of range. If the key is too long, wanted is empty.
func (m *missExplainer) compare(pattern string, wrong func(at int, wanted string)) {
	at := 0
	rest := pattern
	more := pattern != ""
	for ; more; at++ {
		var word string
		word, rest, more = strings.Cut(rest, ".")
		if word == "#" {
			m.compareTail(words(rest), at, wrong)
			return
		}
		if at >= len(m.words) || word != "*" && word != m.words[at] {
			wrong(at, word)
		}
	}
	if at < len(m.words) {
		wrong(len(m.words), "")
	}
}

// compareTail compares from the right. taken is how many of the key's words were compared from the left.
func (m *missExplainer) compareTail(tail []string, taken int, wrong func(at int, wanted string)) {
	at := len(m.words)
	for _, word := range slices.Backward(tail) {
		at--
		switch {
		case word == "#":
			return
		case at < taken:
			wrong(-1, word)
		case word != "*" && word != m.words[at]:
			wrong(at, word)
		}
	}
}

func (m *missExplainer) why(b *binding) string {
	switch m.kind {
	case broker.Headers:
		return m.whyHeaders(b.Arguments)
	case broker.Topic:
		return m.whyTopic(b.Key)
	case modulusHash:
		return "the key's hash picks another binding"
	case consistentHash:
		return "the message's hash falls to another binding; each gets a share as large as its key"
	case random, localRandom:
		return "one binding is drawn at random for each message, and the next draw is another"
	}
	why := fmt.Sprintf("the key is %q, not %q", m.key, b.Key)
	if strings.ContainsAny(b.Key, "*#") {
		why += "; a direct exchange knows no wildcards"
	}
	return why
}

func (m *missExplainer) whyTopic(pattern string) (why string) {
	if pattern == "" {
		return "an empty pattern matches only an empty key; # matches every key"
	}
	m.compare(pattern, func(at int, wanted string) {
		if why == "" && at >= 0 && at < len(m.words) {
			why = fmt.Sprintf("word %d is %q, not %q", at+1, m.words[at], wanted)
			if wanted == ">" || strings.ContainsAny(wanted, "*#") {
				why += "; the wildcards are * and #, each as a whole word"
			}
		}
	})
	all := words(pattern)
	fixed := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return word == "#" })
	switch {
	case why != "":
		return why
	case len(m.words) < len(fixed):
		if len(m.words) == 1 {
			return fmt.Sprintf("the key has 1 word, and the pattern needs %d", len(fixed))
		}
		return fmt.Sprintf("the key has %d words, and the pattern needs %d", len(m.words), len(fixed))
	case len(fixed) == len(all):
		return fmt.Sprintf("the key has %d words, and the pattern takes %d; only # matches several",
			len(m.words), len(all))
	}
	for _, word := range fixed {
		if word != "*" && !slices.Contains(m.words, word) {
			return fmt.Sprintf("the key has no word %q", word)
		}
	}
	return "the words between the #s are not in the key in that order"
}

// propertyNames are the STOMP headers that a SEND turns into AMQP properties.
var propertyNames = []string{
	"type", "priority", "timestamp", "expiration", "content-type", "content-encoding",
	"correlation-id", "reply-to", "user-id", "app-id",
}

func (m *missExplainer) whyHeaders(wanted broker.Table) string {
	_, failed := compareHeaders(wanted, m.headers)
	if len(failed) == 0 {
		return "x-match is any, and no header is named; x- headers count only in any-with-x"
	}
	const mostNamed = 10
	reasons := mapSlice(failed[:min(len(failed), mostNamed)], m.whyHeader)
	if len(failed) > mostNamed {
		reasons = append(reasons, fmt.Sprintf("and %d more", len(failed)-mostNamed))
	}
	return strings.Join(reasons, "; ")
}

func (m *missExplainer) whyHeader(f broker.Field) string {
	got := m.headers.Get(f.Name)
	switch {
	case got == nil && slices.Contains(propertyNames, f.Name):
		return fmt.Sprintf("header %s is missing: a SEND makes it a property, "+
			"which a headers exchange does not see, so use another name", f.Name)
	case got == nil:
		return fmt.Sprintf("header %s is missing", f.Name)
	case broker.Text(got) == broker.Text(f.Value):
		return fmt.Sprintf("header %s is %s of type %s, not of type %s",
			f.Name, broker.Text(got), got.Type(), f.Value.Type())
	default:
		return fmt.Sprintf("header %s is %q, not %q", f.Name, broker.Text(got), broker.Text(f.Value))
	}
}
