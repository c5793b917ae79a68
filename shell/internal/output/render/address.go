package render

import (
	"strings"

	"github.com/mattn/go-runewidth"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

// This file shortens the address on a message's line.

// destinationPrefixes say only what kind of thing a destination names.
var destinationPrefixes = []string{"/exchange/", "/topic/", "/queue/", "/amq/queue/", "/temp-queue/", "/reply-queue/"}

// patternOf returns what follows the address of a message that a pattern has matched.
func patternOf(m event.Message) string { return wording.If(m.Pattern != "", " (%s)", Safe(m.Pattern)) }

// shorterAddresses returns a message's address without its prefix, and then without its exchange too.
// An exchange stays if there is no key.
func shorterAddresses(m event.Message) (shorter []string) {
	add := func(address string) {
		if address != "" {
			shorter = append(shorter, name(address)+patternOf(m))
		}
	}
	destination := m.Frame.Headers.Get("destination")
	if m.Frame.Headers.Has("exchange") && !strings.HasPrefix(destination, "/") {
		add(destination)
	}
	for _, prefix := range destinationPrefixes {
		rest, has := strings.CutPrefix(destination, prefix)
		if !has {
			continue
		}
		add(rest)
		if prefix == "/exchange/" {
			_, key, _ := strings.Cut(rest, "/")
			add(key)
		}
	}
	return shorter
}

// cutAddress cuts an address to its share of a line: first its pattern, and then its middle, since keys differ most at their end.
// Its first word stays whole, and may take up to the limit. If even that is too little, only the mark is left.
func cutAddress(address, pattern string, share, limit int) string {
	cells := runewidth.StringWidth
	if cells(address) <= share {
		return address
	}
	key := strings.TrimSuffix(address, pattern)
	if pattern != "" && cells(key+" …") <= share {
		return key + " …"
	}
	const separators = "./-_: "
	first := key
	start := len(key) - len(strings.TrimLeft(key, separators))
	if length := strings.IndexAny(key[start:], separators); length >= 0 {
		first = key[:start+length]
	}
	switch least := cells(first + "…"); {
	case cells(address) <= min(least, limit):
		return address
	case least > limit:
		return "…"
	}
	rest := key[len(first):]
	excess := cells(first+"…"+rest) - share
	if excess >= cells(rest) {
		return first + "…"
	}
	return first + runewidth.TruncateLeft(rest, max(1, excess), "…")
}
