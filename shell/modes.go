package shell

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/lesson"
	"stompsh/shell/internal/suite"
)

func (a *app) testCommand() *cobra.Command {
	s := &suite.Suite{Env: a.Env}
	var checkOnly, strict bool
	cmd := &cobra.Command{
		Use: "test PATH…", Short: "Run each .stomp file on its own, clean up, and sum up",
		Long: "Run each .stomp file on its own, clean up, and sum up.\n\n" +
			"PATH is a file, a folder, or builtin:smoke for the shipped checks. " +
			"On the engine each file gets a fresh one. On a live broker, what a file made is removed afterwards.",
		Args: needs("test needs files or folders; builtin:smoke is the shipped checks"),
		RunE: a.action(func(ctx context.Context, paths []string) error {
			if checkOnly {
				return s.Check(ctx, paths)
			}
			return s.Test(ctx, paths, strict)
		}),
	}
	declareSuiteFlags(s, cmd.Flags())
	cmd.Flags().BoolVar(&checkOnly, "check", false, "only parse the scripts")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail a script that has a warning")
	return cmd
}

func (a *app) compareCommand() *cobra.Command {
	s := &suite.Suite{Env: a.Env}
	cmd := &cobra.Command{
		Use: "compare PATH… -b URL", Short: "Show where scripts differ between the engine and a broker",
		Args: needs("compare needs files or folders"),
		RunE: a.action(s.Compare),
	}
	declareSuiteFlags(s, cmd.Flags())
	return cmd
}

func declareSuiteFlags(s *suite.Suite, flags *pflag.FlagSet) {
	flags.StringVar(&s.Pattern, "run", "", "only the scripts whose path matches this `REGEX`")
	flags.StringArrayVar(&s.Exclude, "exclude", nil, "leave out the files and folders that match this `GLOB`")
	flags.DurationVar(&s.Wait, "wait", 0, "wait up to `D` for the broker and its API to come up")
	flags.IntVar(&s.Jobs, "jobs", 1, "run `N` scripts at once")
	flags.BoolVar(&s.FailFast, "fail-fast", false, "start no script after the first failure")
	flags.DurationVar(&s.Timeout, "timeout", 0, "fail a script that takes longer than `D`")
	flags.BoolVar(&s.Keep, "keep", false, "leave what the scripts made on a live broker")
	flags.StringVar(&s.Definitions, "definitions", "", "start each engine from this definitions `FILE`")
	flags.StringVar(&s.JUnit, "junit", "", "also write the results to this JUnit XML `FILE`")
}

func (a *app) learnCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "learn [LESSON]", Short: "List the course on AMQP routing, or take a lesson",
		Long: "List the course on AMQP routing, or take a lesson.\n\n" +
			"LESSON is a number, a name, or a file of your own. It runs on a fresh engine.",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeLessons,
	}
	verify := cmd.Flags().Bool("check", false, "check that each task fails, and passes after its solution")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		otherBroker := a.Settings.Broker != "" && a.Settings.Broker != "embedded"
		if otherBroker || a.Settings.Data != "" {
			return fail.Usage("a lesson runs on a fresh engine, so learn takes neither --broker nor --data")
		}
		choice := ""
		if len(args) > 0 {
			choice = args[0]
		}
		if *verify {
			return lesson.Verify(ctx, a.Env, choice)
		}
		return lesson.Learn(ctx, a.Env, choice)
	})
	return cmd
}
