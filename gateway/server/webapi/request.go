package webapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
)

// request is one call of the API.
type request struct {
	*API
	*http.Request
	writer http.ResponseWriter
	who    engine.Identity
	// values are those of the names in the route's pattern.
	values map[string]string
	// wantsHistories is true if the query asks for samples of queues' lengths.
	wantsHistories bool
	// body is set only within withBody.
	body []byte
}

// decode reads a body of at most maxObject bytes, which must have the required keys.
func decode(r *request, into any, required ...string) error {
	return r.withBody(maxObject, func() error { return unmarshal(r.body, into, required...) })
}

// unmarshal is decode for a body that has been read. An empty one is an empty object.
func unmarshal(text []byte, into any, required ...string) error {
	if len(text) == 0 {
		text = []byte("{}")
	}
	// encoding/json would put three bytes in place of each one that is not UTF-8.
	if !utf8.Valid(text) || !json.Valid(text) {
		return errNotJSON
	}
	for _, key := range required {
		if !gjson.GetBytes(text, key).Exists() {
			return missingKey(key)
		}
	}
	err := json.Unmarshal(text, into)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return badRequest(mistyped.Field + " cannot be " + mistyped.Value)
	}
	if err != nil {
		return badRequest(err.Error())
	}
	return nil
}

// flag is a boolean that may be written as a string, as rabbitmqadmin does.
type flag bool

func (f *flag) UnmarshalJSON(text []byte) error {
	switch string(text) {
	case `true`, `"true"`:
		*f = true
	case `false`, `"false"`, `null`:
		*f = false
	default:
		return fmt.Errorf("%.40s is neither true nor false", text)
	}
	return nil
}

// done answers a change that has no result. It passes an error on.
func (r *request) done(created bool, err error) error {
	switch {
	case err != nil:
		return err
	case created:
		r.writer.WriteHeader(http.StatusCreated)
	default:
		r.writer.WriteHeader(http.StatusNoContent)
	}
	return nil
}

// deleted is done for the deletion of what the path names.
func (r *request) deleted(err error) error { return r.done(false, asMissingObject(err)) }

// asMissingObject gives the API's plain 404 for something that a path names, and that does not exist.
func asMissingObject(err error) error {
	if code := broker.CodeOf(err); code == broker.NotFound || code == broker.NotAllowed {
		return errNotFound
	}
	return err
}

func (r *request) vhost() engine.View { return r.engine.View(r.values["vhost"]).By(r.who.Name) }

func (r *request) vhostExists() bool {
	return slices.Contains(r.engine.VhostNames(), r.values["vhost"])
}

// vhostsSeenWith returns all vhosts if the user has the tag, and otherwise the user's own.
func (r *request) vhostsSeenWith(tag string) []string {
	if r.who.Tags.Grant(tag) {
		return r.engine.VhostNames()
	}
	return r.engine.VhostsOf(r.who)
}

// gather lists the things of the path's vhost or, if it names none, of all that the user sees with the tag.
func gather[T any](r *request, tag string, list func(vhost string, view engine.View) ([]T, error)) ([]T, error) {
	vhosts := r.vhostsSeenWith(tag)
	if name, named := r.values["vhost"]; named {
		if !r.vhostExists() {
			return nil, errNotFound
		}
		if !slices.Contains(vhosts, name) {
			return nil, errNotInVhost
		}
		vhosts = []string{name}
	}
	var all []T
	for _, name := range vhosts {
		items, _ := list(name, r.engine.View(name)) // A vhost that has just been deleted has nothing.
		all = append(all, items...)
	}
	return all, nil
}

// asUser runs work on a connection of the user's own, so that the same permissions apply as over AMQP.
// As in RabbitMQ, it works on topology however many connections there are.
func (r *request) asUser(work func(*engine.Conn) error) error {
	return r.connected(engine.Arrival{Unlimited: true}, work)
}

// asClient is asUser for the calls for which RabbitMQ opens a real connection, which a limit may refuse.
func (r *request) asClient(work func(*engine.Conn) error) error {
	return r.connected(engine.Arrival{}, work)
}

func (r *request) connected(arrival engine.Arrival, work func(*engine.Conn) error) error {
	if !r.vhostExists() {
		return missing("vhost")
	}
	arrival.Vhost = r.values["vhost"]
	arrival.Name = "management API"
	arrival.Peer = r.RemoteAddr
	arrival.Hidden = true
	conn, err := r.engine.Admit(r.who, arrival, nil)
	if err != nil {
		return err
	}
	defer conn.Drop()
	return work(conn)
}
