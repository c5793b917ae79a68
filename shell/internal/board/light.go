package board

import (
	"stompsh/gateway/broker"
	"stompsh/shell/internal/text/secret"
)

// litRoute is a route that every page of a vhost draws lit, with the words that say whose it is.
type litRoute struct {
	Links   []link `json:"links"`
	Caption string `json:"caption"`
}

// Light shows a route on the pages of a vhost, in place of the one before. It does nothing on a nil board.
func (b *Board) Light(vhost string, route broker.Route, caption string) {
	if b == nil {
		return
	}
	lit := litRoute{Links: []link{}, Caption: caption}
	for _, binding := range route.Bindings() {
		lit.Links = append(lit.Links, linkOf(binding))
	}
	for hop := range route.Hops() {
		if a := hop.Alternate; a != nil && a.Why == "" {
			lit.Links = append(lit.Links, alternateLink(hop.Exchange, a.Destination))
		}
	}
	b.lit.Store(vhost, lit)
}

// Unlight takes the lit routes off all pages. It does nothing on a nil board.
func (b *Board) Unlight() {
	if b != nil {
		b.lit.Clear()
	}
}

// litIn returns the route that is lit in a vhost, or nil.
func (b *Board) litIn(vhost string) *litRoute {
	lit, has := b.lit.Load(vhost)
	if !has {
		return nil
	}
	return new(secret.Without(b.secrets, lit.(litRoute)))
}
