package link

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/stompclient"
	"stompsh/shell/internal/connect/grace"
	"stompsh/shell/internal/connect/guard"
)

// This file has what comes before the end of a subscription, whatever ends it.

// letGo prepares for a subscription's end, after which its unacknowledged messages go back. It does so even after ctx has ended.
// isLast says that the connection ends with it. It returns how many messages it has given back already.
func (s *Sub) letGo(ctx context.Context, isLast bool) (returned int) {
	if s.Active && s.Private() && s.Queue.AutoDelete && s.Conn.Queues.consumersOf(s.Queue.Name) == 1 {
		s.unbind(ctx)
	}
	byNack := s.Active && !isLast && s.canReturnByNack()
	s.aside.returnsByNack = byNack
	if !s.Active || s.custody == nil && !byNack && !s.rescuer.spares.any() && !s.source.CountsDeliveries() && !s.servesReturnsFirst() {
		return 0
	}
	// Each stage has a time limit of its own, since a slow output may hold up the one before it.
	s.leaving = true
	s.window.awaitLull(ctx)
	if s.Conn.hub.flush() != nil {
		s.rescuer.spares.writeTheRest()
	}
	// RabbitMQ's plugin gives messages back only when the connection closes. Until then later ones pass them in any case.
	returnsNow := s.Conn.stomp == nil || isLast
	if returnsNow || byNack {
		s.window.takeEarlierReturns(ctx)
	}
	switch {
	case !s.Active:
		return 0
	case returnsNow && s.mustNotCancel():
		s.abandon(ctx)
	default:
		stopped := s.stop(ctx)
		if s.Active {
			s.rescuer.rescue(ctx, stopped)
		}
		if s.Active && stopped && byNack {
			returned = s.returnByNack(ctx)
		}
	}
	if s.custody != nil {
		s.custody.closed = true
	}
	return returned
}

// unsubscribeQuietly ends a subscription ahead of its connection, so that the messages which are on their way still reach the disk.
func (s *Sub) unsubscribeQuietly(ctx context.Context) {
	ctx, cancel := grace.CleanupContext(guard.Cleared(ctx))
	defer cancel()
	_ = s.Conn.session.Handle(ctx, s.unsubscribeRequest()) // It ends with the connection in any case.
}

// stop ends the deliveries where the transport can, shows those that were on their way, and acknowledges all that is due.
// It reports whether the deliveries have ended.
func (s *Sub) stop(ctx context.Context) (stopped bool) {
	ctx, cancel := grace.CleanupContext(ctx)
	defer cancel()
	c := s.Conn
	s.rescuer.checkSpares(ctx) // The type decides how to stop.
	if c.stomp == nil || s.isWorthADetour() {
		stopped = c.session.Stop(ctx, s.ID)
	}
	_ = c.hub.Pump(ctx) // The hub keeps its fault.
	if s.Active && s.custody != nil && c.hub.flush() == nil {
		s.acknowledge(len(s.custody.due))
	}
	if stopped && s.Active && c.stomp != nil {
		c.stomp.AwaitAcknowledgements(ctx, s.ID)
	}
	return stopped
}

// isWorthADetour reports whether it matters to stop the deliveries over STOMP, which has no frame for that.
// It does before messages are given back by NACK, for a quorum queue, and for one that may be such and has had a long run of acknowledgements.
func (s *Sub) isWorthADetour() bool {
	if s.source.Type == broker.Quorum || s.rescuer.spares.any() || s.aside.returnsByNack {
		return true
	}
	return s.source.Type == "" && !s.source.Copies && s.custody != nil && !s.custody.inOrder && s.custody.taken > stompclient.ShortRun
}
