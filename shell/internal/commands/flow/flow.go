// Package flow holds the commands that act on the session itself: its connections, variables and clock.
package flow

import (
	"context"
	"slices"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/help"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/save"
)

// Commands returns the package's entries, in the order of help.
func Commands() []*interp.Entry {
	return slices.Concat(connectionCommands(), flowCommands(), promptCommands(), blockCommands(), []*interp.Entry{requireCommand(), save.Command()})
}

func flowCommands() []*interp.Entry {
	return []*interp.Entry{{
		Spec: params.Spec{
			Name:    "sleep",
			Summary: "Wait, printing what arrives",
			Detail:  "On the engine the clock jumps instead, so an hour takes no time.",
			Params:  params.Params{params.Required("D", params.Duration)}, Examples: []string{"sleep 1h"},
		},
		Run: runSleep,
	}, {
		Spec: params.Spec{
			Name: "trace", Summary: "Show each frame, and the AMQP methods that it became",
			Detail:   "On the engine it also shows what the broker does by itself, and why.",
			Params:   params.Params{{Name: "STATE", Kind: params.Text, Choices: []string{"on", "off"}}},
			Examples: []string{"trace on", "subscribe /topic/news"},
		},
		Control: runTrace,
	}, {
		Spec: params.Spec{
			Name:    "set",
			Summary: "Give a variable a value",
			Detail:  "A value given by --var wins, so set can hold a script's defaults. variables lists them.",
			Params: params.Params{
				params.Required("NAME", params.Text),
				{Name: "VALUE", Kind: params.Text, Repeated: true},
			},
			Examples: []string{"set queue jobs-${run}", "send ${queue} hello"},
		},
		Check: checkSet, Control: runSet,
	}, {
		Spec: params.Spec{
			Name:     "echo",
			Summary:  "Print a line",
			Params:   params.Params{params.Remaining("TEXT", params.Text)},
			Examples: []string{"echo this run is ${run}"},
		},
		Traits: interp.OnlyLooks,
		Run:    runEcho,
	}, {
		Spec: params.Spec{
			Name:     "help",
			Summary:  "Show where to begin, or explain a command or topic",
			Detail:   "help commands lists the commands that the broker can run.",
			Params:   params.Params{params.Remaining("TOPIC", params.Topic)},
			Examples: []string{"help queue declare"},
		},
		Traits:  interp.OnlyLooks | interp.Unsaved,
		Control: runHelp,
	}, {
		Spec:   params.Spec{Name: "exit", Summary: "Leave the shell, or end the script", Examples: []string{"exit"}},
		Traits: interp.OnlyLooks | interp.Unsaved,
		Run:    func(context.Context, *interp.Call) error { return fail.ErrExit },
	}}
}

func runSleep(ctx context.Context, call *interp.Call) error {
	_, err := call.Hub.Wait(ctx, link.Waiting{For: call.Duration("D", 0)})
	return err
}

func runTrace(_ context.Context, call *interp.Call, s *interp.Session) error {
	s.Hub.SetTrace(call.Text("STATE") == "on")
	return nil
}

func checkSet(c *params.Call) error {
	name, literal := c.Words("NAME")[0].Literal()
	if !literal {
		return nil // It is checked when the step runs.
	}
	return interp.CheckVariableName(name)
}

func runSet(_ context.Context, call *interp.Call, s *interp.Session) error {
	if err := s.Variables.Set(call.Text("NAME"), call.Text("VALUE")); err != nil {
		return fail.AsUsage(err)
	}
	return nil
}

func runEcho(_ context.Context, call *interp.Call) error {
	call.Emit(event.Echo{Text: call.Text("TEXT")})
	return nil
}

func runHelp(_ context.Context, call *interp.Call, s *interp.Session) error {
	page, err := help.Page(s.Env.Table, call.Conn.Target, call.Text("TOPIC"))
	if err != nil {
		return err
	}
	call.Emit(event.Help{Text: page})
	return nil
}
