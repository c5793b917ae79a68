package webapi

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/mgmt"
)

func bindingRoutes() []route {
	const between = "bindings/{vhost}/e/{source}/{kind}/{destination}"
	return []route{
		{"GET bindings", broker.Management, getBindings},
		{"GET bindings/{vhost}", broker.Management, getBindings},
		{"GET exchanges/{vhost}/{source}/bindings/source", broker.Management, func(r *request) error {
			all, err := gather(r, broker.Administrator, r.bindingsIn)
			return answerList(r, keep(all, r.isFromSource), err)
		}},
		{"GET exchanges/{vhost}/{destination}/bindings/destination", broker.Management, func(r *request) error {
			found, err := r.bindingsTo(broker.KindExchange)
			return answerList(r, found, err)
		}},
		{"GET queues/{vhost}/{destination}/bindings", broker.Management, func(r *request) error {
			found, err := r.bindingsTo(broker.KindQueue)
			return answerList(r, found, err)
		}},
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

func getBindings(r *request) error {
	all, err := gather(r, broker.Administrator, r.bindingsIn)
	return answerList(r, all, err)
}

type binding struct {
	*broker.Binding
	vhost string
}

// MarshalJSON adds the properties key, which is too long to keep for a whole list of bindings.
func (b binding) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		mgmt.Binding
		Vhost string `json:"vhost"`
	}{mgmt.Binding{Binding: *b.Binding, PropertiesKey: propertiesKey(*b.Binding)}, b.vhost})
}

func describeBindings(vhost string, all []broker.Binding) []binding {
	described := make([]binding, len(all))
	for i := range all {
		described[i] = binding{&all[i], vhost}
	}
	return described
}

func (r *request) isFromSource(b binding) bool { return b.Source == r.exchange("source") }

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
	switch r.values["kind"] {
	case "q":
		return broker.KindQueue, nil
	case "e":
		return broker.KindExchange, nil
	}
	return "", errNotFound
}

func (r *request) bindingsBetween() ([]binding, error) {
	kind, err := r.destinationKind()
	if err != nil {
		return nil, err
	}
	all, err := r.bindingsTo(kind)
	return keep(all, r.isFromSource), err
}

// namedBinding finds a binding by its properties key or, failing that, by a routing key that a client has escaped in another way.
func (r *request) namedBinding() (binding, error) {
	all, err := r.bindingsBetween()
	if err != nil {
		return binding{}, err
	}
	given := r.values["key"]
	for _, b := range all {
		if propertiesKey(*b.Binding) == given {
			return b, nil
		}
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
		key := strings.ReplaceAll(url.PathEscape(propertiesKey(b)), "+", "%2B")
		r.writer.Header().Set("Location", url.QueryEscape(b.Destination)+"/"+key)
		return r.done(true, nil)
	})
}

func deleteBinding(r *request) error {
	found, err := r.namedBinding()
	if err != nil {
		return asMissingObject(err)
	}
	return r.asUser(func(conn *engine.Conn) error { return r.done(false, conn.Unbind(r.Context(), *found.Binding)) })
}
