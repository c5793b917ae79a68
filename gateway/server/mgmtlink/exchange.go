package mgmtlink

import (
	"context"
	"net/http"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

var errDefaultExchange = &failure{http.StatusForbidden, "operation not permitted on the default exchange"}

func (r request) declareExchange(ctx context.Context, name string, fields amqp10.Map) (response, error) {
	x := broker.Exchange{Name: name, Type: broker.Direct, Durable: true}
	f := form{
		flags:     map[string]*bool{"durable": &x.Durable, "auto_delete": &x.AutoDelete, "internal": &x.Internal},
		texts:     map[string]*string{"type": (*string)(&x.Type)},
		arguments: &x.Arguments,
	}
	if err := f.read("exchange", fields); err != nil {
		return response{}, err
	}
	if err := r.checkDeclarable(ctx, name); err != nil {
		return response{}, err
	}
	_, err := r.conn.DeclareExchange(ctx, x)
	if hasCause(err, broker.UnknownExchangeType) {
		return response{}, badRequest(err)
	}
	return noContent, refused(err, broker.PreconditionFailed, http.StatusConflict)
}

// checkDeclarable lets a built-in exchange be declared again, though its name is reserved.
func (r request) checkDeclarable(ctx context.Context, name string) error {
	if name == "" {
		return errDefaultExchange
	}
	if err := r.conn.PermitConfigure(broker.KindExchange, name); err != nil {
		return err
	}
	if err := checkOneLine(name); err != nil {
		return err
	}
	if exists, err := r.conn.Exists(ctx, broker.KindExchange, name); exists || err != nil {
		return err
	}
	return r.checkOwnName(broker.KindExchange, name)
}

func (r request) deleteExchange(ctx context.Context, name string) (response, error) {
	if name == "" {
		return response{}, errDefaultExchange
	}
	if err := r.checkOwnName(broker.KindExchange, name); err != nil {
		return response{}, err
	}
	return noContent, badRequest(r.conn.DeleteExchange(ctx, name, broker.Condition{}))
}
