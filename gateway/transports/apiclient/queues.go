package apiclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

// RabbitMQ describes a queue in three forms, and none of them is enough.
//
//   - The declared form has every queue, with its state and policies as they are now, but no figure.
//   - The totals are counted on request. But their list leaves out a queue whose node is down, and for such a queue
//     alone they are zeros, or an error.
//   - The statistics have the rates and the consumers too. They are some seconds old, a new queue has none, and they
//     outlive a queue's majority.
//
// So the state always comes from the declared form or the list of statistics, and decides whether the figures count.
const (
	declaredColumns = "columns=name,type,state,durable,exclusive,auto_delete,arguments,node,members,online," +
		"policy,operator_policy,effective_policy_definition"
	declaredForm   = "disable_stats=true&" + declaredColumns + ",delivery_limit"
	totalsForm     = "disable_stats=true&enable_queue_totals=true&columns=name,policy,messages,messages_ready,messages_unacknowledged"
	statisticsForm = declaredColumns +
		",consumers,messages,messages_ready,messages_unacknowledged,message_bytes_ready,message_stats,head_message_timestamp"
)

// statisticsInterval is how often RabbitMQ gathers its statistics, unless it has been set otherwise.
const statisticsInterval = 5 * time.Second

// NoStatistics is the reason for all that is unknown because the broker gathers no statistics.
const NoStatistics = "the broker's metrics collector is off"

const notCountedYet = "the broker has not counted it yet; it does so every 5 s"

// infoOf reads any of the forms, and takes its figures for statistics.
func (a *API) infoOf(ctx context.Context, q mgmt.Queue, access Access) broker.QueueInfo {
	info := broker.QueueInfo{Queue: q.Queue, Type: q.Type, State: q.State, Node: q.Node, Members: q.Members, Online: q.Online}
	a.fillType(ctx, &info)
	if q.Definition != nil {
		info.Reported = broker.ReportedPolicies{Policy: &q.Policy, Operator: &q.OperatorPolicy}
	}
	if limit, err := strconv.Atoi(string(q.DeliveryLimit)); err == nil && limit >= 0 {
		info.Reported.DeliveryLimit = &limit
	}
	if why := info.Outage(); why != "" {
		info.ForgetFigures(why)
		return info
	}
	absent := broker.Unknown(notCountedYet)
	if !access.Statistics {
		absent = broker.Unknown(NoStatistics)
	}
	info.Ready = q.Ready.Lagged().Else(absent)
	info.Unacked = q.Unacked.Lagged().Else(absent)
	info.Withheld = withheldIn(q, info.Type).Else(absent)
	info.Consumers = q.Consumers.Lagged().Else(absent)
	info.ReadyBytes = q.ReadyBytes.Lagged().Else(absent)
	if access.Rates && q.Ready.Known() {
		info.Flow = flowOf(q.Stats)
		info.Flow.Held = q.Unacked.Or(0)
	}
	doubtEmptyStream(&info)
	age := time.Since(time.Unix(int64(q.HeadTimestamp.Or(0)), 0))
	// The age is negative if a publisher has given the timestamp in milliseconds.
	if q.HeadTimestamp.Exceeds(0) && age >= 0 {
		info.HeadAge = &age
	}
	return info
}

// withheldIn returns the part of a queue's total that is neither ready nor unacknowledged.
func withheldIn(q mgmt.Queue, kind broker.QueueType) broker.Count {
	if kind != broker.Quorum {
		return broker.Counted(0)
	}
	total, totalKnown := q.Messages.Get()
	plain, plainKnown := q.Ready.Plus(q.Unacked).Get()
	if !totalKnown || !plainKnown {
		return broker.Count{}
	}
	return broker.Counted(max(0, total-plain)).Lagged()
}

func flowOf(stats mgmt.QueueStats) *broker.Flow {
	return &broker.Flow{
		In:          stats.Publish.Rate,
		Out:         stats.Deliver.Rate,
		Redelivered: stats.Redeliver.Rate,
		Acked:       stats.Ack.Rate + stats.DeliverNoAck.Rate + stats.GetNoAck.Rate,
		Unfinished:  int(max(stats.Published, stats.Delivered)) - int(stats.Acked+stats.DeliveredNoAck+stats.GotNoAck),
		Over:        statisticsInterval,
	}
}

// addTotals puts a queue's totals in place of its statistics.
func addTotals(info *broker.QueueInfo, totals mgmt.Queue) {
	if info.Reported.Policy == nil && info.Type != broker.Stream {
		info.Reported.Policy = &totals.Policy // RabbitMQ 3 leaves it out of the declared form.
	}
	if info.Outage() != "" || !totals.Ready.Known() {
		return
	}
	info.Ready = totals.Ready
	info.Unacked = totals.Unacked
	info.Withheld = withheldIn(totals, info.Type)
	if info.Type != broker.Classic {
		// Even the totals of a replicated queue are those of its last tick.
		info.Ready = info.Ready.Lagged()
		info.Unacked = info.Unacked.Lagged()
	}
	doubtEmptyStream(info)
}

// doubtEmptyStream forgets the depth of a stream that reads as empty while a member is down. RabbitMQ gives 0 for
// a stream of which it has no figures, and a new leader has none until its first tick.
func doubtEmptyStream(info *broker.QueueInfo) {
	if info.Type == broker.Stream && info.Ready.Is(0) && len(info.Online) < len(info.Members) {
		info.Ready = broker.Unknown("one of its members is down, and the broker gives 0 for a stream that its new leader has not counted yet")
	}
}

