package interp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/secret"
)

// RunFile runs a script's steps, and then those that it has deferred.
func (s *Session) RunFile(ctx context.Context, script *Script) error {
	return s.AsFile(ctx, func() error { return s.RunSteps(ctx, script.Steps) })
}

// AsFile calls work, and then runs the steps that were deferred meanwhile and stops the services that were started, the latest first.
// All of them run, whatever fails. The first failure is returned, and each later one is a warning.
func (s *Session) AsFile(ctx context.Context, work func() error) error {
	firstService := len(s.services)
	deferred, err := s.collectDeferred(work)
	return s.endFile(ctx, deferred, firstService, err)
}

// runSourced is RunFile, except that the script's services go on running for the file that has sourced it.
func (s *Session) runSourced(ctx context.Context, script *Script) error {
	firstService := len(s.services)
	deferred, err := s.collectDeferred(func() error { return s.RunSteps(ctx, script.Steps) })
	for _, st := range slices.Backward(deferred) {
		err = s.runDeferred(ctx, st, err)
	}
	for _, v := range s.services[firstService:] {
		v.deferredBefore = len(s.deferred)
	}
	return err
}

// collectDeferred calls work, and returns the steps that it has deferred.
func (s *Session) collectDeferred(work func() error) ([]*Step, error) {
	outer := s.deferred
	s.deferred = nil
	err := work()
	own := s.deferred
	s.deferred = outer
	return own, err
}

// ForgetDeferred withdraws the steps that the current file has deferred.
func (s *Session) ForgetDeferred() { s.deferred = nil }

// runDeferred returns the file's first failure, which is err if there has been one.
func (s *Session) runDeferred(ctx context.Context, st *Step, err error) error {
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = grace.CleanupContext(ctx)
		defer cancel()
	}
	s.unwinding++
	failure := s.RunSteps(ctx, []Step{*st})
	s.unwinding--
	switch {
	case !isFailure(failure):
	case !isFailure(err):
		return failure
	default:
		s.Warn("the deferred step %s failed too: %s", secret.Hide(st.Text), fail.Describe(failure).Text)
	}
	return err
}

// Defer puts a step off until its file or its test block ends. Its connection and its variables' values are those of now.
func (s *Session) Defer(call *Call) error {
	if call.step.Later == nil {
		return fail.Usage("defer must be the first word of its line, without quotes")
	}
	later := *call.step.Later
	later.locals = map[string]string{}
	maps.Copy(later.locals, s.Variables.Locals())
	conn, err := s.connectionOf(&later)
	if err != nil {
		return err
	}
	if err := s.pinVariables(&later, conn); err != nil {
		return fail.AsUsage(err)
	}
	later.implied = s.inTestBlock && s.depth == 0
	later.deferredIn = s.currentCases()
	later.On = syntax.Plain(conn.Name)
	s.deferred = append(s.deferred, &later)
	return nil
}

// pinVariables keeps the present values of a deferred step's variables among its locals. One that is unset stays empty, for its default.
func (s *Session) pinVariables(later *Step, conn *link.Conn) error {
	pinned := map[string]string{}
	pin := func(name string) (value string, err error) {
		if later.Has(Repeats) && s.Variables.isFresh(name) && (name == counter || later.Call.Has("count")) {
			return name, nil // Each message gets its own value.
		}
		if value = pinned[name]; value == "" {
			value, err = s.Variables.lookupOn(conn)(name)
			pinned[name] = value
		}
		return value, err
	}
	parts := later.Parts()
	if later.Call != nil {
		parts = append(parts, later.Call.Parts()...)
	}
	for _, part := range parts {
		if !part.Variable {
			continue
		}
		if _, err := part.Value(pin); err != nil {
			return err
		}
	}
	maps.Copy(later.locals, pinned)
	return nil
}

