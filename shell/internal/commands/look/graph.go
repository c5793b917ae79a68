package look

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/spelling"
	"stompsh/shell/internal/target"
	"stompsh/shell/internal/topo"
)

const narrowing = "NAME is an exchange, a queue or a consumer, or a pattern as in the listings; " +
	"only what leads to it or from it is drawn."

func graphCommand() *interp.Entry {
	return &interp.Entry{
		Spec: command.Spec{
			Name:    "graph",
			Summary: "Draw exchanges, bindings, queues and consumers",
			Detail: narrowing + " Unused built-in exchanges are left out. " +
				"Clients of proxy and listen are drawn as producers too.",
			Params: command.Params{command.Optional("NAME", command.Queue)},
			Flags: command.Params{
				{
					Name:    "format",
					Kind:    command.Text,
					Choices: []string{"text", "mermaid", "dot"},
					Help:    "how to draw it; text unless given, and mermaid or dot for slides",
				},
			},
			Examples: append(RouteExample, "graph", "graph eu --format mermaid"),
		},
		Run: runGraph,
	}
}

func runGraph(ctx context.Context, call *interp.Call) error {
	whole, err := surveyWithClients(ctx, call)
	if err != nil {
		return err
	}
	name := call.Text("NAME")
	g := topo.Narrow(whole, name)
	if call.Has("NAME") && len(g.Exchanges)+len(g.Queues) == 0 {
		call.Note("nothing is named like %q%s", name, spelling.DidYouMean(name, namesIn(whole)))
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

func surveyWithClients(ctx context.Context, call *interp.Call) (event.Graph, error) {
	watched := call.Hub.Monitor()
	seen := watched.Graph(call.Conn.Vhost())
	// A proxy needs no login of its own, so the shell may have none to look with.
	canLook := call.Conn.Target.Can(target.Admin) || call.Conn.IsOpen() && call.Conn.Target.Can(target.AMQP)
	if watched.Watching() && !canLook {
		call.Note("without --api this shows only what the proxy's clients have done")
		empty := event.Graph{Exchanges: []event.GraphExchange{}, Bindings: []broker.Binding{}, Queues: []event.GraphQueue{}}
		return topo.WithClients(empty, seen, true), nil
	}
	view, err := openView(ctx, call)
	if err != nil {
		return event.Graph{}, err
	}
	g, err := topo.Survey(ctx, view)
	if err != nil {
		return g, err
	}
	noteHiddenClients(ctx, call, view)
	return topo.WithClients(g, seen, view.Partial), nil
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
