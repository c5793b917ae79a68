package save

import (
	"context"
	"path/filepath"

	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

// Command returns the table's entry for save.
func Command() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name:    "save",
			Summary: "Write what has been done so far as a script that passes",
			Detail: "Refused steps get an expect error, and other failed ones are left out. " +
				"Typed expectations are kept, and other arrivals become expect message, with their ids and times loosened. " +
				"Ids that were received, and names that the broker made up, become variables, and passwords become ${env.…}.",
			Params:   params.Params{interp.Written(params.Required("FILE", params.File), outfile.Script)},
			Examples: []string{"subscribe /topic/news", "send /topic/news hello", "save news.stomp"},
		},
		Control: runSave,
		Traits:  interp.NeedsJournal | interp.WritesFile | interp.Unsaved,
	}
}

func runSave(ctx context.Context, call *interp.Call, s *interp.Session) error {
	j := journalOf(s)
	switch {
	case j == nil:
		return fail.Usage("save is for the prompt and for stompsh run")
	case j.full:
		return fail.Usage("too much has happened to save: the limit is %d steps and messages, or %d MiB",
			inbox.MaxKept, inbox.MaxKeptBytes>>20)
	}
	path := call.Path(call.Text("FILE"))
	w := newScriptWriter(s.Variables, &s.Env.Secrets, filepath.Dir(path))
	text := w.write(j.entries)
	if err := call.WriteFile(ctx, "FILE", []byte(text)); err != nil {
		return err
	}
	contents := wording.Count(w.steps, "step") + " and " + wording.Count(w.expectations, "expectation")
	call.Emit(event.Change{Action: "saved", Kind: "file", Name: call.Text("FILE"), Reason: contents})
	if advice := w.secrets.Advice(); advice != "" {
		call.Note("it %s", advice)
	}
	if len(w.stale) > 0 {
		call.Emit(event.Note{
			Text:    wording.Count(len(w.stale), "step") + " will not work in a replay unless the id that was typed comes again",
			Details: w.stale[:min(len(w.stale), maxListedArrivals)],
		})
	}
	return nil
}
