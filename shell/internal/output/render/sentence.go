package render

import (
	"cmp"
	"fmt"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

// sentence formats the events that take a single line. The caller escapes the result.
func sentence(e event.Event) string {
	switch e := e.(type) {
	case event.Connected:
		protocol := "STOMP " + e.Version
		if e.OverAMQP || e.OverAMQP10 {
			protocol = cmp.Or(wording.If(e.OverAMQP10, "AMQP 1.0"), "AMQP 0-9-1") + wording.If(e.Version != "1.2", ", with frames typed as %s", protocol)
		}
		return fmt.Sprintf("connected %s: %s, vhost %s, %s", e.Connection, e.Broker, e.Vhost, protocol) +
			wording.If(e.Transport != "", ", over %s", e.Transport)
	case event.Disconnected:
		return disconnected(e)
	case event.Subscribed:
		return subscribed(e)
	case event.Unsubscribed:
		return unsubscribed(e)
	case event.Sent:
		return sent(e)
	case event.Settled:
		if e.Count == 1 {
			return fmt.Sprintf("%s #%d", e.Verdict, e.Last)
		}
		return fmt.Sprintf("%s %d messages, #%d to #%d", e.Verdict, e.Count, e.First, e.Last) +
			wording.If(!e.OneByOne, ": with ack:client, one covers those before it")
	case event.Latency:
		return fmt.Sprintf("%s answered: min %v, median %v, p90 %v, p95 %v, p99 %v, max %v",
			wording.Count(e.Count, "request"), e.Min, e.P50, e.P90, e.P95, e.P99, e.Max)
	case event.Receipt:
		return "receipt " + name(e.ID)
	case event.Transaction:
		return transaction(e)
	case event.Version:
		return fmt.Sprintf("stompsh %s (%s, %s)", e.Version, e.Go, e.Platform)
	case event.Listening:
		return "listening on " + e.URL
	case event.Linted:
		return linted(e)
	case event.RouteChange:
		return routeChange(e)
	case event.Moved:
		return moved(e)
	case event.Dumped:
		return dumped(e)
	case event.Replayed:
		return replayed(e)
	case event.Change:
		return change(e)
	}
	return e.Type()
}

func queueLabel(queue string, private bool) string {
	return wording.If(queue != "", "%squeue %s", wording.If(private, "private "), queue)
}

func disconnected(e event.Disconnected) string {
	verb := "disconnected "
	if e.Crashed {
		verb = "crashed "
	}
	return clauses(verb+e.Connection, wording.If(e.Requeued > 0, "%s requeued", wording.Count(e.Requeued, "unsettled message")),
		wording.If(e.MayBeDiscarded > 0, "%s given up, and requeued only if the queue stays", wording.Count(e.MayBeDiscarded, "unsettled message")),
		wording.If(len(e.Deleted) > 0, "queue %s deleted", wording.Fold(e.Deleted, 8)),
		wording.If(e.Discarded > 0, "%s deleted with the queue", wording.Count(e.Discarded, "unsettled message")))
}

func subscribed(e event.Subscribed) string {
	queue := queueLabel(e.Queue, e.Private)
	if e.Queue == "" {
		queue = e.Destination
	} else if !e.Private {
		queue = "shared " + queue
	}
	if q := e.Declared; q != nil && (!e.Private || len(q.Arguments) > 0) {
		queue += " (declared: " + queueTraits(*q) + ")"
	}
	bound := ""
	if b := e.Binding; b != nil {
		bound = "bound to " + b.Source + " by " + name(b.Key) +
			wording.If(len(b.Arguments) > 0, " with %s", Arguments(b.Arguments))
	}
	return clauses("subscribed "+e.ID, queue, bound,
		wording.If(e.Ack != "auto", "ack %s", e.Ack),
		wording.If(e.Prefetch > 0, "prefetch %v", e.Prefetch))
}

func unsubscribed(e event.Unsubscribed) string {
	head := "unsubscribed " + e.ID
	queue := queueLabel(e.Queue, e.Private)
	switch {
	case e.Deleted && e.Discarded == nil:
		return clauses(head, cmp.Or(queue, "its queue")+" deleted", "and with it any messages that it held")
	case e.Deleted:
		return clauses(head, queue+" deleted", wording.If(*e.Discarded > 0, "and with it %s", wording.Count(*e.Discarded, "message")))
	case e.MayBeDeleted && e.Queue != "":
		return clauses(head, "queue "+e.Queue+
			" is deleted if it is auto-delete and this was its last consumer, which the broker does not tell")
	}
	return clauses(head,
		wording.If(e.Queue != "", "%s stays", queue),
		wording.If(e.Requeued > 0, "%s requeued", wording.Count(e.Requeued, "unsettled message")))
}

func sent(e event.Sent) string {
	outcome := "routed" + wording.If(len(e.Queues) > 0, " to %s", wording.Fold(e.Queues, 8))
	switch {
	case e.Count == 0:
		return "nothing to send"
	case e.Unconfirmed:
		outcome = "sent, unconfirmed"
	case e.Blind:
		outcome = "accepted by the broker"
	case e.Unrouted == e.Count:
		outcome = "not routed"
	case e.Unrouted > 0:
		outcome = fmt.Sprintf("%d routed, %d not", e.Count-e.Unrouted, e.Unrouted)
	}
	return wording.If(e.Count > 1, "%d messages: ", e.Count) + outcome
}

func transaction(e event.Transaction) string {
	switch e.Action {
	case "begun":
		return "transaction " + e.Name + " begun"
	case "held":
		return "held until transaction " + e.Name + " commits"
	}
	return fmt.Sprintf("transaction %s %s: %s", e.Name, e.Action, wording.Count(e.Frames, "frame"))
}

func change(e event.Change) string {
	if b := e.Binding; b != nil {
		return e.Action + " " + Arrow(*b)
	}
	traits := ""
	if e.Queue != nil {
		traits = queueTraits(*e.Queue)
	} else if x := e.Exchange; x != nil {
		traits = string(x.Type) + ", " + exchangeTraits(x.Durable, x.AutoDelete, x.Internal, x.Arguments)
	}
	head := fmt.Sprintf("%s %s %s", e.Action, e.Kind, name(e.Name))
	switch e.Action {
	case "exists":
		head = fmt.Sprintf("%s %s already exists", e.Kind, name(e.Name))
	case "missing":
		head = fmt.Sprintf("there is no %s %s to delete", e.Kind, name(e.Name))
	}
	return clauses(head, traits, wording.If(e.Messages > 0 || e.Action == "purged", "%s", wording.Count(e.Messages, "message")), e.Reason)
}

// Arrow returns a binding as "source → destination by key".
func Arrow(b broker.Binding) string {
	destination := wording.If(b.To == broker.KindExchange, "exchange ") + b.Destination
	return fmt.Sprintf("%s → %s by %s%s", b.Source, destination, name(b.Key),
		wording.If(len(b.Arguments) > 0, " with %s", Arguments(b.Arguments)))
}

func durability(durable bool) string {
	if durable {
		return "durable"
	}
	return "transient"
}

func queueTraits(q broker.Queue) string {
	return durability(q.Durable && !q.Exclusive) +
		wording.If(q.Exclusive, ", exclusive") +
		wording.If(q.AutoDelete, ", auto-delete") +
		wording.If(len(q.Arguments) > 0, ", %s", Arguments(q.Arguments))
}

func exchangeTraits(durable, autoDelete, internal bool, args broker.Table) string {
	return durability(durable) +
		wording.If(autoDelete, ", auto-delete") +
		wording.If(internal, ", internal") +
		wording.If(len(args) > 0, ", %s", Arguments(args))
}

// Arguments shows a table as it would be typed, so that 5 and "5" look different.
func Arguments(t broker.Table) string {
	words := make([]string, len(t))
	for i, f := range t {
		text := broker.Text(f.Value)
		words[i] = f.Name + "=" + name(text)
		if plain, err := broker.ParseArgument(f.Name, text); err != nil || !broker.Equivalent(plain, f.Value) {
			// name=text would read back as another value. An array prints its items as JSON, so use that form.
			array := broker.Text(broker.Array{f.Value})
			words[i] = f.Name + ":=" + strings.TrimSuffix(array[1:], "]")
		}
	}
	return strings.Join(words, " ")
}

// Declaration returns a queue's name, flags and arguments.
func Declaration(q broker.Queue) string { return name(q.Name) + " (" + queueTraits(q) + ")" }
