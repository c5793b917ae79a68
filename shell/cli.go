package shell

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"stompsh/gateway/engine"
	"stompsh/gateway/server"
	"stompsh/shell/internal/commands/serve"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/modes/repl"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/console"
	"stompsh/shell/internal/session/help"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

const (
	modesGroup = "Ways to run"
	aboutGroup = "About stompsh"
)

// keepCommandOrder sets a global of cobra's, so it does that only once.
var keepCommandOrder = sync.OnceFunc(func() { cobra.EnableCommandSorting = false })

// commandLine returns a root command that can carry out the arguments. A subcommand for each entry of the table
// would take a twentieth of a short run, so all are made only for help, completion and mistakes.
func (a *app) commandLine(args []string) *cobra.Command {
	root := a.rootCommand()
	if len(args) == 0 {
		root.CompletionOptions.DisableDefaultCmd = true
		return root
	}
	a.addSubcommands(root, func(e *interp.Entry) bool { return slices.Contains(args, firstWord(e.Name)) })
	if found, _, err := root.Find(args); err == nil && found != root && found.GroupID != aboutGroup {
		return root
	}
	root = a.rootCommand()
	a.addSubcommands(root, func(*interp.Entry) bool { return true })
	return root
}

func (a *app) rootCommand() *cobra.Command {
	keepCommandOrder()
	root := &cobra.Command{
		Use:   "stompsh",
		Short: "An interactive STOMP and AMQP shell with a broker inside",
		Long: "An interactive STOMP and AMQP shell with a broker inside.\n\n" +
			help.Jobs() + "\n\n" +
			"With no command it opens the prompt, or runs piped input as a script.\n\n" +
			"Exit status: 0 done; 1 an expectation failed; 2 bad usage or syntax; " +
			"3 the broker was unreachable, or refused a step.",
		Version:       server.Version(),
		Args:          a.noSuchCommand,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if interp.TerminalOf(a.Stdin) != nil {
				return repl.Run(ctx, a.Env)
			}
			return a.runScripts(ctx, []string{"-"}, quietly)
		}),
	}
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetFlagErrorFunc(suggestFlag)
	declareSettings(&a.Settings, root.PersistentFlags())
	return root
}

// addSubcommands adds the ways to run, each entry of the table that is wanted, and help.
func (a *app) addSubcommands(root *cobra.Command, wanted func(*interp.Entry) bool) {
	root.AddGroup(&cobra.Group{ID: modesGroup, Title: modesGroup + ":"})
	for _, mode := range a.modes() {
		mode.GroupID = modesGroup
		root.AddCommand(mode)
	}
	for _, g := range a.Table.Groups {
		if !g.ScriptOnly {
			root.AddGroup(&cobra.Group{ID: g.Title, Title: g.Title + ":"})
			for _, e := range g.Entries {
				if wanted(e) {
					a.addEntry(root, e, g.Title)
				}
			}
		}
	}
	root.AddGroup(&cobra.Group{ID: aboutGroup, Title: aboutGroup + ":"})
	root.AddCommand(a.versionCommand(), a.manCommand(), a.syntaxCommand())
	root.SetCompletionCommandGroupID(aboutGroup)
	if a.completing {
		completeSettings(root)
	}
	wrapHelpWhenShown(root)
	root.SetHelpCommand(a.helpCommand())
}

// wrapHelpWhenShown wraps a command's description only if its help is printed.
// Measuring text first builds a table, which would take a third of a short run.
func wrapHelpWhenShown(root *cobra.Command) {
	plainHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		paragraphs := strings.Split(cmd.Long, "\n\n")
		for i, text := range paragraphs {
			paragraphs[i] = render.Wrap(text, "")
		}
		cmd.Long = strings.Join(paragraphs, "\n\n")
		plainHelp(cmd, args)
	})
}

func (a *app) modes() []*cobra.Command {
	return []*cobra.Command{
		a.runCommand(),
		a.testCommand(),
		a.compareCommand(),
		a.commandFor(serve.Command(), "serve [-- COMMAND…]"),
		a.learnCommand(),
	}
}

// action marks the end of cobra's checks: any error before it is one of usage.
func (a *app) action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.LearnSettings()
		if err := checkSettings(a.Settings); err != nil {
			return err
		}
		a.Settings.BrokerGiven = cmd.Flags().Changed("broker")
		a.started = true
		return fail.QuietOnClosedPipe(run(cmd.Context(), args))
	}
}

// noSuchCommand checks the arguments of the root and of a family. Any that is left there names no subcommand.
func (a *app) noSuchCommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	switch {
	case len(args) == 0 && cmd.HasParent():
		return fail.Usage("%s needs one of: %s", cmd.Name(), strings.Join(names, ", "))
	case len(args) == 0:
		return nil
	case strings.HasSuffix(args[0], ".stomp"):
		return fail.Usage("to replay a script, write: stompsh run %s", args[0])
	case strings.Contains(args[0], ":"):
		// It is not repeated, since it may hold a password.
		return fail.Usage("that looks like a broker's address, not a command; write: stompsh -b URL")
	case !cmd.HasParent() && a.Table.Find(args[0]) != nil && !slices.Contains(names, a.Table.Aliases[args[0]]):
		return fail.Usage("%s is for the prompt and for scripts, not for the command line", args[0])
	case cmd.HasParent():
		hint := cmp.Or(wording.DidYouMean(args[0], names), "; it takes one of: "+strings.Join(names, ", "))
		return fail.Usage("unknown command %q%s", cmd.Name()+" "+args[0], hint)
	}
	// Some of the other names stand for commands that only the prompt has. Those are not suggested here.
	meant := cmp.Or(a.Table.Aliases[args[0]], a.Table.OtherNames[args[0]])
	if slices.Contains(names, firstWord(meant)) {
		return fail.Usage("unknown command %q; did you mean %s?", args[0], meant)
	}
	hint := cmp.Or(wording.DidYouMean(args[0], names), "; stompsh help lists them")
	return fail.Usage("unknown command %q%s", args[0], hint)
}

