// Package webapi answers RabbitMQ's management API for the engine.
//
// It serves the shell, and may change from release to release.
package webapi

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
)

// Prefix starts every path of the API.
const Prefix = "/api/"

// API is the management API of one engine. Its caller checks the login.
type API struct {
	engine *engine.Engine
	server Server
	routes []route
	// largeBody admits one request with a large body at a time, so that many cannot fill the memory.
	largeBody semaphore
	reads     readLimiter
}

// Listener is a port that the server has open, under RabbitMQ's name for its protocol.
type Listener struct {
	Node     string `json:"node"`
	Protocol string `json:"protocol"`
	Address  string `json:"ip_address"`
	Port     int    `json:"port"`
}

// Server is what the API tells about the server that it is part of.
type Server struct {
	// Version is that of stompsh.
	Version   string
	Listeners []Listener
	// CertificateExpiry is when the first of the listeners' certificates expires. It is zero without TLS.
	CertificateExpiry time.Time
	// Full reports whether one more client would pass the limit on connections.
	Full func() bool
}

// New returns the API of an engine.
func New(e *engine.Engine, server Server) *API {
	return &API{
		engine: e,
		server: server,
		routes: slices.Concat(
			brokerRoutes(), vhostRoutes(), policyRoutes(), definitionsRoutes(), topologyRoutes(),
			bindingRoutes(), messageRoutes(), clientRoutes(), accountRoutes(), parameterRoutes(), usageRoutes(), featureRoutes(),
		),
		largeBody: make(semaphore, 1),
		reads:     readLimiter{byUser: map[string]*userReads{}},
	}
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
	call := &request{API: a, Request: r, writer: w, who: who, wantsHistories: r.URL.Query().Has("lengths_age")}
	if err := call.dispatch(); err != nil {
		Fail(w, err)
	}
}

func (r *request) dispatch() error {
	segments := strings.Split(strings.TrimSuffix(strings.TrimPrefix(r.URL.EscapedPath(), Prefix), "/"), "/")
	for i, escaped := range segments {
		segments[i], _ = url.PathUnescape(escaped) // The server has parsed the path.
	}
	noRoute := errNotFound
	for _, candidate := range r.routes {
		method, values, fits := candidate.match(segments)
		if !fits {
			continue
		}
		if method != r.Method && (method != http.MethodGet || r.Method != http.MethodHead) {
			noRoute = errWrongMethod
			continue
		}
		r.values = values
		if err := r.authorize(candidate.tag); err != nil {
			return err
		}
		// Health checks have short answers, and must not wait behind long ones.
		if method == http.MethodGet && segments[0] != "health" {
			return r.reads.run(r.Context(), r.who.Name, func() error { return candidate.handle(r) })
		}
		return candidate.handle(r)
	}
	return noRoute
}

// anyUser is the tag of a route that needs only a login.
const anyUser = ""

func (r *request) authorize(tag string) error {
	if tag == anyUser {
		return nil
	}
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
