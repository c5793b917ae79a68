package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/definitions"
)

// Import adds definitions. Like RabbitMQ it leaves a queue or exchange that exists as it is.
// If the engine cannot take some of them, it imports the rest, so that they can still be explored,
// and returns definitions.ErrLeftOut. The remarks say what was left out or changed.
func (w View) Import(_ context.Context, all []*broker.Definitions) (remarks []string, err error) {
	e := w.engine
	e.lock()
	defer e.unlockOrUndo(&err)
	vhostOf := func(d *broker.Definitions) string { return cmp.Or(d.Vhost.Name, w.name, "/") }
	cost := 0
	for _, d := range all {
		if d.VhostMustExist && e.vhosts[d.Vhost.Name] == nil {
			return nil, definitions.MissingVhost(d.Vhost.Name)
		}
		// A file that brings limits of its own is held to those, queue by queue.
		if v := e.vhosts[vhostOf(d)]; v != nil && d.Limits == nil {
			if err := v.checkImportedQueues(d.Queues); err != nil {
				return nil, err
			}
		}
		cost += e.importCost(d, vhostOf(d))
	}
	if err := e.checkRoomForSettings(cost); err != nil {
		return nil, err
	}
	im := &importer{}
	for _, d := range all {
		im.vhost = e.addVhostFor(vhostOf(d), w.creator)
		if err := im.beginChange(); err != nil {
			return im.remarks, err
		}
		im.load(d)
	}
	return im.remarks, im.failure
}

// importer loads definitions into a vhost. It takes more than a real broker would, so that any export can be explored.
type importer struct {
	*vhost
	// remarks and failure are about what the engine did.
	remarks []string
	failure error
	// outcomes are about what the real broker would do. exchangeTypes are that broker's, if they are known.
	outcomes      []broker.Remark
	exchangeTypes []broker.ExchangeType
}

func (im *importer) remark(format string, args ...any) {
	im.remarks = append(im.remarks, fmt.Sprintf(format, args...))
}

// record notes what the real broker does with an entry, unless err is nil.
func (im *importer) record(entry broker.Entry, fate broker.Fate, err error) {
	if err != nil {
		im.outcomes = append(im.outcomes, remarkOn(entry, fate, err))
	}
}

// check notes that the engine has left an entry out, unless err is nil.
func (im *importer) check(entry broker.Entry, err error) {
	if err != nil {
		im.remark("%s was left out: %v", entry, err)
		im.failure = definitions.ErrLeftOut
	}
}

func (im *importer) load(d *broker.Definitions) {
	// RabbitMQ ignores the vhost's settings in a file for a single vhost.
	if d.Vhost.Name != "" {
		im.loadSettings(d)
	}
	if d.Limits != nil {
		im.limits = maps.Clone(d.Limits)
	}
	for _, p := range d.Parameters {
		im.loadParameter(p)
	}
	for _, p := range d.Policies {
		im.loadPolicy(p)
	}
	im.applyPolicies()
	for _, x := range d.Exchanges {
		im.loadExchange(x)
	}
	for _, q := range d.Queues {
		im.loadQueue(q)
	}
	for _, b := range d.Bindings {
		im.loadBinding(b)
	}
}

func (im *importer) loadSettings(d *broker.Definitions) {
	if isQueueType(d.Vhost.DefaultQueueType) {
		im.defaultType = d.Vhost.DefaultQueueType
	}
	if d.Description != nil {
		im.description = *d.Description
	}
	if d.Tags != nil {
		im.tags = slices.Clone(d.Tags)
	}
}

// loadParameter does not fail the import for a shovel or an upstream, so that a production export can be loaded.
func (im *importer) loadParameter(p broker.Parameter) {
	im.record(broker.Entry{Kind: broker.Kind(p.Component), Name: p.Name}, broker.EntryRefused, checkPluginParameter(p))
	if CheckParameter(p) != nil {
		im.remark("%s", definitions.NotImported(p))
		return
	}
	im.runtimeParameters[p.String()] = p
}

func (im *importer) loadPolicy(p broker.Policy) {
	p.ApplyTo = cmp.Or(p.ApplyTo, "all")
	refusal := im.engine.flavor.checkPolicy(p)
	if refusal == nil && isMalformed(p.Pattern) {
		refusal = invalidPolicy("its pattern '%s' is not a regular expression", p.Pattern)
	}
	im.record(p.Entry(), broker.EntryRefused, refusal)

	// Mirroring, which RabbitMQ 3 had and 4 refuses, never affected routing.
	isMirroring := func(f broker.Field) bool { return strings.HasPrefix(f.Name, "ha-") }
	hadMirroring := !im.engine.flavor.mirroring && slices.ContainsFunc(p.Definition, isMirroring)
	if hadMirroring {
		p.Definition = slices.DeleteFunc(slices.Clone(p.Definition), isMirroring)
	}
	if hadMirroring && len(p.Definition) == 0 {
		im.remark("policy '%s' was left out: it sets only mirroring, which RabbitMQ 4 has dropped", p.Name)
		return
	}
	if hadMirroring {
		im.remark("policy '%s' was imported without its mirroring keys, which RabbitMQ 4 refuses", p.Name)
	}
	im.check(p.Entry(), im.addPolicy(p))
}

