package engine

import (
	"cmp"
	"slices"
	"strings"

	"stompsh/gateway/broker"
)

type policy struct {
	broker.Policy
	matches func(name string) bool
	// prefix starts every name that matches. Comparing it first is much faster than the pattern.
	prefix string
}

// policySet holds policies and operator policies, the highest priority first.
type policySet []*policy

// applyTargets gives the queue types for each value of apply-to.
var applyTargets = map[string]kinds{
	"all":            anyKind,
	"queues":         anyKind,
	"classic_queues": classic,
	"quorum_queues":  quorum,
	"streams":        stream,
	"exchanges":      0,
}

// with returns the set with p in it, in place of any of the same name.
func (s policySet) with(p broker.Policy) (policySet, error) {
	matches, err := compilePattern(p.Pattern)
	if err != nil {
		return s, invalidPolicy("pattern should be regular expression but is invalid: %v", err)
	}
	s = s.without(p.Name, p.Operator)
	at, _ := slices.BinarySearchFunc(s, p, func(a *policy, b broker.Policy) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), strings.Compare(a.Name, b.Name), -1)
	})
	return slices.Insert(s, at, &policy{p, matches, prefixOf(p.Pattern)}), nil
}

func (s policySet) specs() []broker.Policy {
	return mapSlice(s, func(p *policy) broker.Policy { return p.Policy })
}

func (s policySet) without(name string, operator bool) policySet {
	return slices.DeleteFunc(s, policyNamed(name, operator))
}

func policyNamed(name string, operator bool) func(*policy) bool {
	return func(p *policy) bool { return p.Name == name && p.Operator == operator }
}

// forQueue returns the one policy, or operator policy, that applies. Policies are never merged.
func (s policySet) forQueue(f *flavor, name string, kind broker.QueueType, operator bool) *policy {
	for i := range s {
		if s[i].Operator == operator && strings.HasPrefix(name, s[i].prefix) && s[i].fitsQueue(f, name, kind) {
			return s[i]
		}
	}
	return nil
}

func (p *policy) fitsQueue(f *flavor, name string, kind broker.QueueType) bool {
	targets := applyTargets[p.ApplyTo]
	if targets == quorum && !f.quorumQueues {
		targets = classic
	}
	forOtherType := func(field broker.Field) bool { return f.passesOver(field.Name, kind) }
	return targets.has(kind) && p.matches(name) && !slices.ContainsFunc(p.Definition, forOtherType)
}

func (p *policy) fitsExchange(name string) bool {
	return !p.Operator && name != "" && (p.ApplyTo == "all" || p.ApplyTo == "exchanges") && p.matches(name)
}

// policySetOf leaves out the policies whose patterns it cannot compile, and names them in unread.
func policySetOf(policies []broker.Policy) (set policySet, unread []string) {
	for _, p := range policies {
		var err error
		set, err = set.with(p)
		if err != nil {
			unread = append(unread, p.Name)
		}
	}
	return set, unread
}

func (s policySet) forExchange(name string) *policy {
	for i := range s {
		if s[i].fitsExchange(name) {
			return s[i]
		}
	}
	return nil
}

// applyPolicies brings everything in the vhost into line with its policies.
func (v *vhost) applyPolicies() { v.applyPoliciesTo(func(string) bool { return true }) }

func (v *vhost) applyPoliciesTo(affected func(name string) bool) {
	v.save()
	for name, x := range v.exchanges {
		if affected(name) {
			v.configureExchange(x)
		}
	}
	queues := map[string]*queue{}
	for name, q := range v.queues {
		if affected(name) {
			queues[name] = q
		}
	}
	for _, q := range sortedValues(queues) {
		wasAtLeastOnce := q.AtLeastOnce
		q.configure()
		if wasAtLeastOnce && !q.AtLeastOnce {
			q.dropHeld("it was a dead letter, and at-least-once was switched off") // RabbitMQ does the same.
		}
		q.dropSpent()
		q.retryHeld()
		q.dispatch()
	}
}

// namesAffectedBy returns a function that is true of every name to which a policy may have been applied.
func (s policySet) namesAffectedBy(name string, operator bool) func(string) bool {
	at := slices.IndexFunc(s, policyNamed(name, operator))
	if at < 0 {
		return func(string) bool { return false }
	}
	if matches := compileLinear(s[at].Pattern); matches != nil {
		return matches
	}
	// A pattern that has run out of time no longer matches the names that it once did.
	return func(string) bool { return true }
}
