// Package webapi answers RabbitMQ's management API for the engine.
package webapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/engine"
	"stompsh/gateway/internal/mgmt"
)

// Prefix starts every path of the API.
const Prefix = "/api/"

// API is the management API of one engine. Its caller checks the login.
type API struct {
	engine *engine.Engine
	// listeners returns those of the server.
	listeners func() []Listener
	version   string
	routes    []route
	// largeBody admits one request with a large body at a time, so that many cannot fill the memory.
	largeBody chan struct{}
}

// Listener is a port that the server has open, under RabbitMQ's name for its protocol.
type Listener struct {
	Node     string `json:"node"`
	Protocol string `json:"protocol"`
	Address  string `json:"ip_address"`
	Port     int    `json:"port"`
}

// New returns the API of an engine. version is that of stompsh.
func New(e *engine.Engine, version string, listeners func() []Listener) *API {
	routes := slices.Concat(brokerRoutes(), vhostRoutes(), topologyRoutes(), bindingRoutes(), messageRoutes(), clientRoutes(), accountRoutes())
	return &API{engine: e, listeners: listeners, version: version, routes: routes, largeBody: make(chan struct{}, 1)}
}

// route is a method and a path, in which {name} stands for any one segment.
// net/http's router cannot be used, since it takes the usual vhost, %2F, for the end of a path.
type route struct {
	pattern string
	// tag is what the user must have. A {vhost} must be one of the user's too, except for an administrator.
	tag    string
	handle func(*request) error
}

// match returns the values of the pattern's names, if the path fits it.
func (r route) match(segments []string) (method string, values map[string]string, fits bool) {
	method, path, _ := strings.Cut(r.pattern, " ")
	if strings.Count(path, "/")+1 != len(segments) {
		return "", nil, false
	}
	values = map[string]string{}
	for i, part := range strings.Split(path, "/") {
		if name, isName := strings.CutPrefix(part, "{"); isName {
			values[strings.TrimSuffix(name, "}")] = segments[i]
		} else if part != segments[i] {
			return "", nil, false
		}
	}
	return method, values, true
}

// Serve answers a request of someone who has logged in.
func (a *API) Serve(w http.ResponseWriter, r *http.Request, who engine.Identity) {
	call := &request{API: a, Request: r, writer: w, who: who}
	if err := call.dispatch(); err != nil {
		Fail(w, err)
	}
}

func (r *request) dispatch() error {
	segments := strings.Split(strings.TrimSuffix(strings.TrimPrefix(r.URL.EscapedPath(), Prefix), "/"), "/")
	for i, escaped := range segments {
		segments[i], _ = url.PathUnescape(escaped) // The server has parsed the path.
	}
	failure := errNotFound
	for _, candidate := range r.routes {
		method, values, fits := candidate.match(segments)
		if !fits {
			continue
		}
		if method != r.Method && (method != http.MethodGet || r.Method != http.MethodHead) {
			failure = &Failure{Status: http.StatusMethodNotAllowed}
			continue
		}
		r.values = values
		if err := r.authorize(candidate.tag); err != nil {
			return err
		}
		return r.withBody(candidate.handle)
	}
	return failure
}

func (r *request) authorize(tag string) error {
	for _, needed := range []string{broker.Management, tag} {
		if !r.who.Tags.Grant(needed) {
			return notAuthorised("Not " + needed + " user")
		}
	}
	vhost, named := r.values["vhost"]
	if named && vhost == "" {
		return errNotFound // The engine would take it for the vhost /, which need not be the user's.
	}
	if named && r.vhostExists() && !slices.Contains(r.vhostsSeenWith(broker.Administrator), vhost) {
		return errNotInVhost
	}
	return nil
}

// Failure is a response that reports an error.
type Failure struct {
	Status int
	Body   mgmt.Error
}

func (f *Failure) Error() string { return f.Body.Reason }

func failure(status int, title, reason string) *Failure {
	return &Failure{status, mgmt.Error{Error: title, Reason: reason}}
}

func notAuthorised(reason string) error {
	return failure(http.StatusUnauthorized, "not_authorised", reason)
}

func badRequest(reason string) error { return failure(http.StatusBadRequest, "bad_request", reason) }

func missing(kind string) error { return failure(http.StatusNotFound, "not_found", kind+"_not_found") }

var (
	errNotFound   = failure(http.StatusNotFound, "Object Not Found", "Not Found")
	errNotInVhost = notAuthorised("User not authorised to access virtual host")
	errNotOwner   = notAuthorised("User not authorised to access object")
	// ErrWrongLogin is the answer to a user name or a password that is not right.
	ErrWrongLogin = failure(http.StatusUnauthorized, "not_authorized", "Not_Authorized")
)

// Fail writes the response for an error, which may be one of the engine's refusals.
func Fail(w http.ResponseWriter, err error) {
	f, known := errors.AsType[*Failure](err)
	if !known {
		f = failureOf(err)
	}
	writeJSON(w, f.Status, cmp.Or(f.Body, mgmt.Error{Error: http.StatusText(f.Status)}))
}

func failureOf(err error) *Failure {
	refusal, refused := errors.AsType[*broker.Refusal](err)
	switch {
	case !refused || refusal.Code == broker.ResourceError:
		return failure(http.StatusServiceUnavailable, "service_unavailable", err.Error())
	case refusal.Code == broker.NotFound:
		return failure(http.StatusNotFound, "not_found", refusal.Reason)
	case refusal.Code == broker.AccessRefused || refusal.Code == broker.NotAllowed:
		return failure(http.StatusUnauthorized, "not_authorised", "ACCESS_REFUSED - "+refusal.Reason)
	}
	return failure(http.StatusBadRequest, "bad_request", refusal.Reason)
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-cache")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}
