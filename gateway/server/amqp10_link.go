package server

import (
	"slices"
	"strconv"
	"sync/atomic"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/filter"
)

// link10 is one link of a session.
type link10 struct {
	session *session10
	handle  uint32
	// isReceiver is the client's role.
	isReceiver bool
	mode       amqp10.SenderMode
	// detached is set once the server's detach is queued. The link stays until the client answers.
	detached atomic.Bool
	// dynamicQueue ends with the link, if it is not empty.
	dynamicQueue string
	// pair is nil unless it is one of the two links of management.
	pair *pairName
	// credit is not used where a queue delivers, since the engine then keeps it.
	credit engine.Credit

	// tag is that of a receiver's consumer.
	tag string
	// maxSize is a receiver's limit on a message, or 0.
	maxSize uint64

	// target is where a sender's messages go.
	target target
	// stopWatching is nil until a sender to a queue has sent something.
	stopWatching func()
	// partial is nil unless a message's last transfer is yet to come.
	partial *arrival
}

func (s *session10) link(handle uint32) (*link10, error) {
	l := s.links[handle]
	if l == nil {
		return nil, failSession(amqp10.UnattachedHandle, "no link is attached with the handle %d", handle)
	}
	return l, nil
}

// attach starts a link, or refuses it. It returns only an error that ends the session.
func (s *session10) attach(asked *amqp10.Attach) error {
	if asked.Handle > lastHandle {
		return failSession(amqp10.FramingError, "the handle %d is beyond the handle-max of %d", asked.Handle, lastHandle)
	}
	if earlier := s.links[asked.Handle]; earlier != nil {
		if !earlier.detached.Load() {
			return failSession(amqp10.HandleInUse, "a link is attached with the handle %d already", asked.Handle)
		}
		earlier.release()
	}
	l := &link10{session: s, handle: asked.Handle, isReceiver: asked.IsReceiver, mode: asked.SenderMode}
	answer := &amqp10.Attach{
		Name:       asked.Name,
		Handle:     asked.Handle,
		IsReceiver: !asked.IsReceiver,
		SenderMode: asked.SenderMode,
		Source:     asked.Source,
		Target:     asked.Target,
	}
	if asked.IsReceiver {
		l.maxSize = asked.MaxMessageSize
		answer.ReceiverMode = asked.ReceiverMode
		answer.InitialDeliveryCount = amqp10.Some[uint32](0)
		answer.MaxMessageSize = asked.MaxMessageSize
	} else {
		l.credit.Count = asked.InitialDeliveryCount.Value
		answer.MaxMessageSize = uint64(s.conn.server.engine.MaxBody())
	}
	s.links[l.handle] = l
	err := l.start(asked, answer)
	if err == nil {
		return nil
	}
	l.release()
	if endsSession(err) {
		return err
	}
	if asked.IsReceiver {
		answer.Source = nil
	} else {
		answer.Target = nil
	}
	s.write(func() {
		s.frame(answer)
		l.sendDetach(err)
	})
	return nil
}

// start sends the answer, unless it fails.
func (l *link10) start(asked, answer *amqp10.Attach) error {
	switch {
	case asked.Target != nil && asked.Target.IsCoordinator:
		return amqp10.Fail(amqp10.NotImplemented, "transactions are not supported over AMQP 1.0")
	case len(asked.Unsettled) > 0 || asked.IncompleteUnsettled:
		return amqp10.Fail(amqp10.NotImplemented, "a link cannot be resumed")
	case asked.ReceiverMode == amqp10.SettlesSecond && asked.SenderMode != amqp10.SendsSettled:
		return errSettlesSecond
	case asked.IsReceiver && asked.Source == nil:
		return amqp10.Fail(amqp10.InvalidField, "a receiver needs a source")
	case !asked.IsReceiver && asked.Target == nil:
		return amqp10.Fail(amqp10.InvalidField, "a sender needs a target")
	case isForManagement(asked):
		return l.startManagement(asked, answer)
	}
	if asked.Source != nil {
		for _, outcome := range asked.Source.Outcomes {
			if !slices.Contains(allOutcomes[:], outcome) {
				return amqp10.Fail(amqp10.NotImplemented, "the outcome %s is not supported", amqp10.Text(outcome))
			}
		}
	}
	if asked.IsReceiver {
		return l.startReceiver(asked, answer)
	}
	if err := l.findTarget(&answer.Target.Terminus); err != nil {
		return err
	}
	l.session.send(answer)
	l.offerCredit()
	return nil
}

