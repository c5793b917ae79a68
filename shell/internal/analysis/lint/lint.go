// Package lint finds the mistakes in a topology that a broker refuses, and those that it accepts in silence.
package lint

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/definitions"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// Options choose further checks.
type Options struct {
	// For43 judges by the rules of RabbitMQ 4.3.
	For43 bool
}

var (
	rabbitMQ42 = broker.Release{Version: broker.DefaultVersion}
	rabbitMQ43 = broker.Release{Version: "4.3"}
)

// Vhost returns the findings of a vhost that a broker holds, the errors first. It fails if the vhost has not been seen whole.
func Vhost(ctx context.Context, v *snapshot.Vhost, options Options) ([]event.Finding, error) {
	findings, err := check(ctx, v, options)
	if err != nil || !options.For43 {
		return errorsFirst(findings), err
	}
	held := []*broker.Definitions{v.Definitions()}
	remarks := engine.Rehearsal{Release: rabbitMQ43}.Import(held, broker.Accounts{})
	for _, remark := range slices.DeleteFunc(remarks, lacksEnd) {
		remark.Fate = broker.EntryRefused // It is a client that will declare it again.
		findings = append(findings, as43(findingOf(remark, rabbitMQ43)))
	}
	return errorsFirst(findings), nil
}

// File returns the findings of a definitions file under a release's rules, the errors first.
// If it cannot check everything it fails, and also returns what it has found.
func File(ctx context.Context, file *definitions.Contents, rules broker.Release, options Options) ([]event.Finding, error) {
	rehearse := func(rules broker.Release) []broker.Remark {
		return engine.Rehearsal{Release: rules}.Import(file.Vhosts, file.Accounts)
	}
	if options.For43 {
		rules = rabbitMQ43
	}
	remarks := rehearse(rules)
	findings := Refusals(remarks, rules)
	if options.For43 {
		markNewIn43(findings, Refusals(rehearse(rabbitMQ42), rabbitMQ42))
	}
	findings = append(findings, checkLogins(file)...)
	var incomplete error
	for _, d := range file.Vhosts {
		v := snapshot.FromDefinitions(rules, WithoutRefusedPolicies(d, remarks)).Vhosts[0]
		more, err := check(ctx, v, options)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		findings = append(findings, more...)
		incomplete = cmp.Or(incomplete, err)
	}
	return errorsFirst(findings), incomplete
}

func errorsFirst(findings []event.Finding) []event.Finding {
	slices.SortStableFunc(findings, func(a, b event.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return findings
}

// checkLogins warns of a whole broker's file without users. A node that imports definitions as it boots makes no default user.
func checkLogins(file *definitions.Contents) []event.Finding {
	listsVhost := func(d *broker.Definitions) bool { return d.Vhost.Name != "" && !d.VhostMustExist }
	if len(file.Accounts.Users) > 0 || !slices.ContainsFunc(file.Vhosts, listsVhost) {
		return nil
	}
	return []event.Finding{{
		Code: finding.NoUsers, Severity: finding.NoUsers.Severity(), Subject: "the file",
		Text: "it has no users, so a new node that boots from it has no login, not even guest; add one, or import it once the node runs",
	}}
}

// checker finds the mistakes that a broker accepts.
type checker struct {
	*snapshot.Vhost
	findings []event.Finding
}

func check(ctx context.Context, v *snapshot.Vhost, options Options) ([]event.Finding, error) {
	if err := v.RequireWhole(snapshot.Topology); err != nil {
		return nil, fmt.Errorf("lint is incomplete: %w", err)
	}
	if why := v.UnreadPolicies(); why != "" {
		return nil, fmt.Errorf("lint is incomplete: %s, so it is not known what that applies to", why)
	}
	c := &checker{Vhost: v}
	if err := c.checkDeadLetters(ctx); err != nil {
		return nil, err
	}
	c.checkExchanges()
	for _, b := range v.Bindings {
		c.checkBinding(b)
	}
	c.checkPolicies()
	c.checkArguments()
	if options.For43 {
		c.checkQueueModes()
	}
	return c.findings, nil
}

// checkQueueModes only warns, since the source of 4.3 takes the argument.
func (c *checker) checkQueueModes() {
	for _, q := range c.Queues {
		if q.Arguments.Get("x-queue-mode") != nil {
			c.find(finding.RefusedBy43, "queue "+q.Name,
				"the release notes of 4.3.0 say that x-queue-mode is refused; it has had no effect since 3.12, so remove it")
		}
	}
}

func (c *checker) find(code finding.Code, subject, format string, args ...any) {
	c.findings = append(c.findings, event.Finding{
		Code: code, Severity: code.Severity(), Vhost: c.Name, Subject: subject, Text: fmt.Sprintf(format, args...),
	})
}

// missingHint ends a sentence about an exchange that does not exist.
func (c *checker) missingHint(name string) string {
	// Comparing names is slow, and one typo is often repeated on thousands of queues.
	const mostHints = 100
	var names []string
	if len(c.findings) < mostHints {
		for _, x := range c.Exchanges {
			names = append(names, x.Name)
		}
	}
	return cmp.Or(wording.DidYouMean(name, names), "; declare it")
}
