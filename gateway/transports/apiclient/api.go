// Package apiclient reaches a live broker through RabbitMQ's management API.
//
// It serves the shell, and may change from release to release.
package apiclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
	"stompsh/gateway/transports/socket"
)

// API is a client of the management API, for one vhost. It implements broker.Admin.
//
// It decodes into this project's own types, because a count that the broker left out must stay
// distinct from zero, and an integer argument from a float.
type API struct {
	base   string
	login  broker.Login
	client *http.Client
	// access caches the result of Access. It is shared with the clients for other vhosts.
	access *accessCache
	prober *prober
}

// New returns a client of the API at base, a URL without a login. It does not connect.
func New(base string, login broker.Login, config *tls.Config) *API {
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		TLSClientConfig:       config,
		DialContext:           (&net.Dialer{Timeout: socket.ConnectTimeout}).DialContext,
		TLSHandshakeTimeout:   socket.ConnectTimeout,
		ResponseHeaderTimeout: socket.ReplyTimeout,
		// The parts of a snapshot are asked for side by side.
		MaxIdleConnsPerHost: 8,
	}
	login.Vhost = cmp.Or(login.Vhost, "/")
	return &API{
		base:   strings.TrimSuffix(strings.TrimRight(base, "/"), "/api"),
		login:  login,
		client: &http.Client{Transport: transport, Timeout: 10 * socket.ReplyTimeout},
		access: &accessCache{},
		prober: &prober{},
	}
}

// Direct keeps the login from every host but the API's own, and from any other scheme: it goes through no proxy, and follows no redirect.
func (a *API) Direct() {
	a.client.Transport.(*http.Transport).Proxy = nil
	a.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
}

// Base returns the API's URL, which has no login in it.
func (a *API) Base() string { return a.base }

// In returns a copy of the client for another vhost. An empty name keeps the current vhost.
func (a *API) In(vhost string) *API {
	other := *a
	other.login.Vhost = cmp.Or(vhost, a.login.Vhost)
	return &other
}

// VhostName returns the vhost that the client is for.
func (a *API) VhostName() string { return a.login.Vhost }

// Close ends a probe that is under way, and drops idle connections.
func (a *API) Close() {
	a.prober.stop()
	a.client.CloseIdleConnections()
}

// path returns the path of a resource in the vhost, such as "queues/%2F/orders".
func (a *API) path(collection string, names ...string) string {
	path := collection + "/" + escapeSegment(a.login.Vhost)
	for _, name := range names {
		path += "/" + escapeSegment(name)
	}
	return path
}

// escapeSegment escapes a name for use in a path. A name made only of dots is escaped too, or "." and
// ".." would be read as relative paths.
func escapeSegment(name string) string {
	if strings.Trim(name, ".") == "" {
		return strings.Repeat("%2E", len(name))
	}
	return url.PathEscape(name)
}

// getJSON makes a GET request, and decodes the response.
func getJSON[T any](ctx context.Context, a *API, path string) (T, error) {
	var result T
	answer, err := a.call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(answer, &result); err != nil {
		return result, fmt.Errorf("%s did not answer as a management API: %w", a.base, err)
	}
	return result, nil
}

// sendJSON makes a request with a JSON body, and discards the response.
func sendJSON(ctx context.Context, a *API, method, path string, body any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	_, err = a.call(ctx, method, path, text)
	return err
}

// getList is getJSON for a resource that always exists, such as the list of a vhost's queues. A 404
// then means that the vhost or the URL is wrong, so it becomes a plain error and not a *broker.Refusal.
func getList[T any](ctx context.Context, a *API, path string) (T, error) {
	list, err := getJSON[T](ctx, a, path)
	if broker.CodeOf(err) == broker.NotFound {
		return list, fmt.Errorf("the management API at %s does not know vhost '%s'", a.base, a.login.Vhost)
	}
	return list, err
}

