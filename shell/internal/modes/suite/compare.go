package suite

import (
	"context"
	"fmt"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

// catchUpTimeout is how long the other broker may take to deliver what the engine had after the same step.
const catchUpTimeout = 2 * time.Second

// Compare runs each script on the engine and on the broker that the user has named, and reports the first difference.
func (s *Suite) Compare(ctx context.Context, paths []string) error {
	address, err := s.Env.Address(ctx)
	if err != nil {
		return err
	}
	if address.Label == string(target.Embedded) {
		return fail.Usage("compare needs a broker to compare the engine with: add -b URL")
	}
	if err := s.awaitBroker(ctx, address); err != nil {
		return err
	}
	s.ranOn = "the embedded engine, and on " + address.Description()
	return s.run(ctx, paths, func(ctx context.Context, script *interp.Script, t *result) {
		s.compare(ctx, address, script, t)
	})
}

func (s *Suite) compare(ctx context.Context, other target.Address, script *interp.Script, t *result) {
	engine := target.Address{
		Protocol: target.Embedded,
		Label:    string(target.Embedded),
		Login:    broker.Login{Vhost: other.Login.Vhost},
	}
	conclude := func(run *interp.Session) error {
		// The wait is for messages that only one of the brokers sends.
		if _, err := run.Hub.Wait(ctx, link.Waiting{For: interp.DefaultQuiet}); err != nil {
			return err
		}
		return ensureConnected(ctx, run)
	}

	// A script is compared as a whole, so a test that fails on both must not hide the later ones.
	runOn := func(address target.Address, facts *factLog) error {
		j := s.newJudge(t)
		j.failFast = false
		err := s.runScript(ctx, address, script, j, facts.watch, conclude)
		if fail.Is[fail.Reported](err) {
			err = nil // It is the last of the tests' failures.
		}
		failures := slices.Concat(j.failures, []error{err})
		if at := slices.IndexFunc(failures, func(err error) bool { return !isComparable(ctx, err) }); at >= 0 {
			return failures[at]
		}
		return failures[0]
	}

	onEngine := &factLog{}
	engineErr := runOn(engine, onEngine)
	if !isComparable(ctx, engineErr) {
		t.fail(engineErr)
		return
	}
	onOther := &factLog{leader: onEngine}
	otherErr := runOn(other, onOther)
	if !isComparable(ctx, otherErr) {
		t.fail(otherErr)
		return
	}

	if t.Skipped != "" {
		return
	}
	if d := firstDifference(onEngine, onOther); d != nil {
		t.Outcome = "different"
		t.Status = fail.StatusFailed
		t.Failure = &event.Error{
			File:    d.pos.File,
			Line:    d.pos.Line,
			Text:    "the brokers differ in " + d.what,
			Details: render.Columns([][]string{{engine.Label + ":", d.texts[0]}, {other.Label + ":", d.texts[1]}}),
		}
		return
	}
	t.Outcome = "same"
	if engineErr != nil {
		t.Notes = append(t.Notes, fmt.Sprintf("it fails on both, at line %d", fail.Describe(engineErr).Line))
	}
}

// isComparable reports whether a run's end shows a broker's behaviour: success, a refusal or an
// unmet expectation. After any other error there is nothing to compare.
func isComparable(ctx context.Context, err error) bool {
	if err == nil {
		return true
	}
	return ctx.Err() == nil && (fail.Is[*broker.Refusal](err) || fail.Is[*fail.Unmet](err))
}
