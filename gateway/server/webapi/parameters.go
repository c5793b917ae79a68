package webapi

import (
	"encoding/json"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/definitions"
)

// parameterRoutes are for runtime parameters: those of a vhost, and the global ones, of which the cluster's name is one.
func parameterRoutes() []route {
	// The engine refuses every shovel and upstream, so none is ever running.
	listNone := func(r *request) error {
		return answerList(r, []struct{}{}, r.checkHolder())
	}
	return []route{
		{"GET parameters", broker.Policymaker, getParameters},
		{"GET parameters/{component}", broker.Policymaker, getParameters},
		{"GET parameters/{component}/{vhost}", broker.Policymaker, getParameters},
		{"GET parameters/{component}/{vhost}/{name}", broker.Policymaker, func(r *request) error {
			found, err := r.namedParameter()
			return answer(r, found, err)
		}},
		{"PUT parameters/{component}/{vhost}/{name}", broker.Policymaker, putParameter},
		{"DELETE parameters/{component}/{vhost}/{name}", broker.Policymaker, deleteParameter},
		{"GET shovels", broker.Monitoring, listNone},
		{"GET shovels/{vhost}", broker.Monitoring, listNone},
		{"GET federation-links", broker.Monitoring, listNone},
		{"GET federation-links/{vhost}", broker.Monitoring, listNone},

		{"GET global-parameters", broker.Policymaker, func(r *request) error {
			return answerList(r, r.globalParameters(), nil)
		}},
		{"GET global-parameters/{name}", broker.Policymaker, func(r *request) error {
			found, err := first(r.globalParameters(), nil, r.isNamed)
			return answer(r, found, err)
		}},
		{"PUT global-parameters/{name}", broker.Policymaker, putGlobalParameter},
		{"DELETE global-parameters/{name}", broker.Policymaker, func(r *request) error {
			return r.deleted(r.engine.DeleteGlobalParameter(r.values["name"]))
		}},
		{"GET cluster-name", broker.Management, func(r *request) error {
			return answer(r, clusterName{r.engine.ClusterName()}, nil)
		}},
		{"PUT cluster-name", broker.Administrator, putClusterName},
	}
}

func (r *request) parameters() ([]definitions.ParameterEntry, error) {
	all, err := gather(r, broker.Administrator, func(_ string, view engine.View) ([]definitions.ParameterEntry, error) {
		return view.Parameters()
	})
	component, named := r.values["component"]
	return keep(all, func(p definitions.ParameterEntry) bool { return !named || p.Component == component }), err
}

func (r *request) isNamed(p definitions.ParameterEntry) bool { return p.Name == r.values["name"] }

func (r *request) namedParameter() (definitions.ParameterEntry, error) {
	all, err := r.parameters()
	return first(all, err, r.isNamed)
}

func getParameters(r *request) error {
	all, err := r.parameters()
	return answerList(r, all, err)
}

// givenParameter returns the parameter that the path names, with the body's value.
func (r *request) givenParameter() (definitions.ParameterEntry, error) {
	var body struct {
		Value json.RawMessage `json:"value"`
	}
	err := decode(r, &body, "value")
	return definitions.ParameterEntry{Component: r.values["component"], Name: r.values["name"], Value: body.Value}, err
}

// authorizeComponent keeps a policymaker from changing, as a parameter, what only an administrator may change.
func (r *request) authorizeComponent() error {
	if component := r.values["component"]; component == definitions.OperatorPolicy || component == definitions.VhostLimits {
		return r.authorize(broker.Administrator)
	}
	return nil
}

// putParameter imports definitions that hold just this parameter, so that one set of rules reads both.
func putParameter(r *request) error {
	if err := r.authorizeComponent(); err != nil {
		return err
	}
	given, err := r.givenParameter()
	if err != nil {
		return err
	}
	if !r.vhostExists() {
		return missing("vhost")
	}
	all, err := definitions.Parse(encode(map[string][]definitions.ParameterEntry{"parameters": {given}}))
	if err != nil {
		return badRequest(err.Error())
	}
	if err := r.checkImport(all, broker.Accounts{}); err != nil {
		return err
	}
	_, err = r.namedParameter()
	isNew := err != nil
	if remarks, err := r.vhost().Import(r.Context(), all); err != nil {
		return importFailure(remarks, err)
	}
	return r.done(isNew, nil)
}

func deleteParameter(r *request) error {
	if err := r.authorizeComponent(); err != nil {
		return err
	}
	return r.deleted(r.vhost().DeleteParameter(r.Context(), r.values["component"], r.values["name"]))
}

func (r *request) globalParameters() []definitions.ParameterEntry {
	var all []definitions.ParameterEntry
	for _, p := range r.engine.GlobalParameters() {
		all = append(all, definitions.NewParameterEntry("", p))
	}
	return all
}

func putGlobalParameter(r *request) error {
	given, err := r.givenParameter()
	if err != nil {
		return err
	}
	_, err = first(r.globalParameters(), nil, r.isNamed)
	isNew := err != nil
	return r.done(isNew, r.engine.SetGlobalParameters(given.Parameter()))
}

type clusterName struct {
	Name string `json:"name"`
}

func putClusterName(r *request) error {
	var given clusterName
	if err := decode(r, &given, "name"); err != nil {
		return err
	}
	name := broker.Parameter{Name: engine.ClusterNameParameter, Value: broker.String(given.Name)}
	return r.done(false, r.engine.SetGlobalParameters(name))
}
