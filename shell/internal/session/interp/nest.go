package interp

import (
	"errors"
	"fmt"

	"stompsh/shell/internal/lang/syntax"
)

// maxBlockDepth limits how deeply blocks nest, and with that the stack.
const maxBlockDepth = 64

// nest turns a list of steps into a tree, by moving each block's steps into the step that opens it.
func nest(flat []Step) ([]Step, error) {
	tree := flat[:0] // The tree never overtakes the list, so it can reuse its memory.
	for len(flat) > 0 {
		if e := flat[0].Entry; e != nil && e.Closes != "" {
			err := fmt.Errorf("%s belongs to %s, and none is open", e.Name, e.Closes)
			return nil, &syntax.Error{Pos: flat[0].Pos, Err: err}
		}
		st, rest, err := cutStep(flat, 0)
		if err != nil {
			return nil, err
		}
		tree = append(tree, st)
		flat = rest
	}
	return tree, nil
}

// cutStep returns the first step with its whole block, and the steps after that. depth counts the blocks around it.
func cutStep(flat []Step, depth int) (Step, []Step, error) {
	st, rest := flat[0], flat[1:]
	if st.Entry == nil || st.Entry.Sections == nil {
		return st, rest, nil
	}
	if depth == maxBlockDepth {
		err := fmt.Errorf("blocks are nested deeper than the limit of %d", maxBlockDepth)
		return st, nil, &syntax.Error{Pos: st.Pos, Err: err}
	}
	for _, closer := range st.Entry.Sections {
		section, after, err := cutSection(rest, st.Pos, closer, depth+1)
		if err != nil {
			return st, nil, err
		}
		st.Sections = append(st.Sections, section)
		rest = after
	}
	return st, rest, nil
}

// cutSection returns the steps up to the closing word, and the steps after it. Errors point at the block's opening.
func cutSection(flat []Step, opening syntax.Pos, closer string, depth int) (Section, []Step, error) {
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
		st, rest, err := cutStep(flat, depth)
		if err != nil {
			return section, nil, err
		}
		section.Steps = append(section.Steps, st)
		flat = rest
	}
	return section, nil, &syntax.Error{Pos: opening, Err: fmt.Errorf("this block has no %s", closer)}
}

var errTooManySteps = fmt.Errorf("with its loops and what it sources, the script has more than the limit of %d steps", syntax.MaxSteps)

var errRefusalOfLoop = errors.New("a refusal would end the loop, and leave its other cases untried; put expect error before the end")

var errRefusalOfBlock = errors.New("expect error is about one step, and not a block; put it before the end")

// checkBlock refuses a block that is empty, has a test where none can be, or does not fit its table.
func checkBlock(st *Step, steps []Step) error {
	var err error
	switch {
	case len(steps) == 0 && st.Has(Loops):
		err = errors.New("this loop has no step before its end")
	case len(steps) == 0 && st.Has(Tests|Retries):
		err = fmt.Errorf("this %s has no step before its end", st.Entry.Name)
	case st.Has(Tests|Retries) && st.Holds(Tests):
		err = fmt.Errorf("%w, so this %s needs its end before the next test", errTestInBlock, st.Entry.Name)
	case st.Has(Tests|Retries) && steps[0].Has(CatchesRefusal):
		return &syntax.Error{Pos: steps[0].Pos, Err: errors.New("expect error is about the step before it, and its block has none")}
	default:
		return checkColumns(st, steps)
	}
	return &syntax.Error{Pos: st.Pos, Err: err}
}

// countSteps returns how many steps will run, as far as that is known beforehand, and refuses too many.
func countSteps(steps []Step) (total int, _ error) {
	for i := range steps {
		st := steps[i].Undeferred()
		if i > 0 && st.Has(CatchesRefusal) && steps[i-1].Has(Loops) {
			return 0, &syntax.Error{Pos: st.Pos, Err: errRefusalOfLoop}
		}
		if i > 0 && st.Has(CatchesRefusal) && steps[i-1].Has(Tests|Retries) {
			return 0, &syntax.Error{Pos: st.Pos, Err: errRefusalOfBlock}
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
			if err := checkBlock(st, section.Steps); err != nil {
				return 0, err
			}
			total += inner * max(1, len(st.Cases))
		}
		if total > syntax.MaxSteps {
			return 0, &syntax.Error{Pos: st.Pos, Err: errTooManySteps}
		}
	}
	return total, nil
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
