package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
)

// Import adds definitions. Like RabbitMQ it leaves a queue or exchange that exists as it is. What
// the engine cannot take is left out, and makes it a refusal; the rest can still be explored.
func (w View) Import(_ context.Context, all []*broker.Definitions) (remarks []string, err error) {
	e := w.engine
	e.lock()
	defer e.unlock()
	for _, d := range all {
		more, failure := e.addVhost(cmp.Or(d.Vhost.Name, w.name, "/")).load(d)
		remarks, err = append(remarks, more...), cmp.Or(err, failure)
	}
	return remarks, err
}

func (v *vhost) load(d *broker.Definitions) (remarks []string, failure error) {
	leftOut := func(what string, err error) {
		if err != nil {
			remarks = append(remarks, fmt.Sprintf("%s was left out: %v", what, err))
			failure = broker.Refuse(broker.PreconditionFailed, "some of the definitions were left out; the rest were imported")
		}
	}
	v.defaultType = cmp.Or(d.Vhost.DefaultQueueType, v.defaultType)
	for _, p := range d.Policies {
		// Mirroring, which 3.10 had and 4.2 refuses, never affected routing.
		p.Definition = slices.DeleteFunc(slices.Clone(p.Definition), func(f broker.Field) bool { return strings.HasPrefix(f.Name, "ha-") })
		if len(p.Definition) == 0 {
			remarks = append(remarks, fmt.Sprintf("policy '%s' was left out: it sets only mirroring, which RabbitMQ 4 has dropped", p.Name))
			continue
		}
		var err error
		v.policies, err = v.policies.with(p)
		leftOut("policy '"+p.Name+"'", err)
	}
	v.applyPolicies()
	for _, x := range d.Exchanges {
		switch {
		case v.exchanges[x.Name] != nil:
		case v.engine.flavor.newMatcher(x) == nil && x.Type != "" && x.Check() == nil:
			remarks = append(remarks, fmt.Sprintf("exchange '%s' is of type %s, which the engine cannot model: nothing can be sent through it", x.Name, x.Type))
			v.saveExchange(v.addExchange(x))
		case x.BuiltIn(): // such as amq.rabbitmq.log, which may have bindings
			v.saveExchange(v.addExchange(x))
		default:
			_, err := v.declareExchange(x)
			leftOut("exchange '"+x.Name+"'", err)
		}
	}
	for _, q := range d.Queues {
		if v.queues[q.Name] == nil {
			_, err := v.makeQueue(q, nil)
			leftOut("queue '"+q.Name+"'", err)
		}
	}
	for _, b := range d.Bindings {
		if err := v.bind(b, nil); err != nil {
			leftOut("the binding from '"+b.Source+"' to '"+b.Destination+"'", err)
		}
	}
	return remarks, failure
}

// Export leaves out exclusive queues and built-in exchanges, as RabbitMQ does.
func (w View) Export(_ context.Context, everyVhost bool) ([]*broker.Definitions, error) {
	return within(w, func(v *vhost) ([]*broker.Definitions, error) {
		if everyVhost {
			return each(inOrder(v.engine.vhosts), (*vhost).definitions), nil
		}
		d := v.definitions()
		d.Vhost.Name = ""
		return []*broker.Definitions{d}, nil
	})
}

func (v *vhost) definitions() *broker.Definitions {
	d := &broker.Definitions{Vhost: broker.Vhost{Name: v.name, DefaultQueueType: v.defaultType}, Policies: v.policies.specs()}
	for _, x := range inOrder(v.exchanges) {
		if !x.BuiltIn() {
			d.Exchanges = append(d.Exchanges, x.Exchange)
		}
	}
	for _, q := range inOrder(v.queues) {
		if spec := q.Queue; !q.Exclusive {
			spec.Arguments = spec.Arguments.With("x-queue-type", broker.String(q.declaredType))
			d.Queues = append(d.Queues, spec)
		}
	}
	d.Bindings = slices.DeleteFunc(v.bindings(), func(b broker.Binding) bool { return b.To == broker.KindQueue && v.queues[b.Destination].Exclusive })
	return d
}
