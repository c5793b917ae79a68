package topology

import (
	"context"

	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
)

func alarmCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "alarm", Summary: "Block the engine's publishers as a memory alarm does, or free them",
			Detail:   "Through the management API it works on the engine of a stompsh serve.",
			Params:   params.Params{{Name: "STATE", Kind: params.Text, Choices: []string{"on", "off"}}},
			Examples: []string{"alarm on", "send jobs hello", "expect error alarm", "alarm off"},
		},
		Needs: target.Admin, Writes: "block its publishers", Traits: interp.Changes, Run: runAlarm,
	}
}

func runAlarm(ctx context.Context, call *interp.Call) error {
	raised := call.Text("STATE") == "on"
	effect := guard.Effect{Does: "let the broker's publishers go on"}
	if raised {
		effect = guard.Effect{Does: "block every publisher of the broker", Question: "Block every publisher of the broker?"}
	}
	if err := call.Conn.Guard().Check(ctx, effect); err != nil {
		return err
	}
	change := event.Change{Action: "set", Kind: "alarm", Name: call.Text("STATE")}
	if engine := call.Conn.Target.Engine; engine != nil {
		engine.SetAlarm(raised)
		return call.Changed(nil, change)
	}
	api, err := call.Conn.Target.APIOf(ctx, "")
	if err != nil {
		return err
	}
	return call.Changed(api.SetAlarm(ctx, raised), change)
}
