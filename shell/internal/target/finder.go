package target

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"stompsh/gateway"
)

// Where RabbitMQ has its management API, unless it is told otherwise. Tests move these ports, and those below.
var (
	apiPort       = "15672"
	secureAPIPort = "15671"
)

// defaultPorts are the ports of RabbitMQ's listeners, by the scheme of a URL.
var defaultPorts = map[string]string{
	"amqp":      "5672",
	"amqps":     "5671",
	"stomp":     "61613",
	"stomp+ssl": "61614",
	"ws":        "15674",
	"wss":       "15673",
}

const (
	// guessTimeout limits the wait for an API that nobody has said is there. A firewall may drop the packets.
	guessTimeout = 2 * time.Second
	// A failure is remembered, so that a step which looks again and again does not wait each time.
	guessAgainAfter = time.Minute
	checkAgainAfter = time.Second
)

// apiFinder gives out a broker's management API, but only once that has proved to be the broker's own.
// It does nothing until it is first asked. It is safe for concurrent use.
type apiFinder struct {
	target *Target
	// candidates holds the one API that was given, or else those that are guessed.
	candidates []*gateway.API
	given      bool
	found      atomic.Pointer[gateway.API]
	// stop ends a search in the background. It is nil unless one was started.
	stop      context.CancelFunc
	searching sync.WaitGroup

	// turn is a lock that a cancelled step can give up waiting for. It guards the rest.
	turn       chan struct{}
	failure    error
	retryAfter time.Time
}

// newAPIFinder returns nil if there is no API to try.
func newAPIFinder(t *Target, config *tls.Config) (*apiFinder, error) {
	f := &apiFinder{target: t, given: t.NamesAPI(), turn: make(chan struct{}, 1)}
	if f.given {
		base, login, err := t.apiEndpoint()
		if err != nil {
			return nil, err
		}
		config = config.Clone()
		config.ServerName = "" // That was for the broker's URL, and the API may be on another host.
		f.candidates = []*gateway.API{gateway.NewAPI(base, login, config)}
	}
	for _, base := range t.likelyAPIs() {
		api := gateway.NewAPI(base, t.Login, config)
		api.Direct()
		f.candidates = append(f.candidates, api)
	}
	if f.candidates == nil {
		return nil, nil
	}
	if t.APIAlone {
		f.found.Store(f.candidates[0])
	}
	return f, nil
}

// likelyAPIs returns the URLs at which RabbitMQ would have its API: one for each node that is on its protocol's default port.
// The API is as secure as the broker, so a password that was to travel by TLS is never sent in the clear.
func (a Address) likelyAPIs() (urls []string) {
	if a.API != "" || a.TrySockJS || a.ByCertificate && !a.OwnUser {
		return nil
	}
	scheme, apiScheme, port := string(a.WireProtocol()), "http", apiPort
	if a.Secure {
		scheme, apiScheme, port = secureSchemes[scheme], "https", secureAPIPort
	}
	for node := range strings.SplitSeq(a.Host, ",") {
		if host, nodePort, _ := net.SplitHostPort(node); nodePort == defaultPorts[scheme] {
			urls = append(urls, apiScheme+"://"+net.JoinHostPort(host, port))
		}
	}
	return urls
}

// NotFoundError says why a guess at the management API was no use. It is a kind of ErrNeedsAPI.
type NotFoundError struct{ Why error }

// Error gives the reason, and the remedy.
func (e NotFoundError) Error() string {
	return fmt.Sprintf("this needs the broker's management API, and none was found (%v); name it with --api URL", e.Why)
}

// Unwrap returns ErrNeedsAPI.
func (NotFoundError) Unwrap() error { return ErrNeedsAPI }

// APIOf returns the management API's client for a vhost, or for the broker's own if that is empty. The first call finds
// the API, and checks it. The error wraps ErrNeedsAPI if none was given and none is found. Any goroutine may call it.
func (t *Target) APIOf(ctx context.Context, vhost string) (*gateway.API, error) {
	if t.finder == nil {
		return nil, ErrNeedsAPI
	}
	api, err := t.finder.find(ctx)
	if err != nil {
		return nil, err
	}
	return api.In(vhost), nil
}

// StartSearch looks for the API in the background, so that the first step which needs it does not wait.
func (t *Target) StartSearch() {
	if !t.MustSearch() {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	t.finder.stop = cancel
	t.finder.searching.Go(func() { _, _ = t.finder.find(ctx) }) // A step that needs the API is told why there is none.
}

// MustSearch reports whether APIOf would have to try a guess. A step that can do without the API does not wait for that.
func (t *Target) MustSearch() bool {
	return t.finder != nil && !t.finder.given && t.finder.found.Load() == nil
}

func (f *apiFinder) find(ctx context.Context) (*gateway.API, error) {
	if api := f.found.Load(); api != nil {
		return api, nil
	}
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if api := f.found.Load(); api != nil {
		return api, nil
	}
	if time.Now().Before(f.retryAfter) {
		return nil, f.failure
	}
	api, err := f.search(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	f.found.Store(api)
	f.failure = err
	f.retryAfter = time.Now().Add(checkAgainAfter)
	if errors.Is(err, ErrNeedsAPI) {
		f.retryAfter = time.Now().Add(guessAgainAfter)
	}
	return api, err
}

func (f *apiFinder) search(ctx context.Context) (*gateway.API, error) {
	w, err := f.target.openWitness(ctx)
	if err != nil {
		return nil, err
	}
	defer w.close(ctx)
	if !f.given && w.isOtherServer {
		return nil, ErrNeedsAPI // It has no such API, and whatever listens on that port must not get its login.
	}
	for _, api := range f.candidates {
		if err = f.checkLogin(ctx, api); err == nil {
			err = w.vouchFor(ctx, api)
		}
		if err == nil {
			return api, nil
		}
	}
	if f.given {
		return nil, err
	}
	if w.refusal != nil {
		return nil, w.refusal // That is the first thing to put right.
	}
	return nil, NotFoundError{err}
}

func (f *apiFinder) checkLogin(ctx context.Context, api *gateway.API) error {
	if !f.given {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, guessTimeout, fmt.Errorf("no answer within %v", guessTimeout))
		defer cancel()
	}
	return api.CheckLogin(ctx)
}

func (f *apiFinder) close() {
	if f.stop != nil {
		f.stop()
	}
	f.searching.Wait()
	for _, api := range f.candidates {
		api.Close()
	}
}
