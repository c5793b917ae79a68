package flow

import (
	"context"
	"maps"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
)

// promptCommands are for a person at the prompt. In a script they do no harm, and save leaves them out.
func promptCommands() []*interp.Entry {
	const traits = interp.OnlyLooks | interp.Unsaved
	return []*interp.Entry{{
		Spec: params.Spec{
			Name: "variables", Summary: "List the variables that have been given values",
			Detail:   "Passwords and tokens are masked.",
			Examples: []string{"set queue jobs", "set api-token abcd1234", "variables"},
		},
		Traits: traits, Control: runVariables,
	}, {
		Spec: params.Spec{
			Name: "history", Summary: "List what has been typed at the prompt, oldest first",
			Detail:   "TEXT keeps the entries that contain it.",
			Params:   params.Params{params.Remaining("TEXT", params.Text)},
			Examples: []string{"history subscribe"},
		},
		Traits: traits, Control: runHistory,
	}, {
		Spec:   params.Spec{Name: "clear", Summary: "Clear the screen", Examples: []string{"clear"}},
		Traits: traits, Control: runClear,
	}}
}

func runVariables(_ context.Context, call *interp.Call, s *interp.Session) error {
	values := s.Variables.All()
	var rows []event.Event
	for _, name := range slices.Sorted(maps.Keys(values)) {
		rows = append(rows, event.Variable{Name: name, Value: s.ShownValue(name, values[name])})
	}
	call.Emit(event.Listing{Of: "variables", Rows: rows})
	return nil
}

func runHistory(_ context.Context, call *interp.Call, s *interp.Session) error {
	if s.Terminal == nil {
		call.Note("only a prompt with line editing has a history")
		return nil
	}
	for _, entry := range s.Terminal.History() {
		// What is matched is masked first, since a value may have turned out to be a secret after it was stored.
		if shown := call.Secrets().Step(entry); strings.Contains(shown, call.Text("TEXT")) {
			call.Emit(event.HistoryEntry{Text: shown})
		}
	}
	return nil
}

func runClear(_ context.Context, call *interp.Call, s *interp.Session) error {
	if s.Terminal == nil {
		return nil
	}
	if err := call.Flush(); err != nil {
		return err
	}
	s.Terminal.Clear()
	return nil
}
