package shell

import (
	"context"
	"errors"

	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/link"
)

func flowCommands() []*entry {
	return []*entry{{
		Spec: command.Spec{
			Name: "sleep", Summary: "Wait, printing what arrives", Detail: "On the engine the clock jumps instead, so an hour takes no time.",
			Params: params{required("D", command.Duration)}, Examples: []string{"sleep 1h"},
		},
		run: func(ctx context.Context, in *invocation) error {
			_, err := in.hub.Wait(ctx, link.Waiting{For: in.Duration("D", 0)})
			return err
		},
	}, {
		Spec: command.Spec{
			Name: "trace", Summary: "Show each frame, and the AMQP methods that it became",
			Detail:   "On the engine it also shows what the broker does by itself, and why.",
			Params:   params{{Name: "STATE", Kind: command.Text, Choices: []string{"on", "off"}}},
			Examples: []string{"trace on", "subscribe /topic/news"},
		},
		run: func(_ context.Context, in *invocation) error {
			in.hub.SetTrace(in.Text("STATE") == "on")
			return nil
		},
	}, {
		Spec: command.Spec{
			Name: "set", Summary: "Give a variable a value", Detail: "A value given by --var wins, so set can hold a script's defaults.",
			Params:   params{required("NAME", command.Text), {Name: "VALUE", Kind: command.Text, Repeated: true}},
			Examples: []string{"set queue jobs-${run}", "send ${queue} hello"},
		},
		check: func(c *command.Call) error {
			if name, known := c.Words("NAME")[0].Literal(); known {
				return checkVariableName(name)
			}
			return nil
		},
		run: func(_ context.Context, in *invocation) error {
			if err := in.variables.set(in.Text("NAME"), in.Text("VALUE")); err != nil {
				return usageError{err}
			}
			return nil
		},
	}, {
		Spec: command.Spec{Name: "echo", Summary: "Print a line", Params: params{remaining("TEXT", command.Text)}, Examples: []string{"echo this run is ${run}"}},
		run: func(_ context.Context, in *invocation) error {
			in.emit(event.Echo{Text: in.Text("TEXT")})
			return nil
		},
	}, {
		Spec: command.Spec{
			Name: "source", Summary: "Run a script here", Detail: "It shares this shell's connections and variables. In a script, FILE is found beside that script.",
			Params: params{required("FILE", command.File)},
		},
		run: runSource,
	}, {
		Spec: command.Spec{Name: "help", Summary: "List the commands, or explain a command or topic", Params: params{remaining("TOPIC", command.Topic)}, Examples: []string{"help queue declare"}},
		run: func(_ context.Context, in *invocation) error {
			page, err := helpPage(in.Text("TOPIC"))
			if err == nil {
				in.emit(event.Help{Text: page})
			}
			return err
		},
	}, {
		Spec: command.Spec{Name: "exit", Summary: "Leave the shell, or end the script", Examples: []string{"exit"}},
		run:  func(context.Context, *invocation) error { return errExit },
	}}
}

func runSource(ctx context.Context, in *invocation) (err error) {
	if in.depth >= maxSourceDepth {
		return usage("source is nested deeper than the limit of %d", maxSourceDepth)
	}
	sourced := in.step.sourced
	if sourced == nil {
		if sourced, err = newLoader().load(in.step.path(in.Text("FILE"))); err != nil {
			return err
		}
	}
	if in.step.On != nil {
		defer in.switchTo(ctx, in.hub.Current)
		in.switchTo(ctx, in.conn)
	}
	in.depth++
	err = in.runSteps(ctx, sourced.steps)
	in.depth--
	if errors.Is(err, errExit) {
		return nil // it ends the sourced file only
	}
	return err
}
