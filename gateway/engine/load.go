package engine

import (
	"bytes"
	"encoding/json"
	"errors"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine/store"
	"stompsh/gateway/formats/amqpwire"
	"stompsh/gateway/formats/convert"
)

// Open is New for an engine that keeps durable things in options.DataDir, if that is set.
func Open(options Options) (*Engine, error) {
	if options.DataDir == "" {
		return New(options), nil
	}
	e := newEmpty(options)
	l := &loader{engine: e, vhosts: map[uint64]*vhost{}, queues: map[uint64]*queue{}}
	s, err := store.Open(options.DataDir, l.load)
	if err != nil {
		return nil, err
	}
	// The store must be set before lock fires any timer, so that what the timer changes is saved.
	e.store = s
	e.serial = max(e.serial, l.highest)
	e.lock()
	defer e.unlock()
	e.addFirstVhosts()
	for _, q := range sortedValues(l.queues) {
		q.retryHeld()
		q.dispatch()
	}
	return e, nil
}

// loader rebuilds an engine from its records. Each vhost, exchange, queue and binding gets the
// serial that it had before, because its record's key is made from that.
type loader struct {
	engine  *Engine
	vhosts  map[uint64]*vhost
	queues  map[uint64]*queue
	highest uint64
}

var errOrphan = errors.New("a record belongs to nothing")

func (l *loader) load(key string, data []byte, crashed bool) error {
	k := amqpwire.NewDecoder([]byte(key))
	kind := k.Octet()
	serial := k.LongLong()
	second := k.LongLong()
	if k.Err != nil {
		return k.Err
	}
	l.highest = max(l.highest, serial)
	l.engine.serial = serial - 1 // nextSerial will now return the stored serial.

	d := amqpwire.NewDecoder(data)
	var err error
	switch kind {
	case userRecord:
		err = l.loadUser(data)
	case globalRecord:
		err = l.loadGlobal(&d)
	case vhostRecord:
		err = l.loadVhost(&d, serial)
	case messageRecord:
		err = l.loadMessage(&d, l.queues[serial], second, crashed)
	default:
		err = l.loadIntoVhost(&d, l.vhosts[second], kind, serial)
	}
	if d.Err != nil {
		return d.Err // A record that cannot be decoded is the cause of any other error.
	}
	return err
}

// loadIntoVhost loads a record whose key ends in the serial of its vhost.
func (l *loader) loadIntoVhost(d *amqpwire.Decoder, v *vhost, kind byte, serial uint64) error {
	if v == nil {
		return errOrphan
	}
	switch kind {
	case exchangeRecord:
		v.addExchange(broker.Exchange{
			Name:       d.ShortString(),
			Type:       broker.ExchangeType(d.ShortString()),
			Durable:    true,
			AutoDelete: d.Flag(),
			Internal:   d.Flag(),
			Arguments:  d.Table(),
		})
		return nil
	case queueRecord:
		l.queues[serial] = loadQueue(d, v)
		return nil
	case bindingRecord:
		spec := broker.Binding{
			Source:      d.ShortString(),
			Destination: d.ShortString(),
			To:          broker.Kind(d.ShortString()),
			Key:         d.ShortString(),
			Arguments:   d.Table(),
		}
		return v.addBinding(spec, nil, nil)
	case delayedRecord:
		env, p, err := l.readEnvelope(d)
		if err != nil {
			return err
		}
		x := v.exchanges[env.message.Exchange]
		if x == nil {
			return errOrphan
		}
		v.addDelayed(x, env, p.at)
		return nil
	}
	return errors.New("a record is of an unknown kind")
}

func (l *loader) loadUser(data []byte) (err error) {
	var account broker.Accounts
	if err := json.Unmarshal(data, &account); err != nil || len(account.Users) != 1 {
		return errors.New("a user's record cannot be read")
	}
	u := l.engine.putUser(account.Users[0])
	for _, p := range account.Permissions {
		u.permissions[p.Vhost], err = compilePermission(p)
		if err != nil {
			return err
		}
	}
	for _, p := range account.TopicPermissions {
		u.topics[topicKey(p.Vhost, p.Exchange)], err = compileTopicPermission(p)
		if err != nil {
			return err
		}
	}
	return nil
}

func loadQueue(d *amqpwire.Decoder, v *vhost) *queue {
	spec := broker.Queue{Name: d.ShortString(), Durable: true}
	declared := broker.QueueType(d.ShortString())
	spec.AutoDelete = d.Flag()
	paused := d.Flag()
	spec.Arguments = d.Table()
	q := v.addQueue(spec, declared)
	if paused {
		q.state = broker.Paused
	}
	return q
}

func (l *loader) loadVhost(d *amqpwire.Decoder, serial uint64) (err error) {
	v := l.engine.addVhost(d.LongString())
	l.vhosts[serial] = v
	v.defaultType = broker.QueueType(d.ShortString())
	// An earlier release stored policies that are nested as deeply as JSON can be.
	d.MaxNesting = 10_000
	for n := d.Long(); n > 0 && d.Err == nil && err == nil; n-- {
		v.policies, err = v.policies.with(broker.Policy{
			Name:       d.LongString(),
			Pattern:    d.LongString(),
			ApplyTo:    d.ShortString(),
			Priority:   int(d.LongLong()),
			Operator:   d.Flag(),
			Definition: d.Table(),
		})
	}
	if len(d.Rest()) > 0 {
		v.description = d.LongString()
		for n := d.Long(); n > 0 && d.Err == nil; n-- {
			v.tags = append(v.tags, d.LongString())
		}
	}
	if len(d.Rest()) > 0 && err == nil {
		err = loadLimitsAndParameters(d, v)
	}
	v.applyPolicies()
	return err
}

