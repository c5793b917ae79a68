package webapi

import (
	"slices"

	"stompsh/gateway/broker"
)

// featureRoutes say which of RabbitMQ's optional and deprecated features the engine has.
func featureRoutes() []route {
	return []route{
		{"GET feature-flags", broker.Management, getFeatureFlags},
		{"PUT feature-flags/{name}/enable", broker.Administrator, func(r *request) error {
			if !slices.Contains(featureFlags, r.values["name"]) {
				return badRequest("unsupported")
			}
			return r.done(false, nil)
		}},
		{"GET deprecated-features", broker.Management, func(r *request) error {
			return answerList(r, r.engine.DeprecatedFeatures(), nil)
		}},
		{"GET deprecated-features/used", broker.Management, func(r *request) error {
			return answerList(r, r.engine.UsedDeprecatedFeatures(), nil)
		}},
	}
}

// featureFlags are those of RabbitMQ's flags whose features the engine has. They are always enabled.
var featureFlags = []string{
	"implicit_default_bindings", "message_containers_deaths_v2", "quorum_queue", "rabbit_exchange_type_local_random",
	"stream_filtering", "stream_queue", "user_limits", "virtual_host_metadata",
}

func getFeatureFlags(r *request) error {
	type featureFlag struct {
		Name       string `json:"name"`
		State      string `json:"state"`
		ProvidedBy string `json:"provided_by"`
	}
	var flags []featureFlag
	for _, name := range featureFlags {
		flags = append(flags, featureFlag{Name: name, State: "enabled", ProvidedBy: "rabbit"})
	}
	return answerList(r, flags, nil)
}
