package webapi

import (
	"cmp"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
)

func policyRoutes() []route {
	return slices.Concat(
		policyKind{operator: false}.routes("policies", broker.Policymaker),
		policyKind{operator: true}.routes("operator-policies", broker.Administrator),
	)
}

type policy struct {
	Vhost string `json:"vhost"`
	broker.Policy
}

// policyKind has the handlers for either the ordinary policies or the operator policies.
type policyKind struct{ operator bool }

func (k policyKind) routes(collection, writerTag string) []route {
	return []route{
		{"GET " + collection, broker.Management, k.getAll},
		{"GET " + collection + "/{vhost}", broker.Management, k.getAll},
		{"GET " + collection + "/{vhost}/{name}", writerTag, k.getOne},
		{"PUT " + collection + "/{vhost}/{name}", writerTag, k.put},
		{"DELETE " + collection + "/{vhost}/{name}", writerTag, k.delete},
	}
}

func (k policyKind) list(r *request) ([]policy, error) {
	return gather(r, broker.Administrator, func(vhost string, view engine.View) ([]policy, error) {
		all, err := view.Policies(r.Context())
		var found []policy
		for _, p := range all {
			if p.Operator == k.operator {
				p.Operator = false // The path says this, so it is left out of the answer.
				found = append(found, policy{vhost, p})
			}
		}
		slices.SortStableFunc(found, func(a, b policy) int { return cmp.Compare(a.Priority, b.Priority) })
		return found, err
	})
}

func (k policyKind) find(r *request) (policy, error) {
	all, err := k.list(r)
	return first(all, err, func(p policy) bool { return p.Name == r.values["name"] })
}

func (k policyKind) getAll(r *request) error {
	all, err := k.list(r)
	return answerList(r, all, err)
}

func (k policyKind) getOne(r *request) error {
	found, err := k.find(r)
	return answer(r, found, err)
}

func (k policyKind) put(r *request) error {
	var p broker.Policy
	if err := decode(r, &p, "pattern", "definition"); err != nil {
		return err
	}
	if !r.vhostExists() {
		return missing("vhost")
	}
	if err := r.checkPatterns(p.Pattern); err != nil {
		return err
	}
	p.Name = r.values["name"]
	p.Operator = k.operator
	_, err := k.find(r)
	isNew := err != nil
	return r.done(isNew, r.vhost().SetPolicy(r.Context(), p))
}

func (k policyKind) delete(r *request) error {
	return r.deleted(r.vhost().DeletePolicy(r.Context(), r.values["name"], k.operator))
}
