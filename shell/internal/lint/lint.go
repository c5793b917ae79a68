// Package lint finds the mistakes in a topology that a broker accepts in silence.
package lint

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/finding"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/spelling"
)

// Options choose further checks.
type Options struct {
	// For43 reports what RabbitMQ 4.3 would refuse.
	For43 bool
	// FromFile reports bindings whose ends are missing, which a live broker shows only while it is changing.
	FromFile bool
}

type checker struct {
	*snapshot.Vhost
	findings []event.Finding
}

// Check returns a vhost's findings, the errors first. It fails only if ctx ends.
func Check(ctx context.Context, v *snapshot.Vhost, options Options) ([]event.Finding, error) {
	c := &checker{Vhost: v}
	if err := c.checkDeadLetters(ctx); err != nil {
		return nil, err
	}
	c.checkExchanges()
	for _, b := range v.Bindings {
		c.checkBinding(b)
		if options.FromFile {
			c.checkEnds(b)
		}
	}
	c.checkPolicies()
	c.checkArguments()
	if options.For43 {
		c.checkFor43()
	}
	slices.SortStableFunc(c.findings, func(a, b event.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return c.findings, nil
}

func (c *checker) find(code finding.Code, subject, format string, args ...any) {
	c.findAs(code.Severity(), code, subject, format, args...)
}

func (c *checker) findAs(severity finding.Severity, code finding.Code, subject, format string, args ...any) {
	c.findings = append(c.findings, event.Finding{Code: code, Severity: severity, Subject: subject, Text: fmt.Sprintf(format, args...)})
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
	return cmp.Or(spelling.DidYouMean(name, names), "; declare it")
}

func (c *checker) checkFor43() {
	report := func(subject string, objections []broker.Objection) {
		for _, o := range objections {
			c.findAs(finding.Error, finding.RefusedBy43, subject, "RabbitMQ 4.3 refuses it with %d (%s); %s", int(o.Code), o.Reason, o.Fix)
		}
	}
	for _, q := range c.Queues {
		report("queue "+q.Name, q.Objections43())
		if q.Arguments.Get("x-queue-mode") != nil {
			c.findAs(finding.Warning, finding.RefusedBy43, "queue "+q.Name,
				"the release notes of 4.3.0 say that x-queue-mode is refused; it has had no effect since 3.12, so remove it")
		}
	}
	for _, b := range c.Bindings {
		report("binding "+render.Arrow(b), b.Objections43(c.TypeOf(b.Source)))
	}
	for _, p := range c.Policies {
		report("policy "+p.Name, p.Objections43())
	}
}
