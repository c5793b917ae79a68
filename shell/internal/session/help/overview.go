package help

import (
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
)

// job is one of the things that stompsh is for.
type job struct {
	title string
	// steps can be typed at the prompt, one job's after the other's.
	steps []string
	rows  []row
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

var jobs = []job{{
	title: "Debug: try subscriptions by hand, and look into live systems",
	steps: []string{"subscribe /topic/orders.#", `send /topic/orders.new {"id": 42}`},
	rows: []row{
		{"By hand", "subscriptions, show, ack, nack, request, reply, trace"},
		{"Live", "connect, status, why, queues, peek, tally, tap, move, proxy"},
	},
	onCommandLine: "Open the prompt, with -b URL for a live broker, or run status, why, peek, tap or proxy.",
}, {
	title: "Test: write smoke tests as scripts",
	steps: []string{"expect message --json id=42"},
	rows: []row{
		{"Checks", "expect …, lint, diff"},
		{"Scripts", "save, source, set, for, defer; stompsh test runs them"},
	},
	onCommandLine: "Write one with save at the prompt, and run it with test. To see some run: stompsh test builtin:smoke",
}, {
	title: "Teach: show how AMQP routes a message",
	steps: []string{"explain /topic/orders.new"},
	rows: []row{
		{"Routing", "exchange …, queue …, bind, graph, watch"},
		{"Course", "stompsh learn, from your system's shell"},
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

// overview is what help prints without a topic. It must fit one screen.
func overview() string {
	var page strings.Builder
	for _, j := range jobs {
		page.WriteString(j.title + "\n")
		for _, step := range j.steps {
			page.WriteString("  " + step + "\n")
		}
		for _, r := range j.rows {
			page.WriteString(row{"  " + r.label + ":", r.text}.String())
		}
		page.WriteString("\n")
	}
	page.WriteString(row{"Topics:", strings.Join(Topics(), ", ")}.String())
	page.WriteString("help commands lists every command, and help NAME explains a command or topic.\n")
	page.WriteString("Tab completes, Ctrl-R searches, Ctrl-D leaves.")
	return page.String()
}

// index lists the frames, and the commands by their groups.
func index(table *interp.Table) string {
	var page strings.Builder
	page.WriteString(row{"Frames", strings.Join(syntax.Verbs, " ")}.String())
	for _, g := range table.Groups {
		page.WriteString(row{g.Title, strings.Join(namesIn(g), ", ")}.String())
	}
	page.WriteString("\nhelp NAME explains one, or lists those that start with it.")
	return page.String()
}

// namesIn returns a group's commands. Those that share a first word have one name, such as "queue …".
func namesIn(g interp.Group) []string {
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
	return names
}
