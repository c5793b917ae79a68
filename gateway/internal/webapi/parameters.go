package webapi

import (
	"stompsh/gateway/broker"
	"stompsh/gateway/internal/definitions"
	"stompsh/gateway/internal/engine"
)

func parameterRoutes() []route {
	return []route{
		{"GET parameters", broker.Policymaker, getParameters},
		{"GET vhost-limits", broker.Management, getVhostLimits},
		{"GET vhost-limits/{vhost}", broker.Management, getVhostLimits},
	}
}

func getParameters(r *request) error {
	all, err := gather(r, broker.Administrator, func(_ string, view engine.View) ([]definitions.ParameterEntry, error) {
		return view.Parameters()
	})
	return answerList(r, all, err)
}

type vhostLimits struct {
	Vhost string             `json:"vhost"`
	Value broker.UsageLimits `json:"value"`
}

func getVhostLimits(r *request) error {
	all, err := gather(r, broker.Administrator, func(name string, view engine.View) ([]vhostLimits, error) {
		limits, err := view.Limits()
		if len(limits) == 0 {
			return nil, err
		}
		return []vhostLimits{{name, limits}}, nil
	})
	return answerList(r, all, err)
}
