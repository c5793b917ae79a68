package target

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"stompsh/shell/internal/connect/grace"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/apiclient"
)

// This file checks that a management API is of the broker's own cluster.
//
// A cluster's name is no proof: clusters that were set up alike share one, and the nodes of a cluster that was given none
// each have their own. So the API must show something that only this shell has done.

const (
	// declareTimeout is short, because a cluster without a majority takes half a minute to refuse a queue.
	declareTimeout = 2 * time.Second
	// registerWait is how long a connection or a queue may take to show on another node.
	registerWait = 300 * time.Millisecond
	// visits is how many connections the API must see come and go, each just when the shell opens and closes it.
	visits = 3
	// visitLength is how long each stays, which tells it from those of a client that connects again and again.
	visitLength = 100 * time.Millisecond
	// maxOtherVhosts is how many vhosts are tried for a witness that cannot enter the broker's own.
	maxOtherVhosts = 5
)

// prove returns nil only if the API is of the witness's cluster. It tries the cheapest proof first, and may close the witness.
func (t *Target) prove(ctx context.Context, api *apiclient.API, w *witness) error {
	// Behind a tunnel or a load balancer, the broker sees other addresses.
	if showsEnds(ctx, api, w.ends) {
		return nil
	}
	access, err := api.Access(ctx)
	if err != nil {
		return err
	}
	mismatch := unprovenError(fmt.Sprintf("the management API at %s is of another broker than %s: "+
		"it does not know this shell's connection, and calls its cluster %s", api.Base(), t.Label, access.Cluster))
	if w.isOtherServer {
		return mismatch
	}
	proved, tried := showsPrivateQueue(ctx, api.In(w.vhost), w)
	switch {
	case proved:
		return nil
	case tried:
		return mismatch
	case !access.SeesOthers && access.User != t.Login.User:
		return unprovenError(fmt.Sprintf("the management API at %s cannot be checked against %s: it hides the connections of user %s "+
			"from user %s, and no private queue could be declared for it to show", api.Base(), t.Label, cmp.Or(t.Login.User, "of the certificate"), access.User))
	}
	w.close(ctx)
	for range visits {
		seen, err := t.showsVisit(ctx, api.In(w.vhost))
		if err != nil {
			return err
		}
		if !seen {
			return mismatch
		}
	}
	return nil
}

// unprovenError says why an API that answers cannot be taken for the broker's own.
type unprovenError string

// Error returns the reason.
func (e unprovenError) Error() string { return string(e) }

func showsEnds(ctx context.Context, api *apiclient.API, ends Ends) bool {
	return ends.Client != "" && api.HasConnection(ctx, ends.Client, ends.Server)
}

// showsPrivateQueue declares a queue with a random name, and looks for it. tried is false if that was not possible.
func showsPrivateQueue(ctx context.Context, api *apiclient.API, w *witness) (proved, tried bool) {
	declaring, cancel := context.WithTimeout(ctx, declareTimeout)
	defer cancel()
	name, err := w.declare(declaring)
	if err != nil {
		return false, false
	}
	proved, err = eventually(ctx, func() (bool, error) { return api.Exists(ctx, broker.KindQueue, name) })
	return proved, err == nil
}

// showsVisit opens a connection and closes it, and reports whether the API saw one come, stay and go at those moments.
// That needs no permission, no statistics and no majority.
func (t *Target) showsVisit(ctx context.Context, api *apiclient.API) (bool, error) {
	before, err := api.OpenConnections(ctx)
	if err != nil {
		return false, err
	}
	w, err := t.openWitness(ctx, api.VhostName())
	if err != nil {
		return false, err
	}
	defer func() { w.close(ctx) }()

	var came map[string]bool
	seen, err := eventually(ctx, func() (bool, error) {
		came, err = api.OpenConnections(ctx)
		maps.DeleteFunc(came, func(name string, _ bool) bool { return before[name] })
		return len(came) > 0, err
	})
	if !seen || err != nil {
		return false, err
	}

	time.Sleep(visitLength)
	during, err := api.OpenConnections(ctx)
	if err != nil {
		return false, err
	}
	maps.DeleteFunc(came, func(name string, _ bool) bool { return !during[name] })

	w.close(ctx)
	return eventually(ctx, func() (bool, error) {
		after, err := api.OpenConnections(ctx)
		isGone := func(name string) bool { return !after[name] }
		return slices.ContainsFunc(slices.Collect(maps.Keys(came)), isGone), err
	})
}

// proveElsewhere is for a user whom the broker does not let into its vhost, such as an administrator who has yet to make it.
// byName is true if no vhost could be entered, so that only the names of the clusters were compared.
func (t *Target) proveElsewhere(ctx context.Context, api *apiclient.API, refused loginError) (byName bool, _ error) {
	vhosts, err := api.DeclaredVhosts(ctx)
	if err != nil {
		return false, refused
	}
	for _, v := range vhosts[:min(len(vhosts), maxOtherVhosts)] {
		if w, err := t.openWitness(ctx, v.Name); err == nil {
			defer func() { w.close(ctx) }()
			return false, t.prove(ctx, api, w)
		}
	}
	// A broker that has all the connections it may have tells nothing but its cluster's name.
	access, err := api.Access(ctx)
	if err == nil && refused.tookPassword() && slices.Contains(t.amqp091.ClusterNames(ctx), access.Cluster) {
		return true, nil
	}
	return false, refused
}

// eventually reports whether a condition holds within registerWait. It gives up at the first error.
func eventually(ctx context.Context, holds func() (bool, error)) (bool, error) {
	deadline := time.Now().Add(registerWait)
	for pause := 5 * time.Millisecond; ; pause *= 2 {
		held, err := holds()
		if held || err != nil || time.Now().After(deadline) {
			return held && err == nil, err
		}
		if err := grace.Sleep(ctx, pause); err != nil {
			return false, err
		}
	}
}
