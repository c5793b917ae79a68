package shell

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"stompsh/shell/internal/render"
	"stompsh/shell/internal/spelling"
	"stompsh/shell/internal/syntax"
)

//go:embed topics/*.txt
var topicFiles embed.FS

func topics() (names []string) {
	files, _ := topicFiles.ReadDir("topics") // it is compiled in
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".txt"))
	}
	return names
}

func helpPage(topic string) (string, error) {
	if slices.Contains(syntax.Verbs, topic) {
		topic = "frames"
	}
	if page, err := topicFiles.ReadFile("topics/" + topic + ".txt"); err == nil {
		return string(page), nil
	}
	if e := findEntry(topic); e != nil {
		return e.help(), nil
	}
	if topic == "" {
		return overview(), nil
	}
	var grid [][]string
	for _, second := range nextWords(topic + " ") {
		grid = append(grid, []string{topic + " " + second, findEntry(topic + " " + second).Summary})
	}
	if grid == nil {
		return "", usage("there is no help on %q%s", topic, cmp.Or(spelling.DidYouMean(topic, append(topics(), nextWords("")...)), "; help lists what there is"))
	}
	return strings.Join(render.Columns(grid), "\n"), nil
}

// overview fits one screen.
func overview() string {
	var page strings.Builder
	page.WriteString("Try:\n  subscribe /topic/orders.#\n  send /topic/orders.new {\"id\": 42}\n  subscriptions\n\n")
	section := func(title, text string) {
		const margin = 14
		fmt.Fprintf(&page, "%-*s%s\n", margin, title, render.Wrap(text, strings.Repeat(" ", margin))[margin:])
	}
	section("Frames", strings.Join(syntax.Verbs, " "))
	for _, g := range groups() {
		var names []string
		for _, e := range g.entries {
			first, second, _ := strings.Cut(e.Name, " ")
			if last := len(names) - 1; last >= 0 && strings.HasPrefix(names[last], first+" ") {
				names[last] += "|" + second
			} else {
				names = append(names, e.Name)
			}
		}
		section(g.title, strings.Join(names, ", "))
	}
	section("Topics", strings.Join(topics(), ", "))
	page.WriteString("\nhelp NAME explains one. Tab completes, Ctrl-R searches, Ctrl-D leaves.")
	return page.String()
}

func (e *entry) help() string {
	sections := []string{e.Usage(), render.Wrap(e.Summary+". "+e.Detail, "  ")}
	var flags []string
	for _, f := range e.Flags {
		const margin = 22
		text := render.Wrap(f.Help+unless(!f.CommandLine, " (command line only)"), strings.Repeat(" ", margin))
		if label := "  " + f.FlagUsage() + "  "; len(label) <= margin {
			flags = append(flags, label+text[len(label):])
		} else {
			flags = append(flags, strings.TrimRight(label, " ")+"\n"+text)
		}
	}
	if flags != nil {
		sections = append(sections, strings.Join(flags, "\n"))
	}
	if e.Examples != nil {
		sections = append(sections, "Example:\n  "+strings.Join(e.Examples, "\n  "))
	}
	return strings.Join(sections, "\n\n")
}

// helpCommand is stompsh help, which knows the topics and the script-only commands too.
func (a *app) helpCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "help [TOPIC]", Short: "Explain a command, or a topic such as destinations or acks", Long: "Explain a command, or one of: " + strings.Join(topics(), ", ") + ".", GroupID: aboutGroup, ValidArgs: topics()}
	cmd.RunE = a.action(func(_ context.Context, args []string) error {
		topic := strings.Join(args, " ")
		if found, rest, err := cmd.Root().Find(args); err == nil && len(rest) == 0 && !slices.Contains(topics(), topic) {
			return found.Help()
		}
		page, err := helpPage(topic)
		if err == nil {
			_, err = fmt.Fprintln(a.Stdout, strings.TrimRight(page, "\n"))
		}
		return err
	})
	return cmd
}
