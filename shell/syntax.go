package shell

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"stompsh/shell/internal/modes/lesson"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/editors"
)

func (a *app) syntaxCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "syntax FORMAT",
		Short: "Print a file that gives an editor the colours of scripts",
		Long: "Print a file that gives an editor the colours of scripts.\n\n" +
			"FORMAT is vim for syntax/stomp.vim, vim-ftdetect for ftdetect/stomp.vim, textmate for stomp.tmLanguage.json, " +
			"or vscode for the package.json that makes an extension of that grammar.",
		GroupID:   aboutGroup,
		ValidArgs: editors.Formats,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || cobra.OnlyValidArgs(cmd, args) != nil {
				return fail.Usage("syntax needs one of: %s", strings.Join(editors.Formats, ", "))
			}
			return nil
		},
		RunE: a.action(func(_ context.Context, args []string) error {
			return editors.Write(a.Stdout, args[0], a.Table, lesson.Words())
		}),
	}
}
