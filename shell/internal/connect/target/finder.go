package target

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"stompsh/gateway/transports/apiclient"
	"stompsh/gateway/transports/stompclient/dialect"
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
	// minKnockWait allows for a busy machine, where the broker itself is very near.
	minKnockWait = 50 * time.Millisecond
	// A failure is remembered, so that a step which looks again and again does not wait each time.
	guessAgainAfter = time.Minute
	checkAgainAfter = time.Second
)

// apiFinder gives out a broker's management API, but only once that has proved to be the broker's own.
// It does nothing until it is first asked. It is safe for concurrent use.
type apiFinder struct {
	target *Target
	// candidates holds the one API that was given, or else those that are guessed.
	candidates []*apiclient.API
	given      bool
	found      atomic.Pointer[apiclient.API]
	// absent holds the error of the latest search, if that found that no API is there.
	absent atomic.Pointer[error]
	// foundByName is true while only the name of its cluster speaks for the API that was found.
	foundByName atomic.Bool
	// latest holds the ends of the connection that the shell has opened last, which spares it a witness.
	latest atomic.Pointer[Ends]
	// knock sets portAnswers.
	knock       sync.Once
	portAnswers bool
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
		f.candidates = []*apiclient.API{apiclient.New(base, login, config)}
	}
	for _, base := range t.likelyAPIs() {
		api := apiclient.New(base, t.Login, config)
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
func (t *Target) APIOf(ctx context.Context, vhost string) (*apiclient.API, error) {
	if t.finder == nil {
		return nil, t.knownNoAPI()
	}
	api, err := t.finder.find(ctx)
	if errors.Is(err, ErrNeedsAPI) {
		return nil, cmp.Or(t.knownNoAPI(), err)
	}
	if err != nil {
		return nil, err
	}
	return api.In(vhost), nil
}

// knownNoAPI says why the broker has no management API. It returns nil if it has one, or may have.
func (t *Target) knownNoAPI() error {
	if t.finder != nil && t.finder.given {
		return nil
	}
	if server, known := t.Server(); known && !server.Exchanges && server.Name != dialect.Generic.Name {
		return otherServerError{server.Title}
	}
	if t.finder == nil {
		return ErrNeedsAPI
	}
	if absent := t.finder.absent.Load(); absent != nil {
		return *absent
	}
	return nil
}

// otherServerError is a kind of ErrNeedsAPI that --api cannot mend.
type otherServerError struct{ title string }

func (e otherServerError) Error() string {
	return "this needs RabbitMQ's management API, which " + e.title + " does not have"
}

func (otherServerError) Unwrap() error { return ErrNeedsAPI }

// Opened tells of a connection that the shell has opened to RabbitMQ. An API can prove itself by showing that.
func (t *Target) Opened(ends Ends) {
	if t.finder == nil {
		return
	}
	t.finder.latest.Store(&ends)
	if t.finder.foundByName.Swap(false) {
		t.finder.found.Store(nil)
	}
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

// HasCheckedAPI reports whether the management API has proved to be the broker's own, so that APIOf opens no connection.
func (t *Target) HasCheckedAPI() bool { return t.finder != nil && t.finder.found.Load() != nil }

// APIPortAnswers reports whether a guessed API's port takes a connection about as quickly as the broker let the shell in.
// It knocks once, and sends nothing.
func (t *Target) APIPortAnswers(ctx context.Context) bool {
	f := t.finder
	f.knock.Do(func() {
		dialer := net.Dialer{Timeout: min(max(t.OpeningTime, minKnockWait), guessTimeout)}
		for _, api := range f.candidates {
			_, address, _ := strings.Cut(api.Base(), "://")
			if conn, err := dialer.DialContext(ctx, "tcp", address); err == nil {
				f.portAnswers = true
				_ = conn.Close()
				return
			}
		}
	})
	return f.portAnswers
}

func (f *apiFinder) find(ctx context.Context) (*apiclient.API, error) {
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
	if err != nil {
		f.retryAfter = time.Now().Add(checkAgainAfter)
	}
	if errors.Is(err, ErrNeedsAPI) {
		f.retryAfter = time.Now().Add(guessAgainAfter)
		f.absent.Store(&err)
	} else {
		f.absent.Store(nil)
	}
	return api, err
}

func (f *apiFinder) search(ctx context.Context) (_ *apiclient.API, err error) {
	for _, api := range f.candidates {
		err = f.check(ctx, api)
		if err == nil {
			return api, nil
		}
		if _, tryNext := errors.AsType[NotFoundError](err); !tryNext {
			break
		}
	}
	return nil, err
}

// check returns nil if an API is the broker's own, and a NotFoundError for a guess that was no use.
func (f *apiFinder) check(ctx context.Context, api *apiclient.API) error {
	t := f.target
	if latest := f.latest.Load(); latest != nil {
		if err := f.checkLogin(ctx, api); err != nil || showsEnds(ctx, api, *latest) {
			return err
		}
	}
	w, err := t.openWitness(ctx, t.Login.Vhost)
	refused, isRefused := errors.AsType[loginError](err)
	if err == nil {
		defer func() { w.close(ctx) }()
	}
	// Whatever listens on a guessed port gets the login only once the broker has taken it, and may be RabbitMQ.
	mayGoOn := isRefused && (f.given || refused.tookPassword())
	switch {
	case err != nil && !mayGoOn:
		return err
	case err == nil && w.isOtherServer && !f.given:
		return ErrNeedsAPI
	}
	loginErr := f.checkLogin(ctx, api)
	switch {
	case isRefused && loginErr != nil:
		return refused // That is the first thing to put right.
	case isRefused:
		byName, err := t.proveElsewhere(ctx, api, refused)
		f.foundByName.Store(byName)
		return err
	case loginErr != nil:
		return loginErr
	}
	err = t.prove(ctx, api, w)
	if _, unproven := errors.AsType[unprovenError](err); unproven && !f.given {
		return NotFoundError{err}
	}
	return err
}

func (f *apiFinder) checkLogin(ctx context.Context, api *apiclient.API) error {
	if f.given {
		return api.CheckLogin(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, guessTimeout, fmt.Errorf("no answer within %v", guessTimeout))
	defer cancel()
	if err := api.CheckLogin(ctx); err != nil {
		return NotFoundError{err}
	}
	return nil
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
