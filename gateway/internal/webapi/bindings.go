package webapi

import (
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/engine"
	"stompsh/gateway/internal/mgmt"
)

func bindingRoutes() []route {
	const between = "bindings/{vhost}/e/{source}/{kind}/{destination}"
	list := func(wanted func(*request, binding) bool) func(*request) error {
		return func(r *request) error {
			all, err := gather(r, broker.Administrator, r.bindingsIn)
			return answerList(r, keep(all, func(b binding) bool { return wanted(r, b) }), err)
		}
	}
	all := list(func(*request, binding) bool { return true })
	leadingTo := func(kind broker.Kind) func(*request) error {
		return func(r *request) error {
			found, err := r.bindingsTo(kind)
			return answerList(r, found, err)
		}
	}
	return []route{
		{"GET bindings", broker.Management, all},
		{"GET bindings/{vhost}", broker.Management, all},
		{"GET exchanges/{vhost}/{source}/bindings/source", broker.Management, list(func(r *request, b binding) bool { return b.Source == r.exchange("source") })},
		{"GET exchanges/{vhost}/{destination}/bindings/destination", broker.Management, leadingTo(broker.KindExchange)},
		{"GET queues/{vhost}/{destination}/bindings", broker.Management, leadingTo(broker.KindQueue)},
		{"GET " + between, broker.Management, func(r *request) error {
			found, err := r.bindingsBetween()
			return answerList(r, found, err)
		}},
		{"POST " + between, broker.Management, postBinding},
		{"GET " + between + "/{key}", broker.Management, func(r *request) error {
			found, err := r.namedBinding()
			return answer(r, found, err)
		}},
		{"DELETE " + between + "/{key}", broker.Management, deleteBinding},
	}
}

type binding struct {
	mgmt.Binding
	Vhost string `json:"vhost"`
}

func describeBindings(vhost string, all []broker.Binding) []binding {
	described := make([]binding, len(all))
	for i, b := range all {
		described[i] = binding{mgmt.Binding{Binding: b, PropertiesKey: propertiesKey(b)}, vhost}
	}
	return described
}

// emptyKey is the properties key of a binding with no routing key and no arguments.
const emptyKey = "~"

// propertiesKey names a binding among those with the same ends. Clients take it from a listing, so its hash need not be RabbitMQ's.
func propertiesKey(b broker.Binding) string {
	key := strings.ReplaceAll(url.QueryEscape(b.Key), "~", "%7E")
	switch {
	case len(b.Arguments) > 0:
		sum := sha256.Sum256([]byte(broker.Text(b.Arguments.Sorted())))
		return key + "~" + base64.RawURLEncoding.EncodeToString(sum[:6])
	case key == "":
		return emptyKey
	}
	return key
}

func implicitBinding(queue string) broker.Binding {
	return broker.Binding{Destination: queue, To: broker.KindQueue, Key: queue}
}

func (r *request) bindingsIn(vhost string, view engine.View) ([]binding, error) {
	var all []broker.Binding
	queues, _ := view.QueueNames() // The next call fails in the same way.
	for _, queue := range queues {
		all = append(all, implicitBinding(queue))
	}
	explicit, err := view.Bindings(r.Context())
	return describeBindings(vhost, append(all, explicit...)), err
}

func (r *request) bindingsTo(kind broker.Kind) ([]binding, error) {
	destination := r.values["destination"]
	all, err := r.vhost().BindingsTo(r.Context(), kind, destination)
	if kind == broker.KindQueue {
		all = append([]broker.Binding{implicitBinding(destination)}, all...)
	}
	return describeBindings(r.values["vhost"], all), err
}

func (r *request) destinationKind() (broker.Kind, error) {
	if kind, known := map[string]broker.Kind{"q": broker.KindQueue, "e": broker.KindExchange}[r.values["kind"]]; known {
		return kind, nil
	}
	return "", errNotFound
}

func (r *request) bindingsBetween() ([]binding, error) {
	kind, err := r.destinationKind()
	if err != nil {
		return nil, err
	}
	all, err := r.bindingsTo(kind)
	return keep(all, func(b binding) bool { return b.Source == r.exchange("source") }), err
}

// namedBinding finds a binding by its properties key or, failing that, by a routing key that a client has escaped in another way.
func (r *request) namedBinding() (binding, error) {
	all, err := r.bindingsBetween()
	if err != nil {
		return binding{}, err
	}
	given := r.values["key"]
	if exact, err := first(all, nil, func(b binding) bool { return b.PropertiesKey == given }); err == nil {
		return exact, nil
	}
	key, err := url.QueryUnescape(given)
	if err != nil || given == emptyKey {
		return binding{}, errNotFound
	}
	return first(all, nil, func(b binding) bool { return len(b.Arguments) == 0 && b.Key == key })
}

func postBinding(r *request) error {
	var b broker.Binding
	if err := decode(r, &b); err != nil {
		return err
	}
	kind, err := r.destinationKind()
	if err != nil {
		return err
	}
	b.Source = r.exchange("source")
	b.Destination = r.values["destination"]
	b.To = kind
	return r.asUser(func(conn *engine.Conn) error {
		if err := conn.Bind(r.Context(), b); err != nil {
			return err
		}
		r.writer.Header().Set("Location", url.QueryEscape(b.Destination)+"/"+strings.ReplaceAll(url.PathEscape(propertiesKey(b)), "+", "%2B"))
		return r.done(true, nil)
	})
}

func deleteBinding(r *request) error {
	found, err := r.namedBinding()
	if err != nil {
		return asMissingObject(err)
	}
	return r.asUser(func(conn *engine.Conn) error { return r.done(false, conn.Unbind(r.Context(), found.Binding.Binding)) })
}
