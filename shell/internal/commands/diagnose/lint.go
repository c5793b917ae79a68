package diagnose

import (
	"context"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/commands/topology"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/fail"
	"stompsh/shell/internal/finding"
	"stompsh/shell/internal/interp"
	"stompsh/shell/internal/junit"
	"stompsh/shell/internal/lint"
	"stompsh/shell/internal/phrase"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/snapshot"
)

func lintCommand() *interp.Entry {
	codes := finding.Names(finding.OfTopology)
	return &interp.Entry{
		Spec: command.Spec{
			Name: "lint", Summary: "Find the mistakes in a topology that a broker accepts in silence",
			Detail: "It checks every vhost of a definitions FILE, or else the current vhost, " +
				"for which a live broker needs --api. It fails if a finding is an error. The codes are: " + strings.Join(codes, ", ") + ".",
			Params: command.Params{command.Optional("FILE", command.File)},
			Flags: command.Params{
				{
					Name: "ignore", Kind: "CODE", Repeated: true, Suggestions: codes,
					Help: "leave out the findings with this code",
				},
				{Name: "for", Kind: command.Text, Choices: []string{"4.3"}, Help: "also find what this release of RabbitMQ refuses"},
				command.Flag("junit", command.File, "also write the findings to this JUnit XML file"),
			},
			Examples: []string{"exchange declare orders topic", "lint"},
		},
		Run: runLint,
	}
}

func runLint(ctx context.Context, call *interp.Call) error {
	ignored := call.Texts("ignore")
	for _, code := range ignored {
		if err := finding.Check(code, finding.OfTopology); err != nil {
			return fail.AsUsage(err)
		}
	}
	if call.Has("junit") {
		if err := junit.CheckPath(call.Path(call.Text("junit"))); err != nil {
			return err
		}
	}
	vhosts, subject, err := lintSubject(ctx, call)
	if err != nil {
		return err
	}
	summary := event.Linted{Subject: subject}
	var reported []event.Finding
	for _, v := range vhosts {
		noteUnreadPolicies(call, v)
		findings, err := lint.Check(ctx, v, lint.Options{For43: call.Has("for"), FromFile: call.Has("FILE")})
		if err != nil {
			return err
		}
		for _, f := range findings {
			f.Vhost = ""
			if len(vhosts) > 1 {
				f.Vhost = v.Name
			}
			switch {
			case slices.Contains(ignored, string(f.Code)):
				summary.Ignored++
				continue
			case f.Severity == finding.Error:
				summary.Errors++
			default:
				summary.Warnings++
			}
			call.Emit(f)
			reported = append(reported, f)
		}
	}
	call.Emit(summary)
	if call.Has("junit") {
		if err := junit.Write(call.Path(call.Text("junit")), casesOf(reported, subject)); err != nil {
			return err
		}
	}
	if summary.Errors > 0 {
		return fail.Found("lint found " + render.Count(summary.Errors, "error"))
	}
	return nil
}

func lintSubject(ctx context.Context, call *interp.Call) (_ []*snapshot.Vhost, name string, _ error) {
	if call.Has("FILE") {
		vhosts, err := readVhosts(ctx, call, call.Text("FILE"))
		return vhosts, call.Text("FILE"), err
	}
	v, err := call.Conn.Inspect().Whole().Load(ctx, snapshot.Topology|snapshot.Health)
	if err == nil {
		err = v.RequireWhole(snapshot.Topology)
	}
	return []*snapshot.Vhost{v}, "vhost " + call.Conn.Vhost() + " of " + call.Conn.Target.Label, err
}

func readVhosts(ctx context.Context, call *interp.Call, file string) (vhosts []*snapshot.Vhost, _ error) {
	all, err := topology.ReadDefinitions(ctx, call, file)
	var release broker.Release
	if engine := call.Conn.Target.Engine; engine != nil {
		release = engine.Release()
	}
	for _, d := range all {
		vhosts = append(vhosts, snapshot.FromDefinitions(release, d).Vhosts[0])
	}
	return vhosts, err
}

func noteUnreadPolicies(call *interp.Call, v *snapshot.Vhost) {
	if why := v.UnreadPolicies(); why != "" {
		call.Note("a policy is left out: %s", why)
	}
}

// casesOf makes a case of each finding, which fails if that is an error. A sound topology is one case that passes.
func casesOf(findings []event.Finding, subject string) []junit.Case {
	if len(findings) == 0 {
		return []junit.Case{{Name: "no findings", Class: "lint", File: subject}}
	}
	var cases []junit.Case
	for _, f := range findings {
		line := render.Lines(f)[0]
		name := f.Subject + phrase.If(f.Vhost != "", " in vhost %s", f.Vhost)
		c := junit.Case{Name: render.Safe(name), Class: string(f.Code), File: subject, Output: line}
		if f.Severity == finding.Error {
			c.Failure = &junit.Problem{Message: render.Safe(f.Text), Text: line}
		}
		cases = append(cases, c)
	}
	return cases
}
