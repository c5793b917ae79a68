package interp

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/text/secret"
)

// This file finds and runs the parts of a script that have a result of their own.

// Test is a test block, or a row of a table that is in no test, retry or sourced file, and holds no test itself.
type Test struct {
	// Name depends only on the script and its tables, so it is the same whether the test is listed or run.
	Name string
	// Pos is where the block or the row starts.
	Pos syntax.Pos
	// Unread is true if it stands for the rows of a table whose name has a variable.
	Unread bool
}

// Judge takes the results of a script's tests. In a session without one, the first failure ends the script.
type Judge interface {
	// Begin reports whether a test is to run.
	Begin(Test) bool
	// End takes its result.
	End(Test, error)
	// Unreached is told of each test that the script has ended before.
	Unreached(Test)
	// GoesOn reports whether the script may go on after a failed test.
	GoesOn() bool
}

// Tests lists the script's tests, as far as they are known before it runs.
func (s *Script) Tests() (all []Test) {
	place{}.eachTest(s.Steps, func(t Test) { all = append(all, t) })
	return all
}

// place is what surrounds a step, as far as that decides whether it is a test, and of what name.
type place struct {
	loops   []*loop
	sourced bool
}

func (s *Session) place() place { return place{s.loops, s.depth > 0} }

// rowsAreTests reports whether each pass of a loop is a test.
func (p place) rowsAreTests(st *Step) bool {
	return !p.sourced && st.Call.Has("file") && !st.Holds(Tests)
}

func (p place) eachTest(steps []Step, visit func(Test)) {
	for i := range steps {
		switch st := &steps[i]; {
		case st.Has(Tests):
			visit(p.blockTest(st))
		case st.Sourced != nil && st.Sourced.Has(Tests):
			place{p.loops, true}.eachTest(st.Sourced.Steps, visit)
		case st.Has(Loops) && st.Cases != nil:
			name, _ := st.Call.Literal("NAME")
			p.eachTestOfLoop(st, &loop{name: name, cases: st.Cases}, visit)
		case st.Has(Loops) && (p.rowsAreTests(st) || st.Holds(Tests)):
			visit(Test{Name: p.named("the rows of "+st.Call.Words("file")[0].String(), nil), Pos: st.Pos, Unread: true})
		}
	}
}

// eachTestOfLoop moves a loop on from the case that it is at to its end.
func (p place) eachTestOfLoop(st *Step, l *loop, visit func(Test)) {
	inner := place{append(slices.Clip(p.loops), l), p.sourced}
	byRow := p.rowsAreTests(st)
	for ; l.at < len(l.cases); l.at++ {
		if byRow {
			visit(inner.rowTest())
		} else {
			inner.eachTest(st.Sections[0].Steps, visit)
		}
	}
}

// rowTest returns the test that the innermost loop is at.
func (p place) rowTest() Test {
	l := p.loops[len(p.loops)-1]
	return Test{Name: p.named(l.caseName(), []*loop{l}), Pos: l.cases[l.at].Pos}
}

// blockTest fills in the variables of loops in a block's name. Any other stays as it is written.
func (p place) blockTest(st *Step) Test {
	var used []*loop
	lookup := func(variable string) (string, error) {
		family, field, _ := strings.Cut(variable, ".")
		for _, l := range slices.Backward(p.loops) {
			if l.name != family {
				continue
			}
			c := l.cases[l.at]
			if field == "" {
				used = append(used, l)
				return l.caseName(), nil
			}
			if value, err := fieldOf(c.Value, family, field, c.fromCSV); err == nil && c.Pos.File != "" {
				used = append(used, l)
				return secret.HideNamed(field, value), nil
			}
			break
		}
		return "${" + variable + "}", nil
	}
	var words []string
	for _, word := range st.Call.Words("NAME") {
		text, _ := word.Expand(lookup) // The lookup never fails.
		words = append(words, text)
	}
	return Test{Name: p.named(strings.Join(words, " "), used), Pos: st.Pos}
}

// named puts before a test's own name the cases of the loops around it, but for those that the name tells already.
func (p place) named(own string, told []*loop) string {
	var parts []string
	for _, l := range p.loops {
		if !slices.Contains(told, l) {
			parts = append(parts, l.caseName())
		}
	}
	return strings.Join(strings.Fields(strings.Join(append(parts, own), "/")), " ")
}

