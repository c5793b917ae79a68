package render

import (
	"github.com/fatih/color"

	"stompsh/shell/internal/output/event"
)

func (s style) reach(e event.Reach) []string {
	root := node{text: s.paint(color.Bold, Safe(e.Destination)) + " on " + Safe(e.Server)}
	for _, sub := range e.Subscriptions {
		text := Safe(sub.Destination + " (" + sub.ID + ")")
		switch {
		case sub.Matches == nil:
			text = s.paint(color.FgYellow, "? ") + text + ": " + sub.Reason
		case *sub.Matches:
			text = s.paint(color.FgGreen, "✓ ") + text
		default:
			text = s.paint(color.FgRed, "✗ ") + text
		}
		root.children = append(root.children, node{text: text})
	}
	return append(root.lines("", "", nil), "other clients' subscriptions cannot be seen over STOMP")
}
