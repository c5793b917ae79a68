package target

import (
	"context"
	"errors"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/grace"
)

// A witness is a short connection to the broker, by which a management API proves that it belongs to the same cluster.
type witness struct {
	vhost string
	// ends are empty where they cannot be had.
	ends Ends
	// declare makes a private queue that ends with the connection, and returns its name.
	declare func(context.Context) (string, error)
	// close may be called more than once.
	close func(context.Context)
	// isOtherServer is true of a STOMP server that is not RabbitMQ.
	isOtherServer bool
}

// Ends are the addresses of the two ends of a socket.
type Ends struct{ Client, Server string }

// loginError is the broker's refusal of a witness.
type loginError struct {
	address *Address
	// refusal is not wrapped, since it is no refusal of the step that wanted the API.
	refusal *broker.Refusal
}

func (e loginError) Error() string { return e.address.DescribeRefusal(e.refusal, true) }

// DescribeRefusal words the refusal of a login. withOwnPassword is false if that had another password than the address's.
func (a *Address) DescribeRefusal(r *broker.Refusal, withOwnPassword bool) string {
	text := fmt.Sprintf("cannot log in to %s: %s", a.Label, r.Reason)
	if withOwnPassword && a.PasswordFlaw != "" && r.Code != broker.NotAllowed {
		text += "; " + a.PasswordFlaw
	}
	return text
}

// tookPassword is true if an AMQP broker has refused only the vhost, or one more connection.
func (e loginError) tookPassword() bool { return e.refusal.Code == broker.NotAllowed }

func (t *Target) openWitness(ctx context.Context, vhost string) (*witness, error) {
	w := &witness{vhost: vhost}
	open := w.openSTOMP
	if t.Can(AMQP) {
		open = w.openAMQP
	}
	err := open(ctx, t)
	if refusal, refused := errors.AsType[*broker.Refusal](err); refused {
		return nil, loginError{&t.Address, refusal}
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (w *witness) openAMQP(ctx context.Context, t *Target) error {
	conn, err := t.amqp091.Connect(ctx, broker.Login{Name: "stompsh checks its API", Vhost: w.vhost}, nil)
	if err != nil {
		return err
	}
	w.ends.Client, w.ends.Server = conn.(broker.Remote).Ends()
	stuck := false
	w.declare = func(ctx context.Context) (string, error) {
		status, err := conn.DeclareQueue(ctx, broker.Queue{Exclusive: true})
		stuck = ctx.Err() != nil
		return status.Name, err
	}
	w.closeOnce(func(ctx context.Context) {
		if stuck {
			conn.Drop()
			return
		}
		_ = conn.Close(ctx) // It has served, however it ends.
	})
	return nil
}

func (w *witness) openSTOMP(ctx context.Context, t *Target) error {
	endpoint := t.STOMPEndpoint()
	endpoint.Login.Vhost = w.vhost
	probe, err := endpoint.Probe(ctx)
	if err != nil {
		return err
	}
	w.ends.Client, w.ends.Server = probe.Ends()
	w.isOtherServer = !probe.HasExchanges()
	w.declare = probe.DeclarePrivateQueue
	w.closeOnce(func(ctx context.Context) {
		ctx, cancel := grace.CleanupContext(ctx)
		defer cancel()
		probe.Close(ctx)
	})
	return nil
}

func (w *witness) closeOnce(hangUp func(context.Context)) {
	w.close = func(ctx context.Context) {
		w.close = func(context.Context) {}
		hangUp(ctx)
	}
}

// TakesADeclaration reports whether the broker makes a private queue at once, which a node without a majority cannot do.
func (t *Target) TakesADeclaration(ctx context.Context, vhost string) bool {
	if t.Broker == nil {
		return false
	}
	w, err := t.openWitness(ctx, vhost)
	if err != nil {
		return false
	}
	defer func() { w.close(ctx) }()
	declaring, cancel := context.WithTimeout(ctx, declareTimeout)
	defer cancel()
	_, err = w.declare(declaring)
	return err == nil
}
