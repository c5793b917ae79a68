package match

import (
	"maps"
	"slices"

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

// AbsentField returns a field that a clause starts with and no row has, with the fields that the rows do have.
// It returns "" if there is no such field, or no row.
func AbsentField(query *jq.Query, rows []event.Event) (name string, present []string) {
	var absent []string
	for _, clause := range query.Clauses() {
		if field := clause.LeadingField(); field != "" {
			absent = append(absent, field)
		}
	}
	seen := map[string]jq.Value{}
	for _, row := range rows {
		maps.Copy(seen, documentOf(row))
		absent = slices.DeleteFunc(absent, func(field string) bool {
			_, found := seen[field]
			return found
		})
		if len(absent) == 0 {
			return "", nil
		}
	}
	if len(rows) == 0 {
		return "", nil
	}
	return absent[0], slices.Sorted(maps.Keys(seen))
}

// documentOf returns an event as an expression sees it.
func documentOf(e event.Event) map[string]jq.Value {
	document, _ := parseJSON(render.JSONOf(e)).(map[string]jq.Value)
	return document
}

func isTrue(output jq.Value) bool { return output != nil && output != false }
