package flow

import (
	"context"

	"stompsh/gateway/transports/stompclient/dialect"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

func requireCommand() *interp.Entry {
	feature := params.Param{Name: "FEATURE", Kind: params.Text, Repeated: true}
	for _, known := range dialect.Features {
		feature.Choices = append(feature.Choices, string(known))
	}
	return &interp.Entry{
		Spec: params.Spec{
			Name: "require", Summary: "Skip the script unless the broker has these features",
			Detail: "stompsh test reports the script as skipped, with the reason. " +
				"After require wildcards, ${wildcard} is the broker's own for any number of words.",
			Params:   params.Params{feature},
			Examples: []string{"require requeue wildcards", "subscribe /topic/orders.${wildcard}"},
		},
		Traits: interp.OnlyLooks, Run: runRequire,
	}
}

func runRequire(ctx context.Context, call *interp.Call) error {
	if err := call.Conn.Open(ctx); err != nil {
		return err
	}
	for _, feature := range call.Texts("FEATURE") {
		why := call.Conn.Dialect().Lacks(dialect.Feature(feature))
		if why == "" {
			continue
		}
		if call.Typed() {
			call.Note("%s", why)
			continue
		}
		call.Note("the rest of the script is skipped: %s", why)
		return fail.Skipped{Reason: why}
	}
	return nil
}