func firstWord(text string) string {
	word, _, _ := strings.Cut(text, " ")
	return strings.TrimSuffix(word, ",")
}

// addEntry adds an entry's subcommand. One with a two-word name goes under its family's command.
func (a *app) addEntry(root *cobra.Command, e *interp.Entry, group string) {
	family, _, nested := strings.Cut(e.Name, " ")
	if !nested {
		cmd := a.commandFor(e, e.Usage())
		cmd.GroupID = group
		root.AddCommand(cmd)
		return
	}
	parent, _, _ := root.Find([]string{family})
	if parent == root {
		parent = &cobra.Command{
			Use:     family,
			Short:   a.Table.Families[family],
			GroupID: group,
			Args:    a.noSuchCommand,
			Run:     func(*cobra.Command, []string) {}, // Without Run, cobra would not call Args.
		}
		root.AddCommand(parent)
	}
	parent.AddCommand(a.commandFor(e, strings.TrimPrefix(e.Usage(), family+" ")))
}

func (a *app) commandFor(e *interp.Entry, use string) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: e.Summary,
		Long: strings.TrimSpace(e.Summary + ".\n\n" + e.Detail),
	}
	// Flags are collected as words, so that the table's own checks apply as in a script.
	var words []syntax.Word
	for _, f := range e.Flags {
		declared := cmd.Flags().VarPF(flagWords{f, &words}, f.Name, f.Short, f.Help)
		if f.Kind == params.Switch {
			declared.NoOptDefVal = "true"
		}
	}
	if a.completing {
		completeFromTable(cmd, e)
	}
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		words = append(words, syntax.Plain("--"))
		for _, arg := range args {
			words = append(words, syntax.Plain(arg))
		}
		return a.runOne(ctx, e, words)
	})
	return cmd
}

// runOne is stompsh COMMAND. The system's shell has done the quoting, so the words are taken as they are.
func (a *app) runOne(ctx context.Context, e *interp.Entry, words []syntax.Word) error {
	call, err := e.Parse(words, true)
	if err != nil {
		return fail.AsUsage(err)
	}
	usesBroker := e.UsesBroker(call)
	if usesBroker && !a.Settings.NamesBroker() {
		return unnamedBroker(e)
	}
	// The engine ends with the command, but to its user that is no restart.
	keeping := engine.Options{KeepTransient: usesBroker, StartToday: e.Name == "serve"}
	step := &interp.Step{Entry: e, Call: call}
	if e.Has(interp.NeedsConsole) && !call.Has("web") && interp.TerminalOf(a.Stdin) != nil {
		return repl.With(ctx, a.Env, link.Options{Engine: keeping}, func(r *repl.REPL) error { return r.Perform(ctx, step) })
	}
	options := link.Options{
		Engine:   keeping,
		Forget:   e.Has(interp.Follows),
		NoOutput: !e.Has(interp.UsesMessages) && console.WasClosed(a.Stdout),
	}
	printer := a.Printer()
	printer.Records = true
	return a.WithSession(ctx, options, printer, func(s *interp.Session) error {
		s.CommandLine = true
		return s.RunStep(ctx, step)
	})
}

// unnamedBroker refuses a command that would run on a new engine by default. What it sent there would be gone
// at once, and an engine with no alarms and no queues would pass for good news.
func unnamedBroker(e *interp.Entry) error {
	return fail.Explain(fail.Usage("%s needs a broker, and none is named", e.Name),
		"for a live broker, add -b URL or set STOMPSH_BROKER",
		"for an engine that keeps its queues between commands, add --data DIR",
		"for an empty engine that ends with the command, add -b embedded")
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs, GroupID: aboutGroup,
		RunE: a.action(func(context.Context, []string) error {
			out := a.Printer()
			out.Emit(event.Version{
				Version:  server.Version(),
				Go:       runtime.Version(),
				Platform: runtime.GOOS + "/" + runtime.GOARCH,
			})
			return out.Flush()
		}),
	}
}

// helpCommand is stompsh help, which knows the topics and the script-only commands too.
func (a *app) helpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "help [TOPIC]",
		Short:     "Explain a command, or a topic such as destinations or acks",
		Long:      "Explain a command, or one of: " + strings.Join(help.Topics(), ", ") + ".",
		GroupID:   aboutGroup,
		ValidArgs: help.Topics(),
	}
	cmd.RunE = a.action(func(_ context.Context, args []string) error {
		topic := strings.Join(args, " ")
		found, rest, err := cmd.Root().Find(args)
		if err == nil && len(rest) == 0 && !slices.Contains(help.Topics(), topic) {
			return found.Help()
		}
		page, err := help.Page(a.Table, nil, topic)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(a.Stdout, strings.TrimRight(page, "\n"))
		return err
	})
	return cmd
}
