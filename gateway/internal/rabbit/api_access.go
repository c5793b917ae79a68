package rabbit

import (
	"cmp"
	"context"
	"sync"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/mgmt"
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
}

type accessCache struct {
	mu    sync.Mutex // guards the rest
	known *Access
	// cluster is the cluster's name, which comes with the same request.
	cluster string
}

// Access asks the broker the first time, and then remembers the answer. A failure is not remembered.
func (a *API) Access(ctx context.Context) (Access, error) {
	a.access.mu.Lock()
	known := a.access.known
	a.access.mu.Unlock()
	if known != nil {
		return *known, nil
	}
	const columns = "?columns=rabbitmq_version,lavinmq_version,cluster_name,disable_stats"
	overview, err := getList[mgmt.Overview](ctx, a, "overview"+columns)
	if err != nil {
		return Access{}, err
	}
	me, err := getList[mgmt.User](ctx, a, "whoami")
	if err != nil {
		return Access{}, err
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
	}
	a.access.mu.Lock()
	defer a.access.mu.Unlock()
	a.access.known = &access
	a.access.cluster = overview.ClusterName
	return access, nil
}
