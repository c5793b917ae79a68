package messages

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
)

// tapLength bounds a tap's queue, so that a slow terminal cannot fill a production broker.
const tapLength = "100000"

func tapCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "tap", Summary: "Get a copy of what passes through an exchange", SilentOnMistake: true,
			Detail: "It binds a private queue. " +
				"Without KEY it takes everything; on a direct exchange, that is the keys that are bound now. " +
				"If the exchange has an alternate, the tap copies the bindings that are there and taps the alternate " +
				"too, so that it diverts nothing while those bindings last. " +
				"unsubscribe ends it.",
			Params: params.Params{
				params.Required("EXCHANGE", params.Exchange),
				params.Optional("KEY", params.Text),
			},
			Flags:    append(params.Params{params.Flag("id", params.Text, "name the subscription")}, intakeFlags...),
			Examples: []string{"tap amq.topic", "send /topic/orders.created hello"},
		},
		Unsuited: cannotTap,
		Harms:    subscribeHarms, Forces: subscribeHarms, Traits: interp.Follows | interp.Changes, Run: runTap,
	}
}

func runTap(ctx context.Context, call *interp.Call) error {
	exchange := call.Text("EXCHANGE")
	if exchange == "" {
		return fail.Usage("the default exchange takes no bindings, so it cannot be tapped; peek looks into a queue")
	}
	outlets, err := call.Conn.Inspect().OutletsOf(ctx, exchange)
	if err != nil {
		return err
	}
	bindings, err := tapBindings(ctx, call, outlets)
	if err != nil {
		return err
	}
	if err := checkTap(ctx, call, exchange, bindings); err != nil {
		return err
	}
	ctx = guard.Cleared(ctx)
	r := compose.Request(frames.Subscribe, []params.Value{
		{Name: "destination", Text: adapter.Destination(bindings[0].Source, bindings[0].Key)},
		{Name: "x-max-length", Text: tapLength},
		{Name: "id", Text: cmp.Or(call.Text("id"), call.Conn.Subs.FreeID("tap"))},
	})
	intake, err := intakeOf(ctx, call)
	if err != nil {
		return err
	}
	sub, err := subscribe(ctx, call, r, intake)
	if err != nil {
		return err
	}
	sub.Tap = true
	if err := sub.BindAlso(ctx, bindings[1:]); err != nil {
		return err
	}
	return follow(ctx, call, sub)
}

func cannotTap(t *target.Target) error {
	if server, known := t.Server(); known && !server.Exchanges {
		return fail.Usage("%s has no exchanges to tap; subscribe to a topic instead", server.Title)
	}
	return nil
}

func checkTap(ctx context.Context, call *interp.Call, exchange string, bindings []broker.Binding) error {
	if err := call.Conn.Open(ctx); err != nil {
		return err
	}
	if err := cannotTap(call.Conn.Target); err != nil {
		return err
	}
	if len(bindings) > 1 && !call.Conn.Target.Can(target.AMQP) {
		return fail.Usage("a tap on all of %s takes %d bindings, and over STOMP a private queue can have only one; "+
			"give a KEY, or use an amqp:// broker", exchange, len(bindings))
	}
	return call.Conn.Guard().Tap(ctx, exchange, bindings)
}

// tapBindings returns the bindings to make. The first has no arguments, so that a destination can stand for it.
func tapBindings(ctx context.Context, call *interp.Call, outlets snapshot.Outlets) ([]broker.Binding, error) {
	exchange := outlets.Exchange.Name
	everything := broker.Binding{Source: exchange, Key: "#"}
	switch {
	case outlets.PicksOneQueue():
		return nil, fmt.Errorf("an exchange of type %s gives each message to one queue, so a tap would steal; use peek",
			outlets.Exchange.Type)
	case call.Has("KEY"):
		return []broker.Binding{{Source: exchange, Key: call.Text("KEY")}}, nil
	case exchange == "amq.direct" && !call.Conn.Inspect().SeesWhole(ctx):
		return nil, fail.Usage("a direct exchange has no wildcard; give a KEY, or --api to tap every bound key")
	case outlets.Alternate != nil && !outlets.Covers(everything) && !guard.Allows(ctx, guard.Diversion):
		return tapWithoutDiverting(ctx, call, outlets)
	case outlets.Exchange.Type != broker.Direct:
		return []broker.Binding{everything}, nil
	case len(outlets.Bindings) == 0:
		return nil, fail.Usage("a direct exchange has no wildcard, and %s has no binding to copy; give a KEY", exchange)
	}
	return copyBindings(outlets), nil
}

// tapWithoutDiverting copies an exchange's bindings, which leaves its alternate just what it got
// before, and follows the rest to the alternate. That may have an alternate in turn.
func tapWithoutDiverting(ctx context.Context, call *interp.Call, first snapshot.Outlets) ([]broker.Binding, error) {
	bindings, err := bindingsAlongAlternates(ctx, call.Conn.Inspect(), first)
	if err != nil {
		return nil, err
	}
	plain := slices.IndexFunc(bindings, func(b broker.Binding) bool { return len(b.Arguments) == 0 })
	if plain < 0 {
		// There is no such way, so it is for the guard to refuse the plain one.
		return []broker.Binding{{Source: first.Exchange.Name, Key: "#"}}, nil
	}
	bindings[0], bindings[plain] = bindings[plain], bindings[0]
	call.Note("%s has the alternate exchange %s, which stops getting whatever the tap matches. "+
		"So the tap copies the bindings that %[1]s has now, "+
		"and taps %[2]s for the rest, where it may also see what others send there. If one of those bindings is "+
		"removed, end the tap, or its copy will divert", first.Exchange.Name, *first.Alternate)
	return bindings, nil
}

// bindingsAlongAlternates returns the bindings that tap an exchange and each alternate after it. It leaves out
// an exchange that a tap would steal from, and an auto-delete one that the end of the tap would delete.
func bindingsAlongAlternates(ctx context.Context, vhost inspect.Vhost, outlets snapshot.Outlets) ([]broker.Binding, error) {
	var bindings []broker.Binding
	seen := map[string]bool{}
	for !seen[outlets.Exchange.Name] && !outlets.PicksOneQueue() {
		name := outlets.Exchange.Name
		seen[name] = true
		if outlets.Alternate == nil && outlets.Exchange.Type != broker.Direct {
			if !outlets.DiesWithBinding() {
				bindings = append(bindings, broker.Binding{Source: name, Key: "#"})
			}
			break
		}
		bindings = append(bindings, copyBindings(outlets)...)
		if outlets.Alternate == nil || *outlets.Alternate == "" {
			break
		}
		next, err := vhost.OutletsOf(ctx, *outlets.Alternate)
		if err != nil {
			return nil, err
		}
		outlets = next
	}
	return bindings, nil
}

// copyBindings returns each distinct key and arguments by which an exchange is bound, in order of key.
func copyBindings(outlets snapshot.Outlets) []broker.Binding {
	var copies []broker.Binding
	seen := map[string]bool{}
	for _, existing := range outlets.Bindings {
		b := broker.Binding{Source: existing.Source, Key: existing.Key}
		if outlets.Exchange.Type != broker.Direct && outlets.Exchange.Type != broker.Topic {
			b.Arguments = existing.Arguments
		}
		if id := b.ID(); !seen[id] {
			seen[id] = true
			copies = append(copies, b)
		}
	}
	slices.SortStableFunc(copies, func(a, b broker.Binding) int { return cmp.Compare(a.Key, b.Key) })
	return copies
}
