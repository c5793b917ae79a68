package diff

import (
	"cmp"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/secret"
)

// compareParameters takes each component for a kind of thing.
func compareParameters(before, after []broker.Parameter) (differences []event.Difference) {
	var components []string
	for _, p := range slices.Concat(before, after) {
		components = append(components, p.Component)
	}
	slices.Sort(components)
	for _, component := range slices.Compact(components) {
		kind := kindOfThing[broker.Parameter]{
			kind:     broker.Kind(cmp.Or(component, "global parameter")),
			name:     func(p broker.Parameter) string { return p.Name },
			settings: parameterSettings,
			show:     withoutSecrets,
		}
		isOther := func(p broker.Parameter) bool { return p.Component != component }
		was := slices.DeleteFunc(slices.Clone(before), isOther)
		is := slices.DeleteFunc(slices.Clone(after), isOther)
		differences = append(differences, kind.compare(was, is)...)
	}
	return differences
}

// parameterSettings looks inside only the values whose fields are known.
func parameterSettings(p broker.Parameter) broker.Table {
	fields, isTable := p.Value.(broker.Table)
	if isTable && (p.Component == broker.Shovel || p.Component == broker.FederationUpstream) {
		return fields.Sorted()
	}
	return broker.Table{setting("value", p.Value)}
}

// plainFields are those of shovels and upstreams that hold no secret, without their src- or dest-.
var plainFields = []string{
	"protocol", "queue", "exchange", "exchange-key", "address", "ack-mode", "delete-after", "prefetch-count", "reconnect-delay",
	"predeclared", "add-forward-headers", "add-timestamp-header", "max-hops", "expires", "message-ttl", "trust-user-id", "queue-type",
}

// withoutSecrets hides any value that is not known to be harmless.
func withoutSecrets(field string, value broker.Value) broker.Value {
	field = strings.TrimPrefix(strings.TrimPrefix(field, "src-"), "dest-")
	if slices.Contains(plainFields, field) {
		return value
	}
	switch value := value.(type) {
	case broker.String:
		if field == "uri" {
			return broker.String(placeOf(string(value)))
		}
	case broker.Array:
		if field == "uri" {
			shown := make(broker.Array, len(value))
			for i, item := range value {
				shown[i] = withoutSecrets(field, item)
			}
			return shown
		}
	}
	return broker.String(secret.Mask)
}

// placeOf returns a URI without its login and its query, which may hold a key's password.
// It does not parse the URI, since a password may have a / or a ? that was not escaped.
func placeOf(uri string) string {
	scheme, rest, isURI := strings.Cut(uri, "://")
	rest, query, _ := strings.Cut(rest, "?")
	if !isURI || !strings.HasPrefix(scheme, "amqp") || strings.Contains(query, "@") {
		return secret.Mask
	}
	return scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
}
