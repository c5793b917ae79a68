package repl

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"stompsh/shell/internal/connect/config"
	"stompsh/shell/internal/output/fail"
)

// startupFile is the name, in the config folder, of the script that runs when the plain prompt opens.
const startupFile = "startup.stomp"

// runStartup runs the start-up file, if there is one. A failure ends only that file.
// Its steps count as typed: they ask before harm, save writes them, and what they defer runs when the shell ends.
func (r *REPL) runStartup(ctx context.Context) {
	path := config.StatePath(startupFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return
	}
	script, err := r.Env.Table.NewLoader().LoadArgument(path, nil)
	if err == nil {
		r.Echo = false
		err = r.Interruptibly(ctx, func(ctx context.Context) error { return r.RunSteps(ctx, script.Steps) })
		r.Echo = true
	}
	if err != nil && !errors.Is(err, fail.ErrExit) && ctx.Err() == nil {
		r.Emit(fail.Describe(err))
	}
}
