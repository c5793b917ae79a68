package assist

import (
	"context"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/session/link"
)

// nameCacheTTL is how long a broker's names are trusted while no step runs.
const nameCacheTTL = 5 * time.Second

// nameCache fetches names for completion in the background, so that a slow API never blocks typing.
type nameCache struct {
	lists map[nameKey]*nameList
}

type nameKey struct {
	target *target.Target
	vhost  string
	kind   broker.Kind
}

type nameList struct {
	names   []string
	fetched time.Time
	// pending is nil unless a fetch is under way.
	pending chan []string
}

func (c *nameCache) expire() {
	for _, list := range c.lists {
		list.fetched = time.Time{}
	}
}

// of returns the best names to be had within completionTimeout.
func (c *nameCache) of(conn *link.Conn, kind broker.Kind) []string {
	from := conn.Inspect().Whole()
	key := nameKey{conn.Target, conn.Vhost(), kind}
	if c.lists == nil {
		c.lists = map[nameKey]*nameList{}
	}
	if c.lists[key] == nil {
		c.lists[key] = &nameList{}
	}
	list := c.lists[key]
	if list.pending == nil && time.Since(list.fetched) > nameCacheTTL {
		pending := make(chan []string, 1)
		list.pending = pending
		go func() {
			pending <- slices.Sorted(slices.Values(from.NamesOf(context.Background(), kind)))
		}()
	}
	if list.pending != nil {
		select {
		case list.names = <-list.pending:
			list.pending = nil
			list.fetched = time.Now()
		case <-time.After(completionTimeout):
		}
	}
	if list.names == nil {
		return conn.Inspect().Ledger.Names(kind)
	}
	return list.names
}
