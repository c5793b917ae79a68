package suite

import (
	"context"
	"errors"
	"slices"
	"strings"

	"stompsh/shell/internal/commands/topology"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

// runScript runs a script in a session of its own, and cleans up after it. prepare is called before its
// first step, and conclude after its last, unless one has failed.
func (s *Suite) runScript(
	ctx context.Context, address target.Address, script *interp.Script, j *judge,
	prepare func(*interp.Session), conclude func(*interp.Session) error,
) error {
	t, transcript := j.file, &tail{}
	defer func() { t.transcript = transcript.String() }()
	stream := render.Stream{Writer: transcript}
	out := render.NewPrinter(render.Text, stream, stream, &s.Env.Secrets)
	j.cutTranscript = func() string {
		_ = out.Flush() // Writing to memory cannot fail.
		defer func() { transcript.text = nil }()
		return transcript.String()
	}

	runSteps := func(run *interp.Session) error {
		run.Stdin = nil
		run.Echo = true
		run.Judge = j
		if s.watched != nil {
			run.Observe(s.watched.excusePrograms())
		}
		definitionsErr := s.loadDefinitions(ctx, run)
		prepare(run) // A comparison needs its observer set up, even if no step runs.
		if definitionsErr != nil {
			for _, test := range script.Tests() {
				j.Unreached(test)
			}
			return definitionsErr
		}
		defer s.meter.Follow(ctx, run)()
		err := run.RunFile(ctx, script)
		if skipped, ok := errors.AsType[fail.Skipped](err); ok {
			t.Skipped = skipped.Reason
			return nil
		}
		if err != nil && !errors.Is(err, fail.ErrExit) {
			return err
		}
		return conclude(run)
	}
	return s.Env.WithSessionAt(address, link.Options{CleanUp: !s.Keep, Unseen: true}, out, func(run *interp.Session) error {
		err := runSteps(run)
		left, cleanupErr := run.Hub.CleanUp(guard.WithStep(ctx, guard.Step{Run: run.Variables.Seed()}))
		t.Notes = append(t.Notes, left...)
		if err == nil || fail.Is[fail.Reported](err) && cleanupErr != nil {
			return cleanupErr
		}
		if cleanupErr != nil {
			t.Notes = append(t.Notes, strings.Split(cleanupErr.Error(), "\n")...)
		}
		return err
	})
}

func (s *Suite) loadDefinitions(ctx context.Context, run *interp.Session) error {
	if s.Definitions == "" || run.Hub.Current.Target.Engine == nil {
		return nil
	}
	return topology.Preload(ctx, run, s.Definitions)
}

// maxTranscript is how much of a script's output is kept for the JUnit file.
const maxTranscript = 64 << 10

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	if len(t.text) > 2*maxTranscript {
		t.text = slices.Clone(t.text[len(t.text)-maxTranscript:])
	}
	return len(p), nil
}

func (t *tail) String() string { return string(t.text[max(0, len(t.text)-maxTranscript):]) }
