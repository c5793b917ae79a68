package apiclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
	"stompsh/gateway/formats/mgmt"
)

// Import posts each vhost's topology to that vhost. It never posts a vhosts entry, since RabbitMQ
// would reset each setting that the entry leaves out. It starts no shovel and no federation link: each
// of the Parameters is left out, with a remark.
func (a *API) Import(ctx context.Context, all []*broker.Definitions) ([]string, error) {
	// The vhosts that must already exist come first, so that a missing one fails the import before any change.
	for _, mustExist := range []bool{true, false} {
		for _, d := range all {
			if d.Vhost.Name == "" || d.VhostMustExist != mustExist {
				continue
			}
			if _, err := a.updateVhost(ctx, d); err != nil {
				return nil, err
			}
		}
	}
	var remarks []string
	for _, d := range all {
		// The limits come first, since RabbitMQ checks the number of new queues against those in force.
		if err := a.In(d.Vhost.Name).replaceLimits(ctx, d.Limits); err != nil {
			return remarks, err
		}
		topology := &broker.Definitions{
			Exchanges: d.Exchanges,
			Queues:    d.Queues,
			Bindings:  d.Bindings,
			Policies:  d.Policies,
		}
		text, err := definitions.Format([]*broker.Definitions{topology})
		if err != nil {
			return nil, err
		}
		if _, err := a.call(ctx, http.MethodPost, a.In(d.Vhost.Name).path("definitions"), text); err != nil {
			return remarks, err
		}
		for _, p := range d.Parameters {
			remarks = append(remarks, definitions.NotImported(p))
		}
	}
	return remarks, nil
}

