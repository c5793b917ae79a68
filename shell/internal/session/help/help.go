// Package help writes the help pages, from the command table and from the files in topics.
package help

import (
	"cmp"
	"embed"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/connect/target"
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
// It lists only the commands that are offered on a broker, or all of them if that is nil.
func Page(table *interp.Table, on *target.Target, topic string) (string, error) {
	o := offer{table, on}
	switch {
	case topic == "":
		return o.overview(), nil
	case topic == indexTopic:
		return o.index(), nil
	case slices.Contains(syntax.Verbs, topic):
		topic = "frames"
	}
	topic = cmp.Or(topicsByTerm[topic], topic)
	if page, err := topicFiles.ReadFile("topics/" + topic + ".txt"); err == nil {
		return string(page) + o.namesake(topic), nil
	}
	if e := table.Find(topic); e != nil {
		// A command such as proxy is also the first word of others.
		return strings.TrimRight(o.commandPage(e)+"\n\n"+o.familyPage(topic), "\n"), nil
	}
	if page := o.familyPage(topic); page != "" {
		return page, nil
	}
	known := append(Topics(), table.NextWords("")...)
	hint := cmp.Or(wording.DidYouMean(topic, known), "; help commands lists what there is")
	return "", fail.Usage("there is no help on %q%s", topic, hint)
}

// offer is the commands of a table, as far as one broker can carry them out.
type offer struct {
	table *interp.Table
	// on is nil for any broker.
	on *target.Target
}

// has reports whether the command of that name is offered, or any of a family such as "queue …".
func (o offer) has(name string) bool {
	family, isFamily := strings.CutSuffix(name, "…")
	if !isFamily {
		return o.table.Find(name).OfferedOn(o.on)
	}
	return slices.ContainsFunc(o.table.NextWords(family), func(second string) bool { return o.has(family + second) })
}

// unavailable returns a paragraph on why some commands are not offered.
func (o offer) unavailable(what string, why error) string {
	return render.Wrap(fmt.Sprintf("%s is not available on %s: %v.", what, o.on.Label, why), "")
}

// namesake returns what a topic's page must add about the command of the same name, such as queues.
func (o offer) namesake(topic string) string {
	e := o.table.Find(topic)
	if e.OfferedOn(o.on) {
		return ""
	}
	return "\n" + o.unavailable("The command "+e.Name, e.WhyNotOn(o.on))
}

// familyPage lists the commands that start with a word, such as queue. It returns "" if there are none.
// If none of them is offered it lists them all, and says why.
func (o offer) familyPage(first string) string {
	anyOffered := o.has(first + " …")
	var grid [][]string
	var why error
	for _, second := range o.table.NextWords(first + " ") {
		e := o.table.Find(first + " " + second)
		if e.OfferedOn(o.on) || !anyOffered {
			grid = append(grid, []string{e.Name, e.Summary})
			why = cmp.Or(why, e.WhyNotOn(o.on))
		}
	}
	page := strings.Join(render.Columns(grid), "\n")
	if why != nil {
		page += "\n\n" + o.unavailable(first+" …", why)
	}
	return page
}

func (o offer) commandPage(e *interp.Entry) string {
	about := e.Summary + ". " + e.Detail
	if aliases := o.table.AliasesOf(e); aliases != nil {
		about = strings.TrimSpace(about) + " You can also type " + strings.Join(aliases, " or ") + "."
	}
	sections := []string{e.Usage(), render.Wrap(about, "  ")}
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
	// It comes last, so that it stays on the screen below a long page.
	if why := e.WhyNotOn(o.on); why != nil {
		sections = append(sections, o.unavailable(e.Name, why))
	}
	return strings.Join(sections, "\n\n")
}
