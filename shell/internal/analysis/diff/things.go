package diff

import (
	"cmp"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// The kinds of change.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
)

// kindOfThing describes how things of one kind are compared.
type kindOfThing[T any] struct {
	kind broker.Kind
	name func(T) string
	// settings returns all that makes up one of them, but for its name.
	settings func(T) broker.Table
	// fixed is true if one must be deleted to be changed.
	fixed bool
	// show returns a setting as it may be printed. If it is nil, all are printed as they are.
	show func(name string, value broker.Value) broker.Value
}

func exchangeName(x broker.Exchange) string { return x.Name }

func policyName(p broker.Policy) string { return p.Name + wording.If(p.Operator, " (operator)") }

func setting(name string, value broker.Value) broker.Field {
	return broker.Field{Name: name, Value: value}
}

// withArguments keeps an argument such as durable=true from being hidden by the setting of that name.
func withArguments(settings, arguments broker.Table) broker.Table {
	own := settings
	for _, f := range arguments {
		if own.Get(f.Name) != nil {
			f.Name = "arguments." + f.Name
		}
		settings = append(settings, f)
	}
	return settings
}

var (
	exchanges = kindOfThing[broker.Exchange]{
		kind: broker.KindExchange, name: exchangeName, fixed: true,
		settings: func(x broker.Exchange) broker.Table {
			if x.Type == "x-delayed-exchange" {
				x.Type = "x-delayed-message" // LavinMQ exports the type under another name than it lists.
			}
			return withArguments(broker.Table{
				setting("type", broker.String(x.Type)), setting("durable", broker.Bool(x.Durable)),
				setting("auto-delete", broker.Bool(x.AutoDelete)), setting("internal", broker.Bool(x.Internal)),
			}, x.Arguments)
		},
	}
	queues = kindOfThing[broker.QueueInfo]{
		kind: broker.KindQueue, name: func(q broker.QueueInfo) string { return q.Name }, fixed: true,
		settings: func(q broker.QueueInfo) broker.Table {
			if q.Limits != nil {
				q.Type = q.Limits.Type // LavinMQ makes a plain queue of a quorum queue.
			}
			return withArguments(broker.Table{
				setting("type", broker.String(q.Type)), setting("durable", broker.Bool(q.Durable)), setting("auto-delete", broker.Bool(q.AutoDelete)),
			}, q.Arguments.Without("x-queue-type"))
		},
	}
	policies = kindOfThing[broker.Policy]{
		kind: broker.KindPolicy, name: policyName,
		settings: func(p broker.Policy) broker.Table {
			return append(broker.Table{
				setting("pattern", broker.String(p.Pattern)), setting("apply-to", broker.String(p.ApplyTo)), setting("priority", broker.Int(p.Priority)),
			}, p.Definition...)
		},
	}
)

// isGenerated reports whether a queue belongs to one client's visit, and so would differ between any two brokers.
func isGenerated(v *snapshot.Vhost, queue string) bool {
	q := v.Queue(queue)
	return q != nil && q.Exclusive || strings.HasPrefix(queue, "amq.gen-") || strings.HasPrefix(queue, "stomp-subscription-")
}

func ownQueues(v *snapshot.Vhost) []broker.QueueInfo {
	return slices.DeleteFunc(slices.Clone(v.Queues), func(q broker.QueueInfo) bool { return isGenerated(v, q.Name) })
}

func ownExchanges(v *snapshot.Vhost) (own []broker.Exchange) {
	for _, x := range v.Exchanges {
		if !x.BuiltIn() {
			own = append(own, x.Exchange)
		}
	}
	return own
}

func (r *Report) compareThings(before, after *snapshot.Vhost, changes bindingChanges) {
	var bindings []event.Difference
	for change, list := range map[string][]broker.Binding{Removed: changes.gone, Added: changes.come} {
		for _, b := range list {
			bindings = append(bindings, event.Difference{Change: change, Kind: broker.KindBinding, Name: render.Arrow(b)})
		}
	}
	slices.SortFunc(bindings, byName)
	r.addIn(cmp.Or(after.Name, before.Name), slices.Concat(
		exchanges.compare(ownExchanges(before), ownExchanges(after)),
		queues.compare(ownQueues(before), ownQueues(after)),
		bindings,
		policies.compare(before.Policies, after.Policies),
	))
}

