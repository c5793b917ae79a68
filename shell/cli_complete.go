package shell

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"stompsh/shell/internal/connect/config"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/modes/lesson"
	"stompsh/shell/internal/session/hints"
	"stompsh/shell/internal/session/interp"
)

// The system shell's Tab never contacts a broker: it may be far away, or want a password.

// choicesFor returns what a parameter's kind allows, and whether files are among that.
func choicesFor(p params.Param) ([]string, cobra.ShellCompDirective) {
	switch p.Kind {
	case params.File:
		return nil, cobra.ShellCompDirectiveDefault
	case params.ExchangeType:
		return hints.ExchangeTypes, cobra.ShellCompDirectiveNoFileComp
	case params.Destination:
		return compose.DestinationForms, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return p.Choices, cobra.ShellCompDirectiveNoFileComp
}

func completeFromTable(cmd *cobra.Command, e *interp.Entry) {
	cmd.ValidArgsFunction = func(_ *cobra.Command, before []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(before) >= len(e.Params) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return choicesFor(e.Params[len(before)])
	}
	for _, f := range e.Flags {
		// This cannot fail, because the flag has just been declared.
		_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(choicesFor(f)))
	}
}

func completeSettings(root *cobra.Command) {
	formats := cobra.FixedCompletions([]string{"text", "json", "raw"}, cobra.ShellCompDirectiveNoFileComp)
	_ = root.RegisterFlagCompletionFunc("output", formats)
	_ = root.RegisterFlagCompletionFunc("broker", completeBrokers)
}

func completeBrokers(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	named, _ := config.Brokers() // A broken file is reported when a name is used.
	names := append(slices.Sorted(maps.Keys(named)), target.Engines...)
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeLessons(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var names []string
	for _, l := range lesson.Contents(a.Table) {
		names = append(names, cobra.CompletionWithDesc(l.Name, l.Title))
	}
	return names, cobra.ShellCompDirectiveDefault
}
