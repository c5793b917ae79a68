package look

import (
	"context"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

const narrowing = "NAME is an exchange, a queue or a consumer, or a pattern as in the listings; " +
	"only what leads to it or from it is drawn."

func graphCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name:    "graph",
			Summary: "Draw exchanges, bindings, queues and consumers",
			Detail: narrowing + " Unused built-in exchanges are left out. " +
				"Clients of proxy and listen are drawn as producers too.",
			Params: params.Params{params.Optional("NAME", params.Queue)},
			Flags: params.Params{
				{
					Name:    "format",
					Kind:    params.Text,
					Choices: []string{"text", "mermaid", "dot"},
					Help:    "how to draw it; text unless given, and mermaid or dot for slides",
				},
			},
			Examples: append(RouteExample, "graph", "graph eu --format mermaid"),
		},
		Unsuited: interp.Without(target.Topology), Run: runGraph,
	}
}

func runGraph(ctx context.Context, call *interp.Call) error {
	whole, err := drawWithClients(ctx, call)
	if err != nil {
		return err
	}
	name := call.Text("NAME")
	g := graph.Narrow(whole, name)
	if call.Has("NAME") && len(g.Exchanges)+len(g.Queues) == 0 {
		call.Note("nothing is named like %q%s", name, wording.DidYouMean(name, namesIn(whole)))
	}
	switch call.Text("format") {
	case "mermaid":
		call.Emit(event.Document{Text: render.Mermaid(g)})
	case "dot":
		call.Emit(event.Document{Text: render.DOT(g)})
	default:
		call.Emit(g)
	}
	return nil
}

// drawWithClients draws the vhost, with what the clients of a proxy or a listener were seen to do.
func drawWithClients(ctx context.Context, call *interp.Call) (event.Graph, error) {
	watched := call.Hub.Outside().Monitor()
	look := call.Conn.Inspect()
	// A proxy needs no login of its own, so the shell may have none to look with.
	canLook := look.SeesWhole(ctx) || call.Conn.IsOpen() && call.Conn.Target.Can(target.AMQP)
	vhost := snapshot.Unseen(look.Name, "without --api this shows only what the proxy's clients have done")
	if canLook || !watched.Watching() {
		var err error
		if vhost, err = look.Load(ctx, graph.Parts); err != nil {
			return event.Graph{}, err
		}
	}
	if vhost.Partial {
		watched.AddClientsTo(vhost)
	}
	noteGaps(call, vhost, graph.Parts)
	g := graph.Draw(vhost)
	g.Producers = watched.Producers(vhost.Name)
	noteUncounted(call, slices.DeleteFunc(vhost.Queues, func(q broker.QueueInfo) bool { return q.Outage() == "" }))
	return g, nil
}

func namesIn(g event.Graph) []string {
	var names []string
	for _, x := range g.Exchanges {
		names = append(names, x.Name)
	}
	for _, q := range g.Queues {
		names = append(names, q.Name)
	}
	return names
}
