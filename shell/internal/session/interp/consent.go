package interp

import (
	"context"
	"slices"
	"strings"

	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/params"
)

// This file tells the guard what a step has consented to.

const dryRunFlag = "dry-run"

// AddGuardFlags gives each command the flags that follow from its outputs, its Harms, its Forces and its trait Changes.
func (t *Table) AddGuardFlags() {
	for _, g := range t.Groups {
		for _, e := range g.Entries {
			e.AddOverwriteFlag()
			if flags := e.guardFlags(); flags != nil {
				e.Flags = slices.Concat(e.Flags, flags)
			}
		}
	}
}

func (e *Entry) guardFlags() (flags params.Params) {
	if e.Has(Changes) && !e.Declares(dryRunFlag) {
		flags = append(flags, params.Toggle(dryRunFlag, "change nothing, and show what it would do"))
	}
	for _, harm := range e.Harms {
		flags = append(flags, params.Toggle(harm.Flag(), harm.Help()))
	}
	var forced []string
	for _, harm := range e.Forces {
		forced = append(forced, "--"+harm.Flag())
	}
	if forced != nil {
		flags = append(flags, params.Toggle("force", "the same as "+strings.Join(forced, " ")))
	}
	return flags
}

// guarded returns a context that carries the step to the guard. A command's Args must have been expanded.
func (c *Call) guarded(ctx context.Context) context.Context {
	step := guard.Step{Out: c.Output, Run: c.session.Variables.seed}
	if c.Typed() {
		step.Ask = c.Confirm
		step.Consented = func(harm guard.Harm) { c.consented = append(c.consented, harm) }
	}
	e := c.step.Entry
	if e == nil {
		step.Command = strings.ToLower(string(c.step.Frame.Command))
		return guard.WithStep(ctx, step)
	}
	step.DryRun = e.Has(Changes) && c.Has(dryRunFlag)
	for _, harm := range e.Harms {
		if c.Has(harm.Flag()) {
			step.Allows = append(step.Allows, harm)
		}
	}
	if e.Forces != nil && c.Has("force") {
		step.Allows = append(step.Allows, e.Forces...)
	}
	return guard.WithStep(ctx, step)
}
