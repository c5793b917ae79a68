package render

import (
	"github.com/fatih/color"

	"stompsh/shell/internal/output/event"
)

func (s style) reach(e event.Reach) []string {
	root := branch{text: s.paint(color.Bold, Safe(e.Destination)) + " on " + Safe(e.Server)}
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
		root.children = append(root.children, branch{text: text})
	}
	return append(s.drawTree(root), "other clients' subscriptions cannot be seen over STOMP")
}
