package interp

import (
	"context"
	"errors"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/hints"
	"stompsh/shell/internal/session/link"
)

// RunSteps runs steps to their end, or to the first failure that no expect error follows.
func (s *Session) RunSteps(ctx context.Context, steps []Step) error {
	for i := range steps {
		st := &steps[i]
		if s.Echo {
			s.Announce(st)
		}
		met := s.testsMet
		err := s.RunStep(ctx, st)
		if err == nil || s.Excuse(err, steps[i+1:]) {
			continue
		}
		if s.testsMet == met {
			s.unreached(steps[i : i+1]) // It has failed before any test that it holds.
		}
		s.unreached(steps[i+1:])
		return err
	}
	return nil
}

// Announce prints a step as if it had been typed. At the prompt, one that a loop or a sourced file runs is marked
// as sh -x would mark it, or a paste of the screen would run it a second time.
func (s *Session) Announce(st *Step) {
	prompt := s.PromptText()
	if s.Ask != nil && (s.depth > 0 || s.inBlock()) {
		prompt = "+ "
	}
	s.Emit(event.Step{File: st.Pos.File, Line: st.Pos.Line, Text: s.Shown(st.Text), Prompt: prompt})
}

// Excuse reports whether err is a refusal that the next step expects. If so, it prints the refusal as expected.
func (s *Session) Excuse(err error, following []Step) bool {
	if !fail.Is[*broker.Refusal](err) || len(following) == 0 || !following[0].Has(CatchesRefusal) {
		return false
	}
	refused := fail.Describe(err)
	refused.Expected = true
	s.Emit(refused)
	return true
}

// RunStep runs one step, and shows what arrived because of it. Its error has the step's position.
func (s *Session) RunStep(ctx context.Context, st *Step) error {
	s.Env.Secrets.LearnFromStep(st.Text)
	if st.Note != "" {
		s.Note("%s", st.Note)
	}
	if st.locals != nil {
		defer s.Variables.enter(scope{values: st.locals, fixed: true})()
	}
	if st.implied {
		s.implied++
		defer func() { s.implied-- }()
	}
	if err := s.countLooped(); err != nil {
		return fail.At(st.Pos, err)
	}
	call := s.NewCall(st)
	elapsed := s.Hub.Clock().Stopwatch()
	err := s.runAndPump(ctx, call)
	if st.Has(Expectation | Timed) {
		s.Variables.elapsed = new(elapsed())
	}
	s.afterStep(ctx, Outcome{
		Step: st, Err: err, Named: call.Named, Consented: call.consented, Locals: s.Variables.Locals(),
		Sourced: s.depth > 0, Implied: s.implied > 0, Taken: call.Taken, FileVariables: call.fileVariables(),
	})
	s.Previous = err
	if err != nil {
		return fail.At(st.Pos, s.withCases(st, err))
	}
	return nil
}

func (s *Session) runAndPump(ctx context.Context, call *Call) error {
	pumpErr := s.Hub.Pump(ctx)
	if stop := context.Cause(ctx); stop != nil {
		return stop
	}
	if pumpErr != nil {
		return pumpErr
	}
	stepCtx, done := s.Hub.Mailbox().BeginStep(ctx)
	err := s.invokeBesideServices(stepCtx, call)
	done()

	// A lost connection says more than the error that it caused, and outweighs a refusal.
	lost := s.Hub.Pump(ctx)
	if lost != nil && (err == nil || errors.Is(err, broker.ErrClosed) || fail.Is[*broker.Refusal](err)) {
		return lost
	}
	return err
}

func (s *Session) invoke(ctx context.Context, call *Call) error {
	st := call.step
	conn, err := s.connectionOf(st)
	if err != nil {
		return err
	}
	call.Conn = conn
	for _, observer := range s.out.observers {
		observer.BeforeStep(st, conn)
	}
	if st.Frame != nil {
		return explainFailure(ctx, call, s.Env.Table.RunFrame(call.guarded(ctx), call))
	}
	if err := s.checkReach(st.Entry, conn); err != nil {
		return err
	}
	if err := call.Expand(); err != nil {
		return fail.AsUsage(err)
	}
	call.noteOutputs()
	ctx = call.guarded(ctx)
	if err := st.Entry.checkTarget(ctx, conn.Target); err != nil {
		return call.Advisor().Diagnose(ctx, err, hints.Attempt{})
	}
	if st.Entry.Control != nil {
		return explainFailure(ctx, call, st.Entry.Control(ctx, call, s))
	}
	return explainFailure(ctx, call, st.Entry.Run(ctx, call))
}

// connectionOf returns the connection in a step's @NAME, or else the current one.
func (s *Session) connectionOf(st *Step) (*link.Conn, error) {
	if st.On == nil {
		return s.Hub.Current, nil
	}
	name, err := st.On.Expand(s.Variables.lookupOn(s.Hub.Current))
	if err != nil {
		return nil, fail.AsUsage(err)
	}
	return s.Connection(name)
}

// explainFailure reopens a connection that the broker closed over a refusal, and adds advice to the error.
func explainFailure(ctx context.Context, call *Call, err error) error {
	if errors.Is(err, guard.ErrDryRun) {
		return nil
	}
	if err == nil || fail.Is[fail.StepError](err) {
		return err // A sourced file's step has been through here already.
	}
	if fail.Is[*broker.Refusal](err) {
		if lost := call.Conn.Recover(ctx, err); lost != nil {
			return fmt.Errorf("%s; and then: %w", err.Error(), lost)
		}
	}
	attempt := hints.Attempt{DeclaresQueue: call.step.Has(DeclaresQueue), Binding: call.Binding}
	if name, ok := call.NameOf(params.Argument); ok {
		attempt.Arguments = call.Table(name)
	}
	if name, ok := call.NameOf(params.ExchangeType); ok {
		attempt.ExchangeType = call.Text(name)
	}
	if name, ok := call.NameOf(params.Subscription); ok {
		attempt.Subscription = call.Text(name)
	}
	return call.Advisor().Diagnose(ctx, err, attempt)
}
