package match

import (
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/jq"
	"stompsh/shell/internal/render"
)

// Record reports whether a --where expression holds of an event, as -o json prints that.
// An error of the expression is one of usage.
func Record(query *jq.Query, e event.Event) (bool, error) {
	return Document(query, DocumentOf(e))
}

// DocumentOf returns an event as an expression sees it.
func DocumentOf(e event.Event) map[string]jq.Value {
	document, _ := parseJSON(render.JSONOf(e)).(map[string]jq.Value)
	return document
}

// Document is Record for the result of DocumentOf.
func Document(query *jq.Query, document map[string]jq.Value) (holds bool, _ error) {
	err := query.Run(document, 0, func(output jq.Value) bool {
		holds = isTrue(output)
		return !holds
	})
	if err != nil {
		return false, fail.Usage("--where: %w", err)
	}
	return holds, nil
}

func isTrue(output jq.Value) bool { return output != nil && output != false }
