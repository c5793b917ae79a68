// Package suite runs many scripts, each in a session of its own, for stompsh test and stompsh compare.
package suite

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/modes/coverage"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

// Suite is what test and compare share: finding scripts, running them apart, and summing up.
type Suite struct {
	Env *interp.Env
	// Pattern is a regular expression that a script's path must match.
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
}

// find returns the named files, and the .stomp files under the named folders.
func (s *Suite) find(paths []string) ([]string, error) {
	wanted, err := regexp.Compile(s.Pattern)
	if err != nil {
		return nil, fail.Usage("--run: %w", err)
	}
	for _, glob := range s.Exclude {
		if _, err := filepath.Match(glob, ""); err != nil {
			return nil, fail.Usage("--exclude %s: %w", glob, err)
		}
	}
	finder := &scriptFinder{}
	for _, path := range paths {
		if err := finder.add(path); err != nil {
			return nil, fail.AsUsage(err)
		}
	}
	out := s.Env.Printer()
	for _, link := range finder.brokenLinks {
		out.Emit(event.Note{Text: link + " is a link that leads nowhere, so any scripts behind it are not run"})
	}
	seen := map[string]bool{}
	files := slices.DeleteFunc(finder.files, func(file string) bool {
		repeat := seen[filepath.Clean(file)]
		seen[filepath.Clean(file)] = true
		return repeat || !wanted.MatchString(filepath.ToSlash(file)) || isExcluded(file, s.Exclude)
	})
	if len(files) == 0 {
		matching := wording.If(s.Pattern != "", " that matches %s", s.Pattern) + wording.If(s.Exclude != nil, " that is not excluded")
		return nil, fail.Usage("there is no .stomp file in %s%s", strings.Join(paths, ", "), matching)
	}
	return files, nil
}

// result is one script's result.
type result struct {
	event.Verdict
	// transcript is the end of what it printed.
	transcript string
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
					if t.Status != fail.StatusDone {
						failed.Store(true)
					}
					results[i] <- t
				}
				close(results[i])
			}
		})
	}
	return s.report(ctx, results)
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
	loaded, err := s.Env.Table.NewLoader().LoadArgument(file, s.Env.Stdin)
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
	t.Seconds = math.Round(time.Since(start).Seconds()*1000) / 1000
	return t
}

func (s *Suite) report(ctx context.Context, results []chan *result) error {
	out := s.Env.Printer()
	summary := event.Summary{Broker: s.ranOn}
	var finished []*result
	statuses := map[int]bool{}
	for _, pending := range results {
		t := <-pending
		switch {
		case t == nil:
			summary.NotRun++
			continue
		case t.Outcome == "skipped":
			summary.Skipped++
		case t.Status == fail.StatusDone:
			summary.Passed++
		default:
			summary.Failed++
		}
		finished = append(finished, t)
		statuses[t.Status] = true
		summary.Warnings += len(t.Warnings)
		out.Emit(t.Verdict)
		_ = out.Flush() // the last one reports any error
	}
	s.meter.Report(out)
	out.Emit(summary)
	err := out.Flush()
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
