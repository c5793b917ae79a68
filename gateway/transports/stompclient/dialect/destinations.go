package dialect

import (
	"fmt"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/engine"
)

// Matches reports whether a subscription's pattern matches a destination, or may do so.
// A dialect whose wildcards are not known is taken to have the gateway's.
func (d Dialect) Matches(pattern, destination string) bool {
	switch {
	case d.AnyWords == nil:
		return Gateway.Matches(pattern, destination)
	case d.Name == Spring.Name:
		return matchesAnt(pattern, destination) != misses
	case d.Name == ActiveMQ.Name:
		return activeMQReaches(pattern, destination) != misses
	}
	prefix := pattern[:strings.LastIndex(pattern, "/")+1]
	key, sameKind := strings.CutPrefix(destination, prefix)
	words := strings.Split(pattern[len(prefix):], d.Separator)
	for i, word := range words {
		if slices.Contains(d.AnyWords, word) {
			words[i] = "#"
		} else if word == "#" {
			return pattern == destination // It is a plain character here, but would not be to the matcher.
		}
	}
	return sameKind && engine.MatchTopic(strings.Join(words, "."), key)
}

// UnknownPrefix says what the server makes of a destination with another server's prefix, or returns "".
func (d Dialect) UnknownPrefix(destination string) string {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(destination, prefix) }
	if d.Unprefixed == "" || !hasPrefix("/") || slices.ContainsFunc(d.Prefixes, hasPrefix) {
		return ""
	}
	return fmt.Sprintf("%s knows /queue/ and /topic/, and takes any other destination whole, for %s", d.Title, d.Unprefixed)
}

// Misreadings describes what a SUBSCRIBE asks in another server's words, which this one would pass over in silence.
func (d Dialect) Misreadings(subscribe frames.Headers) []string {
	if d.AnyWords == nil {
		return nil
	}
	var hints []string
	if hint := d.foreignWildcard(subscribe.Get("destination")); hint != "" {
		hints = append(hints, hint)
	}
	if hint := d.foreignDurable(subscribe); hint != "" {
		hints = append(hints, hint)
	}
	return hints
}

func (d Dialect) foreignWildcard(destination string) string {
	if !strings.HasPrefix(destination, "/topic/") {
		return ""
	}
	last := destination[strings.LastIndexAny(destination, "./")+1:]
	for _, other := range []Dialect{RabbitMQ, ActiveMQ, Spring} {
		if last == other.AnyWords[0] && !slices.Contains(d.AnyWords, last) {
			return fmt.Sprintf("%s is %s's wildcard, and a plain character to %s; write %s%s",
				last, other.Title, d.Title, strings.TrimSuffix(destination, last), d.AnyWords[0])
		}
	}
	return ""
}

func (d Dialect) foreignDurable(subscribe frames.Headers) string {
	header := DurableHeaderIn(subscribe)
	switch {
	case header == "" || subscribe.Get(header) == "false" || slices.ContainsFunc(d.DurableHeaders, subscribe.Has):
		return ""
	case d.DurableHeaders == nil:
		return fmt.Sprintf("%s has no durable subscriptions, so it ignores %s", d.Title, header)
	}
	hint := fmt.Sprintf("%s ignores %s; a durable subscription takes the header %s", d.Title, header, d.DurableHeaders[0])
	if d.DurableNeedsClientID {
		hint += ", and client-id on CONNECT"
	}
	return hint
}

// DurableHeaderIn returns a header of a SUBSCRIBE that makes it durable in some dialect, or "".
func DurableHeaderIn(subscribe frames.Headers) string {
	for _, d := range all {
		if at := slices.IndexFunc(d.DurableHeaders, subscribe.Has); at >= 0 {
			return d.DurableHeaders[at]
		}
	}
	return ""
}
