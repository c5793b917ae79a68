package shell

import (
	"cmp"
	"context"
	"math"
	"slices"

	"stompsh/gateway"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/command"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/link"
)

// A move's batches double from one message up to these, so that a mistake shows before much has been taken.
const (
	maxBatch      = 256
	maxBatchBytes = 16 << 20
)

func moveCommand() *entry {
	return &entry{
		Spec: command.Spec{
			Name: "move", Summary: "Move messages from a queue, losing none",
			Detail: "Without DEST, dead letters return to the queue that they last died in. A message leaves its queue only once its copy is confirmed and routed, " +
				"so a move that is killed may duplicate, but cannot lose. It declares nothing, and looks at no more messages than were ready when it began. " +
				"A filter or --dry-run puts messages back, and needs --force where peek does.",
			Params:   params{required("QUEUE", command.Queue), optional("DEST", command.Destination)},
			Flags:    slices.Concat(params{flag("count", command.Number, "move at most N"), toggle("dry-run", "show what would move, and move nothing"), forceFlag}, matchFlags),
			Examples: []string{"queue declare urgent", "send jobs now -H rush:yes", "send jobs later", "move jobs urgent -H rush:yes", "expect queue urgent ready=1"},
		},
		run: runMove,
	}
}

// mover is a move in progress.
type mover struct {
	*invocation
	*source
	amqp   broker.Conn
	filter conditions
	// exchange and key are DEST's, if it was given.
	exchange, key string
	// reached are the queues that DEST is known to lead to, and rooms what is left in those that were looked at.
	reached    []string
	rooms      map[string]*room
	report     event.Moved
	examined   int
	strippedCC bool
}

// passage is a message and its copy.
type passage struct {
	tag  uint64
	copy *broker.Message
}

func runMove(ctx context.Context, in *invocation) (err error) {
	m := &mover{invocation: in, rooms: map[string]*room{}, filter: conditionsOf(in.Args), report: event.Moved{DryRun: in.Has("dry-run"), To: in.Text("DEST")}}
	if m.exchange, m.key, err = addressOf(in.Text("DEST")); err == nil && !m.report.DryRun {
		err = in.conn.Guard("publish")
	}
	if err == nil {
		m.amqp, err = in.conn.AMQP(ctx)
	}
	if err == nil && in.Has("DEST") {
		err = m.checkDestination(ctx)
	}
	if err == nil {
		m.source, err = in.openSource(ctx)
	}
	if err != nil {
		return err
	}
	if m.report.From = m.info.Name; m.costly != nil && (len(m.filter) > 0 || m.report.DryRun) {
		return cmp.Or(m.costly, m.close(ctx))
	}
	if err := m.checkRoute(ctx); err != nil {
		return cmp.Or(err, m.close(ctx))
	}
	err = cmp.Or(m.run(ctx), m.close(ctx))
	m.report.PutBack = m.examined - m.report.Moved
	in.emit(m.report)
	if m.costly != nil && m.report.PutBack > 0 {
		in.note("what was put back has spent a delivery, if %s has a delivery limit; a message at that limit is discarded or dead-lettered", m.info.Name)
	}
	return err
}

func (m *mover) run(ctx context.Context) error {
	// The API's count may be seconds old.
	status, err := m.amqp.CheckQueue(ctx, m.info.Name)
	progress := m.newProgress("moved", min(status.Ready, m.Int("count", math.MaxInt)))
	defer progress.finish()
	for size := 1; err == nil; size = min(2*size, maxBatch) {
		var batch []passage
		batch, err = m.take(ctx, min(size, m.Int("count", math.MaxInt)-m.report.Moved), status.Ready)
		if len(batch) == 0 {
			break
		}
		if m.report.DryRun {
			m.report.Moved += len(batch)
		} else {
			err = cmp.Or(m.carry(ctx, batch), err)
		}
		progress.set(m.report.Moved)
		err = cmp.Or(err, m.hub.Pump(ctx), context.Cause(ctx))
	}
	return err
}

// take returns up to size messages that are to move. The others stay unsettled, and so return in order at the end.
func (m *mover) take(ctx context.Context, size, ready int) (batch []passage, _ error) {
	for bytes := 0; len(batch) < size && m.examined < ready && bytes < maxBatchBytes; {
		d, err := m.Next(ctx)
		if d == nil {
			return batch, cmp.Or(err, context.Cause(ctx))
		}
		m.examined++
		frame := gateway.FrameOf(*d)
		if m.filter.mismatch(event.Message{Frame: frame, Source: d.Message}) != "" {
			continue
		}
		copied, addressed := m.copyOf(d.Message)
		if !addressed {
			if m.report.NotDead++; m.costly != nil {
				return batch, explain(m.costly, "a message has no x-death to say where it came from; give a DEST to move it")
			}
			continue
		}
		if err := m.makeRoom(ctx, copied); err != nil {
			return batch, err
		}
		if m.report.DryRun {
			m.conn.Display("dry-run", frame, d.Message)
		}
		batch, bytes = append(batch, passage{d.Tag, copied}), bytes+len(d.Body)
	}
	return batch, nil
}

func (m *mover) copyOf(original *broker.Message) (_ *broker.Message, addressed bool) {
	copied := *original
	copied.Exchange, copied.RoutingKey = m.exchange, m.key
	if !m.Has("DEST") {
		deaths, _ := original.Headers.Get("x-death").(broker.Array)
		if len(deaths) == 0 {
			return nil, false
		}
		last, _ := deaths[0].(broker.Table)
		if copied.RoutingKey, addressed = last.Text("queue"); !addressed {
			return nil, false
		}
	}
	if original.Headers.Get("CC") != nil {
		if copied.Headers = original.Headers.Without("CC"); !m.strippedCC {
			m.strippedCC = true
			m.note("the CC header is stripped, or the broker would send further copies by it")
		}
	}
	return &copied, true
}

// carry publishes a batch, and acknowledges what was confirmed and routed. Ctrl-C lets it finish.
func (m *mover) carry(ctx context.Context, batch []passage) (err error) {
	ctx, cancel := link.Linger(ctx)
	defer cancel()
	outcomes := make([]chan broker.Outcome, len(batch))
	for i, p := range batch {
		outcomes[i] = make(chan broker.Outcome, 1)
		m.amqp.Publish(ctx, p.copy, func(o broker.Outcome) { outcomes[i] <- o })
	}
	for i, p := range batch {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case o := <-outcomes[i]:
			failure := o.Err
			if failure == nil && !o.Routed {
				failure = explain(link.NoRoute(p.copy), m.nearestMiss(ctx, p.copy)...)
			}
			if failure == nil {
				if failure = m.Settle(p.tag, false, broker.Ack); failure == nil {
					m.report.Moved++
				}
			}
			err = cmp.Or(err, failure)
		}
	}
	return cmp.Or(err, m.Sync(ctx))
}
