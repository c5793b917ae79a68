package board

import (
	"context"
	"errors"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/journal"
	"stompsh/shell/internal/analysis/graph"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/secret"
)

func (v *visit) canPublish() bool {
	return !v.ViewOnly && v.target.Load().Can(target.AMQP|target.Write)
}

// message is what the page sends, to have it explained or published.
type message struct {
	Exchange string       `json:"exchange"`
	Key      string       `json:"key"`
	Headers  broker.Table `json:"headers"`
	Body     string       `json:"body"`
}

// outcome is the answer about a message.
type outcome struct {
	Lines []string `json:"lines"`
	Links []link   `json:"links"`
	// isHidden is true if Lines only say that the route cannot be explained.
	isHidden bool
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
	look := inspect.Vhost{Name: vhost, Target: v.target.Load()}
	if hidden, err := routeNeedsHidden(ctx, look, m); hidden || err != nil {
		return outcome{Lines: []string{"That may depend on a part of it which is hidden here."}, Links: []link{}, isHidden: true}, err
	}
	routes, err := look.LoadRoutes(ctx, m)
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

// routeNeedsHidden reports whether a message's route may depend on something that the page has only in masked form, or not at all.
func routeNeedsHidden(ctx context.Context, look inspect.Vhost, m *broker.Message) (bool, error) {
	isMasked := func(text string) bool { return strings.Contains(text, secret.Mask) }
	if isMasked(m.Exchange) || slices.ContainsFunc(engine.KeysOf(m), isMasked) || m.Headers.Get(journal.HeadersLeftOut) != nil {
		return true, nil
	}
	if m.Exchange == "" || !isMasked(broker.Text(m.Headers)) {
		return false, nil
	}
	seen, err := look.Load(ctx, snapshot.Exchanges|snapshot.Bindings)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(m.Headers, func(h broker.Field) bool {
		binds := func(b broker.Binding) bool { return b.Arguments.Get(h.Name) != nil }
		hashes := func(x broker.ExchangeInfo) bool { return x.Arguments.Get("hash-header") == broker.String(h.Name) }
		return isMasked(broker.Text(h.Value)) && (slices.ContainsFunc(seen.Bindings, binds) || slices.ContainsFunc(seen.Exchanges, hashes))
	}), nil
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
	var number uint64
	if v.target.Load().Engine == nil {
		// This comes first, since a subscription may have the message before the confirm is here.
		number = v.seen.add(vhost, sighting{Movement: broker.Movement{Kind: broker.MovePublished, Client: v.login.Name, Message: m}})
	}
	confirmed := make(chan broker.Outcome, 1)
	conn.Publish(ctx, m, func(o broker.Outcome) { confirmed <- o })
	select {
	case o := <-confirmed:
		if o.Err != nil {
			v.seen.addRefusal(vhost, number, o.Err)
			return outcome{}, o.Err
		}
		if !o.Routed {
			return outcome{Lines: []string{"It reached no queue."}}, nil
		}
		return outcome{Lines: []string{"The broker has confirmed it."}}, nil
	case <-ctx.Done():
		return outcome{}, errors.New("the broker has not confirmed it in time")
	}
}
