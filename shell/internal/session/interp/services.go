package interp

import (
	"context"
	"errors"
	"slices"
	"sync"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/program"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

// This file ties the programs of start steps to the files that started them.

// Service is a program that should run until its file ends.
type Service struct {
	*program.Program
	// Name is the program as the step has written it.
	Name   string
	Output *program.Tail

	startedAt syntax.Pos
	// deferredBefore counts the steps that its file had deferred when it started. Those run after it has stopped.
	deferredBefore int
	// unwatch keeps its end from interrupting any step from now on.
	unwatch func()
}

// Ended returns the failure of a service that has ended by itself, or nil if it runs.
func (v *Service) Ended() error {
	if !v.HasEnded() {
		return nil
	}
	return fail.Found("the service " + v.Name + " has ended early, with " + v.Ending())
}

// LastOutput returns the lines that go with a failure.
func (v *Service) LastOutput(secrets *secret.Masker) []string {
	return Excerpt("the last output of "+v.Name, wording.LastLines(secrets.Text(v.Output.String())))
}

// Excerpt puts lines under a title, as the details of a failure. Without lines there is no title.
func Excerpt(title string, lines []string) (details []string) {
	if len(lines) > 0 {
		details = append(details, title+":")
	}
	for _, line := range lines {
		details = append(details, "  "+line)
	}
	return details
}

// Adopt has a service stopped when the running file or test block ends; a sourced file passes it on. If the service ends
// before that, the step that is running fails, and so does each later one. At a prompt there is only a note.
func (s *Session) Adopt(call *Call, v *Service) {
	v.startedAt = call.step.Pos
	v.deferredBefore = len(s.deferred)
	s.services = append(s.services, v)
	box, atPrompt := s.Hub.Mailbox(), s.Ask != nil
	unwatched := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		select {
		case <-unwatched:
		case <-v.Done():
			if atPrompt {
				box.PostEvent(event.Note{Text: v.Ended().Error(), Details: v.LastOutput(&s.Env.Secrets)})
			} else {
				box.InterruptStep(v.Ended())
			}
		}
	})
	v.unwatch = sync.OnceFunc(func() {
		close(unwatched)
		watching.Wait()
	})
}

// endedService returns a service that a script has started and that has ended too soon, or nil.
// There is none while deferred steps run, which must all have their turn, and may stop a service themselves.
func (s *Session) endedService() *Service {
	at := slices.IndexFunc(s.services, (*Service).HasEnded)
	if at < 0 || s.Ask != nil || s.unwinding > 0 {
		return nil
	}
	return s.services[at]
}

// invokeBesideServices is invoke, unless a service has ended. That says more than any failure that it has caused.
func (s *Session) invokeBesideServices(ctx context.Context, call *Call) error {
	if v := s.endedService(); v != nil {
		return v.Ended()
	}
	err := s.invoke(ctx, call)
	if v := s.endedService(); v != nil && isFailure(err) && !call.step.Has(RunsOthers) && !fail.Is[fail.Stopped](err) {
		return v.Ended()
	}
	return err
}

func isFailure(err error) bool { return err != nil && !errors.Is(err, fail.ErrExit) }

// stopServices stops the latest services, back to the one at first, as long as they started after so many deferred steps.
func (s *Session) stopServices(first, deferred int) {
	for len(s.services) > first && s.services[len(s.services)-1].deferredBefore >= deferred {
		v := s.services[len(s.services)-1]
		s.services = s.services[:len(s.services)-1]
		v.unwatch()
		v.Stop()
	}
}

// explainedByServices is a failure that has the services' output with it already.
type explainedByServices struct{ error }

func (e explainedByServices) Unwrap() error { return e.error }

// withOutputOf adds the last output of services to a failure, unless that has been done.
func (s *Session) withOutputOf(services []*Service, err error) error {
	if len(services) == 0 || !isFailure(err) || fail.Is[explainedByServices](err) || fail.Is[fail.Stopped](err) {
		return err
	}
	for _, v := range services {
		err = fail.Explain(err, v.LastOutput(&s.Env.Secrets)...)
	}
	return explainedByServices{err}
}

// endFile runs a file's deferred steps and stops its services, which are those from first on, all in reverse order.
// err is how its steps ended.
func (s *Session) endFile(ctx context.Context, deferred []*Step, first int, err error) error {
	services := slices.Clone(s.services)
	if v := s.endedService(); v != nil && !isFailure(err) {
		err = fail.At(v.startedAt, v.Ended())
	}
	for _, v := range s.services[first:] {
		v.unwatch()
	}
	for i, st := range slices.Backward(deferred) {
		s.stopServices(first, i+1)
		err = s.runDeferred(ctx, st, err)
	}
	s.stopServices(first, 0)
	return s.withOutputOf(services, err)
}