// caseName is the current case's word or its name field, or else the row's place.
func (l *loop) caseName() string {
	c := l.cases[l.at]
	switch {
	case c.Pos.File == "":
		return l.masked(c.label())
	case c.name() != "":
		return c.name()
	}
	return fmt.Sprint(filepath.Base(c.Pos.File), ":", c.Pos.Line)
}

var errTestInBlock = errors.New("a test cannot stand inside another test or a retry")

// RunTest runs a test block. At its end, its deferred steps run, and the subscriptions and transactions that it began end.
func (s *Session) RunTest(ctx context.Context, call *Call) error {
	if s.inTest || s.retries > 0 {
		return fail.AsUsage(errTestInBlock)
	}
	defer s.onConnectionOf(ctx, call)()
	steps := call.step.Sections[0].Steps
	return s.judged(ctx, s.place().blockTest(call.step), func() error {
		before := s.footing()
		s.inTestBlock = true
		defer func() { s.inTestBlock = false }()
		failed := false
		err := s.AsFile(ctx, func() error {
			err := s.passRunner()(ctx, steps)
			if s.Judge != nil && errors.Is(err, fail.ErrExit) && !fail.Is[fail.Skipped](err) {
				err = fail.At(call.step.Pos, fail.Usage("exit in a test would leave the other tests unrun; to skip this one, use require"))
			}
			if failed = s.mayGoOn(ctx, err); failed {
				s.awaitLate(ctx, before, steps)
			}
			return err
		})
		if failed || s.mayGoOn(ctx, err) {
			s.recoverFrom(ctx, err, before, steps)
		} else if err == nil || fail.Is[fail.Skipped](err) || s.Ask != nil && s.isSound(ctx) { // The prompt goes on after a failure.
			s.returnTo(ctx, before)
		}
		return err
	}, true)
}

// runRow runs the row that the innermost loop is at. One that passes leaves all as it would without a judge.
func (s *Session) runRow(ctx context.Context, steps []Step) error {
	return s.judged(ctx, s.place().rowTest(), func() error {
		before := s.footing()
		err := s.RunSteps(ctx, steps)
		if s.mayGoOn(ctx, err) {
			s.awaitLate(ctx, before, steps)
			s.recoverFrom(ctx, err, before, steps)
		}
		return err
	}, false)
}

// judged gives a test's result to the judge. If a failure ends the script all the same, the error is a fail.Reported.
// skipsAlone says that a require step in it skips nothing else.
func (s *Session) judged(ctx context.Context, test Test, run func() error, skipsAlone bool) error {
	s.testsMet++
	if s.Judge != nil && !s.Judge.Begin(test) {
		return nil
	}
	s.inTest = true
	err := s.withOutputOf(s.services, run())
	s.inTest = false
	if s.Judge != nil {
		s.Judge.End(test, err)
	}
	switch {
	case skipsAlone && fail.Is[fail.Skipped](err):
		return nil
	case s.Judge == nil || !isFailure(err):
		return err
	case s.mayGoOn(ctx, err):
		return nil
	}
	return fail.Reported(fail.StatusOf(err))
}

// mayGoOn reports whether err is a test's failure after which the other tests can still run.
func (s *Session) mayGoOn(ctx context.Context, err error) bool {
	if !isFailure(err) || s.Judge == nil || !s.Judge.GoesOn() || !s.isSound(ctx) {
		return false
	}
	// An error that is no answer may be of a broker that no other test would reach either.
	return !isUnanswered(err) || s.Hub.Current.Open(ctx) == nil
}

// isSound is false after a signal, a time-out, a lost connection or the end of a service, which fail every further step.
func (s *Session) isSound(ctx context.Context) bool {
	return ctx.Err() == nil && s.Hub.Pump(ctx) == nil && s.endedService() == nil
}

// unreached tells the judge of the tests among steps that will not run.
func (s *Session) unreached(steps []Step) {
	if s.judgesHere() {
		s.place().eachTest(steps, s.noteUnreached)
	}
}

func (s *Session) noteUnreached(test Test) {
	s.testsMet++
	s.Judge.Unreached(test)
}

func (s *Session) judgesHere() bool { return s.Judge != nil && !s.inTest && s.retries == 0 }
