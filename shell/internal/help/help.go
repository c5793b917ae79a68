// Package help writes the help pages, from the command table and from the files in topics.
package help

import (
	"cmp"
	"embed"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/phrase"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/spelling"
	"stompsh/shell/internal/syntax"
)

//go:embed topics/*.txt
var topicFiles embed.FS

// Topics returns the names of the pages that are not about one command, in alphabetical order.
func Topics() []string {
	files, _ := topicFiles.ReadDir("topics") // The folder is compiled in.
	var names []string
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".txt"))
	}
	return names
}

// Page returns the help on a topic, a frame's verb, a command or a family of commands. For "" it returns
// the overview. For anything else it returns a usage error, which suggests a close name if there is one.
func Page(table *interp.Table, topic string) (string, error) {
	if slices.Contains(syntax.Verbs, topic) {
		topic = "frames"
	}
	topic = cmp.Or(topicsByTerm[topic], topic)
	if page, err := topicFiles.ReadFile("topics/" + topic + ".txt"); err == nil {
		return string(page), nil
	}
	if e := table.Find(topic); e != nil {
		return commandPage(e), nil
	}
	if topic == "" {
		return overview(table), nil
	}
	if page := familyPage(table, topic); page != "" {
		return page, nil
	}
	known := append(Topics(), table.NextWords("")...)
	hint := cmp.Or(spelling.DidYouMean(topic, known), "; help lists what there is")
	return "", fail.Usage("there is no help on %q%s", topic, hint)
}

// familyPage lists the commands that start with a word, such as queue. It returns "" if there are none.
func familyPage(table *interp.Table, first string) string {
	var grid [][]string
	for _, second := range table.NextWords(first + " ") {
		name := first + " " + second
		grid = append(grid, []string{name, table.Find(name).Summary})
	}
	if grid == nil {
		return ""
	}
	return strings.Join(render.Columns(grid), "\n")
}

// overview lists the frames, commands and topics. It must fit one screen.
func overview(table *interp.Table) string {
	var page strings.Builder
	page.WriteString("Try:\n  subscribe /topic/orders.#\n  send /topic/orders.new {\"id\": 42}\n  subscriptions\n\n")
	section := func(title, text string) {
		const margin = 14
		fmt.Fprintf(&page, "%-*s%s\n", margin, title, render.Wrap(text, strings.Repeat(" ", margin))[margin:])
	}
	section("Frames", strings.Join(syntax.Verbs, " "))
	for _, g := range table.Groups {
		var names []string
		for _, e := range g.Entries {
			name := e.Name
			if first, _, inFamily := strings.Cut(name, " "); inFamily {
				name = first + " …"
			}
			if e.Closes == "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		section(g.Title, strings.Join(names, ", "))
	}
	section("Topics", strings.Join(Topics(), ", "))
	page.WriteString("\nhelp NAME explains one. Tab completes, Ctrl-R searches, Ctrl-D leaves.")
	return page.String()
}

func commandPage(e *interp.Entry) string {
	sections := []string{e.Usage(), render.Wrap(e.Summary+". "+e.Detail, "  ")}
	var flags []string
	for _, f := range e.Flags {
		const margin = 22
		text := render.Wrap(f.Help+phrase.If(f.CommandLine, " (command line only)"), strings.Repeat(" ", margin))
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

// topicsByTerm leads from the words of the field to the topics that explain them.
var topicsByTerm = map[string]string{
	"prefetch": "acks", "routing key": "exchanges", "routing": "exchanges", "binding": "exchanges", "ttl": "queues", "dead letters": "queues",
	"course": "learn", "lessons": "learn", "publish": "send", "consume": "subscribe", "get": "peek",
}
