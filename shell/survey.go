package shell

import (
	"cmp"
	"context"
	"strings"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/render"
)

// survey reads a vhost's whole topology.
func survey(ctx context.Context, view link.View) (g event.Graph, _ error) {
	exchanges, exchangesErr := view.Exchanges(ctx)
	if exchangesErr != nil {
		return g, exchangesErr
	}
	queues, queuesErr := view.Queues(ctx)
	bindings, bindingsErr := view.Bindings(ctx)
	consumers, consumersErr := view.Consumers(ctx)
	if err := cmp.Or(queuesErr, bindingsErr, consumersErr); err != nil {
		return g, err
	}
	policies, _ := view.Policies(ctx) // where they cannot be seen, the arguments are still drawn
	alternates, _ := gateway.ApplyPolicies(policies, queues, exchanges)

	return assemble(exchanges, alternates, queues, bindings, consumers, view.Partial), nil
}

// assemble leaves out unused built-in exchanges. In a partial view, what is not seen is not known to be missing.
func assemble(exchanges []broker.Exchange, alternates map[string]string, queues []broker.QueueInfo, bindings []broker.Binding, consumers []broker.ConsumerInfo, partial bool) event.Graph {
	g := event.Graph{Exchanges: []event.GraphExchange{}, Bindings: append([]broker.Binding{}, bindings...), Queues: []event.GraphQueue{}}
	readers, bound, used := map[string][]string{}, map[string]bool{}, map[string]bool{}
	exists := map[string]bool{}
	for _, q := range queues {
		exists[q.Name] = true
	}
	for _, c := range consumers {
		readers[c.Queue] = append(readers[c.Queue], readerName(c))
	}
	for _, b := range bindings {
		if used[b.Source] = true; b.To == broker.KindQueue {
			bound[b.Destination] = true
		} else {
			used[b.Destination] = true
		}
	}
	for _, q := range queues {
		drawn := graphQueue(q, readers[q.Name])
		if g.Queues = append(g.Queues, drawn); !bound[q.Name] {
			g.Bindings, used[""] = append(g.Bindings, defaultBinding(q.Name)), true
		}
		if d := drawn.DeadLetters; d != nil {
			if to, direct := d.Queue(); direct {
				d.NoQueue = !exists[to] && !partial
			} else {
				used[d.Exchange] = true
			}
		}
	}
	for name, alternate := range alternates {
		used[alternate] = used[alternate] || used[name] || !(broker.Exchange{Name: name}).BuiltIn()
	}
	for _, x := range exchanges {
		if drawn := (event.GraphExchange{Name: x.Name, ExchangeType: x.Type}); used[x.Name] || !x.BuiltIn() {
			if alternate, has := alternates[x.Name]; has {
				drawn.Alternate = &alternate
			}
			g.Exchanges = append(g.Exchanges, drawn)
		}
	}
	return g
}

func graphQueue(q broker.QueueInfo, readers []string) event.GraphQueue {
	drawn := event.GraphQueue{
		Name: q.Name, QueueType: q.Type, State: q.State, Private: q.Exclusive, Ready: q.Ready, Unacked: q.Unacked, Consumers: append([]string{}, readers...),
	}
	if unnamed := q.Consumers.N - len(readers); unnamed > 0 {
		drawn.Consumers = append(drawn.Consumers, render.Count(unnamed, "other consumer"))
	}
	settings := settingsOf(q)
	if exchange, has := settings.Text("dead-letter-exchange"); has {
		drawn.DeadLetters = &event.DeadLetters{Exchange: exchange}
		if key, has := settings.Text("dead-letter-routing-key"); has {
			drawn.DeadLetters.Key = &key
		}
	}
	return drawn
}

// readerName is a subscription's id or, since AMQP clients' tags are mostly random, the client's name.
func readerName(c broker.ConsumerInfo) string {
	if strings.HasPrefix(c.Tag, "T_") || c.Connection == "" {
		return consumerName(c)
	}
	return clientName(c.Connection)
}

// clientName drops the broker's end from a connection that RabbitMQ has named by its two addresses.
func clientName(connection string) string {
	client, _, _ := strings.Cut(connection, " -> ")
	return client
}

func defaultBinding(queue string) broker.Binding {
	return broker.Binding{Destination: queue, To: broker.KindQueue, Key: queue}
}
