package interp

import (
	"errors"
	"fmt"
	"path/filepath"

	"stompsh/shell/internal/cases"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/schema"
	"stompsh/shell/internal/syntax"
)

// Script is a file of steps that has been checked.
type Script struct {
	Steps []Step
	// Closing holds the comments after the last step.
	Closing []string
	// total counts its steps, with those in sourced files, and those in a loop once for each case.
	total  int
	traits Trait
}

// Has reports whether any of its steps has one of the traits, in a block or a sourced file too.
func (s *Script) Has(traits Trait) bool { return s.traits&traits != 0 }

// Step is a node of a script's tree. It has been checked against the command table.
type Step struct {
	syntax.Step
	// Entry and Call are nil for a frame.
	Entry *Entry
	Call  *command.Call
	// Sections are the parts of the block that it opens, one for each of Entry.Sections.
	Sections []Section
	// Sourced is the file that it sources, if that was known before running.
	Sourced *Script
	// Later is the step that a defer step puts off.
	Later *Step
	Loaded
	// dir is where the files that it names are found.
	dir string
	// locals are variables that it takes with it, to run outside the block where it was met.
	locals map[string]string
	// deferredIn names the cases of the loops in which it was deferred.
	deferredIn []string
}

// Loaded holds what Entry.Load has read.
type Loaded struct {
	Cases  []cases.Case
	Schema *schema.Schema
}

// With returns the step with local variables of its own, or the step itself if there are none.
func (st *Step) With(locals map[string]string) *Step {
	if len(locals) == 0 {
		return st
	}
	bound := *st
	bound.locals = locals
	return &bound
}

// Undeferred returns the step that a defer step puts off, or else the step itself.
func (st *Step) Undeferred() *Step {
	if st.Later != nil {
		return st.Later
	}
	return st
}

// Typed gathers steps that are given one at a time into whole blocks.
type Typed struct {
	flat []Step
	// open counts the sections that have yet to end.
	open int
}

// Open reports whether a block is half written.
func (t *Typed) Open() bool { return t.open > 0 }

// Add returns the step or the block that st completes, or nil.
func (t *Typed) Add(st Step) (*Step, error) {
	t.flat = append(t.flat, st)
	if st.Entry != nil {
		t.open += len(st.Entry.Sections)
		if st.Entry.Closes != "" {
			t.open--
		}
	}
	if t.Open() {
		return nil, nil
	}
	tree, err := nest(t.flat)
	*t = Typed{}
	if err == nil {
		_, err = countSteps(tree)
	}
	if err != nil {
		return nil, err
	}
	return &tree[0], nil
}

var errTooManySteps = fmt.Errorf("with its loops and what it sources, the script has more than the limit of %d steps", syntax.MaxSteps)

var errRefusalOfLoop = errors.New("a refusal would end the loop, and leave its other cases untried; put expect error before the end")

func (st *Step) isLoop() bool { return st.Sections != nil && st.Has(RunsOthers) }

// countSteps returns how many steps will run, as far as that is known beforehand, and refuses too many.
func countSteps(steps []Step) (total int, _ error) {
	for i := range steps {
		st := steps[i].Undeferred()
		if i > 0 && st.Has(CatchesRefusal) && steps[i-1].isLoop() {
			return 0, &syntax.Error{Pos: st.Pos, Err: errRefusalOfLoop}
		}
		total++
		if st.Sourced != nil {
			total += st.Sourced.total
		}
		for _, section := range st.Sections {
			inner, err := countSteps(section.Steps)
			if err != nil {
				return 0, err
			}
			if inner == 0 && st.isLoop() {
				return 0, &syntax.Error{Pos: st.Pos, Err: errors.New("this loop has no step before its end")}
			}
			total += inner * max(1, len(st.Cases))
		}
		if total > syntax.MaxSteps {
			return 0, &syntax.Error{Pos: st.Pos, Err: errTooManySteps}
		}
	}
	return total, nil
}

// Section is a run of steps inside a block.
type Section struct {
	Steps []Step
	// Closing holds the comments above the word that ends it.
	Closing []string
}

// Has reports whether the step's command has any of the traits.
func (st *Step) Has(traits Trait) bool { return st.Entry.Has(traits) }

// Path finds a file that the step names. A relative name starts from the step's script.
func (st *Step) Path(name string) string {
	if filepath.IsAbs(name) || st.dir == "" {
		return name
	}
	return filepath.Join(st.dir, name)
}

// nest turns a list of steps into a tree, by moving each block's steps into the step that opens it.
func nest(flat []Step) ([]Step, error) {
	tree := flat[:0] // The tree never overtakes the list, so it can reuse its memory.
	for len(flat) > 0 {
		if e := flat[0].Entry; e != nil && e.Closes != "" {
			err := fmt.Errorf("%s belongs to %s, and none is open", e.Name, e.Closes)
			return nil, &syntax.Error{Pos: flat[0].Pos, Err: err}
		}
		st, rest, err := cutStep(flat)
		if err != nil {
			return nil, err
		}
		tree = append(tree, st)
		flat = rest
	}
	return tree, nil
}

// cutStep returns the first step with its whole block, and the steps after that.
func cutStep(flat []Step) (Step, []Step, error) {
	st, rest := flat[0], flat[1:]
	if st.Entry == nil {
		return st, rest, nil
	}
	for _, closer := range st.Entry.Sections {
		section, after, err := cutSection(rest, st.Pos, closer)
		if err != nil {
			return st, nil, err
		}
		st.Sections = append(st.Sections, section)
		rest = after
	}
	return st, rest, nil
}

// cutSection returns the steps up to the closing word, and the steps after it. Errors point at the block's opening.
func cutSection(flat []Step, opening syntax.Pos, closer string) (Section, []Step, error) {
	var section Section
	for len(flat) > 0 {
		next := flat[0]
		if next.Entry != nil && next.Entry.Name == closer {
			section.Closing = next.Comments
			return section, flat[1:], nil
		}
		if next.Has(TopLevel) || next.Entry != nil && next.Entry.Closes != "" {
			err := fmt.Errorf("this block needs its %s before the %s on line %d", closer, next.Entry.Name, next.Pos.Line)
			return section, nil, &syntax.Error{Pos: opening, Err: err}
		}
		st, rest, err := cutStep(flat)
		if err != nil {
			return section, nil, err
		}
		section.Steps = append(section.Steps, st)
		flat = rest
	}
	return section, nil, &syntax.Error{Pos: opening, Err: fmt.Errorf("this block has no %s", closer)}
}
