package topology

import (
	"context"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/definitions"
	"stompsh/shell/internal/analysis/diff"
	"stompsh/shell/internal/analysis/lint"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// previewImport shows how the broker would differ after an import, and fails for all that it would not take.
func previewImport(ctx context.Context, call *interp.Call, file *definitions.Contents) error {
	current, err := loadDestinations(ctx, call, file.Vhosts)
	if err != nil {
		return err
	}
	for _, v := range current.Vhosts {
		if err := v.RequireWhole(snapshot.Topology); err != nil {
			return err
		}
	}
	for _, d := range file.Vhosts {
		if d.Vhost.Name == "" {
			d.Vhost = broker.Vhost{Name: call.Conn.Vhost()}
			d.VhostMustExist = true
		}
	}
	remarks, err := rehearse(ctx, call, current, file)
	if err != nil {
		return err
	}
	if effect := call.Conn.Guard().Importing(ctx, file.Vhosts); len(effect.Risks) > 0 {
		_ = call.Conn.Guard().Check(ctx, effect) // In a dry run this only prints it.
	}
	var report diff.Report
	for _, d := range file.Vhosts {
		if err := report.AddImport(ctx, current.Rules, current.Vhost(d.Vhost.Name), lint.WithoutRefusedPolicies(d, remarks)); err != nil {
			return err
		}
	}
	report.Emit(call, len(file.Vhosts) > 1)
	failures := emitFailures(call, &report, remarks, current.Rules, len(file.Vhosts) > 1)
	if call.Has("with-users") {
		call.Note("%s would be written, in place of any of the same names", countAccounts(file.Accounts))
	}
	call.Note("%s, and nothing was imported%s", wording.Count(len(report.Differences), "difference"), leftOutOnPurpose(call, file))
	if failures > 0 {
		return fmt.Errorf("%d of the definitions would not be applied as written", failures)
	}
	return nil
}

// emitFailures reports the entries that the broker would not take, and counts them.
func emitFailures(call *interp.Call, report *diff.Report, remarks []broker.Remark, rules broker.Release, nameVhosts bool) (count int) {
	for _, d := range report.Differences {
		if d.NeedsDelete {
			count++
		}
	}
	if count > 0 {
		call.Note("import leaves a queue or exchange that exists as it is, so the marked changes would not be made")
	}
	findings := lint.Refusals(remarks, rules)
	if !nameVhosts {
		findings = lint.WithoutVhosts(findings)
	}
	for _, f := range findings {
		call.Emit(f)
		if f.Severity == finding.Error {
			count++
		}
	}
	return count
}

// rehearse imports the file into a scratch copy of the broker.
func rehearse(ctx context.Context, call *interp.Call, current *snapshot.Snapshot, file *definitions.Contents) ([]broker.Remark, error) {
	t := call.Conn.Target
	rehearsal := engine.Rehearsal{Release: current.Rules}
	for _, v := range current.Vhosts {
		rehearsal.Vhosts = append(rehearsal.Vhosts, v.Definitions())
	}
	if t.Engine == nil {
		api, err := t.APIOf(ctx, "")
		if err != nil {
			return nil, err
		}
		if rehearsal.ExchangeTypes, err = api.ExchangeTypes(ctx); err != nil {
			return nil, err
		}
	}
	if !call.Has("with-users") {
		return rehearsal.Import(file.Vhosts, broker.Accounts{}), nil
	}

	// A permission may be for a user or a vhost that only the broker has.
	vhosts, err := inspect.DeclaredVhosts(ctx, t)
	if err != nil {
		return nil, err
	}
	for _, named := range vhosts {
		rehearsal.Vhosts = append(rehearsal.Vhosts, &broker.Definitions{Vhost: named})
	}
	keeper, err := t.Gatekeeper(ctx)
	if err != nil {
		return nil, err
	}
	existing, err := keeper.Accounts(ctx)
	if err != nil {
		return nil, err
	}
	rehearsal.Users = existing.Users
	return rehearsal.Import(file.Vhosts, file.Accounts), nil
}