// These are wrapped in the middle of longer messages: see responseError.
var (
	errInternal     = errors.New("500 Internal Server Error")
	ErrUnauthorized = errors.New("refused user")
	errBadRequest   = errors.New("400 Bad Request")
	errForbidden    = errors.New("403 Forbidden")
	errUnsupported  = errors.New("does not have that operation")
)

// call makes a request, and returns the response's body. It retries a GET that is answered with 500,
// which RabbitMQ does for a queue that is being deleted at that moment.
func (a *API) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	for wait := 20 * time.Millisecond; ; wait *= 2 {
		answer, err := a.callOnce(ctx, method, path, body)
		if method != http.MethodGet || !errors.Is(err, errInternal) || wait > 200*time.Millisecond {
			return answer, err
		}
		time.Sleep(wait)
	}
}

func (a *API) callOnce(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	request, err := http.NewRequestWithContext(ctx, method, a.base+"/api/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(a.login.User, a.login.Password)
	request.Header.Set("Content-Type", "application/json")
	began := time.Now()
	stopWatching := a.watchForStall(request, giveUp)
	response, err := a.client.Do(request)
	stopWatching()
	if err != nil {
		cause := context.Cause(ctx)
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil, cause // The caller has stopped waiting, which says nothing of whether the API can be reached.
		}
		if cause == nil && time.Since(began) >= socket.ReplyTimeout {
			return nil, fmt.Errorf("the management API at %s %s", a.base, socket.NoAnswer)
		}
		if cause == nil {
			cause = errors.Unwrap(err) // The *url.Error around it would repeat the URL.
		}
		return nil, fmt.Errorf("cannot reach the management API at %s: %w", a.base, cause)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	// A health check that fails answers with 503, and says in its body what has failed.
	isHealthReport := response.StatusCode == http.StatusServiceUnavailable && strings.HasPrefix(path, "health/")
	if response.StatusCode >= 300 && !isHealthReport {
		return nil, a.responseError(response, answer)
	}
	return answer, nil
}

// responseError returns the error for a response that reports a failure.
func (a *API) responseError(response *http.Response, answer []byte) error {
	var failure mgmt.Error
	// Only the API's own JSON counts as a refusal: any web server can answer 404.
	if json.Unmarshal(answer, &failure) == nil && failure.Error != "" {
		switch response.StatusCode {
		case http.StatusNotFound:
			return broker.ReadRefusal(broker.NotFound, "", failure.Reason)
		case http.StatusUnauthorized:
			if reason, fromAMQP := strings.CutPrefix(failure.Reason, "ACCESS_REFUSED - "); fromAMQP {
				return broker.Refuse(broker.AccessRefused, "%s", reason)
			}
		case http.StatusBadRequest:
			// A query that the API does not take is this client's failure, not a refusal of the user's command.
			reason := strings.TrimSpace(failure.Reason)
			if response.Request.Method == http.MethodGet {
				return fmt.Errorf("the management API at %s answered %w: %s", a.base, errBadRequest, reason)
			}
			return broker.ReadRefusal(broker.PreconditionFailed, "", reason)
		}
	}
	switch response.StatusCode {
	case http.StatusMethodNotAllowed:
		return fmt.Errorf("the management API at %s %w", a.base, errUnsupported)
	case http.StatusForbidden:
		return fmt.Errorf("the management API at %s answered %w %s", a.base, errForbidden, failure.Reason)
	case http.StatusInternalServerError:
		return fmt.Errorf("the management API at %s answered %w for %s", a.base, errInternal, response.Request.URL.EscapedPath())
	case http.StatusUnauthorized:
		return fmt.Errorf("the management API at %s %w '%s' in vhost '%s': %s",
			a.base, ErrUnauthorized, a.login.User, a.login.Vhost, cmp.Or(failure.Reason, response.Status))
	}
	status := strings.TrimSpace(response.Status + " " + failure.Reason)
	return fmt.Errorf("the management API at %s answered %s", a.base, status)
}
