package expect

import (
	"context"
	"errors"
	"slices"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/secret"
)

var valueFlags = slices.Concat(match.ValueFlags, fileFlags)

func valueExpectation() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "expect value", Summary: "A variable has this value, or meets these conditions",
			Detail: "If VALUE and WANTED are both JSON they are compared as that, so 20 is 20.0. Otherwise they are compared as text.",
			Params: params.Params{params.Required("VALUE", params.Text), params.Optional("WANTED", params.Text)},
			Flags:  valueFlags, SilentOnMistake: true,
			Examples: []string{
				`set order {"id": "ord-17", "total": 20.0}`,
				"expect value ${order.total} 20",
				`expect value ${order} --like {"id": "<id>"} --where '.total < 100'`,
			},
		},
		Check: checkValue, Load: loadFiles, StandsAlone: interp.Always, Run: runExpectValue,
	}
}

func checkValue(c *params.Call) error {
	if !c.Has("WANTED") && !hasAny(c.Has, valueFlags) {
		return errors.New("expect value needs something to check, as in: expect value ${total} 20, or --like, --match or --where")
	}
	return checkSnapshotFlags(c)
}

func runExpectValue(_ context.Context, call *interp.Call) error {
	filter := match.ParseValue(call.Args)
	if call.Has("WANTED") {
		filter.RequireEqual(call.Text("WANTED"))
	}
	wanted, err := withFiles(call, filter)
	if err != nil {
		return err
	}
	word := call.Words("VALUE")[0]
	name, value := word.String(), match.AsMessage(call.Text("VALUE"))
	met, err := filter.Wants(value)
	if err != nil {
		return err
	}
	// The masker does not learn a secret that is short, nor what it is compared with.
	isSecret := slices.ContainsFunc(word, func(p syntax.Part) bool { return p.Variable && secret.IsName(p.Text) })
	switch {
	case !met && isSecret:
		return &fail.Unmet{Want: name + " to meet the conditions", Got: secret.Mask}
	case !met:
		const shown = 200
		got := render.Preview(value.Frame.Body, shown)
		return &fail.Unmet{Want: name + filter.String(), Got: got, Causes: match.Marked(filter.Differences(value))}
	case isSecret && wanted.snapshot != nil:
		return fail.Usage("%s looks like a secret, so it cannot have a snapshot", name)
	case isSecret:
		return call.Passed("%s meets the conditions", name)
	}
	if err := wanted.snapshot.check(value, name); err != nil {
		return err
	}
	return call.Passed("%s%s%s", name, filter, wanted.snapshot)
}
