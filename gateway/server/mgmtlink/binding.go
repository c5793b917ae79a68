package mgmtlink

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/lazy"
)

func (r request) bind(ctx context.Context, fields amqp10.Map) (response, error) {
	b := broker.Binding{To: broker.KindQueue}
	var exchange string
	f := form{arguments: &b.Arguments, texts: map[string]*string{
		"source": &b.Source, "binding_key": &b.Key, "destination_queue": &b.Destination, "destination_exchange": &exchange,
	}}
	if err := f.read("binding", fields); err != nil {
		return response{}, err
	}
	if fields.Get("destination_queue") == nil {
		b.To = broker.KindExchange
		b.Destination = exchange
	}
	for _, name := range []string{"source", "binding_key", "arguments", "destination_" + string(b.To)} {
		if fields.Get(name) == nil {
			return response{}, amqp10.Fail(amqp10.InternalError,
				"a binding needs source, binding_key, arguments, and destination_queue or destination_exchange")
		}
	}
	if err := r.checkBinding(b); err != nil {
		return response{}, err
	}
	return noContent, badRequest(r.conn.Bind(ctx, b))
}

func (r request) checkBinding(b broker.Binding) error {
	if b.Source == "" {
		return errDefaultExchange
	}
	if err := checkOneLine(b.Source); err != nil {
		return err
	}
	if b.To == broker.KindExchange && b.Destination == "" {
		return errDefaultExchange
	}
	if err := checkOneLine(b.Destination); err != nil {
		return err
	}
	return r.conn.PermitBinding(b)
}

var locationPattern = lazy.Regexp(`^src=([\w.~%-]+);dst([eq])=([\w.~%-]+);key=([\w.~%-]*);args=([\w-]*)$`)

func locationOf(b broker.Binding) string {
	return fmt.Sprintf("/bindings/src=%s;dst%c=%s;key=%s;args=%s",
		amqp10.Escape(b.Source), b.To[0], amqp10.Escape(b.Destination), amqp10.Escape(b.Key), hashOf(b.Arguments))
}

// hashOf stands for a binding's arguments in its location. Clients only hand it back, so it need not equal RabbitMQ's.
func hashOf(arguments broker.Table) string {
	if len(arguments) == 0 {
		return ""
	}
	sum := sha256.Sum256([]byte(broker.Binding{Arguments: arguments}.ID()))
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}

// parseLocation reads a location's last segment. The binding lacks its arguments.
func parseLocation(segment string) (b broker.Binding, hash string, err error) {
	parts := locationPattern().FindStringSubmatch(segment)
	if parts == nil {
		return b, "", fail(http.StatusBadRequest, "bad binding path segment '%s'", segment)
	}
	for i, part := range parts {
		if parts[i], err = unescape(part); err != nil {
			return b, "", err
		}
	}
	b = broker.Binding{Source: parts[1], To: broker.KindQueue, Destination: parts[3], Key: parts[4]}
	if parts[2] == "e" {
		b.To = broker.KindExchange
	}
	return b, parts[5], nil
}

// unbind succeeds if there is no such binding.
func (r request) unbind(ctx context.Context, segment string) (response, error) {
	like, hash, err := parseLocation(segment)
	if err != nil {
		return response{}, err
	}
	if err := r.checkBinding(like); err != nil {
		return response{}, err
	}
	found, err := r.conn.BindingsLike(like)
	for _, b := range found {
		if hashOf(b.Arguments) == hash {
			return noContent, badRequest(r.conn.Unbind(ctx, b))
		}
	}
	return noContent, err
}

func (r request) listBindings(rawQuery string) (response, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return response{}, fail(http.StatusBadRequest, "bad query: %v", err)
	}
	like := broker.Binding{Source: query.Get("src"), To: broker.KindQueue, Destination: query.Get("dstq"), Key: query.Get("key")}
	if query.Has("dste") {
		like.To = broker.KindExchange
		like.Destination = query.Get("dste")
	}
	if !query.Has("src") || !query.Has("key") || !query.Has("dste") && !query.Has("dstq") {
		return response{}, amqp10.Fail(amqp10.InternalError, "a query for bindings needs src, key, and dstq or dste")
	}
	found, err := r.conn.BindingsLike(like)
	list := amqp10.List{}
	for _, b := range found {
		list = append(list, amqp10.Map{
			entry("source", amqp10.String(b.Source)),
			entry("destination_"+string(b.To), amqp10.String(b.Destination)),
			entry("binding_key", amqp10.String(b.Key)),
			argumentsEntry(b.Arguments.Sorted()),
			entry("location", amqp10.String(locationOf(b))),
		})
	}
	return response{http.StatusOK, list}, err
}
