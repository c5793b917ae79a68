package help

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

// job is one of the things that stompsh is for.
type job struct {
	title string
	// steps can be typed at the prompt, one job's after the other's.
	steps []string
	rows  []commandRow
	// onCommandLine says how to begin from the system's shell.
	onCommandLine string
}

// row is a label, and a text that is wrapped beside it.
type row struct{ label, text string }

func (r row) String() string {
	const margin = 14
	wrapped := render.Wrap(r.text, strings.Repeat(" ", margin))
	return fmt.Sprintf("%-*s%s\n", margin, r.label, wrapped[margin:])
}

// commandRow is a label, the commands or families that are listed beside it, and a remark after them.
type commandRow struct{ label, names, remark string }

var jobs = []job{{
	title: "Debug: try subscriptions by hand, and look into live systems",
	steps: []string{"SUBSCRIBE id:orders destination:/topic/orders.#", `send /topic/orders.new {"id": 42}`},
	rows: []commandRow{
		{label: "By hand", names: "subscribe, unsubscribe, subscriptions, request, reply, trace"},
		{label: "Messages", names: "messages, show, resend, answer, ack, nack, mute"},
		{label: "Live", names: "connect, status, why, queues, peek, tally, tap, move, proxy"},
	},
	onCommandLine: "Open the prompt, with -b URL for a live broker, or run status, why, peek, tap or proxy.",
}, {
	title: "Test: write smoke tests as scripts",
	steps: []string{"expect message --json id=42"},
	rows: []commandRow{
		{label: "Checks", names: "expect …, lint, diff"},
		{label: "Scripts", names: "save, source, set, for, defer", remark: "; stompsh test runs them"},
	},
	onCommandLine: "Write one with save at the prompt, and run it with test. To see some run: stompsh test builtin:smoke",
}, {
	title: "Teach: show how AMQP routes a message",
	steps: []string{"explain /topic/orders.new"},
	rows: []commandRow{
		{label: "Routing", names: "exchange …, queue …, bind, bindings, graph, watch"},
		{label: "Course", remark: "stompsh learn, from your system's shell"},
	},
	onCommandLine: "Take the course with learn, or draw a broker with explain, graph and watch.",
}}

// Jobs returns a paragraph on each of the things that stompsh is for, for the command line's help.
func Jobs() string {
	var paragraphs []string
	for _, j := range jobs {
		paragraphs = append(paragraphs, j.title+". "+j.onCommandLine)
	}
	return strings.Join(paragraphs, "\n\n")
}

var shellRow = commandRow{label: "Shell", names: "history, clear, variables", remark: "; STEP | COMMAND, STEP > FILE, !COMMAND"}

// overview is what help prints without a topic. With the prompts before and after it, it must fit 80 by 24.
func (o offer) overview() string {
	var page strings.Builder
	for _, j := range jobs {
		page.WriteString(j.title + "\n")
		for _, step := range j.steps {
			if first, _, _ := strings.Cut(step, " "); o.has(first) {
				page.WriteString("  " + o.withWildcard(step) + "\n")
			}
		}
		for _, r := range j.rows {
			page.WriteString(o.list("  ", r))
		}
		page.WriteString("\n")
	}
	page.WriteString(o.list("", shellRow))
	page.WriteString(row{"Topics:", strings.Join(Topics(), ", ")}.String())
	page.WriteString("help commands lists the commands, and help NAME explains a command or topic.\n")
	page.WriteString("Tab completes, Ctrl-R searches, Ctrl-D leaves.")
	return page.String()
}

// withWildcard puts the broker's own wildcard for any number of words in an example.
func (o offer) withWildcard(step string) string {
	if o.on == nil {
		return step
	}
	if server, known := o.on.Server(); known && server.AnyWords != nil {
		return strings.Replace(step, "#", server.AnyWords[0], 1)
	}
	return step
}

// list returns a row with those of its commands that are offered, or "" if that leaves it empty.
func (o offer) list(indent string, r commandRow) string {
	names := slices.DeleteFunc(strings.Split(r.names, ", "), func(name string) bool { return !o.has(name) })
	text := strings.Join(names, ", ") + r.remark
	if text == "" {
		return ""
	}
	return row{indent + r.label + ":", text}.String()
}

// index lists the frames, and the commands by their groups.
func (o offer) index() string {
	var page strings.Builder
	page.WriteString(row{"Frames", strings.Join(syntax.Verbs, " ")}.String())
	leftOut := 0
	for _, g := range o.table.Groups {
		offered := slices.DeleteFunc(slices.Clone(g.Entries), func(e *interp.Entry) bool { return !e.OfferedOn(o.on) })
		leftOut += len(g.Entries) - len(offered)
		if len(offered) > 0 {
			page.WriteString(row{g.Title, strings.Join(namesOf(offered), ", ")}.String())
		}
	}
	page.WriteString(row{"Short words", strings.Join(o.aliases(), " ")}.String())
	page.WriteString("\nhelp NAME explains one, or lists those that start with it.")
	if leftOut > 0 {
		fmt.Fprintf(&page, "\nThis leaves out %s that this broker cannot run; help NAME says why.", wording.Count(leftOut, "command"))
	}
	return page.String()
}

func (o offer) aliases() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.table.Aliases)), func(word string) bool { return !o.has(word) })
}

// namesOf returns the names of some commands. Those that share a first word have one name, such as "queue …".
func namesOf(entries []*interp.Entry) []string {
	var names []string
	for _, e := range entries {
		name := e.Name
		if first, _, inFamily := strings.Cut(name, " "); inFamily {
			name = first + " …"
		}
		if e.Closes == "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
