package render

import (
	"github.com/fatih/color"

	"stompsh/shell/internal/event"
)

func (s style) reach(e event.Reach) []string {
	root := node{text: s.paint(color.Bold, Safe(e.Destination)) + " on " + Safe(e.Server)}
	for _, sub := range e.Subscriptions {
		mark := s.paint(color.FgRed, "✗ ")
		if sub.Matches {
			mark = s.paint(color.FgGreen, "✓ ")
		}
		root.children = append(root.children, node{text: mark + Safe(sub.Destination+" ("+sub.ID+")")})
	}
	return append(root.lines("", "", nil), "other clients' subscriptions cannot be seen over STOMP")
}