func (r *Report) addIn(vhost string, differences []event.Difference) {
	for _, d := range differences {
		d.Vhost = vhost
		r.Differences = append(r.Differences, d)
	}
}

func byName(a, b event.Difference) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Change, a.Change))
}

func (k kindOfThing[T]) compare(before, after []T) (differences []event.Difference) {
	old := make(map[string]T, len(before))
	for _, item := range k.inForce(before) {
		old[k.name(item)] = item
	}
	for _, item := range k.inForce(after) {
		d := event.Difference{Change: Added, Kind: k.kind, Name: k.name(item)}
		earlier, existed := old[d.Name]
		delete(old, d.Name)
		if !existed {
			isOff := func(f broker.Field) bool { return f.Value == broker.Bool(false) && f.Name != "durable" }
			settings := slices.DeleteFunc(k.settings(item), isOff)
			for i, f := range settings {
				settings[i].Value = k.shown(f.Name, f.Value)
			}
			if len(settings) > 0 {
				d.Details = []string{render.Arguments(settings)}
			}
			differences = append(differences, d)
			continue
		}
		d.Change = Changed
		d.NeedsDelete = k.fixed
		d.Details = k.changedSettings(k.settings(earlier), k.settings(item))
		if len(d.Details) > 0 {
			differences = append(differences, d)
		}
	}
	for name := range old {
		differences = append(differences, event.Difference{Change: Removed, Kind: k.kind, Name: name})
	}
	slices.SortFunc(differences, byName)
	return differences
}

// inForce drops the repeats of a name. An import keeps the first of things that cannot be changed, and the last of others.
func (k kindOfThing[T]) inForce(all []T) []T {
	all = slices.Clone(all)
	if !k.fixed {
		slices.Reverse(all)
	}
	return firstOfEach(all, k.name)
}

func (k kindOfThing[T]) shown(name string, value broker.Value) broker.Value {
	if k.show == nil || value == nil {
		return value
	}
	return k.show(name, value)
}

func (k kindOfThing[T]) changedSettings(before, after broker.Table) (details []string) {
	// An array prints its items as JSON, in which 5 and "5" differ.
	show := func(v broker.Value) string {
		if v == nil {
			return "none"
		}
		array := broker.Text(broker.Array{v})
		return array[1 : len(array)-1]
	}
	for _, f := range firstOfEach(slices.Concat(before, after), func(f broker.Field) string { return f.Name }) {
		was, is := before.Get(f.Name), after.Get(f.Name)
		if broker.Equivalent(was, is) {
			continue
		}
		was, is = k.shown(f.Name, was), k.shown(f.Name, is)
		if broker.Equivalent(was, is) {
			details = append(details, f.Name+" differs in a part that is not shown")
		} else {
			details = append(details, f.Name+" "+show(was)+" → "+show(is))
		}
	}
	return details
}

// bindingChanges are the bindings that only one of two topologies has.
type bindingChanges struct{ gone, come []broker.Binding }

func changedBindings(before, after *snapshot.Vhost) bindingChanges {
	idsBefore, idsAfter := bindingIDs(before), bindingIDs(after)
	return bindingChanges{gone: onlyIn(before, idsBefore, idsAfter), come: onlyIn(after, idsAfter, idsBefore)}
}

func bindingIDs(v *snapshot.Vhost) []string {
	ids := make([]string, len(v.Bindings))
	for i, b := range v.Bindings {
		ids[i] = b.ID()
	}
	return ids
}

// onlyIn returns, once each, the bindings of v whose IDs are not among otherIDs. ids are those of v's bindings, in order.
func onlyIn(v *snapshot.Vhost, ids, otherIDs []string) (found []broker.Binding) {
	known := make(map[string]bool, len(otherIDs))
	for _, id := range otherIDs {
		known[id] = true
	}
	for i, b := range v.Bindings {
		if known[ids[i]] || b.To == broker.KindQueue && isGenerated(v, b.Destination) {
			continue
		}
		known[ids[i]] = true
		found = append(found, b)
	}
	return found
}
