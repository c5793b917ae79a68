package shell

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"stompsh/shell/internal/link"
)

func (a *app) testCommand() *cobra.Command {
	s, checkOnly := &suite{app: a}, false
	cmd := &cobra.Command{
		Use: "test PATH…", Short: "Run each .stomp file on its own, clean up, and sum up",
		Long: "Run each .stomp file on its own, clean up, and sum up.\n\nPATH is a file, a folder, or builtin:smoke for the shipped checks. " +
			"On the engine each file gets a fresh one. On a live broker, what a file made is removed afterwards.",
		Args: needs("test needs files or folders; builtin:smoke is the shipped checks"),
		RunE: a.action(func(ctx context.Context, paths []string) error {
			if checkOnly {
				return s.run(ctx, paths, func(_ context.Context, _ *script, t *trial) { t.Outcome = "checked" })
			}
			address, err := a.address(ctx)
			if err != nil {
				return err
			}
			if s.definitions != "" && address.Protocol != link.Embedded {
				return usage("--definitions starts an engine, so it cannot go with a live broker")
			}
			return s.run(ctx, paths, func(ctx context.Context, loaded *script, t *trial) {
				t.Outcome = "passed"
				if err := s.play(ctx, address, loaded, t, func(*session) {}, func(run *session) error { return run.proveBroker(ctx) }); err != nil {
					t.fail(err)
				}
			})
		}),
	}
	s.declareFlags(cmd.Flags())
	cmd.Flags().BoolVar(&checkOnly, "check", false, "only parse the scripts")
	return cmd
}

// proveBroker keeps a script from passing without ever having reached its broker.
func (s *session) proveBroker(ctx context.Context) error {
	if slices.ContainsFunc(s.hub.Conns(), (*link.Conn).WasOpened) {
		return nil
	}
	return s.hub.Current.Open(ctx)
}
