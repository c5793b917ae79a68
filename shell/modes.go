package shell

import (
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"stompsh/shell/internal/board/class"
	"stompsh/shell/internal/modes/lesson"
	"stompsh/shell/internal/modes/lesson/drill"
	"stompsh/shell/internal/modes/suite"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/secret"
)

func (a *app) testCommand() *cobra.Command {
	s := &suite.Suite{Env: a.Env}
	var checkOnly, strict, list, watch bool
	cmd := &cobra.Command{
		Use: "test PATH…", Short: "Run each .stomp file on its own, clean up, and sum up",
		Long: "Run each .stomp file on its own, clean up, and sum up.\n\n" +
			"PATH is a file, a folder, or builtin:smoke for the shipped checks. " +
			"Each test block, and each row of a table, is reported by itself. " +
			"On the engine each file gets a fresh one. On a live broker, what a file made is removed afterwards.",
		Args: needs("test needs files or folders; builtin:smoke is the shipped checks"),
		RunE: a.action(func(ctx context.Context, paths []string) error {
			run := func() error {
				switch {
				case list:
					return s.List(paths)
				case checkOnly:
					return s.Check(ctx, paths)
				}
				return s.Test(ctx, paths, strict)
			}
			if watch {
				return s.Watch(ctx, paths, run)
			}
			return run()
		}),
	}
	declareSuiteFlags(s, cmd.Flags())
	cmd.Flags().BoolVar(&checkOnly, "check", false, "only parse the scripts")
	cmd.Flags().BoolVar(&list, "list", false, "only list the tests")
	cmd.Flags().BoolVar(&watch, "watch", false, "run again whenever a script, or a file that it reads, changes")
	cmd.Flags().BoolVar(&s.Update, "update", false, "write the files of --snapshot that are missing or differ")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail a script or a test that has a warning")
	cmd.Flags().BoolVar(&s.Coverage, "coverage", false, "list the bindings, queues and dead-letter routes that no message passed through")
	cmd.MarkFlagsMutuallyExclusive("check", "list", "coverage")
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
	flags.StringVar(&s.Pattern, "run", "", "only the scripts whose path, and the tests whose name, matches this `REGEX`")
	flags.StringArrayVar(&s.Exclude, "exclude", nil, "leave out the files and folders that match this `GLOB`")
	flags.DurationVar(&s.Wait, "wait", 0, "wait up to `D` for the broker and its API to come up")
	flags.IntVar(&s.Jobs, "jobs", 1, "run `N` scripts at once")
	flags.BoolVar(&s.FailFast, "fail-fast", false, "start no script or test after the first failure")
	flags.DurationVar(&s.Timeout, "timeout", 0, "fail a script that takes longer than `D`")
	flags.BoolVar(&s.Keep, "keep", false, "leave what the scripts made on a live broker")
	flags.StringVar(&s.Definitions, "definitions", "", "start each engine from this definitions `FILE`")
	flags.StringVar(&s.JUnit, "junit", "", "also write the results to this JUnit XML `FILE`")
	flags.BoolVar(&s.Overwrite, "overwrite", false, interp.OverwriteHelp)
}

func (a *app) learnCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "learn [DIR] [LESSON]", Short: "List the course on AMQP routing, or take a lesson",
		Long: "List the course on AMQP routing, or take a lesson.\n\n" +
			"LESSON is a number, a name, or a file of your own. It runs on a fresh engine. DIR holds a course of your own.",
		Args: cobra.MaximumNArgs(2), ValidArgsFunction: a.completeLessons,
	}
	var options lesson.Options
	verify := cmd.Flags().Bool("check", false, "check that each task passes after its solution, and fails before it and after near misses")
	cmd.Flags().BoolVar(&options.Strict, "strict", false, "with --check, fail a lesson that has a warning")
	classURL := cmd.Flags().String("class", "",
		"report progress to the teacher's `URL`; the first time, the class password comes from STOMPSH_PASSWORD, or is asked for")
	name := cmd.Flags().String("name", "", "your `NAME` in that class")
	cmd.Flags().BoolVar(&options.Web, "web", false, "show the board in a browser, beside the lesson")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		if err := a.requireFreshEngine(); err != nil {
			return err
		}
		if len(args) == 2 || len(args) == 1 && a.isCourse(args[0]) {
			options.Folder, args = args[0], args[1:]
		}
		options.Choice = strings.Join(args, "")
		if *verify {
			return lesson.Verify(ctx, a.Env, options)
		}
		if options.Strict {
			return fail.Usage("--strict goes with --check")
		}
		if *classURL != "" || *name != "" {
			reporter, err := a.joinClass(ctx, *classURL, *name)
			if err != nil {
				return err
			}
			defer reporter.Leave()
			options.Class = reporter
		}
		return lesson.Learn(ctx, a.Env, options)
	})
	cmd.AddCommand(a.drillCommand())
	return cmd
}

