package gateway

import (
	"context"
	"crypto/tls"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/rabbit"
)

// API is a client of RabbitMQ's management API, for one vhost. It is safe for concurrent use.
// It has the methods of broker.Admin, broker.Operator and broker.Gatekeeper and, for connections that have no AMQP, those of broker.Topology.
type API struct {
	management
	client *rabbit.API
}

// management is embedded in API, which gains its methods without gaining an exported field.
type management interface {
	broker.Admin
	broker.Topology
	broker.Operator
	broker.Gatekeeper
}

// NewAPI returns a client of the management API at base, a URL without a login. It does not connect yet.
func NewAPI(base string, login broker.Login, config *tls.Config) *API {
	return wrapAPI(rabbit.NewAPI(base, login, config))
}

func wrapAPI(client *rabbit.API) *API { return &API{management: client, client: client} }

// In returns a client for another vhost, which shares this one's connections.
func (a *API) In(vhost string) *API { return wrapAPI(a.client.In(vhost)) }

// VhostName returns the vhost that the client is for.
func (a *API) VhostName() string { return a.client.VhostName() }

// Close drops idle connections.
func (a *API) Close() { a.client.Close() }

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

// Access asks the broker the first time, and then remembers the answer. A failure is not remembered.
func (a *API) Access(ctx context.Context) (Access, error) {
	access, err := a.client.Access(ctx)
	return Access(access), err
}

// Release returns the software that the broker runs, as Access does.
func (a *API) Release(ctx context.Context) (broker.Release, error) {
	access, err := a.client.Access(ctx)
	return access.Release, err
}

// NamedConsumers is Consumers with two more requests. It names each connection as its client does, and
// counts the unacknowledged messages of each consumer that has a channel to itself.
func (a *API) NamedConsumers(ctx context.Context) ([]broker.ConsumerInfo, error) {
	return a.client.NamedConsumers(ctx)
}

// QueueStatistics are the counts that the API has only as statistics, which are some seconds old.
// All are unknown if the metrics collector is off, or has not yet seen the queue.
type QueueStatistics struct {
	Name       string
	Ready      broker.Count
	ReadyBytes broker.Count
	Consumers  broker.Count
}

// Statistics returns one queue's statistics. It refuses with broker.NotFound if there is no such queue.
func (a *API) Statistics(ctx context.Context, queue string) (QueueStatistics, error) {
	statistics, err := a.client.Statistics(ctx, queue)
	return QueueStatistics(statistics), err
}

// AllStatistics returns every queue's statistics, by queue name. After a failure the map is incomplete.
func (a *API) AllStatistics(ctx context.Context) (map[string]QueueStatistics, error) {
	listed, err := a.client.AllStatistics(ctx)
	all := make(map[string]QueueStatistics, len(listed))
	for name, statistics := range listed {
		all[name] = QueueStatistics(statistics)
	}
	return all, err
}

// ErrAPILogin is wrapped by the error for a login that the management API does not take.
var ErrAPILogin = rabbit.ErrUnauthorized

// SetAlarm is Engine.SetAlarm, for the engine of another process. It fails on any other broker.
func (a *API) SetAlarm(ctx context.Context, raised bool) error { return a.client.SetAlarm(ctx, raised) }
