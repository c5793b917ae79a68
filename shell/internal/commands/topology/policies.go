package topology

import (
	"context"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

// policyKeys are the settings of a policy that completion offers.
var policyKeys = []string{
	"message-ttl", "expires", "max-length", "max-length-bytes", "overflow", "dead-letter-exchange",
	"dead-letter-routing-key",
	"delivery-limit", "max-age", "alternate-exchange",
}

func policyCommands() []*interp.Entry {
	name := params.Required("NAME", params.Text)
	operator := params.Toggle("operator", "an operator policy, which limits what users' policies and arguments can do")
	definition := params.Param{Name: "DEFINITION", Kind: params.Argument, Repeated: true, Suggestions: policyKeys}
	priority := params.Flag("priority", params.Integer, "its rank among the policies that match; 0 unless given")
	applyTo := params.Param{
		Name: "apply-to", Kind: params.Text, Help: "what it is for; all unless given",
		Choices: []string{"all", "exchanges", "queues", "classic_queues", "quorum_queues", "streams"},
	}
	return []*interp.Entry{
		onAdmin(params.Spec{
			Name: "policy set", Summary: "Apply settings to all queues or exchanges whose names match",
			Detail: "PATTERN is a regular expression, and the keys have no x-. " +
				"Of the policies that match, only the one with the highest priority applies. " +
				"On a live broker it needs the management API.",
			Params: params.Params{name, params.Required("PATTERN", params.Text), definition},
			Flags:  params.Params{priority, operator, applyTo},
			Examples: []string{
				"queue declare jobs x-max-length=100",
				"policy set short ^jobs max-length=10",
				"queue show jobs",
			},
		}, runPolicySet, guard.Drops),
		onAdmin(params.Spec{
			Name:     "policy delete",
			Summary:  "Delete a policy",
			Params:   params.Params{name},
			Flags:    params.Params{operator},
			Examples: []string{"policy set short ^jobs max-length=10", "policy delete short"},
		}, runPolicyDelete, guard.Drops),
	}
}

func runPolicySet(ctx context.Context, call *interp.Call, admin broker.Admin) error {
	p := broker.Policy{
		Name: call.Text("NAME"), Pattern: call.Text("PATTERN"), ApplyTo: call.Text("apply-to"),
		Definition: call.Table("DEFINITION"), Priority: call.Int("priority", 0), Operator: call.Has("operator"),
	}
	err := admin.SetPolicy(ctx, p)
	if broker.CodeOf(err) == broker.PreconditionFailed {
		err = fail.Explain(err, keysWithPrefix(p.Definition)...)
	}
	return call.Changed(err, event.Change{Action: "set", Kind: policyKind(p.Operator), Name: p.Name})
}

// keysWithPrefix returns advice for each key of a policy that is written as a queue's argument would be.
func keysWithPrefix(definition broker.Table) []string {
	var lines []string
	for _, field := range definition {
		if key, prefixed := strings.CutPrefix(field.Name, "x-"); prefixed {
			lines = append(lines, "a policy's keys have no x-; write "+key)
		}
	}
	return lines
}

func runPolicyDelete(ctx context.Context, call *interp.Call, admin broker.Admin) error {
	name, operator := call.Text("NAME"), call.Has("operator")
	err := admin.DeletePolicy(ctx, name, operator)
	return call.Changed(err, event.Change{Action: "deleted", Kind: policyKind(operator), Name: name})
}

func policyKind(operator bool) broker.Kind {
	if operator {
		return "operator policy"
	}
	return "policy"
}