func loadLimitsAndParameters(d *amqpwire.Decoder, v *vhost) error {
	for _, f := range d.Table() {
		limit, _ := broker.Integer(f.Value) // Only integers are written.
		v.limits = withLimits(v.limits, broker.UsageLimits{f.Name: int(limit)})
	}
	for n := d.Long(); n > 0 && d.Err == nil; n-- {
		p, err := readParameter(d, d.LongString())
		if err != nil {
			return err
		}
		v.runtimeParameters[p.String()] = p
	}
	return nil
}

func (l *loader) loadGlobal(d *amqpwire.Decoder) error {
	p, err := readParameter(d, "")
	if err == nil {
		l.engine.putGlobal(p)
	}
	return err
}

// readParameter decodes what appendParameter wrote.
func readParameter(d *amqpwire.Decoder, component string) (p broker.Parameter, err error) {
	p = broker.Parameter{Component: component, Name: d.LongString()}
	p.Value, err = broker.ParseJSON([]byte(d.LongString()))
	return p, err
}

// readEnvelope decodes what saveMessage wrote.
func (l *loader) readEnvelope(d *amqpwire.Decoder) (_ envelope, p progress, err error) {
	skew := l.engine.clock.skew()
	p.at = instant(d.LongLong()).shifted(skew)
	p.requeues = d.Long()
	meta := &messageMeta{}
	hasDied, hasNacks, hasRetry, hasDeath := d.Flag(), d.Flag(), d.Flag(), d.Flag()
	hasFailures, hasPast, hasOriginal := d.Flag(), d.Flag(), d.Flag()
	if hasNacks {
		p.nacks = d.Long()
	}
	if hasRetry {
		p.retryAt = instant(d.LongLong()).shifted(skew)
	}
	if hasDeath {
		p.death = d.ShortString()
	}
	if hasFailures {
		p.failures = d.Long()
	}
	if hasPast {
		meta.past = readPast(d)
	}
	for n := d.Long(); n > 0 && d.Err == nil; n-- {
		meta.bccKeys = append(meta.bccKeys, d.LongString())
	}
	m := &broker.Message{Exchange: d.ShortString(), RoutingKey: d.LongString()}
	d.Properties(&m.Properties)
	if hasOriginal {
		annotations := []byte(d.LongString())
		err = convert.Restore(m, annotations, bytes.Clone(d.Rest()))
	} else {
		m.Body = bytes.Clone(d.Rest())
	}
	deaths, _ := m.Headers.Get("x-death").(broker.Array)
	if hasDied && !hasPast {
		meta.past = pastBeforeFormat4(deaths)
	}
	if meta.past == nil && meta.bccKeys == nil {
		meta = nil
	}
	env := envelope{m, meta}
	if env.past().HasDied() && len(env.past().Deaths) != len(deaths) {
		err = errors.New("a message's deaths and their times do not agree")
	}
	return env, p, err
}

// readPast decodes what appendPast wrote.
func readPast(d *amqpwire.Decoder) *past {
	p := &past{}
	for n := d.Long(); n > 0 && d.Err == nil; n-- {
		p.Deaths = append(p.Deaths, broker.DeathTimes{First: int64(d.LongLong()), Last: int64(d.LongLong())})
	}
	p.PublishedDeaths = d.Table().Get("x-death")
	p.Annotations = []byte(d.LongString())
	p.Failures = d.Long()
	p.rekeyed = d.Flag()
	return p
}

// pastBeforeFormat4 is that of a dead letter of which only x-death was stored. Its one time, in seconds, stands for the first and the last.
func pastBeforeFormat4(deaths broker.Array) *past {
	p := &past{}
	for _, item := range deaths {
		death, _ := item.(broker.Table)
		seconds, _ := death.Get("time").(broker.Timestamp)
		p.Deaths = append(p.Deaths, broker.DeathTimes{First: int64(seconds) * 1000, Last: int64(seconds) * 1000})
	}
	return p
}

func (l *loader) loadMessage(d *amqpwire.Decoder, q *queue, position uint64, crashed bool) error {
	if q == nil {
		return errOrphan
	}
	env, p, err := l.readEnvelope(d)
	if err != nil {
		return err
	}
	l.engine.memory += env.size()
	if q.isStream() {
		if q.log.length == 0 {
			q.log.first = position
		}
		q.log.add(q, streamEntry{env, p.at})
		return nil
	}
	q.loadedTransient = q.loadedTransient || !q.stores(env.message)
	q.lastPosition = position
	e := entry{envelope: env, position: position, expires: p.at}
	r := returns{requeues: p.requeues, nacks: p.nacks, failures: p.failures}
	e.setReturns(r)
	switch {
	case p.death != "":
		q.addHeld(&heldLetter{entry: e, reason: p.death, died: p.at})
	case p.retryAt != 0:
		q.addRetry(e, p.retryAt)
	default:
		// Deliveries are not recorded, so after a crash any message may have been delivered.
		r.maybeDelivered = crashed
		e.setReturns(r)
		q.ready.push(e)
		if crashed {
			l.engine.maybeDelivered++
		}
	}
	return nil
}
