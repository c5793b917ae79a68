package apiclient

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"stompsh/gateway/transports/socket"
)

// While one node of a cluster is frozen or cut off, the others answer no request that consults every node. Most lists
// then take 10 s, and anything with statistics takes about a minute. Requests for one object still answer at once.
// A long list can be as slow on a healthy broker, so the two cases are told apart by a pair of cheap requests.

// ErrStalled is the failure of an Impatient request.
var ErrStalled = errors.New("the broker is waiting for a node of its cluster that is frozen or cut off")

const (
	// suspectAfter is how long a request may be silent before the cluster is probed.
	suspectAfter = 500 * time.Millisecond
	// stalledAfter is how much longer the probe of every node may take than that of one.
	stalledAfter = 2 * time.Second

	oneNodeProbe = "whoami"
	// everyNodeProbe has each node look for a connection that does not exist.
	everyNodeProbe = "connections/stompsh-probe?disable_stats=true"
)

type impatienceKey struct{}

// Impatient makes a GET fail with ErrStalled, where it would wait for a node that does not answer.
func Impatient(ctx context.Context) context.Context {
	return context.WithValue(ctx, impatienceKey{}, true)
}

// Patient undoes Impatient.
func Patient(ctx context.Context) context.Context {
	return context.WithValue(ctx, impatienceKey{}, false)
}

// probe is one look at whether every node answers.
type probe struct {
	began time.Time
	// stalled is closed if they do not, and ended once the broker has answered or the request has failed.
	stalled, ended chan struct{}
}

// prober lets the requests that are silent at the same time share one probe.
type prober struct {
	mu     sync.Mutex // guards the rest
	latest *probe
	cancel context.CancelFunc
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// isStalled reports whether a probe has found a stall, and still has no answer.
func (p *prober) isStalled() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest != nil && isClosed(p.latest.stalled) && !isClosed(p.latest.ended)
}

func (p *prober) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.latest != nil {
		p.cancel()
	}
}

// probe returns the one that is under way, or starts one. It outlasts its request, so that the next need not find the stall anew.
func (a *API) probe() *probe {
	a.prober.mu.Lock()
	defer a.prober.mu.Unlock()
	if p := a.prober.latest; p != nil && !isClosed(p.ended) {
		return p
	}
	// The broker ends a probe after 10 s even if the stall goes on, so the one after it needs less proof.
	margin := stalledAfter
	if last := a.prober.latest; last != nil && isClosed(last.stalled) && time.Since(last.began) < socket.ReplyTimeout {
		margin = suspectAfter
	}
	p := &probe{began: time.Now(), stalled: make(chan struct{}), ended: make(chan struct{})}
	ctx, cancel := context.WithCancel(context.Background())
	a.prober.latest, a.prober.cancel = p, cancel
	go func() {
		defer close(p.ended)
		defer cancel()
		if _, err := a.callOnce(ctx, http.MethodGet, oneNodeProbe, nil); err != nil {
			return
		}
		verdict := time.AfterFunc(time.Since(p.began)+margin, func() { close(p.stalled) })
		defer verdict.Stop()
		_, _ = a.callOnce(ctx, http.MethodGet, everyNodeProbe, nil) // Any answer will do.
	}()
	return p
}

// watchForStall calls giveUp if a request is Impatient and the cluster is stalled. The caller must call stop once the answer begins.
func (a *API) watchForStall(request *http.Request, giveUp context.CancelCauseFunc) (stop func()) {
	if impatient, _ := request.Context().Value(impatienceKey{}).(bool); !impatient || request.Method != http.MethodGet {
		return func() {}
	}
	answered := make(chan struct{})
	suspicion := time.AfterFunc(suspectAfter, func() {
		for {
			p := a.probe()
			select {
			case <-p.stalled:
				giveUp(ErrStalled)
				return
			case <-p.ended:
			case <-answered:
				return
			}
			// The request is only slow, but a node may yet freeze.
			select {
			case <-time.After(stalledAfter):
			case <-answered:
				return
			}
		}
	})
	return func() {
		suspicion.Stop()
		close(answered)
	}
}
