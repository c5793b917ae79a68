package expect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/commands/look"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

func routeExpectation() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name:    "expect route",
			Summary: "Such a message would reach exactly these queues",
			Detail:  "It publishes nothing. On a live broker it needs the management API.",
			Params: params.Params{
				params.Required("EXCHANGE", params.Exchange),
				params.Required("KEY", params.Text),
				params.Remaining("QUEUE", params.Queue),
			},
			Flags:           params.Params{params.HeaderFlag("a header of the message; name:=JSON gives a typed one")},
			SilentOnMistake: true,
			Examples:        append(look.RouteExample, "expect route amq.topic orders.eu.created eu"),
		},
		Needs: target.Admin, Run: runExpectRoute,
	}
}

func runExpectRoute(ctx context.Context, call *interp.Call) error {
	list := func(queues []string) string { return cmp.Or(wording.Fold(queues, graph.QueuesShown), "no queue") }
	want := slices.Compact(slices.Sorted(slices.Values(call.Texts("QUEUE"))))
	vhost := call.Conn.Inspect()
	m, err := compose.Message(call.Text("EXCHANGE"), call.Text("KEY"), call.Values("header"))
	if err != nil {
		return err
	}
	routes, err := vhost.LoadRoutes(ctx, m)
	if err != nil {
		return err
	}
	// Reasons take a look at every binding, so they are sought only for a failure.
	route, err := routes.Explain(m, 0)
	if err != nil {
		return err
	}
	got := slices.Sorted(slices.Values(route.Queues))
	if len(route.Unknown) == 0 && slices.Equal(want, got) {
		return call.Passed("it would reach %s", list(got))
	}
	e, err := graph.Explain(ctx, vhost, m, graph.MissesShown)
	if err != nil {
		return err
	}
	if len(route.Unknown) > 0 {
		unknown := strings.Join(route.Unknown, ", ")
		err := fmt.Errorf("the route cannot be known: it passes through %s, whose type cannot be modelled", unknown)
		return fail.Explain(err, render.Lines(e)...)
	}
	return &fail.Unmet{Want: "a route to " + list(want), Got: "a route to " + list(got), Causes: render.Lines(e)}
}