// drillSeeds keeps a seed that nobody has chosen short enough to call out to a room.
const drillSeeds = 10_000

func (a *app) drillCommand() *cobra.Command {
	var subjects []string
	for _, subject := range drill.Subjects {
		subjects = append(subjects, string(subject))
	}
	cmd := &cobra.Command{
		Use: "drill [SUBJECT]", Short: "Answer endless questions on routing",
		Long: "Answer endless questions on routing.\n\n" +
			"SUBJECT is one of " + strings.Join(subjects, ", ") + ". Without it they take turns. The same seed and subject give the same questions.",
		Args: cobra.MaximumNArgs(1), ValidArgs: subjects,
	}
	seed := cmd.Flags().Uint64("seed", 0, "make the questions from this number `N`; otherwise one is drawn, and printed")
	web := cmd.Flags().Bool("web", false, "show the board in a browser, beside the questions")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		if err := a.requireFreshEngine(); err != nil {
			return err
		}
		if len(args) == 1 && !slices.Contains(subjects, args[0]) {
			return fail.Usage("there is no drill on %q; the subjects are %s", args[0], strings.Join(subjects, ", "))
		}
		series := drill.Series{Seed: *seed, Subject: drill.Subject(strings.Join(args, ""))}
		if !cmd.Flags().Changed("seed") {
			series.Seed = rand.Uint64N(drillSeeds)
		}
		return lesson.Drill(ctx, a.Env, series, *web)
	})
	return cmd
}

func (a *app) requireFreshEngine() error {
	otherBroker := a.Settings.Broker != "" && a.Settings.Broker != "embedded"
	if otherBroker || a.Settings.Data != "" {
		return fail.Usage("a lesson runs on a fresh engine, so learn takes neither --broker nor --data")
	}
	return nil
}

// isCourse reports whether a word names a folder, and no shipped lesson.
func (a *app) isCourse(word string) bool {
	isShipped := func(l event.Lesson) bool { return l.Name == word || strconv.Itoa(l.Number) == word }
	info, err := os.Stat(word)
	return err == nil && info.IsDir() && !slices.ContainsFunc(lesson.Contents(a.Table), isShipped)
}

func (a *app) joinClass(ctx context.Context, address, name string) (*class.Reporter, error) {
	isHTTP := strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
	if !isHTTP || name == "" {
		return nil, fail.Usage("to join a class, write: stompsh learn --class http://HOST:15672 --name NAME")
	}
	if err := class.CheckName(name); err != nil {
		return nil, fail.AsUsage(err)
	}
	login := class.Login{URL: address, Name: name}
	asked := false
	reporter, err := class.Join(login, &a.Secrets, func() (string, error) {
		asked = true
		return a.LonePassword(ctx, "The class password, or your own: ", a.AskOnTerminal())
	})
	if reporter == nil {
		return nil, err
	}
	out := a.Printer()
	if err != nil {
		why := secret.Hide(err.Error())
		out.Emit(event.Note{Text: "the teacher does not see your progress yet, but the lesson works: " + why})
	} else if _, missing := os.Stat(login.File()); asked && missing == nil {
		out.Emit(event.Note{Text: "you are in the class; your own programs log in as " + name + ", with the password in " + login.File()})
	}
	return reporter, out.Flush()
}
