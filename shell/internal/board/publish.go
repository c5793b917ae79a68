package board

import (
	"context"
	"errors"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
)

func (v *visit) canPublish() bool {
	return !v.ViewOnly && v.target.Load().Can(target.AMQP|target.Write)
}

// outcome is the answer about a message.
type outcome struct {
	Lines []string `json:"lines"`
	Links []link   `json:"links"`
}

// messageAction is what the page may ask to have done with a message.
type messageAction func(ctx context.Context, vhost string, m *broker.Message) (outcome, error)

// withMessage reads the request's message, and answers with the outcome of an action on it.
func (v *visit) withMessage(ctx context.Context, action messageAction) error {
	vhost, err := v.vhost()
	if err != nil {
		return err
	}
	var given message
	if err := v.receive(&given); err != nil {
		return err
	}
	m := &broker.Message{Exchange: given.Exchange, RoutingKey: given.Key, Body: []byte(given.Body)}
	if len(given.Headers) > 0 {
		m.Headers = given.Headers
	}
	answer, err := action(ctx, vhost, m)
	if err != nil {
		return err
	}
	return v.send(answer)
}

func (v *visit) explain(ctx context.Context, vhost string, m *broker.Message) (outcome, error) {
	routes, err := inspect.Vhost{Name: vhost, Target: v.target.Load()}.LoadRoutes(ctx, m)
	if err != nil {
		return outcome{}, err
	}
	route, err := routes.Explain(m, graph.MissesShown)
	if err != nil {
		return outcome{}, err
	}
	explanation := event.Explanation{Key: m.RoutingKey, Route: route, Shown: graph.QueuesShown}
	answer := outcome{Lines: render.Lines(explanation), Links: []link{}}
	for _, b := range route.Bindings() {
		answer.Links = append(answer.Links, linkOf(b))
	}
	return answer, nil
}

func (v *visit) publish(ctx context.Context, vhost string, m *broker.Message) (outcome, error) {
	if !v.canPublish() {
		return outcome{}, errors.New("this board is read-only")
	}
	v.login.Vhost = vhost
	v.login.Name = "board"
	conn, err := v.target.Load().Broker.Connect(ctx, v.login, nil)
	if err != nil {
		return outcome{}, err
	}
	defer func() { _ = conn.Close(ctx) }()
	confirmed := make(chan broker.Outcome, 1)
	conn.Publish(ctx, m, func(o broker.Outcome) { confirmed <- o })
	select {
	case o := <-confirmed:
		if o.Err != nil {
			return outcome{}, o.Err
		}
		if v.target.Load().Engine == nil {
			v.saw(vhost, m, broker.Movement{Kind: broker.MovePublished, Client: v.login.Name})
		}
		if !o.Routed {
			return outcome{Lines: []string{"It reached no queue."}}, nil
		}
		return outcome{Lines: []string{"The broker has confirmed it."}}, nil
	case <-ctx.Done():
		return outcome{}, errors.New("the broker has not confirmed it in time")
	}
}
