package interp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

// The pause between tries doubles from firstPause to lastPause, unless the step gives one.
const (
	firstPause = 50 * time.Millisecond
	lastPause  = time.Second
)

// TryObserver is an Observer that has no use for the failed tries of a retry block.
type TryObserver interface {
	// BeforeTry is called as each try of a block begins. forget is called if the try fails and another will follow.
	BeforeTry(retry *Step) (forget func())
}

// Retry runs a step's block until it passes, or until a try fails after the time is up. every may be zero.
func (s *Session) Retry(ctx context.Context, call *Call, within, every time.Duration) error {
	defer s.onConnectionOf(ctx, call)()
	s.retries++
	defer func() { s.retries-- }()
	// Later values of ${uuid} must not depend on the number of tries, or two brokers could not be compared.
	defer func(next int) { s.Variables.uuids = max(s.Variables.uuids, next) }(s.Variables.uuids + syntax.MaxSteps)

	clock := s.Hub.Clock()
	elapsed, began := clock.Stopwatch(), clock.Now()
	realTime := false
	pause := firstPause
	var earlier error
	for tries := 1; ; tries++ {
		before, looped, firstService := s.footing(), s.looped, len(s.services)
		var forgets []func()
		for _, observer := range s.out.observers {
			if o, ok := observer.(TryObserver); ok {
				forgets = append(forgets, o.BeforeTry(call.step))
			}
		}
		release := s.out.hold(tries > 1)
		err := s.RunSteps(ctx, call.step.Sections[0].Steps)
		if call.step.Holds(Reaches) || isUnanswered(err) {
			// What is outside does not go by an engine's clock.
			realTime, elapsed = true, func() time.Duration { return clock.Now().Sub(began) }
		}
		if stop := context.Cause(ctx); stop != nil && isFailure(err) && earlier != nil {
			release(nil)
			return explainStop(stop, tries-1, earlier)
		}
		left := within - elapsed()
		if !s.mayPassLater(ctx, err) || left <= 0 {
			if tries > 1 {
				release(event.Note{Text: fmt.Sprintf("try %d, after %v:", tries, elapsed().Round(time.Millisecond))})
			}
			return explainTries(err, tries, elapsed(), left <= 0)
		}
		s.stopServices(firstService, 0)
		s.passOverMismatch(err)
		s.returnTo(ctx, before)
		release(nil)
		for _, forget := range forgets {
			forget()
		}
		s.looped = looped
		if every > 0 {
			pause = every
		}
		if _, stop := s.Hub.Wait(ctx, link.Waiting{For: min(pause, left), Real: realTime}); stop != nil {
			return explainStop(stop, tries, err)
		}
		earlier = err
		pause = min(2*pause, lastPause)
	}
}

// explainStop adds the last failure to what has cut a retry short.
func explainStop(stop error, try int, failure error) error {
	last := fail.Describe(failure)
	return fail.Explain(stop, append([]string{fmt.Sprintf("try %d had failed: %s", try, last.Text)}, last.Details...)...)
}

func explainTries(err error, tries int, elapsed time.Duration, timeIsUp bool) error {
	if !isFailure(err) || tries == 1 && !timeIsUp {
		return err
	}
	return fail.Explain(err, fmt.Sprintf("retry gave up after %s in %v", wording.Count(tries, "try"), elapsed.Round(time.Millisecond)))
}

// isUnanswered reports whether an error is that of a broker which could not be reached.
func isUnanswered(err error) bool {
	return fail.StatusOf(err) == fail.StatusBroker && !fail.Is[*broker.Refusal](err)
}

// mayPassLater is false of success, of a mistake in the script, of the shell's own refusal and of a lost connection.
func (s *Session) mayPassLater(ctx context.Context, err error) bool {
	status := fail.StatusOf(err)
	if status != fail.StatusFailed && status != fail.StatusBroker || fail.Is[fail.Local](err) || errors.Is(err, target.ErrNeedsAPI) {
		return false
	}
	return s.isSound(ctx)
}
