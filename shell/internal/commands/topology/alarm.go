package topology

import (
	"context"

	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/target"
)

func alarmCommand() *interp.Entry {
	return &interp.Entry{
		Spec: command.Spec{
			Name: "alarm", Summary: "Block the engine's publishers as a memory alarm does, or free them",
			Detail:   "With --api it works on the engine of a stompsh serve.",
			Params:   command.Params{{Name: "STATE", Kind: command.Text, Choices: []string{"on", "off"}}},
			Examples: []string{"alarm on", "send jobs hello", "expect error alarm", "alarm off"},
		},
		Needs: target.Admin, Writes: "block its publishers", Run: runAlarm,
	}
}

func runAlarm(ctx context.Context, call *interp.Call) error {
	raised := call.Text("STATE") == "on"
	var err error
	if t := call.Conn.Target; t.Engine != nil {
		t.Engine.SetAlarm(raised)
	} else {
		err = t.APIFor("").SetAlarm(ctx, raised)
	}
	return call.Changed(err, event.Change{Action: "set", Kind: "alarm", Name: call.Text("STATE")})
}
