// Package confirm asks the person at the prompt before a step destroys something on a live broker.
package confirm

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"stompsh/frames"
	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/spelling"
	"stompsh/shell/internal/target"
)

var errDeclined = errors.New("nothing was done")

// asks reports whether a step that destroys something should ask first: one typed at the prompt, for a live broker.
func asks(call *interp.Call) bool {
	return call.Typed() && call.Conn.Target.Can(target.Live|target.Write)
}

// Ask puts a question of yes or no, if the step is one that asks, and returns an error unless the answer is yes.
func Ask(ctx context.Context, call *interp.Call, format string, args ...any) error {
	if !asks(call) || call.Confirm(ctx, fmt.Sprintf(format, args...)) {
		return nil
	}
	if stop := context.Cause(ctx); stop != nil {
		return stop
	}
	return errDeclined
}

// Loss asks before a queue is purged or deleted, unless it is known to hold no message. verb starts the question.
func Loss(ctx context.Context, call *interp.Call, verb, queue string) error {
	if !asks(call) {
		return nil
	}
	q, err := call.Conn.Inspect().Queue(ctx, queue)
	if broker.IsMissing(err) || broker.CodeOf(err) == broker.AccessRefused {
		return nil // The step itself will meet the same refusal.
	}
	if err != nil {
		return err
	}
	if !q.Ready.Known() {
		return Ask(ctx, call, "What %s holds is unknown: %s. %s it all the same?", queue, q.Ready.Why(), verb)
	}
	if q.Withheld.Exceeds(0) {
		return Ask(ctx, call, "%s %s, with %s ready, %s unacked, and %s that wait to be dead-lettered or retried?",
			verb, queue, q.Ready, q.Unacked, q.Withheld)
	}
	// Where the count of unacked messages is late or unknown, only its consumers show that a queue may have some.
	isCurrentlyZero := func(c broker.Count) bool { return c.Is(0) && !c.Lagging() }
	noneUnacked := isCurrentlyZero(q.Unacked) || !q.Unacked.Exceeds(0) && isCurrentlyZero(q.Consumers)
	if isCurrentlyZero(q.Ready) && noneUnacked {
		return nil
	}
	return Ask(ctx, call, "%s %s, with %s ready and %s unacked?", verb, queue, q.Ready, q.Unacked)
}

// Frame asks before a SEND or SUBSCRIBE that would declare a queue with a mistyped name, or drain a shared queue.
func Frame(ctx context.Context, call *interp.Call, r gateway.Request) error {
	if !asks(call) || r.Command != frames.Send && r.Command != frames.Subscribe {
		return nil
	}
	plan, err := gateway.Plan(r)
	if err != nil {
		return nil // The step itself will say what is wrong.
	}
	// A SEND to an exchange declares nothing, though a SUBSCRIBE to it would.
	declares := plan.Declared && (r.Command == frames.Subscribe || plan.Binding == nil)
	if declares {
		if err := NewQueue(ctx, call, plan.Queue.Name); err != nil {
			return err
		}
	}
	if queue := link.Drains(r); queue != "" && r.Command == frames.Subscribe {
		return drain(ctx, call, queue)
	}
	return nil
}

// drain asks before a subscription takes the messages that are waiting in a shared queue.
func drain(ctx context.Context, call *interp.Call, queue string) error {
	info, err := call.Conn.Inspect().Queue(ctx, queue)
	if errors.Is(err, target.ErrNeedsAPI) {
		return nil // STOMP alone cannot count a queue.
	}
	if broker.CodeOf(err) != 0 {
		return nil // It will be declared, or the step will meet the same refusal.
	}
	if err != nil {
		return err
	}
	if !info.Ready.Exceeds(0) || info.Exclusive || info.Type == broker.Stream {
		return nil
	}
	return Ask(ctx, call, "%s holds %s, which subscribing takes for good; peek would only show them. Drain it?",
		queue, render.Known(info.Ready, "message"))
}

// NewQueue asks before a queue is made whose name looks like a typo for one that exists.
func NewQueue(ctx context.Context, call *interp.Call, name string) error {
	if !asks(call) || name == "" {
		return nil
	}
	if exists, _ := call.Conn.Inspect().QueueExists(ctx, name); exists {
		return nil
	}
	misses := spelling.NearMisses(name, call.Conn.Inspect().NamesOf(ctx, broker.KindQueue))
	if len(misses) == 0 {
		return nil
	}
	return Ask(ctx, call, "There is no queue %s, but there is %s. Declare %[1]s?", name, strings.Join(misses, " and "))
}

// DeleteExchange deletes an exchange. If the exchange has bindings, it asks first.
func DeleteExchange(
	ctx context.Context, call *interp.Call, topology broker.Topology, name string, only broker.Condition,
) error {
	if !asks(call) || only.IfUnused {
		return topology.DeleteExchange(ctx, name, only)
	}
	vhost, err := call.Conn.Inspect().LoadExchange(ctx, name)
	if err != nil {
		return err
	}
	count := len(vhost.BindingsFrom(name)) + len(vhost.BindingsTo(broker.KindExchange, name))
	if count == 0 {
		// Where the bindings cannot be listed, the broker's refusal shows that there are some.
		err := topology.DeleteExchange(ctx, name, broker.Condition{IfUnused: true})
		if broker.CodeOf(err) != broker.PreconditionFailed {
			return err
		}
	}
	bindings := render.Count(count, "binding")
	if count == 0 || vhost.Partial {
		bindings = "its bindings"
	}
	if err := Ask(ctx, call, "Delete exchange %s, with %s?", name, bindings); err != nil {
		return err
	}
	return topology.DeleteExchange(ctx, name, only)
}