// replaceLimits sets the vhost's limits one by one, which LavinMQ takes too. Nil leaves them as they are.
func (a *API) replaceLimits(ctx context.Context, limits broker.UsageLimits) error {
	if limits == nil {
		return nil
	}
	for _, name := range broker.VhostLimitNames() {
		var err error
		if limit, isSet := limits[name]; isSet {
			err = a.setLimit(ctx, a.path("vhost-limits", name), limit)
		} else {
			_, err = a.call(ctx, http.MethodDelete, a.path("vhost-limits", name), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *API) setLimit(ctx context.Context, path string, limit int) error {
	return sendJSON(ctx, a, http.MethodPut, path, map[string]int{"value": limit})
}

// vhostLimits returns nil if the vhost has none.
func (a *API) vhostLimits(ctx context.Context) (broker.UsageLimits, error) {
	rows, err := getList[[]struct{ Value broker.UsageLimits }](ctx, a, a.path("vhost-limits"))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return rows[0].Value, nil
}

// ExchangeTypes returns those that the broker has, with its plugins. They are nil if it does not tell.
func (a *API) ExchangeTypes(ctx context.Context) (types []broker.ExchangeType, _ error) {
	type overview struct {
		Types []struct{ Name broker.ExchangeType } `json:"exchange_types"`
	}
	answer, err := getList[overview](ctx, a, "overview?columns=exchange_types")
	for _, listed := range answer.Types {
		types = append(types, listed.Name)
	}
	return types, err
}

// FillParameters fills in the vhost's limits, and its Parameters or the reason why they are unknown.
func (a *API) FillParameters(ctx context.Context, d *broker.Definitions) (err error) {
	d.Limits, err = a.vhostLimits(ctx)
	if err != nil {
		return err
	}
	entries, err := getWhole[definitions.ParameterEntry](ctx, a, "parameters")
	if errors.Is(err, ErrUnauthorized) || errors.Is(err, errForbidden) {
		d.ParametersUnknown = fmt.Sprintf("user '%s' lacks the policymaker tag", a.login.User)
		return nil
	}
	for _, entry := range entries {
		hasOwnField := entry.Component == definitions.OperatorPolicy || entry.Component == definitions.VhostLimits
		if entry.Vhost == a.login.Vhost && !hasOwnField {
			d.Parameters = append(d.Parameters, entry.Parameter())
		}
	}
	return err
}

// Labels returns those of the vhosts that the user is shown, by name.
func (a *API) Labels(ctx context.Context) (map[string]*broker.Label, error) {
	vhosts, err := getWhole[mgmt.Vhost](ctx, a, "vhosts?disable_stats=true")
	labels := map[string]*broker.Label{}
	for _, v := range vhosts {
		labels[v.Name] = &broker.Label{Description: v.Description, Tags: v.Tags}
	}
	return labels, err
}

// GlobalParameters lists the runtime parameters that belong to no vhost. It takes the policymaker tag.
func (a *API) GlobalParameters(ctx context.Context) ([]broker.Parameter, error) {
	entries, err := getWhole[definitions.ParameterEntry](ctx, a, "global-parameters")
	var all []broker.Parameter
	for _, entry := range entries {
		all = append(all, entry.Parameter())
	}
	return all, err
}

// Export gives an administrator RabbitMQ's own export, which includes the vhosts that they have no
// permissions in. For any other user it builds the definitions from the listings, which every user of
// the API may read, and everyVhost then covers the vhosts that the user is shown. It fails if they may not enter one.
func (a *API) Export(ctx context.Context, everyVhost bool) ([]*broker.Definitions, error) {
	access, err := a.Access(ctx)
	if err != nil {
		return nil, err
	}
	if !access.Administrator {
		return a.exportListings(ctx, everyVhost)
	}
	path := "definitions"
	if !everyVhost {
		path = a.path(path)
	}
	text, err := a.call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	all, err := definitions.Parse(text)
	if err != nil {
		return nil, err
	}
	for _, d := range all {
		d.Bindings = slices.DeleteFunc(d.Bindings, boundToUnlistedQueue(d.Queues))
	}
	if !everyVhost && access.Release.LavinMQ {
		// LavinMQ names the vhost in each entry, which would tie the file to it.
		for _, d := range all {
			d.Vhost.Name = ""
			d.VhostMustExist = false
		}
	}
	if access.Release.LavinMQ {
		// LavinMQ's definitions lack the limits.
		for _, d := range all {
			if d.Limits, err = a.In(d.Vhost.Name).vhostLimits(ctx); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (a *API) exportListings(ctx context.Context, everyVhost bool) ([]*broker.Definitions, error) {
	vhosts, err := getList[[]mgmt.Vhost](ctx, a, "vhosts")
	if err != nil {
		return nil, err
	}
	if !everyVhost {
		own := mgmt.Vhost{Name: a.login.Vhost}
		if at := slices.IndexFunc(vhosts, func(v mgmt.Vhost) bool { return v.Name == own.Name }); at >= 0 {
			own = vhosts[at]
		}
		vhosts = []mgmt.Vhost{own}
	}
	var all []*broker.Definitions
	for _, v := range vhosts {
		d, err := a.In(v.Name).listTopology(ctx)
		if everyVhost && errors.Is(err, ErrUnauthorized) {
			// A monitoring user is shown vhosts that they may not enter.
			return nil, fmt.Errorf("vhost %s cannot be exported: %w", v.Name, err)
		}
		if err != nil {
			return nil, err
		}
		if everyVhost {
			d.Vhost.Name = v.Name
		}
		d.Vhost.DefaultQueueType = definedType(v.DefaultQueueType)
		d.Description = &v.Description
		d.Tags = append([]string{}, v.Tags...) // Never nil, which would mean "leave the tags as they are".
		all = append(all, d)
	}
	return all, nil
}

// listTopology leaves out what no import could make: built-in exchanges, and exclusive or server-named queues.
func (a *API) listTopology(ctx context.Context) (*broker.Definitions, error) {
	d := &broker.Definitions{}
	exchanges, err := a.Exchanges(ctx)
	if err != nil {
		return nil, err
	}
	for _, x := range exchanges {
		if !x.BuiltIn() {
			d.Exchanges = append(d.Exchanges, x.Exchange)
		}
	}
	queues, err := a.DeclaredQueues(ctx)
	if err != nil {
		return nil, err
	}
	for _, q := range queues {
		if !q.Exclusive && !strings.HasPrefix(q.Name, "amq.") {
			d.Queues = append(d.Queues, q.Queue)
		}
	}
	bindings, err := a.Bindings(ctx)
	if err != nil {
		return nil, err
	}
	d.Bindings = slices.DeleteFunc(bindings, boundToUnlistedQueue(d.Queues))
	d.Policies, err = a.Policies(ctx)
	if err != nil {
		return nil, err
	}
	return d, a.FillParameters(ctx, d)
}

// boundToUnlistedQueue returns a function that reports whether a binding leads to a queue not in queues.
func boundToUnlistedQueue(queues []broker.Queue) func(broker.Binding) bool {
	listed := map[string]bool{}
	for _, q := range queues {
		listed[q.Name] = true
	}
	return func(b broker.Binding) bool { return b.To == broker.KindQueue && !listed[b.Destination] }
}
