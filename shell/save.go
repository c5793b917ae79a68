package shell

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/link"
	"stompsh/shell/internal/render"
)

func saveCommand() *entry {
	return &entry{
		Spec: command.Spec{
			Name: "save", Summary: "Write what has been done so far as a script that passes",
			Detail: "Refused steps get an expect error, and other failed ones are left out. Arrivals become expect message, " +
				"names that the broker made up become variables, and passwords become ${env.…}.",
			Params: params{required("FILE", command.File)}, Examples: []string{"subscribe /topic/news", "send /topic/news hello", "save news.stomp"},
		},
		run: runSave,
	}
}

func runSave(ctx context.Context, in *invocation) error {
	switch {
	case in.journal == nil:
		return usage("save is for the prompt and for stompsh run")
	case in.journal.full:
		return usage("too much has happened to save: the limit is %d steps and messages, or %d MiB", link.MaxKept, link.MaxKeptBytes>>20)
	}
	path := in.step.path(in.Text("FILE"))
	w := newScriptWriter(in.variables, filepath.Dir(path))
	text := w.write(in.journal.entries)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		return usageError{err}
	}
	in.emit(event.Change{Action: "saved", Kind: "file", Name: in.Text("FILE"), Reason: render.Count(w.steps, "step") + " and " + render.Count(w.expectations, "expectation")})
	if len(w.secrets) > 0 {
		in.note("it takes its passwords from the environment; set %s before running it", strings.Join(slices.Sorted(maps.Values(w.secrets)), " and "))
	}
	return nil
}
