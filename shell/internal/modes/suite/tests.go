package suite

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

// This file gives each test of a script a result of its own.

// namer tells tests of the same name apart, since CI systems would merge them.
type namer map[string]int

func (seen namer) name(test interp.Test) string {
	seen[test.Name]++
	if n := seen[test.Name]; n > 1 {
		return fmt.Sprintf("%s #%d", test.Name, n)
	}
	return test.Name
}

// judge is the interp.Judge of one run of a script.
type judge struct {
	file *result
	// wanted reports whether --run has chosen a test.
	wanted   func(name string) bool
	failFast bool
	// check, if it is set, can still fail a test whose steps have passed.
	check func(*result) error

	names namer
	// running is nil between tests.
	running *result
	began   time.Time
	tests   []*result
	// failures are the errors of the failed tests.
	failures []error
	// cutTranscript returns what has been printed since it was last called.
	cutTranscript func() string
}

func (s *Suite) newJudge(file *result) *judge {
	wanted := func(name string) bool { return s.wantsTest(file.File, name) }
	return &judge{file: file, wanted: wanted, failFast: s.FailFast, names: namer{}}
}

// add returns a test's result, or nil if it is not wanted.
func (j *judge) add(test interp.Test, outcome string) *result {
	name := j.names.name(test)
	if !j.wanted(name) {
		return nil
	}
	t := &result{Verdict: event.Verdict{File: j.file.File, Test: name, Outcome: outcome}}
	j.tests = append(j.tests, t)
	return t
}

// Begin starts the test's time.
func (j *judge) Begin(test interp.Test) bool {
	if j.failFast && len(j.failures) > 0 { // It was a warning under --strict, which the session does not know of.
		j.Unreached(test)
		return false
	}
	j.running, j.began = j.add(test, "passed"), time.Now()
	return j.running != nil
}

// End gives the test what was printed since the one before, so the first also has the set-up.
func (j *judge) End(_ interp.Test, err error) {
	t := j.running
	j.running = nil
	t.Seconds = secondsSince(j.began)
	t.transcript = j.cutTranscript()
	if skipped, ok := errors.AsType[fail.Skipped](err); ok {
		t.Outcome, t.Skipped = "skipped", skipped.Reason
		return
	}
	if fail.StatusOf(err) == fail.StatusDone && j.check != nil {
		err = j.check(t)
	}
	if fail.StatusOf(err) != fail.StatusDone {
		t.fail(err)
		j.failures = append(j.failures, err)
	}
}

// Unreached records a test as not run.
func (j *judge) Unreached(test interp.Test) { j.add(test, notRun) }

// GoesOn is false under --fail-fast.
func (j *judge) GoesOn() bool { return !j.failFast }

// current returns the result that a warning belongs to.
func (j *judge) current() *result { return cmp.Or(j.running, j.file) }

const notRun = "not run"

// parts returns what to report of a script. One with tests has a result of its own only if it has failed outside them.
func (t *result) parts() []*result {
	if len(t.tests) == 0 {
		if t.onlySomeTests && t.Failure == nil && t.Skipped == "" {
			return nil // A table that could not be read beforehand has no row that --run matches.
		}
		return []*result{t}
	}
	var ran, rest []*result
	for _, test := range t.tests {
		if test.Outcome != notRun {
			ran = append(ran, test)
			continue
		}
		if t.Skipped != "" {
			test.Outcome, test.Skipped = "skipped", t.Skipped
		}
		rest = append(rest, test)
	}
	if t.Failure != nil {
		return append(append(ran, t), rest...)
	}
	last := t.tests[max(0, len(ran)-1)]
	last.Notes = append(last.Notes, t.Notes...)
	last.Warnings = append(last.Warnings, t.Warnings...)
	last.transcript += t.transcript
	return t.tests
}
