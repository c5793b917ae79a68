package dialect

import (
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/engine"
)

// Verdict says whether a subscription gets a message.
type Verdict struct {
	Reaches bool
	// Unknown is why only the server can tell. Reaches is then false, and means nothing.
	Unknown string
}

var reaches, misses = Verdict{Reaches: true}, Verdict{}

func known(reached bool) Verdict { return Verdict{Reaches: reached} }

func unknown(why string) Verdict { return Verdict{Unknown: why} }

func (v Verdict) or(other Verdict) Verdict {
	if v == misses || other == reaches {
		return other
	}
	return v
}

// Subscriber is a subscription that a message might reach.
type Subscriber struct {
	// Headers are those of its SUBSCRIBE.
	Headers frames.Headers
	// OnSender is true if it is on the connection that sends the message.
	OnSender bool
}

// Reach says of each subscriber whether it would get a message that is sent to destination, on a server without exchanges.
func (d Dialect) Reach(subscribers []Subscriber, destination string) []Verdict {
	verdicts := make([]Verdict, len(subscribers))
	var rivals []int
	for i, s := range subscribers {
		verdicts[i] = d.reachOne(s, destination)
		if verdicts[i] != misses && d.sharesMessages(s) {
			rivals = append(rivals, i)
		}
	}
	for _, i := range rivals {
		competes := func(j int) bool { return j != i && d.mayShareQueue(subscribers[i], subscribers[j]) }
		if verdicts[i] == reaches && slices.ContainsFunc(rivals, competes) {
			verdicts[i] = unknown("it competes with another subscription, and a queue gives each message to only one")
		}
	}
	return verdicts
}

func (d Dialect) reachOne(s Subscriber, destination string) Verdict {
	pattern := s.Headers.Get("destination")
	var verdict Verdict
	switch d.Name {
	case ActiveMQ.Name:
		name := activeMQNames(pattern)[0]
		passesOver := s.Headers.Get("browser") == "true" ||
			s.OnSender && s.Headers.Get("activemq.noLocal") == "true" ||
			// Each connection has temporary destinations of its own.
			!s.OnSender && strings.HasPrefix(name.prefix, "/temp-") && strings.HasPrefix(destination, "/temp-")
		if !passesOver {
			verdict = activeMQReaches(pattern, destination)
		}
	case Artemis.Name:
		verdict = artemisReaches(pattern, destination)
	case Spring.Name:
		verdict = springReaches(pattern, destination)
	default:
		verdict = unknown("the server's wildcards are not known")
	}
	switch {
	case verdict != reaches:
		return verdict
	case s.Headers.Has("selector") || s.Headers.Has("activemq.selector"):
		return unknown("the destination matches, but only the server evaluates its selector")
	case d.Name == ActiveMQ.Name && strings.Contains(pattern, "?"),
		d.Name == Artemis.Name && (s.Headers.Has("no-local") || s.Headers.Has("activemq.noLocal")):
		return unknown("the destination matches, but its options may make it pass over the message")
	}
	return reaches
}

// sharesMessages reports whether a subscriber may read from a queue, which gives each message to one consumer.
func (d Dialect) sharesMessages(s Subscriber) bool {
	switch d.Name {
	case ActiveMQ.Name:
		return slices.ContainsFunc(activeMQNames(s.Headers.Get("destination")), activeMQName.isQueue)
	case Artemis.Name:
		return s.Headers.Get("subscription-type") != "MULTICAST" && !strings.HasPrefix(s.Headers.Get("destination"), "/topic/")
	}
	return false
}

// mayShareQueue reports whether two subscribers that a message reaches may get it through one queue.
// Different plain names are different queues, as those of a virtual topic's consumers are.
func (d Dialect) mayShareQueue(a, b Subscriber) bool {
	first, second := a.Headers.Get("destination"), b.Headers.Get("destination")
	if d.Name != ActiveMQ.Name || strings.ContainsAny(first+second, "*>,") {
		return true
	}
	return slices.Equal(activeMQNames(first)[0].words, activeMQNames(second)[0].words)
}

// artemisReaches answers only where it makes no difference whether the server is configured to strip prefixes such as /topic/.
func artemisReaches(pattern, destination string) Verdict {
	if strings.Contains(pattern+destination, "::") {
		return unknown("it depends on how the address routes to its queues")
	}
	withoutPrefix := func(name string) string { return name[strings.LastIndex(name, "/")+1:] }
	whole := engine.MatchTopic(pattern, destination)
	if !whole && engine.MatchTopic(withoutPrefix(pattern), withoutPrefix(destination)) {
		return unknown("it depends on the prefixes that Artemis is configured with")
	}
	return known(whole)
}
