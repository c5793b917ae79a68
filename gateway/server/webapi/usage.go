package webapi

import (
	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
)

// usageRoutes are for the limits of vhosts and of users.
func usageRoutes() []route {
	return []route{
		{"GET vhost-limits", broker.Management, getVhostLimits},
		{"GET vhost-limits/{in}", broker.Management, func(r *request) error {
			// The pattern avoids {vhost}, for which authorize would refuse a monitoring user. gather checks it instead.
			r.values["vhost"] = r.values["in"]
			return getVhostLimits(r)
		}},
		{"PUT vhost-limits/{vhost}/{name}", broker.Administrator, putVhostLimit},
		{"DELETE vhost-limits/{vhost}/{name}", broker.Administrator, func(r *request) error {
			if !r.vhostExists() {
				return missing("vhost")
			}
			return r.done(false, r.vhost().DeleteLimit(r.values["name"]))
		}},
		{"GET user-limits", broker.Management, getUserLimits},
		{"GET user-limits/{user}", broker.Management, getUserLimits},
		{"PUT user-limits/{user}/{name}", broker.Administrator, putUserLimit},
		{"DELETE user-limits/{user}/{name}", broker.Administrator, func(r *request) error {
			return r.done(false, r.engine.DeleteUserLimit(r.values["user"], r.values["name"]))
		}},
	}
}

// limitsOf are the limits of either a vhost or a user.
type limitsOf struct {
	Vhost string             `json:"vhost,omitempty"`
	User  string             `json:"user,omitempty"`
	Value broker.UsageLimits `json:"value"`
}

func getVhostLimits(r *request) error {
	all, err := gather(r, broker.Monitoring, func(name string, view engine.View) ([]limitsOf, error) {
		limits, err := view.Limits()
		if len(limits) == 0 {
			return nil, err
		}
		return []limitsOf{{Vhost: name, Value: limits}}, nil
	})
	return answerList(r, all, err)
}

func getUserLimits(r *request) error {
	var all []limitsOf
	for _, u := range r.accounts().Users {
		if len(u.Limits) > 0 {
			all = append(all, limitsOf{User: u.Name, Value: u.Limits})
		}
	}
	return answerList(r, all, r.checkHolder())
}

func (r *request) givenLimit() (int, error) {
	var body struct {
		Value *int `json:"value"`
	}
	if err := decode(r, &body, "value"); err != nil {
		return 0, err
	}
	if body.Value == nil {
		return 0, badRequest("value cannot be null")
	}
	return *body.Value, nil
}

func putVhostLimit(r *request) error {
	limit, err := r.givenLimit()
	if err != nil {
		return err
	}
	if !r.vhostExists() {
		return missing("vhost")
	}
	return r.done(false, r.vhost().SetLimit(r.values["name"], limit))
}

func putUserLimit(r *request) error {
	limit, err := r.givenLimit()
	if err != nil {
		return err
	}
	if r.checkHolder() != nil {
		return badRequest("no_such_user")
	}
	return r.done(false, r.engine.SetUserLimit(r.values["user"], r.values["name"], limit))
}