// Source runs the file that a step names, on that step's connection. An exit in it ends only that file.
// The given variables hide others of the same names while it runs, and its set steps do not change them.
func (s *Session) Source(ctx context.Context, call *Call, file string, given map[string]string) error {
	if s.depth >= maxSourceDepth {
		return errSourceTooDeep
	}
	script := call.step.Sourced
	if script == nil {
		var err error
		loader := s.Env.Table.NewLoader()
		loader.Files = call.step.files
		script, err = loader.load(call.Path(file))
		if err != nil {
			return err
		}
	}
	defer s.onConnectionOf(ctx, call)()
	defer s.Variables.enter(scope{values: given, fixed: true})()
	before := s.sourcedByLog
	s.sourcedByLog = before || call.step.fromLog
	s.depth++
	err := s.runSourced(ctx, script)
	s.depth--
	s.sourcedByLog = before
	if errors.Is(err, fail.ErrExit) && !fail.Is[fail.Skipped](err) {
		return nil
	}
	return err
}

// onConnectionOf makes a step's @NAME the current connection, until the returned function is called.
func (s *Session) onConnectionOf(ctx context.Context, call *Call) (back func()) {
	if !call.NamesConnection() {
		return func() {}
	}
	before := s.Hub.Current
	s.SwitchTo(ctx, call.Conn)
	return func() { s.SwitchTo(ctx, before) }
}

// loop is a for step that is running.
type loop struct {
	name  string
	cases []Case
	at    int
}

func (l *loop) String() string {
	return fmt.Sprintf("%s %d of %d: %s", l.name, l.at+1, len(l.cases), l.masked(l.cases[l.at].label()))
}

// masked masks a label as it would be in the for step, where the variable's name may show it to be a secret.
func (l *loop) masked(label string) string {
	step := "for " + l.name + " in "
	return strings.TrimPrefix(secret.Hide(step+label), step)
}

func (s *Session) inBlock() bool { return len(s.loops) > 0 || s.inTest || s.retries > 0 }

// passRunner returns what runs a block's steps. A retry is never paused, since its time would run out meanwhile.
func (s *Session) passRunner() func(context.Context, []Step) error {
	if s.RunPass != nil && s.depth == 0 && s.retries == 0 {
		return s.RunPass
	}
	return s.RunSteps
}

// Repeat runs a step's block once for each case, with the case in a local variable.
func (s *Session) Repeat(ctx context.Context, call *Call, name string, all []Case) error {
	if len(s.loops) == 0 {
		s.looped = 0
	}
	if call.step.Cases == nil { // The table has only now been read.
		loaded := *call.step
		loaded.Cases = all
		if err := checkColumns(&loaded, loaded.Sections[0].Steps); err != nil {
			return err
		}
	}
	l := &loop{name: name, cases: all}
	outside := s.place()
	s.loops = append(s.loops, l)
	defer func() { s.loops = s.loops[:len(s.loops)-1] }()
	defer s.onConnectionOf(ctx, call)()
	values := map[string]string{}
	defer s.Variables.enter(scope{values: values, isRow: all[0].fromCSV})()
	run := s.passRunner()
	if s.judgesHere() && outside.rowsAreTests(call.step) {
		run = s.runRow
	}
	for l.at = range all {
		values[name] = all[l.at].Value
		s.Env.learnVariable(name, values[name])
		if s.Echo {
			s.Note("for %s", l)
		}
		if err := run(ctx, call.step.Sections[0].Steps); err != nil {
			if s.judgesHere() {
				outside.eachTestOfLoop(call.step, &loop{name: name, cases: all, at: l.at + 1}, s.noteUnreached)
			}
			return err
		}
	}
	return nil
}

// countLooped stops a loop whose length could not be known before it ran.
func (s *Session) countLooped() error {
	s.looped++
	if len(s.loops) > 0 && s.looped > syntax.MaxSteps {
		return fail.AsUsage(errTooManySteps)
	}
	return nil
}

// withCases adds to a step's error the case of each loop that it is in.
func (s *Session) withCases(st *Step, err error) error {
	if fail.Is[fail.StepError](err) {
		return err // It is that of an inner step, and has them already.
	}
	if st.deferredIn != nil {
		return fail.Explain(err, st.deferredIn...)
	}
	return fail.Explain(err, s.currentCases()...)
}

func (s *Session) currentCases() (lines []string) {
	for _, l := range s.loops {
		lines = append(lines, "for "+l.String())
	}
	return lines
}
