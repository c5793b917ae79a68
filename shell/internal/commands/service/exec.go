package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/program"
	"stompsh/shell/internal/text/wording"
)

func execCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "exec", Summary: "Run a program to its end, and keep its output",
			Detail: programDetail + " It sets ${exec.output}, ${exec.json.PATH}, ${exec.stderr} and ${exec.status}. " +
				"A status other than 0 fails, unless --status names it.",
			Params: programParams, FlagsFirst: true,
			Flags: slices.Concat(params.Params{
				statusFlag("the exit status that it must have"),
				params.Flag("within", params.Duration, "how long it may run; 30s unless given"),
			}, programFlags),
			Examples: []string{"exec stompsh send jobs hello", "expect queue jobs ready=1"},
		},
		Writes: "run a program", Traits: interp.Reaches | interp.Timed, Load: loadProgram, Control: runExec,
	}
}

// limitedOutput keeps a program's output, and closes full at the first byte past the limit.
type limitedOutput struct {
	text   []byte
	isFull bool
	full   chan struct{}
}

func (o *limitedOutput) Write(p []byte) (int, error) {
	switch {
	case o.isFull:
	case len(o.text)+len(p) > syntax.MaxValue:
		o.isFull = true
		close(o.full)
	default:
		o.text = append(o.text, p...)
	}
	return len(p), nil
}

func runExec(ctx context.Context, call *interp.Call, s *interp.Session) error {
	s.KeepExecution(nil)
	stdout, stderr := &limitedOutput{full: make(chan struct{})}, &program.Tail{}
	running, err := launch(call, s, stdout, stderr)
	if err != nil {
		return err
	}
	cutShort := false
	_, err = meanwhile(ctx, call, func(ctx context.Context) {
		select {
		case <-running.Done():
		case <-stdout.full:
		case <-ctx.Done():
		}
		cutShort = !running.HasEnded()
		running.Stop()
	})
	if err != nil {
		return err
	}
	name := call.Text("PROGRAM")
	ran := interp.Execution{
		Status: running.Status(),
		Output: strings.TrimRight(string(stdout.text), "\r\n"),
		Stderr: strings.TrimRight(stderr.String(), "\r\n"),
	}
	s.KeepExecution(&ran)
	want, got := wording.If(ran.Status != 0, "status 0"), running.Ending()
	if call.Has("status") {
		want = unmetStatus(call, ran.Status)
	}
	switch {
	case stdout.isFull:
		want, got = fmt.Sprintf("no more output than the limit of %d MiB", syntax.MaxValue>>20), "more than that"
	case cutShort:
		want, got = fmt.Sprint("an end within ", limitOf(call)), "it was still running, and has been stopped"
	case want == "":
		call.Emit(event.Ran{Program: name, Status: ran.Status, Output: ran.Output, Stderr: ran.Stderr})
		return nil
	}
	return &fail.Unmet{Want: want + " from " + name, Got: got, Causes: slices.Concat(
		interp.Excerpt("its output", wording.LastLines(call.Secrets().Text(ran.Output))),
		interp.Excerpt("its standard error", wording.LastLines(call.Secrets().Text(ran.Stderr))),
	)}
}