var (
	errSettlesSecond = &amqp10.Error{Condition: amqp10.NotImplemented, Description: "rcv-settle-mode second is not supported"}
	allOutcomes      = [...]amqp10.Symbol{"amqp:accepted:list", "amqp:rejected:list", "amqp:released:list", "amqp:modified:list"}
)

func (l *link10) startReceiver(asked, answer *amqp10.Attach) error {
	s := l.session
	if l.mode == amqp10.SendsMixed {
		l.mode = amqp10.SendsUnsettled
		answer.SenderMode = l.mode
	}
	source := answer.Source
	queue, err := l.findSource(source)
	if err != nil {
		return err
	}
	l.tag = strconv.FormatUint(uint64(l.handle), 10)
	filters := l.readFilters(source.Filter)
	source.Filter = filters.Accepted
	spec := broker.Consumption{Queue: queue, Tag: l.tag, Arguments: filters.Arguments, Filter: filters.Filter}
	if priority, has := asked.Properties.Get("rabbitmq:priority").(amqp10.Int); has {
		spec.Arguments = spec.Arguments.With("x-priority", broker.Int(priority))
	}
	source.DefaultOutcome = amqp10.State{Kind: amqp10.Released}
	if len(source.Outcomes) == 0 {
		source.Outcomes = allOutcomes[:]
	}
	accepted := func(queue string, kind broker.QueueType) {
		if source.Dynamic {
			source.Address = amqp10.QueueAddress(queue)
		}
		if kind == broker.Stream {
			answer.OfferedCapabilities = []amqp10.Symbol{"AMQP_FILTEX_PROP_V1_0", "AMQP_FILTEX_SQL_V1_0"}
		}
		s.write(func() {
			s.receivers[l.tag] = l
			s.frame(answer)
		})
	}
	err = s.channel.Attach(engine.Receiver{
		Consumption: spec,
		Settled:     l.mode == amqp10.SendsSettled,
		Accepted:    accepted,
		Report:      l.reportCredit,
		TimedOut: func(reason string) {
			s.write(func() { l.sendDetach(amqp10.Fail(amqp10.PreconditionFailed, "%s", reason)) })
		},
	})
	if code := broker.CodeOf(err); err == nil || endsSession(err) || code == broker.NotFound || code == broker.ResourceLocked {
		return err
	}
	// RabbitMQ has one condition for all that the queue itself refuses, such as a bad argument.
	return amqp10.Fail(amqp10.InternalError, "%s", errorOf(err).Description)
}

func (l *link10) readFilters(desired amqp10.Map) filter.Set {
	if l.session.conn.server.engine.Follows43() { // It leaves out a filter that has no descriptor.
		desired = slices.DeleteFunc(desired, func(p amqp10.Pair) bool {
			_, isDescribed := p.Value.(amqp10.Described)
			return !isDescribed
		})
	}
	return filter.Parse(desired)
}

// detach answers a client's detach, unless that is itself an answer.
func (s *session10) detach(asked *amqp10.Detach) {
	l := s.links[asked.Handle]
	if l == nil {
		return
	}
	if !l.isReceiver {
		if slices.ContainsFunc(s.conn.waiting, func(p publish) bool { return p.link == l }) {
			s.conn.publishAll()
		}
		s.awaitOutcomes()
	}
	wasDetached := l.detached.Swap(true)
	l.release()
	if !wasDetached {
		s.write(func() {
			s.dropHeld(l)
			s.frame(&amqp10.Detach{Handle: l.handle, Closed: asked.Closed})
		})
	}
}

// sendDetach ends the link for a cause, unless it has ended. The caller must hold out.mu.
func (l *link10) sendDetach(cause error) {
	if !l.detached.Swap(true) {
		l.session.dropHeld(l)
		l.session.frame(&amqp10.Detach{Handle: l.handle, Closed: true, Error: errorOf(cause)})
	}
}

// fail ends a sender's link, or its session if the cause calls for that. Its messages that wait are dropped.
func (l *link10) fail(cause error) {
	s := l.session
	if endsSession(cause) {
		s.end(cause)
		return
	}
	s.awaitOutcomes()
	s.write(func() { l.sendDetach(cause) })
	l.dropPartial()
}

// release gives up all that the link has, and frees its handle.
func (l *link10) release() {
	s := l.session
	delete(s.links, l.handle)
	l.dropPartial()
	if l.stopWatching != nil {
		l.stopWatching()
	}
	if l.tag != "" {
		s.channel.Detach(l.tag)
		s.write(func() { delete(s.receivers, l.tag) })
	}
	if l.dynamicQueue != "" {
		s.conn.engineConn.DeleteDynamic(l.dynamicQueue)
	}
}
