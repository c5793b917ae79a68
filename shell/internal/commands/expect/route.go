package expect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/command"
	"stompsh/shell/internal/commands/look"
	"stompsh/shell/internal/compose"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/target"
	"stompsh/shell/internal/topo"
)

func routeExpectation() *interp.Entry {
	return &interp.Entry{
		Spec: command.Spec{
			Name:    "expect route",
			Summary: "Such a message would reach exactly these queues",
			Detail:  "It publishes nothing. On a live broker it needs the management API.",
			Params: command.Params{
				command.Required("EXCHANGE", command.Exchange),
				command.Required("KEY", command.Text),
				command.Remaining("QUEUE", command.Queue),
			},
			Flags:           command.Params{command.HeaderFlag("a header of the message; name:=JSON gives a typed one")},
			SilentOnMistake: true,
			Examples:        append(look.RouteExample, "expect route amq.topic orders.eu.created eu"),
		},
		Needs: target.Admin, Run: runExpectRoute,
	}
}

func runExpectRoute(ctx context.Context, call *interp.Call) error {
	list := func(queues []string) string { return cmp.Or(render.Fold(queues, topo.QueuesShown), "no queue") }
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
	e, err := topo.Explain(ctx, vhost, m, topo.MissesShown)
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
