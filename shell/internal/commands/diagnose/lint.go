package diagnose

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
	"stompsh/shell/internal/analysis/lint"
	"stompsh/shell/internal/commands/topology"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/files/junit"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

func lintCommand() *interp.Entry {
	codes := finding.Names(finding.OfTopology)
	return &interp.Entry{
		Spec: params.Spec{
			Name: "lint", Summary: "Find what a broker would refuse in a topology, and the mistakes that it accepts",
			Detail: "It checks every vhost of a definitions FILE, or else the current vhost, " +
				"for which a live broker needs the management API. " +
				"It fails if a finding is an error, or if it cannot check everything. The codes are: " + strings.Join(codes, ", ") + ".",
			Params: params.Params{params.Optional("FILE", params.File)},
			Flags: params.Params{
				{
					Name: "ignore", Kind: "CODE", Repeated: true, Suggestions: codes,
					Help: "leave out the findings with this code",
				},
				{Name: "for", Kind: params.Text, Choices: []string{"4.3"}, Help: "find what this release of RabbitMQ refuses"},
				interp.Written(params.Flag("junit", params.File, "also write the findings to this JUnit XML file"), outfile.Report),
			},
			Examples: []string{"exchange declare orders topic", "lint"},
		},
		StandsAlone: interp.With("FILE"), Run: runLint,
	}
}

func runLint(ctx context.Context, call *interp.Call) error {
	ignored := call.Texts("ignore")
	for _, code := range ignored {
		if err := finding.Check(code, finding.OfTopology); err != nil {
			return fail.AsUsage(err)
		}
	}
	var report *outfile.File
	if call.Has("junit") {
		var err error
		if report, err = call.ClaimFile(ctx, "junit"); err != nil {
			return err
		}
	}
	subject := call.Text("FILE")
	if !call.Has("FILE") {
		subject = "vhost " + call.Conn.Vhost() + " of " + call.Conn.Target.Label
	}
	findings, incomplete := findMistakes(ctx, call)
	if fail.Is[fail.UsageError](incomplete) {
		return incomplete
	}
	isIgnored := func(f event.Finding) bool { return slices.Contains(ignored, string(f.Code)) }
	reported := slices.DeleteFunc(slices.Clone(findings), isIgnored)
	summary := event.Linted{Subject: subject, Ignored: len(findings) - len(reported)}
	for _, f := range reported {
		call.Emit(f)
		if f.Severity == finding.Error {
			summary.Errors++
		} else {
			summary.Warnings++
		}
	}
	if incomplete == nil {
		call.Emit(summary)
	}
	if report != nil {
		if err := junit.Write(report, casesOf(reported, subject, incomplete), call.Secrets()); err != nil {
			return err
		}
	}
	if incomplete == nil && summary.Errors > 0 {
		return fail.Found("lint found " + wording.Count(summary.Errors, "error"))
	}
	return incomplete
}

// findMistakes checks the file, or else the current vhost. It may return some findings with an error.
func findMistakes(ctx context.Context, call *interp.Call) ([]event.Finding, error) {
	options := lint.Options{For43: call.Has("for")}
	if !call.Has("FILE") {
		v, err := call.Conn.Inspect().Whole().Load(ctx, snapshot.Topology|snapshot.Health)
		if err != nil {
			return nil, err
		}
		findings, err := lint.Vhost(ctx, v, options)
		return lint.WithoutVhosts(findings), cmp.Or(err, inspect.RequireMajority(ctx, call.Conn.Target, v.Broker))
	}
	file, err := topology.ReadDefinitions(ctx, call, call.Text("FILE"))
	var findings []event.Finding
	if malformed, ok := errors.AsType[*definitions.MalformedFile](err); ok {
		for _, mistake := range malformed.Mistakes {
			findings = append(findings, lint.Malformed(mistake))
		}
		file = malformed.Rest
	} else if err != nil {
		return nil, err
	}
	more, err := lint.File(ctx, file, rulesForFiles(call), options)
	findings = append(findings, more...)
	if len(file.Vhosts) == 1 {
		findings = lint.WithoutVhosts(findings)
	}
	return findings, err
}

// rulesForFiles returns those of the engine. A file is checked without asking a live broker anything.
func rulesForFiles(call *interp.Call) broker.Release {
	if engine := call.Conn.Target.Engine; engine != nil {
		return engine.Release()
	}
	return broker.Release{Version: broker.DefaultVersion}
}

// casesOf makes a case of each finding, which fails if that is an error. A sound topology is one case that passes.
func casesOf(findings []event.Finding, subject string, incomplete error) (cases []junit.Case) {
	if incomplete != nil {
		problem := &junit.Problem{Message: render.Safe(secret.Hide(incomplete.Error()))}
		cases = append(cases, junit.Case{Name: "everything is checked", Class: "lint", File: subject, Failure: problem})
	} else if len(findings) == 0 {
		return []junit.Case{{Name: "no findings", Class: "lint", File: subject}}
	}
	for _, f := range findings {
		line := render.Lines(f)[0]
		name := f.Subject + wording.If(f.Vhost != "", " in vhost %s", f.Vhost)
		c := junit.Case{Name: render.Safe(name), Class: string(f.Code), File: subject, Output: line}
		if f.Severity == finding.Error {
			c.Failure = &junit.Problem{Message: render.Safe(f.Text), Text: line}
		}
		cases = append(cases, c)
	}
	return cases
}
