package lint

import (
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/output/render"
)

// Refusals turns what a rehearsed import did not take as written into findings.
func Refusals(remarks []broker.Remark, rules broker.Release) (findings []event.Finding) {
	leftOut := endsWith(remarks, broker.EntryLeftOut)
	for _, remark := range withoutEnds(remarks, endsWith(remarks, broker.EntryRefused)) {
		f := findingOf(remark, rules)
		if lacksEnd(remark) && !leftOut.hasEndOf(remark) {
			f.Code = finding.DanglingBinding
			f.Text += "; add it, or correct the name"
		}
		findings = append(findings, f)
	}
	return findings
}

// Malformed is the finding for a field that is missing, or cannot be read.
func Malformed(mistake *broker.MalformedEntry) event.Finding {
	return event.Finding{Code: finding.Refused, Severity: finding.Error, Subject: mistake.Place, Text: mistake.Problem}
}

func findingOf(remark broker.Remark, rules broker.Release) event.Finding {
	f := event.Finding{Vhost: remark.Vhost, Subject: string(remark.Kind) + " " + remark.Name}
	if remark.Binding != nil {
		f.Subject = "binding " + render.Arrow(*remark.Binding)
	}
	reason := remark.Reason
	if remark.Code != 0 {
		reason = fmt.Sprintf("%s (%d)", reason, int(remark.Code))
	}
	switch remark.Fate {
	case broker.EntryRefused:
		f.Code = finding.Refused
		f.Text = nameOf(rules) + " refuses it: " + reason
	case broker.EntryLeftOut:
		f.Code = finding.LeftOut
		f.Text = "an import into " + nameOf(rules) + " leaves it out in silence: " + reason
	case broker.EntryIgnored:
		f.Code = finding.Ignored
		f.Text = reason
	}
	f.Severity = f.Code.Severity()
	return f
}

// nameOf names a product and its series, as in "RabbitMQ 4.2".
func nameOf(rules broker.Release) string {
	if rules.LavinMQ {
		return "LavinMQ"
	}
	numbers := strings.Split(rules.Version, ".")
	return "RabbitMQ " + strings.Join(numbers[:min(2, len(numbers))], ".")
}

func as43(f event.Finding) event.Finding {
	f.Code = finding.RefusedBy43
	return f
}

// markNewIn43 gives a code of their own to the findings that an upgrade would bring.
func markNewIn43(findings, before []event.Finding) {
	withoutText := func(f event.Finding) event.Finding {
		f.Text = ""
		return f
	}
	old := map[event.Finding]bool{}
	for _, f := range before {
		old[withoutText(f)] = true
	}
	for i, f := range findings {
		if !old[withoutText(f)] {
			findings[i] = as43(f)
		}
	}
}

// end is a queue or an exchange that a binding may need.
type end struct {
	vhost string
	broker.Entry
}

type ends map[end]bool

func endsWith(remarks []broker.Remark, fate broker.Fate) ends {
	found := ends{}
	for _, remark := range remarks {
		if remark.Fate == fate {
			found[end{remark.Vhost, remark.Entry}] = true
		}
	}
	return found
}

func (e ends) hasEndOf(remark broker.Remark) bool {
	b := remark.Binding
	source := broker.Entry{Kind: broker.KindExchange, Name: b.Source}
	destination := broker.Entry{Kind: b.To, Name: b.Destination}
	return e[end{remark.Vhost, source}] || e[end{remark.Vhost, destination}]
}

func lacksEnd(remark broker.Remark) bool {
	return remark.Binding != nil && remark.Code == broker.NotFound
}

// withoutEnds drops the remarks on bindings that fail only because one of these ends did.
func withoutEnds(remarks []broker.Remark, failed ends) []broker.Remark {
	return slices.DeleteFunc(slices.Clone(remarks), func(r broker.Remark) bool { return lacksEnd(r) && failed.hasEndOf(r) })
}

// WithoutRefusedPolicies returns a copy of the definitions with only the policies that could come into force.
func WithoutRefusedPolicies(d *broker.Definitions, remarks []broker.Remark) *broker.Definitions {
	refused := endsWith(remarks, broker.EntryRefused)
	kept := *d
	kept.Policies = slices.DeleteFunc(slices.Clone(d.Policies), func(p broker.Policy) bool { return refused[end{d.Vhost.Name, p.Entry()}] })
	return &kept
}

// WithoutVhosts drops the vhost's name from findings that are all about one.
func WithoutVhosts(findings []event.Finding) []event.Finding {
	for i := range findings {
		findings[i].Vhost = ""
	}
	return findings
}
