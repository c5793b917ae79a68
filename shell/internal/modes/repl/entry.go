package repl

import (
	"errors"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/console/editor"
	"stompsh/shell/internal/session/interp"
)

// This file reads an entry: all that is in the buffer when Enter is pressed. Like a script, it is checked whole before
// any of it runs. Nothing here touches the session, so the console may call it on any goroutine.

// entry is the parser's view of a buffer.
type entry struct {
	syntax.Draft
	// text is what was parsed, which lacks the prompts of a pasted transcript.
	text string
	// own is the length of the text before any |, > or !. What follows is not parsed as a step.
	own          int
	isTranscript bool
	table        *interp.Table
}

func (r *REPL) entryOf(typed string) entry {
	text := withoutPrompts(r.Env.Table, typed)
	own := r.cutOutlet(text)
	return entry{Draft: r.parser.Draft(text[:own]), text: text, own: own, isTranscript: text != typed, table: r.Env.Table}
}

// openSections counts the ends that its blocks still need. A block counts even if its first line has a mistake.
func (e entry) openSections() (open int) {
	for _, s := range e.Spans {
		if s.Kind == syntax.CommandName {
			open = max(0, open+sectionsOpened(e.table, e.text[s.Start:s.End]))
		}
	}
	return open
}

// sectionsOpened returns how many sections a command opens, or -1 if it closes one.
func sectionsOpened(table *interp.Table, name string) int {
	command := table.Find(name)
	switch {
	case command == nil:
		return 0
	case command.Closes != "":
		return -1
	}
	return len(command.Sections)
}

func (e entry) isUnfinished() bool {
	return e.Awaits != syntax.Nothing && e.strayWord() == "" || e.openSections() > 0
}

// strayWord returns the first word of a line such as "what {this", whose open quote or bracket belongs to no step.
func (e entry) strayWord() string {
	first, _, _ := strings.Cut(strings.TrimSpace(e.text), " ")
	if e.Awaits == syntax.Nothing || e.FromLog || strings.Contains(e.text, "\n") || e.table.StartsStep(first) {
		return ""
	}
	return first
}

// plan is an entry's steps, with each loop as one.
type plan struct {
	steps []interp.Step
	// parts holds, for each step, the text of every step in it, indented by its depth.
	parts [][]string
	// formats holds each step's -o, and outlet is that of the entry, which then has one step or, with !, none.
	formats []render.Format
	outlet  *syntax.Outlet
}

// plan checks the steps that are complete.
func (e entry) plan() (p plan, mistake *syntax.Error) {
	if p.outlet, mistake = e.checkOutlet(); mistake != nil {
		return plan{}, mistake
	}
	parsed := e.Steps
	if word := e.strayWord(); word != "" {
		parsed = []syntax.Step{{Words: []syntax.Word{syntax.Plain(word)}}}
	}
	var block interp.Typed
	var parts []string
	depth := 0
	for _, one := range parsed {
		st, format, err := e.load(one, depth)
		if err != nil {
			return plan{}, &syntax.Error{Err: err, Offset: one.Start}
		}
		opened := 0
		if st.Entry != nil {
			opened = sectionsOpened(e.table, st.Entry.Name)
		}
		if opened > 0 && slices.ContainsFunc(one.Words, endsInSemicolon) {
			return plan{}, &syntax.Error{Err: errOneLineLoop, Offset: one.Start}
		}
		parts = append(parts, indented(one.Text, depth+min(0, opened)))
		depth += opened
		whole, err := block.Add(st)
		if err != nil {
			return plan{}, &syntax.Error{Err: err, Offset: one.Start}
		}
		if whole != nil {
			p.steps, p.parts = append(p.steps, *whole), append(p.parts, parts)
			p.formats = append(p.formats, format)
			parts = nil
		}
	}
	return p, e.Mistake
}

// load checks one step. Outside a loop it may have a format.
func (e entry) load(one syntax.Step, depth int) (_ interp.Step, format render.Format, err error) {
	if depth == 0 {
		if one, format, err = e.withoutFormat(one); err != nil {
			return interp.Step{}, "", err
		}
	}
	st, err := e.table.NewLoader().Check(one, "")
	if err == nil && (e.FromLog || e.isTranscript) {
		err = st.MarkAsFromLog()
	}
	if err == nil && format != "" && st.Entry.Sections != nil {
		err = errors.New("a block takes no -o")
	}
	return st, format, err
}

var errOneLineLoop = errors.New("a semicolon does not end a step; give each step, and end, a line of its own, or quote the word")

func endsInSemicolon(word syntax.Word) bool {
	last := len(word) - 1
	return last >= 0 && !word[last].Quoted && strings.HasSuffix(word[last].Text, ";")
}

// indented relies on the parser, which takes a step's indentation off its later lines again.
func indented(step string, depth int) string {
	margin := strings.Repeat("  ", max(0, depth))
	return margin + strings.ReplaceAll(step, "\n", "\n"+margin)
}

var errUnfinished = errors.New("the input ended within a step or a block, which was dropped")

// check says what Enter is to do. A mistake in one finished line is left to be printed, as in any shell,
// or the lines that have been typed ahead would be added to it.
func (r *REPL) check(typed string) editor.Verdict {
	if r.open.goesOnIn(typed) {
		return editor.Verdict{Unfinished: true}
	}
	r.open = openStep{}
	e := r.entryOf(typed)
	verdict := editor.Verdict{Unfinished: e.isUnfinished()}
	if !verdict.Unfinished && isOneLine(typed) {
		return verdict
	}
	if _, mistake := e.plan(); mistake != nil {
		verdict.Mistake = &editor.Mistake{
			Offset: offsetAsTyped(typed, e.text, mistake.Offset),
			Text:   r.Env.Secrets.Text(fail.Describe(mistake).Text),
		}
	} else if e.text == typed && e.own == len(typed) {
		r.open = openStep{text: typed, parser: e.After}
	}
	return verdict
}

// openStep is a text without a mistake, and the parser at its end. A paste that the terminal has not marked
// has an Enter after each line, so to read all of it at each would take time in proportion to its square.
type openStep struct {
	text   string
	parser syntax.Parser
}

// goesOnIn reports whether a text only adds a line that leaves the step open. If not, the openStep is of no more use.
func (o *openStep) goesOnIn(typed string) bool {
	added, isLonger := strings.CutPrefix(typed, o.text)
	line, isNextLine := strings.CutPrefix(added, "\n")
	if !o.parser.Open() || !isLonger || !isNextLine || strings.Contains(line, "\n") {
		return false
	}
	mayHaveOutlet := o.parser.Verb() == "" && strings.ContainsAny(line, "|>")
	if mayHaveOutlet || strings.HasPrefix(line, "...") {
		return false
	}
	o.text = typed
	steps, err := o.parser.Line(line)
	return err == nil && len(steps) == 0 && o.parser.Open()
}

// isOneLine is also true of a pasted line with its line break.
func isOneLine(text string) bool { return !strings.Contains(strings.TrimSpace(text), "\n") }
