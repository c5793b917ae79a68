package match

import (
	"fmt"
	"maps"
	"slices"

	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/text/wording"
)

// Rows returns the rows of which a --where expression holds, as -o json prints them. The note counts the rows
// that it could not judge, and is "" if there are none. Any other error of the expression is one of usage.
func Rows(query *jq.Query, rows []event.Event) (kept []event.Event, note string, _ error) {
	var unjudged []error
	for _, row := range rows {
		holds, err := query.Holds(documentOf(row), 0)
		switch {
		case holds:
			kept = append(kept, row)
		case fail.Is[jq.Unjudged](err):
			unjudged = append(unjudged, err)
		case err != nil:
			return nil, "", fail.Usage("--where: %w", err)
		}
	}
	if len(unjudged) > 0 {
		note = fmt.Sprintf("--where could not judge %s; for the first: %v", wording.Count(len(unjudged), "row"), unjudged[0])
	}
	return kept, note, nil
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
