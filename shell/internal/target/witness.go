package target

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/grace"
)

// A witness is a short connection to the broker, by which a management API proves that it belongs to the same cluster.
//
// A cluster's name is no proof: clusters that were set up alike share one, and the nodes of a cluster that was given none
// each have their own. So the API must show something that only this connection has.
type witness struct {
	target *Target
	// client and server are the ends of the socket. They are empty where those cannot be had.
	client, server string
	// name is the connection's own, which no other has. It is empty over STOMP, which has no such thing.
	name string
	// declare makes a private queue that ends with the connection, and returns its name.
	declare func(context.Context) (string, error)
	close   func(context.Context)
	// isOtherServer is true of a STOMP server that is not RabbitMQ.
	isOtherServer bool
	// refusal is set if the broker would not take the login, so that there is no connection.
	refusal error
}

const (
	// declareTimeout is short, because a cluster without a majority takes half a minute to refuse a queue.
	declareTimeout = 2 * time.Second
	// registerWait is how long a connection or a queue may take to show on another node.
	registerWait = 300 * time.Millisecond
	// statisticsWait is how long a connection's name may take to show.
	statisticsWait = 11 * time.Second
)

// openWitness fails if the broker does not answer.
func (t *Target) openWitness(ctx context.Context) (*witness, error) {
	w := &witness{target: t, close: func(context.Context) {}}
	open := w.openSTOMP
	if t.Can(AMQP) {
		open = w.openAMQP
	}
	err := open(ctx)
	if refusal, refused := errors.AsType[*broker.Refusal](err); refused {
		w.refusal = fmt.Errorf("cannot log in to %s: %s", t.Label, refusal.Reason)
		return w, nil
	}
	return w, err
}

func (w *witness) openAMQP(ctx context.Context) error {
	w.name = "stompsh checks its API " + rand.Text()
	conn, err := w.target.Broker.Connect(ctx, broker.Login{Name: w.name}, nil)
	if err != nil {
		return err
	}
	w.client, w.server = conn.(broker.Remote).Ends()
	stuck := false
	w.declare = func(ctx context.Context) (string, error) {
		status, err := conn.DeclareQueue(ctx, broker.Queue{Exclusive: true})
		stuck = ctx.Err() != nil
		return status.Name, err
	}
	w.close = func(ctx context.Context) {
		if stuck {
			conn.Drop()
			return
		}
		_ = conn.Close(ctx) // It has served, however it ends.
	}
	return nil
}

func (w *witness) openSTOMP(ctx context.Context) error {
	probe, err := w.target.STOMPEndpoint().Probe(ctx)
	if err != nil {
		return err
	}
	w.client, w.server = probe.Ends()
	w.isOtherServer = !probe.HasExchanges()
	w.declare = probe.DeclarePrivateQueue
	w.close = func(ctx context.Context) {
		ctx, cancel := grace.CleanupContext(ctx)
		defer cancel()
		probe.Close(ctx)
	}
	return nil
}

// vouchFor returns nil only if the API proves to be of the witness's cluster. It tries the cheapest proof first.
func (w *witness) vouchFor(ctx context.Context, api *gateway.API) error {
	access, err := api.Access(ctx)
	switch {
	case err != nil:
		return err
	case w.refusal != nil:
		return w.compareNames(ctx, api, access)
	case w.isOtherServer:
		return w.mismatch(api, access)
	}
	// Behind a tunnel or a load balancer, the broker sees other addresses.
	if w.client != "" && api.HasConnection(ctx, w.client, w.server) {
		return nil
	}
	if proved, tried := w.showsPrivateQueue(ctx, api); tried {
		if proved {
			return nil
		}
		return w.mismatch(api, access)
	}
	if w.client != "" && eventually(ctx, registerWait, func() bool { return api.HasConnection(ctx, w.client, w.server) }) {
		return nil
	}
	if w.name == "" || !access.Statistics || !access.SeesOthers && access.User != w.target.Login.User {
		return fmt.Errorf("the management API at %s cannot be checked against %s: it does not show this shell's connection, "+
			"and user %s may not declare a private queue for it to show", api.Base(), w.target.Label, w.target.Login.User)
	}
	if eventually(ctx, statisticsWait, func() bool { return w.showsName(ctx, api) }) {
		return nil
	}
	return w.mismatch(api, access)
}

// showsPrivateQueue declares a queue with a random name, and looks for it. tried is false if that was not possible.
func (w *witness) showsPrivateQueue(ctx context.Context, api *gateway.API) (proved, tried bool) {
	declaring, cancel := context.WithTimeout(ctx, declareTimeout)
	defer cancel()
	name, err := w.declare(declaring)
	if err != nil {
		return false, false
	}
	proved = eventually(ctx, registerWait, func() bool {
		var exists bool
		exists, err = api.Exists(ctx, broker.KindQueue, name)
		return exists
	})
	return proved, !errors.Is(err, gateway.ErrAPILogin)
}

func (w *witness) showsName(ctx context.Context, api *gateway.API) bool {
	connections, _ := api.Connections(ctx) // What cannot be seen proves nothing.
	return slices.ContainsFunc(connections, func(c broker.ConnectionInfo) bool { return c.Name == w.name })
}

// compareNames is for a user whom the broker does not let in, such as an administrator who has yet to make the vhost.
// There is then no connection that the API could differ from, and the broker tells nothing but its cluster's name.
func (w *witness) compareNames(ctx context.Context, api *gateway.API, access gateway.Access) error {
	live, overAMQP := w.target.Broker.(gateway.LiveBroker)
	if overAMQP && w.target.Can(AMQP) && slices.Contains(live.ClusterNames(ctx), access.Cluster) {
		return nil
	}
	return fmt.Errorf("%w; so the management API at %s cannot be checked against it", w.refusal, api.Base())
}

func (w *witness) mismatch(api *gateway.API, access gateway.Access) error {
	return fmt.Errorf("the management API at %s is of another broker than %s: it does not know this shell's connection, "+
		"and calls its cluster %s", api.Base(), w.target.Label, access.Cluster)
}

// eventually reports whether a condition holds within a time.
func eventually(ctx context.Context, within time.Duration, holds func() bool) bool {
	deadline := time.Now().Add(within)
	for pause := 5 * time.Millisecond; !holds(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return false
		}
	}
	return true
}
