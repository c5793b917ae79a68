package interp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/adapter"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
)

// foreignNames are those by which rabbitmqadmin and its like take an address and a body, as name=value.
var foreignNames = []string{
	"exchange", "routing_key", "routing-key", "key", "queue", "name",
	"destination", "topic", "payload", "body", "vhost",
}

// checkNotPairs refuses a DEST such as exchange=x, which would otherwise become a queue of that name.
func (e *Entry) checkNotPairs(words []syntax.Word) error {
	at := slices.IndexFunc(e.Params, func(p params.Param) bool { return p.Kind == params.Destination })
	positional := e.Positional(words)
	if at < 0 || at >= len(positional) {
		return nil
	}
	name, _, isPair := strings.Cut(positional[at].Bare(), "=")
	if !isPair || !slices.Contains(foreignNames, name) {
		return nil
	}
	corrected := []string{e.Name}
	for _, word := range positional[:at] {
		corrected = append(corrected, syntax.Quote(word.String()))
	}
	values := map[string]string{}
	var body []string
	for _, word := range positional[at:] {
		name, value, isPair := strings.Cut(word.String(), "=")
		switch {
		case !isPair || !slices.Contains(foreignNames, name):
			body = append(body, syntax.Quote(word.String()))
		case name == "payload" || name == "body":
			body = append(body, syntax.Quote(value))
		default:
			values[name] = value
		}
	}
	corrected = slices.Concat(corrected, []string{syntax.Quote(destinationFrom(values))}, body)
	return fmt.Errorf("DEST is one word, not name=value pairs; write: %s", strings.Join(corrected, " "))
}

func destinationFrom(values map[string]string) string {
	key := cmp.Or(values["routing_key"], values["routing-key"], values["key"])
	if exchange := values["exchange"]; exchange != "" && exchange != "amq.default" {
		return adapter.Destination(exchange, key)
	}
	if topic := values["topic"]; topic != "" {
		return adapter.Destination("amq.topic", topic)
	}
	return cmp.Or(values["destination"], values["queue"], values["name"], key, "DEST")
}
