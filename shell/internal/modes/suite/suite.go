// Package suite runs many scripts, each in a session of its own, for stompsh test and stompsh compare.
package suite

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/modes/coverage"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

// Suite is what test and compare share: finding scripts, running them apart, and summing up.
type Suite struct {
	Env *interp.Env
	// Pattern is a regular expression that a script's path, or the name of a test, must match.
	Pattern string
	// Exclude holds globs. A script is left out if one matches its name, a folder on its path, or several of those together.
	Exclude []string
	// Wait is how long the broker may take to come up.
	Wait time.Duration
	// Definitions names a file that each engine starts from, and JUnit one to write the results to.
	Definitions, JUnit string
	// Overwrite lets the results replace a file that is no earlier report.
	Overwrite bool
	// Jobs is how many scripts run at once.
	Jobs     int
	FailFast bool
	// Keep leaves what the scripts made on a live broker.
	Keep bool
	// Update writes the files of --snapshot, in place of comparing with them.
	Update bool
	// Coverage has test report the parts of the topology that no message has passed through.
	Coverage bool
	// Timeout limits each script, unless it is zero.
	Timeout time.Duration

	// meter is nil without Coverage.
	meter *coverage.Meter
	// ranOn names the broker in the summary.
	ranOn string
	// junitFile is the file that JUnit names, or nil.
	junitFile *outfile.File
	// pattern is Pattern, compiled.
	pattern *regexp.Regexp
	// piped is the script on standard input, once that has been read.
	piped    *interp.Script
	pipedErr error
	// watched is nil except under Watch.
	watched *watchList
}

// result is the result of a script, or of one of its tests.
type result struct {
	event.Verdict
	// transcript is the end of what it printed.
	transcript string
	// tests are those of a script, if they are reported one by one.
	tests []*result
	// onlySomeTests is true of a script that --run has chosen for its tests' names.
	onlySomeTests bool
}

func (t *result) hasFailed() bool {
	return t.Status != fail.StatusDone || slices.ContainsFunc(t.tests, (*result).hasFailed)
}

func secondsSince(start time.Time) float64 {
	return math.Round(time.Since(start).Seconds()*1000) / 1000
}

func (t *result) fail(err error) {
	failure := fail.Describe(err)
	t.Outcome = "failed"
	t.Status = fail.StatusOf(err)
	t.Failure = &failure
}

// runner runs one script that has been read.
type runner func(ctx context.Context, loaded *interp.Script, t *result)

// run prints a verdict for each script, in order, however many run at once.
func (s *Suite) run(ctx context.Context, paths []string, runLoaded runner) error {
	files, err := s.find(paths)
	if err != nil {
		return err
	}
	if s.Env.Settings.Data != "" {
		return fail.Usage("each script gets a fresh engine, so --data cannot be used; see --definitions")
	}
	if s.Jobs < 1 || s.Timeout < 0 {
		return fail.Usage("--jobs must be at least 1, and --timeout cannot be negative")
	}
	if s.JUnit != "" {
		s.junitFile = &outfile.File{Path: s.JUnit, Name: s.JUnit, Kind: outfile.Report}
		if err := s.junitFile.Claim(outfile.Consent{Overwrite: s.Overwrite}); err != nil {
			return err
		}
	}
	s.beginSnapshots()
	results := make([]chan *result, len(files))
	pending := make(chan int, len(files))
	for i := range files {
		results[i] = make(chan *result, 1)
		pending <- i
	}
	close(pending)
	var failed atomic.Bool
	var workers sync.WaitGroup
	defer workers.Wait()
	for range min(s.Jobs, len(files)) {
		workers.Go(func() {
			for i := range pending {
				stopped := ctx.Err() != nil || s.FailFast && failed.Load()
				if !stopped {
					t := s.runFile(ctx, files[i], runLoaded)
					if t.hasFailed() {
						failed.Store(true)
					}
					results[i] <- t
				}
				close(results[i])
			}
		})
	}
	return s.report(ctx, paths, results)
}

// runFile loads one script, and runs it within the timeout.
func (s *Suite) runFile(ctx context.Context, file string, runLoaded runner) *result {
	t := &result{Verdict: event.Verdict{File: file}}
	start := time.Now()
	if s.Timeout > 0 {
		var cancel context.CancelFunc
		tooSlow := &fail.Unmet{Want: fmt.Sprint("the script to end within ", s.Timeout), Got: "it was still running"}
		ctx, cancel = context.WithTimeoutCause(ctx, s.Timeout, tooSlow)
		defer cancel()
	}
	loaded, err := s.load(file)
	switch {
	case err != nil:
		t.fail(err)
	case len(loaded.Steps) == 0:
		t.fail(fail.Usage("the script has no step, so it would test nothing"))
	default:
		runLoaded(ctx, loaded, t)
	}
	if t.Skipped != "" && t.Failure == nil {
		t.Outcome = "skipped"
	}
	t.Seconds = secondsSince(start)
	return t
}

func count(summary *event.Summary, t *result) {
	switch {
	case t.Outcome == notRun:
		summary.NotRun++
	case t.Outcome == "skipped":
		summary.Skipped++
	case t.Status == fail.StatusDone:
		summary.Passed++
	default:
		summary.Failed++
	}
	summary.Warnings += len(t.Warnings)
	summary.HasTests = summary.HasTests || t.Test != ""
}

func (s *Suite) report(ctx context.Context, paths []string, results []chan *result) error {
	out := s.Env.Printer()
	summary := event.Summary{Broker: s.ranOn}
	var finished []*result
	statuses := map[int]bool{}
	for _, pending := range results {
		script := <-pending
		if script == nil {
			summary.NotRun++
			continue
		}
		for _, t := range script.parts() {
			count(&summary, t)
			finished = append(finished, t)
			statuses[t.Status] = true
			out.Emit(t.Verdict)
		}
		_ = out.Flush() // the last one reports any error
	}
	if len(finished) == 0 && summary.NotRun == 0 {
		return s.nothingMatches(paths)
	}
	s.meter.Report(out)
	snapshotErr := s.writeSnapshots(ctx, out)
	out.Emit(summary)
	err := cmp.Or(snapshotErr, out.Flush())
	if s.junitFile != nil {
		if junitErr := writeJUnit(s.junitFile, finished, &s.Env.Secrets); junitErr != nil {
			err = junitErr
		}
	}
	if stop := context.Cause(ctx); stop != nil {
		return fail.Reported(fail.StatusOf(stop))
	}
	if err != nil {
		return err
	}
	// A broken script or an absent broker says more than a failed expectation does.
	for _, status := range []int{fail.StatusUsage, fail.StatusBroker, fail.StatusFailed} {
		if statuses[status] {
			return fail.Reported(status)
		}
	}
	return nil
}
