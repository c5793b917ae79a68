package shell

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"stompsh/gateway/server"
	"stompsh/shell/internal/session/help"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

func (a *app) manCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "man",
		Short:   "Print the manual page; read it with: stompsh man | man -l -",
		Args:    cobra.NoArgs,
		GroupID: aboutGroup,
	}
	cmd.RunE = a.action(func(context.Context, []string) error {
		_, err := fmt.Fprint(a.Stdout, manPage(cmd.Root(), a.Table))
		return err
	})
	return cmd
}

// roff is a manual page being written.
type roff struct{ strings.Builder }

var roffEscapes = strings.NewReplacer(
	`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "^", `\(ha`,
	"…", "...", "→", `\(->`, "─", `\-`,
)

// put writes a request, and then text in which no line can be taken for one.
func (r *roff) put(request, text string) {
	r.WriteString(request + "\n")
	for line := range strings.Lines(strings.TrimSpace(text)) {
		line = strings.TrimSuffix(line, "\n")
		if line != "" {
			r.WriteString(`\&` + roffEscapes.Replace(line))
		}
		r.WriteString("\n")
	}
}

func (r *roff) item(term, meaning string) {
	r.put(".TP\n.B", term)
	r.put(`.\"`, meaning)
}

func (r *roff) flags(set *pflag.FlagSet) {
	set.VisitAll(func(f *pflag.Flag) {
		value, meaning := pflag.UnquoteUsage(f)
		r.item(wording.If(f.Shorthand != "", "-%s, ", f.Shorthand)+"--"+f.Name+" "+value, meaning)
	})
}

// manPage is made of the command line's ways to run, the command table and the help topics.
func manPage(root *cobra.Command, table *interp.Table) string {
	r := &roff{}
	fmt.Fprintf(&r.Builder, ".TH STOMPSH 1 \"\" \"stompsh %s\"\n.ad l\n", server.Version())
	fmt.Fprintf(&r.Builder, ".SH NAME\nstompsh \\- %s\n", root.Short)
	r.put(".SH SYNOPSIS", "stompsh [COMMAND …] [FLAGS]")
	r.put(".SH DESCRIPTION", root.Long)
	r.put(".SH OPTIONS", "")
	r.flags(root.PersistentFlags())
	for _, title := range []string{modesGroup, aboutGroup} {
		r.put(".SH "+strings.ToUpper(title), "")
		for _, cmd := range root.Commands() {
			if cmd.GroupID != title {
				continue
			}
			for _, mode := range append([]*cobra.Command{cmd}, cmd.Commands()...) {
				r.item(mode.Parent().CommandPath()+" "+mode.Use, cmp.Or(mode.Long, mode.Short))
				r.put(".RS", "")
				r.flags(mode.LocalNonPersistentFlags())
				r.put(".RE", "")
			}
		}
	}
	for _, g := range table.Groups {
		r.put(".SH "+strings.ToUpper(g.Title), wording.If(g.ScriptOnly, "These are for the prompt and for scripts."))
		for _, e := range g.Entries {
			r.item(e.Usage(), e.Summary+". "+e.Detail)
			r.put(".RS", "")
			for _, f := range e.Flags {
				r.item(f.FlagUsage(), f.Help)
			}
			r.put(".RE", "")
		}
	}
	for _, topic := range help.Topics() {
		page, _ := help.Page(table, nil, topic) // it is one of the topics
		r.put(".SH "+strings.ToUpper(topic)+"\n.in 0\n.nf", page)
		r.put(".fi", "")
	}
	return r.String()
}
