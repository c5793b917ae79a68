// Package help writes the help pages, from the command table and from the files in topics.
package help

import (
	"cmp"
	"embed"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

//go:embed topics/*.txt
var topicFiles embed.FS

// indexTopic names the one topic that is written from the table, and not read from a file.
const indexTopic = "commands"

// topicsByTerm leads from the words of the field to the pages that explain them.
var topicsByTerm = map[string]string{
	"prefetch":     "acks",
	"routing":      "exchanges",
	"routing key":  "exchanges",
	"binding":      "exchanges",
	"ttl":          "queues",
	"dead letters": "queues",
	"course":       "learn",
	"lessons":      "learn",
	"publish":      "send",
	"consume":      "subscribe",
	"get":          "peek",
}

// Topics returns the names of the pages that are not about one command, in alphabetical order.
func Topics() []string {
	files, _ := topicFiles.ReadDir("topics") // The folder is compiled in.
	names := []string{indexTopic}
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".txt"))
	}
	slices.Sort(names)
	return names
}

// Page returns the help on a topic, a frame's verb, a command or a family of commands. For "" it returns
// the overview. For anything else it returns a usage error, which suggests a close name if there is one.
func Page(table *interp.Table, topic string) (string, error) {
	switch {
	case topic == "":
		return overview(), nil
	case topic == indexTopic:
		return index(table), nil
	case slices.Contains(syntax.Verbs, topic):
		topic = "frames"
	}
	topic = cmp.Or(topicsByTerm[topic], topic)
	if page, err := topicFiles.ReadFile("topics/" + topic + ".txt"); err == nil {
		return string(page), nil
	}
	if e := table.Find(topic); e != nil {
		// A command such as proxy is also the first word of others.
		return strings.TrimRight(commandPage(e)+"\n\n"+familyPage(table, topic), "\n"), nil
	}
	if page := familyPage(table, topic); page != "" {
		return page, nil
	}
	known := append(Topics(), table.NextWords("")...)
	hint := cmp.Or(wording.DidYouMean(topic, known), "; help commands lists what there is")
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

func commandPage(e *interp.Entry) string {
	sections := []string{e.Usage(), render.Wrap(e.Summary+". "+e.Detail, "  ")}
	var flags []string
	for _, f := range e.Flags {
		const margin = 22
		text := render.Wrap(f.Help+wording.If(f.CommandLine, " (command line only)"), strings.Repeat(" ", margin))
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