func (im *importer) addPolicy(p broker.Policy) error {
	if err := im.engine.flavor.checkPolicy(p); err != nil {
		return err
	}
	policies, err := im.policies.with(p)
	if err != nil {
		return err
	}
	im.policies = policies
	return nil
}

func (im *importer) loadExchange(x broker.Exchange) {
	x.Name = broker.StoredName(x.Name)
	if im.exchanges[x.Name] != nil {
		return
	}
	f := im.engine.flavor
	if x.Type == delayedAsExported && f.has(delayedMessage) {
		x.Type = delayedMessage
	}
	entry := broker.Entry{Kind: broker.KindExchange, Name: x.Name}
	im.record(entry, broker.EntryRefused, cmp.Or(x.Check(), im.checkExchangeType(x.Type), f.checkForNull(x.Arguments)))
	if x.Type == "" || x.Check() != nil {
		_, refusal := im.declareExchange(x)
		im.check(entry, refusal)
		return
	}
	if f.newMatcher(x) == nil {
		im.remark("exchange '%s' is of type %s, which the engine cannot model: nothing can be sent through it",
			x.Name, x.Type)
	}
	// RabbitMQ does not check an imported exchange as it checks a declared one.
	im.saveExchange(im.addExchange(x))
}

func (im *importer) loadQueue(q broker.Queue) {
	q.Name = broker.StoredName(q.Name)
	q.Exclusive = false
	if im.queues[q.Name] != nil {
		return
	}
	entry := broker.Entry{Kind: broker.KindQueue, Name: q.Name}
	_, err := im.makeQueue(q, nil)
	im.check(entry, err)
	im.record(entry, broker.EntryRefused, im.engine.flavor.checkForNull(q.Arguments))
	if err != nil {
		im.recordQueue(entry, q, err)
	}
}

// systemExchanges are those that RabbitMQ or a bundled plugin makes in the default vhost. A file
// has their bindings but not the exchanges, so the engine makes one when a binding needs it.
var systemExchanges = []string{"amq.rabbitmq.log", "amq.rabbitmq.event"}

func (im *importer) loadBinding(b broker.Binding) {
	if im.name == "/" && slices.Contains(systemExchanges, b.Source) {
		im.loadExchange(broker.Exchange{Name: b.Source, Type: broker.Topic, Durable: true, Internal: true})
	}
	entry := broker.Entry{Kind: broker.KindBinding, Binding: &b}
	err := im.bind(b, nil)
	im.check(entry, err)
	im.record(entry, broker.EntryRefused, cmp.Or(err, im.engine.flavor.checkForNull(b.Arguments)))
}

// Export leaves out exclusive queues and built-in exchanges, as RabbitMQ does.
func (w View) Export(_ context.Context, everyVhost bool) ([]*broker.Definitions, error) {
	return withVhost(w, func(v *vhost) ([]*broker.Definitions, error) {
		if everyVhost {
			return mapSlice(sortedValues(v.engine.vhosts), (*vhost).definitions), nil
		}
		d := v.definitions()
		d.Vhost.Name = ""
		return []*broker.Definitions{d}, nil
	})
}

func (v *vhost) definitions() *broker.Definitions {
	d := &broker.Definitions{
		Vhost:      broker.Vhost{Name: v.name, DefaultQueueType: v.defaultType},
		Policies:   v.policies.specs(),
		Limits:     maps.Clone(v.limits),
		Parameters: sortedValues(v.runtimeParameters),
	}
	d.Description = new(v.description)
	d.Tags = append([]string{}, v.tags...)
	for _, x := range sortedValues(v.exchanges) {
		if !x.BuiltIn() {
			d.Exchanges = append(d.Exchanges, x.Exchange)
		}
	}
	for _, q := range sortedValues(v.queues) {
		if !q.Exclusive {
			spec := q.Queue
			spec.Arguments = spec.Arguments.With("x-queue-type", broker.String(q.declaredType))
			d.Queues = append(d.Queues, spec)
		}
	}
	d.Bindings = slices.DeleteFunc(v.bindings(), func(b broker.Binding) bool {
		return b.To == broker.KindQueue && v.queues[b.Destination].Exclusive
	})
	return d
}
