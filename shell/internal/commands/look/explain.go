package look

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
)

// RouteExample holds the steps that the examples about routing start with.
var RouteExample = []string{"queue declare eu", "bind amq.topic eu orders.eu.*"}

func explainCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "explain", Summary: "Show where a message would go, and why not elsewhere",
			Detail: "Give an exchange and a routing key, or a destination alone. It publishes nothing. " +
				"On a live RabbitMQ it needs the management API. On a server without exchanges it tries this shell's own subscriptions.",
			Params: params.Params{
				params.Required("EXCHANGE|DEST", params.Exchange),
				params.Optional("KEY", params.Text),
			},
			Flags: params.Params{
				params.HeaderFlag("a header of the message; name:=JSON gives a typed one"),
				params.Toggle("all", "show every binding, however many there are"),
				params.Flag("as", "USER", "also say whether this user's permissions let them publish it"),
			},
			Examples: append(RouteExample, "explain amq.topic orders.us.created", "explain /topic/orders.eu.created"),
		},
		Unsuited: cannotExplain, Run: runExplain,
	}
}

// Route explains where a message with the step's -H headers would go.
// misses is how many of each exchange's unmatched bindings to show. The broker must have target.Admin.
func Route(ctx context.Context, call *interp.Call, exchange, key string, misses int) (event.Explanation, error) {
	m, err := compose.Message(exchange, key, call.Values("header"))
	if err != nil {
		return event.Explanation{}, err
	}
	return graph.Explain(ctx, call.Conn.Inspect(), m, misses)
}

func runExplain(ctx context.Context, call *interp.Call) error {
	if err := call.Conn.Target.Require(ctx, target.Admin, ""); err != nil {
		if call.Has("as") || !errors.Is(err, target.ErrNeedsAPI) || call.Conn.Target.Can(target.AMQP) {
			return err
		}
		return explainWithoutAPI(ctx, call)
	}
	exchange, key := call.Text("EXCHANGE|DEST"), call.Text("KEY")
	if !call.Has("KEY") && !isOnlyExchange(ctx, call, exchange) {
		var err error
		exchange, key, err = compose.AddressOf(exchange)
		if err != nil {
			return err
		}
	}
	misses := graph.MissesShown
	if call.Has("all") {
		misses = math.MaxInt
	}
	e, err := Route(ctx, call, exchange, key, misses)
	if err != nil {
		return err
	}
	call.Emit(e)
	if len(e.Queues) == 0 && exchange == "" {
		call.Note("%s", call.Advisor().Missing(ctx, broker.KindQueue, key))
	}
	if !call.Has("as") {
		return nil
	}
	verdict, err := judgePermission(ctx, call, e, key)
	if err == nil {
		call.Emit(verdict)
	}
	return err
}

// isOnlyExchange reports whether a lone word names an exchange and no queue, and so means that exchange
// with an empty key.
func isOnlyExchange(ctx context.Context, call *interp.Call, name string) bool {
	vhost := call.Conn.Inspect()
	if strings.HasPrefix(name, "/") {
		return false
	}
	if !slices.Contains(vhost.NamesOf(ctx, broker.KindExchange), name) {
		return false
	}
	_, err := vhost.Whole().Queue(ctx, name)
	return broker.IsMissing(err)
}
