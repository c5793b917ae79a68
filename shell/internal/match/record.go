package match

import (
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/jq"
	"stompsh/shell/internal/render"
)

// Record reports whether a --where expression holds of an event, as -o json prints that.
// An error of the expression is one of usage.
func Record(query *jq.Query, e event.Event) (holds bool, _ error) {
	err := query.Run(documentOf(e), 0, func(output jq.Value) bool {
		holds = isTrue(output)
		return !holds
	})
	if err != nil {
		return false, fail.Usage("--where: %w", err)
	}
	return holds, nil
}

// documentOf returns an event as an expression sees it.
func documentOf(e event.Event) map[string]jq.Value {
	document, _ := parseJSON(render.JSONOf(e)).(map[string]jq.Value)
	return document
}

func isTrue(output jq.Value) bool { return output != nil && output != false }
