package shell

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"stompsh/shell/internal/command"
)

// The system shell's Tab never contacts a broker: it may be far away, or want a password.

// choicesFor returns what a parameter's kind allows, and whether files are among that.
func choicesFor(p command.Param) ([]string, cobra.ShellCompDirective) {
	switch p.Kind {
	case command.File:
		return nil, cobra.ShellCompDirectiveDefault
	case command.ExchangeType:
		return exchangeTypes, cobra.ShellCompDirectiveNoFileComp
	case command.Destination:
		return destinationForms, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return p.Choices, cobra.ShellCompDirectiveNoFileComp
}

func completeFromTable(cmd *cobra.Command, e *entry) {
	cmd.ValidArgsFunction = func(_ *cobra.Command, before []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(before) >= len(e.Params) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return choicesFor(e.Params[len(before)])
	}
	for _, f := range e.Flags {
		_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(choicesFor(f))) // the flag has just been declared
	}
}

func completeSettings(root *cobra.Command) {
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json", "raw"}, cobra.ShellCompDirectiveNoFileComp))
	_ = root.RegisterFlagCompletionFunc("broker", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		named, _ := readConfig() // a broken file is reported when a name is used
		return append(slices.Sorted(maps.Keys(named)), "embedded", "embedded:lavinmq"), cobra.ShellCompDirectiveNoFileComp
	})
}

func completeLessons(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	lessons, _ := course() // they are compiled in
	for _, l := range lessons {
		names = append(names, cobra.CompletionWithDesc(l.name, l.title))
	}
	return names, cobra.ShellCompDirectiveDefault
}
