package lesson

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

// subscribedWord lets a check ask for a subscription by its id, on whichever connection the learner has made it.
var subscribedWord = &interp.Entry{
	Spec: params.Spec{
		Name:   "subscribed",
		Params: params.Params{params.Required("ID", params.Subscription), params.Required("QUEUE", params.Queue)},
	},
	Traits:  interp.Expectation,
	Control: runSubscribed,
}

func runSubscribed(_ context.Context, call *interp.Call, s *interp.Session) error {
	id, queue := call.Text("ID"), call.Text("QUEUE")
	var ids []string
	for _, sub := range activeSubs(s.Hub) {
		if sub.Queue.Name == queue {
			ids = append(ids, sub.ID)
		}
	}
	if slices.Contains(ids, id) {
		return nil
	}
	return &fail.Unmet{
		Want: "a subscription to " + queue + " with the id " + id,
		Got:  cmp.Or(strings.Join(ids, ", "), "none"),
	}
}

// activeSubs returns the subscriptions of all connections that have not ended.
func activeSubs(hub *link.Hub) (subs []*link.Sub) {
	for _, c := range hub.Conns() {
		subs = append(subs, c.Subs.List()...)
	}
	return slices.DeleteFunc(subs, func(sub *link.Sub) bool { return !sub.Active })
}
