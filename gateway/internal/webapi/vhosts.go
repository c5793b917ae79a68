package webapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/definitions"
	"stompsh/gateway/internal/engine"
	"stompsh/gateway/internal/mgmt"
)

// vhostRoutes are for vhosts, their policies, and their definitions.
func vhostRoutes() []route {
	routes := []route{
		{"GET vhosts", broker.Management, func(r *request) error {
			all, err := r.vhostReports()
			return r.answerPages(rowsOf(all, func(v mgmt.VhostReport) string { return v.Name }), err)
		}},
		{"GET vhosts/{vhost}", broker.Administrator, func(r *request) error {
			report, err := r.vhost().VhostReport()
			return answer(r, report, err)
		}},
		{"PUT vhosts/{vhost}", broker.Administrator, putVhost},
		{"DELETE vhosts/{vhost}", broker.Administrator, func(r *request) error {
			return r.deleted(r.vhost().DeleteVhost(r.Context(), r.values["vhost"]))
		}},
		{"GET definitions", broker.Administrator, getDefinitions},
		{"GET definitions/{vhost}", broker.Administrator, getDefinitions},
		{"POST definitions", broker.Administrator, postDefinitions},
		{"POST definitions/{vhost}", broker.Administrator, postDefinitions},
	}
	routes = append(routes, policyRoutes("policies", false, broker.Policymaker)...)
	return append(routes, policyRoutes("operator-policies", true, broker.Administrator)...)
}

func (r *request) vhostReports() ([]mgmt.VhostReport, error) {
	return gather(r, broker.Monitoring, func(_ string, view engine.View) ([]mgmt.VhostReport, error) {
		report, err := view.VhostReport()
		if err != nil {
			return nil, err
		}
		return []mgmt.VhostReport{report}, nil
	})
}

// putVhost erases the description and tags that the body leaves out, as RabbitMQ does.
func putVhost(r *request) error {
	var given mgmt.Vhost
	if err := decode(r, &given); err != nil {
		return err
	}
	spec := broker.Vhost{Name: r.values["vhost"]}
	if given.DefaultQueueType != "undefined" {
		spec.DefaultQueueType = given.DefaultQueueType
	}
	created, err := r.vhost().DeclareVhost(r.Context(), spec)
	if err != nil {
		return err
	}
	settings := &broker.Definitions{Vhost: spec, Description: &given.Description, Tags: append([]string{}, given.Tags...)}
	_, err = r.vhost().Import(r.Context(), []*broker.Definitions{settings})
	return r.done(created, err)
}

type policy struct {
	Vhost string `json:"vhost"`
	broker.Policy
}

func policyRoutes(collection string, operator bool, writerTag string) []route {
	list := func(r *request) ([]policy, error) {
		return gather(r, broker.Administrator, func(vhost string, view engine.View) (found []policy, _ error) {
			all, err := view.Policies(r.Context())
			for _, p := range all {
				if p.Operator == operator {
					p.Operator = false // The path says this.
					found = append(found, policy{vhost, p})
				}
			}
			slices.SortStableFunc(found, func(a, b policy) int { return cmp.Compare(a.Priority, b.Priority) })
			return found, err
		})
	}
	find := func(r *request) (policy, error) {
		all, err := list(r)
		return first(all, err, func(p policy) bool { return p.Name == r.values["name"] })
	}
	getAll := func(r *request) error {
		all, err := list(r)
		return answerList(r, all, err)
	}
	getOne := func(r *request) error {
		found, err := find(r)
		return answer(r, found, err)
	}
	put := func(r *request) error {
		var p broker.Policy
		if err := decode(r, &p, "pattern", "definition"); err != nil {
			return err
		}
		if !r.vhostExists() {
			return missing("vhost")
		}
		p.Name = r.values["name"]
		p.Operator = operator
		_, absence := find(r)
		return r.done(absence != nil, r.vhost().SetPolicy(r.Context(), p))
	}
	remove := func(r *request) error {
		return r.deleted(r.vhost().DeletePolicy(r.Context(), r.values["name"], operator))
	}
	return []route{
		{"GET " + collection, broker.Management, getAll},
		{"GET " + collection + "/{vhost}", broker.Management, getAll},
		{"GET " + collection + "/{vhost}/{name}", writerTag, getOne},
		{"PUT " + collection + "/{vhost}/{name}", writerTag, put},
		{"DELETE " + collection + "/{vhost}/{name}", writerTag, remove},
	}
}

func getDefinitions(r *request) error {
	_, oneVhost := r.values["vhost"]
	view := r.engine.View(cmp.Or(r.values["vhost"], append(r.engine.VhostNames(), "/")[0]))
	all, err := view.Export(r.Context(), !oneVhost)
	if err != nil {
		return badRequest("vhost_not_found")
	}
	topology, err := definitions.Format(all)
	if err != nil {
		return err
	}
	parts := []json.RawMessage{encode(r.release()), topology}
	if !oneVhost {
		accounts, _ := r.engine.Accounts(r.Context()) // The engine always has them.
		parts = append(parts, encode(accounts))
	}
	file := map[string]json.RawMessage{}
	for _, part := range parts {
		_ = json.Unmarshal(part, &file) // Each was encoded here.
	}
	writeJSON(r.writer, http.StatusOK, file)
	return nil
}

func postDefinitions(r *request) error {
	vhost, oneVhost := r.values["vhost"]
	if oneVhost && !r.vhostExists() {
		return badRequest("vhost_not_found")
	}
	all, err := definitions.Parse(r.body)
	if err != nil && !errors.Is(err, broker.ErrNoTopology) {
		return badRequest(err.Error())
	}
	var accounts broker.Accounts
	if oneVhost {
		for _, d := range all {
			d.Vhost.Name = ""
			d.VhostMustExist = false
		}
	} else if accounts, err = definitions.ParseAccounts(r.body); err != nil {
		return badRequest(err.Error())
	}
	remarks, err := r.engine.View(vhost).By(r.who.Name).Import(r.Context(), all)
	if err = cmp.Or(err, r.engine.SetAccounts(r.Context(), accounts)); err != nil {
		return badRequest(strings.Join(append(remarks, err.Error()), "; "))
	}
	return r.done(false, nil)
}
