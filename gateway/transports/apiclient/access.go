package apiclient

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

// Access is what a management API shows to the user that has logged in.
type Access struct {
	Release broker.Release
	User    string
	// Administrator is true if the user may read and write definitions.
	Administrator bool
	// SeesOthers is true if the user is shown other users' connections and consumers.
	SeesOthers bool
	// Statistics is false if the metrics collector is off. There are then no rates and no consumers.
	Statistics bool
	// Rates is false too if the collector runs, but has been told to keep no rates.
	Rates bool
	// Cluster is the cluster's name. Where none has been set, each node gives its own.
	Cluster string
}

// WhyNoRates gives the reason that the API has no rates, or "" if it has them.
func (a Access) WhyNoRates() string {
	switch {
	case !a.Statistics:
		return NoStatistics
	case !a.Rates:
		return "the broker's rates_mode is none"
	}
	return ""
}

type accessCache struct {
	mu    sync.Mutex // guards known, and is held while it is asked for
	known *Access
	// isProvisional is true if known was found during a stall. It then lasts only as long as that does.
	isProvisional bool
	// me is the user, if CheckLogin has asked for that already.
	me atomic.Pointer[mgmt.User]
}

// Access asks the broker the first time, and then remembers the answer. A failure is not remembered.
func (a *API) Access(ctx context.Context) (Access, error) {
	a.access.mu.Lock()
	defer a.access.mu.Unlock()
	if a.access.known != nil && (!a.access.isProvisional || a.prober.isStalled()) {
		return *a.access.known, nil
	}
	const columns = "?columns=rabbitmq_version,lavinmq_version,cluster_name,disable_stats,rates_mode"
	overview, err := getList[mgmt.Overview](ctx, a, "overview"+columns)
	isProvisional := errors.Is(err, ErrStalled)
	if isProvisional {
		overview, err = a.overviewOfOneNode(ctx)
	}
	if err != nil {
		return Access{}, err
	}
	me := a.access.me.Load()
	if me == nil {
		user, err := getList[mgmt.User](ctx, a, "whoami")
		if err != nil {
			return Access{}, err
		}
		me = &user
	}
	access := Access{
		Release: broker.Release{
			LavinMQ: overview.LavinMQVersion != "",
			Version: cmp.Or(overview.LavinMQVersion, overview.RabbitMQVersion),
		},
		User:          me.Name,
		Administrator: me.Tags.Grant(broker.Administrator),
		SeesOthers:    me.Tags.Grant(broker.Monitoring),
		Statistics:    !overview.DisableStats,
		Rates:         !overview.DisableStats && overview.RatesMode != "none",
		Cluster:       overview.ClusterName,
	}
	a.access.known = &access
	a.access.isProvisional = isProvisional
	return access, nil
}

// overviewOfOneNode takes the broker to have statistics, since no request for them is answered during a stall either way.
func (a *API) overviewOfOneNode(ctx context.Context) (mgmt.Overview, error) {
	version, err := getJSON[string](ctx, a, "version")
	if err != nil {
		return mgmt.Overview{}, cmp.Or(context.Cause(ctx), ErrStalled) // An older release has no other way to tell.
	}
	cluster, _ := getJSON[struct{ Name string }](ctx, a, "cluster-name") // Not every user may ask.
	return mgmt.Overview{RabbitMQVersion: version, ClusterName: cluster.Name}, nil
}

// CheckLogin makes the cheapest request that needs the login.
func (a *API) CheckLogin(ctx context.Context) error {
	me, err := getJSON[mgmt.User](ctx, a, "whoami")
	if err == nil {
		a.access.me.Store(&me)
	}
	return err
}

// HasConnection reports whether the broker has a connection between two addresses now, and shows it to this user.
func (a *API) HasConnection(ctx context.Context, client, server string) bool {
	name := client + " -> " + server
	found, err := getJSON[mgmt.Connection](Impatient(ctx), a, "connections/"+escapeSegment(name)+"?disable_stats=true")
	if errors.Is(err, ErrStalled) {
		// For one connection the broker waits twice for a frozen node, and for the list only once.
		listed, _ := getList[[]mgmt.Connection](Patient(ctx), a, "connections?disable_stats=true&columns=name")
		return slices.ContainsFunc(listed, func(c mgmt.Connection) bool { return c.Name == name })
	}
	return err == nil && found.Name == name
}

// PresentConnections returns the peers and users of the vhost's connections that this user may see. Unlike Connections it is never late.
func (a *API) PresentConnections(ctx context.Context) (present []broker.ConnectionInfo, _ error) {
	listed, err := getList[[]mgmt.Connection](ctx, a, "connections?disable_stats=true&columns=name,vhost,user")
	for _, c := range listed {
		if c.Vhost == a.login.Vhost {
			present = append(present, broker.ConnectionInfo{Name: c.Name, Peer: c.Name, User: c.User, Vhost: c.Vhost})
		}
	}
	return present, err
}

// OpenConnections returns the names of the PresentConnections.
func (a *API) OpenConnections(ctx context.Context) (map[string]bool, error) {
	present, err := a.PresentConnections(ctx)
	names := map[string]bool{}
	for _, c := range present {
		names[c.Name] = true
	}
	return names, err
}

// PermitsTransientQueues reports whether the broker says that a queue may be neither durable nor exclusive.
func (a *API) PermitsTransientQueues(ctx context.Context) bool {
	type feature struct {
		Name  string `json:"name"`
		State string `json:"state"`
	}
	features, _ := getList[[]feature](ctx, a, "deprecated-features") // An older broker, or one that refuses, does not say so.
	return slices.Contains(features, feature{Name: "transient_nonexcl_queues", State: "permitted"})
}