func (a *API) listQueues(ctx context.Context, form string) ([]broker.QueueInfo, error) {
	access, err := a.Access(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := getWhole[mgmt.Queue](ctx, a, a.path("queues")+"?"+form)
	all := make([]broker.QueueInfo, len(listed))
	for i, q := range listed {
		all[i] = a.infoOf(ctx, q, access)
	}
	return all, err
}

// DeclaredQueues lists every queue with its state and policies. It need have no figure.
func (a *API) DeclaredQueues(ctx context.Context) ([]broker.QueueInfo, error) {
	return a.listQueues(ctx, declaredForm)
}

// QueueNames lists the queues by name alone. That takes about a ninth of the bytes of DeclaredQueues.
func (a *API) QueueNames(ctx context.Context) ([]string, error) {
	listed, err := getWhole[struct{ Name string }](ctx, a, a.path("queues")+"?disable_stats=true&columns=name")
	names := make([]string, len(listed))
	for i, q := range listed {
		names[i] = q.Name
	}
	return names, err
}

// ListStatistics lists every queue in one request. The figures and the policies are some seconds old.
func (a *API) ListStatistics(ctx context.Context) ([]broker.QueueInfo, error) {
	return a.listQueues(ctx, statisticsForm)
}

// Queues lists every queue with its state, its policies and its totals.
func (a *API) Queues(ctx context.Context) ([]broker.QueueInfo, error) {
	var all []broker.QueueInfo
	var totals []mgmt.Queue
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		all, err = a.DeclaredQueues(ctx)
		return err
	})
	group.Go(func() (err error) {
		totals, err = getWhole[mgmt.Queue](ctx, a, a.path("queues")+"?"+totalsForm)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	byName := make(map[string]mgmt.Queue, len(totals))
	for _, q := range totals {
		byName[q.Name] = q
	}
	for i := range all {
		if counted, listed := byName[all[i].Name]; listed {
			addTotals(&all[i], counted)
		}
	}
	return all, nil
}

// Queue returns one queue with its state, its policies and its totals.
func (a *API) Queue(ctx context.Context, name string) (broker.QueueInfo, error) {
	info, err := a.DeclaredQueue(ctx, name)
	if err != nil || info.Outage() != "" {
		return info, err
	}
	err = a.AddTotals(ctx, &info)
	switch {
	case errors.Is(err, ErrStalled):
		info.ForgetFigures(SilentOn(info.Node))
	case errors.Is(err, errInternal):
		return a.silentQueue(ctx, name)
	case broker.IsMissing(err):
		return broker.QueueInfo{}, broker.RefuseMissing(broker.KindQueue, name, a.login.Vhost)
	case err != nil:
		return broker.QueueInfo{}, err
	}
	return info, nil
}

// AddTotals has the broker count one queue.
func (a *API) AddTotals(ctx context.Context, info *broker.QueueInfo) error {
	totals, err := getJSON[mgmt.Queue](ctx, a, a.path("queues", info.Name)+"?"+totalsForm)
	if err == nil {
		addTotals(info, totals)
	}
	return err
}

// SilentOn is the reason that a queue which is said to be running has no figures.
func SilentOn(node string) string { return "it does not answer on its node " + node }

// DeclaredQueue is DeclaredQueues for one queue. It takes a classic queue whose node is down to be running.
func (a *API) DeclaredQueue(ctx context.Context, name string) (broker.QueueInfo, error) {
	return a.getQueue(ctx, name, declaredForm)
}

// Statistics returns one queue's statistics, for QueueInfo.AddStatistics.
func (a *API) Statistics(ctx context.Context, name string) (broker.QueueInfo, error) {
	return a.getQueue(ctx, name, statisticsForm)
}

func (a *API) getQueue(ctx context.Context, name, form string) (broker.QueueInfo, error) {
	missing := broker.RefuseMissing(broker.KindQueue, name, a.login.Vhost)
	if name == "" {
		return broker.QueueInfo{}, missing
	}
	access, err := a.Access(ctx)
	if err != nil {
		return broker.QueueInfo{}, err
	}
	q, err := getJSON[mgmt.Queue](ctx, a, a.path("queues", name)+"?"+form)
	if err == nil {
		return a.infoOf(ctx, q, access), nil
	}
	if !broker.IsMissing(err) {
		return broker.QueueInfo{}, err
	}
	// A wrong vhost or base URL is a 404 as well, and must not be taken for a missing queue.
	// Every vhost has amq.direct, so asking for that tells the two apart.
	builtIn := a.path("exchanges", "amq.direct") + "?disable_stats=true"
	if _, err := a.call(ctx, http.MethodGet, builtIn, nil); err != nil {
		return broker.QueueInfo{}, fmt.Errorf("the management API at %s does not know vhost '%s' (%s)",
			a.base, a.login.Vhost, err.Error())
	}
	return broker.QueueInfo{}, missing
}

// silentQueue describes a queue whose totals cannot be had. Alone, a classic queue whose node is down is said to be
// running, and only the list has its true state.
func (a *API) silentQueue(ctx context.Context, name string) (broker.QueueInfo, error) {
	listed, err := getPages[mgmt.Queue](ctx, a, a.path("queues"), declaredForm+"&"+onlyNamed(name))
	if err != nil {
		return broker.QueueInfo{}, err
	}
	at := slices.IndexFunc(listed, func(q mgmt.Queue) bool { return q.Name == name })
	if at < 0 {
		return broker.QueueInfo{}, broker.RefuseMissing(broker.KindQueue, name, a.login.Vhost)
	}
	info := a.infoOf(ctx, listed[at], Access{})
	if info.Outage() == "" {
		info.ForgetFigures(SilentOn(info.Node))
	}
	return info, nil
}

// onlyNamed is the query that narrows a list in pages to one name. The API ignores case, so others may come too.
func onlyNamed(name string) string {
	return "use_regex=true&name=" + url.QueryEscape("^"+regexp.QuoteMeta(name)+"$")
}
