package expect

import (
	"fmt"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/match"
)

// maxCompared limits the messages among which the nearest is sought. They are the latest.
const maxCompared = 200

// nearestOf returns the message with the fewest differences from a filter, and of several the latest.
func nearestOf[M any](filter *match.Filter, candidates []M, messageOf func(M) event.Message) (nearest M, exists bool) {
	fewest := 0
	for i, m := range candidates {
		if n := len(filter.Differences(messageOf(m))); i == 0 || n <= fewest {
			nearest, fewest = m, n
		}
	}
	return nearest, len(candidates) > 0
}

// describeMiss shows a message, and marks each way in which it differs from what is wanted.
func describeMiss(in *inbox.Inbox, filter *match.Filter, title string, m *inbox.Message) []string {
	lines := append([]string{title + render.Lines(m.Message)[0]}, match.Marked(filter.Differences(m.Message))...)
	return append(lines, describeDuplicate(in, m)...)
}

func describeDuplicate(in *inbox.Inbox, m *inbox.Message) []string {
	earlier := in.Duplicated(m)
	if earlier == nil {
		return nil
	}
	return []string{fmt.Sprintf("#%d has the destination and the body of #%d, so it may be a duplicate", m.N, earlier.N)}
}
