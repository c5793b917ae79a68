package bulk

import (
	"context"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/commands/bulk/transfer"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
)

const (
	// maxSpendingLooks is how often one search may spend a delivery of a message. The last is kept for the end of its time.
	maxSpendingLooks = 3
	// lookAgain is how long a search trusts a count that can stay the same while the messages change.
	lookAgain = time.Second
	// Found keeps at most maxMissed messages, and stops at maxMissedBytes of their bodies.
	maxMissed      = 200
	maxMissedBytes = 16 << 20
)

// Found is what a search saw at its last look.
type Found struct {
	// Message is the first that matched, or nil. Place is its number in the queue, from 1.
	Message *event.Message
	Place   int
	// Missed are the latest that did not match.
	Missed []event.Message
	// Ready is how many messages the queue had. NoQueue is true if there is no such queue.
	Ready   int
	NoQueue bool
	// Unseen says what the queue has besides, or is "".
	Unseen string
}

// search is a Search in progress.
type search struct {
	call   *interp.Call
	queue  string
	filter filter
	found  Found
	// lookedAt is zero until the first look. changed is true if the count has been another since the last.
	lookedAt time.Time
	changed  bool
	// turnsOver is true if messages can leave as others come, so that the count does not show it.
	turnsOver     bool
	spendingLooks int
}

// Search waits until a queue holds a message that meets a filter. It looks as peek does, so the step's entry needs PutBackHarms.
// Between its looks it holds no message, and only counts them.
func Search(ctx context.Context, call *interp.Call, queue string, wanted *match.Filter, within time.Duration) (Found, error) {
	if err := call.Conn.Target.Require(ctx, target.AMQP, "looking into a queue"); err != nil {
		return Found{}, err
	}
	s := &search{call: call, queue: queue, filter: filter{wanted}}
	poll := func() (bool, error) {
		err := s.count(ctx)
		isDue := s.lookedAt.IsZero() || s.changed || s.turnsOver && time.Since(s.lookedAt) > lookAgain
		if err == nil && !s.found.NoQueue && isDue && s.spendingLooks < maxSpendingLooks-1 {
			err = s.look(ctx)
		}
		return s.found.Message != nil, err
	}
	came, err := call.Hub.Wait(ctx, link.Waiting{For: within, Poll: true, Until: poll})
	if !came && err == nil && !s.found.NoQueue && within > 0 && (s.changed || s.turnsOver) {
		err = s.look(ctx)
	}
	return s.found, err
}

func (s *search) count(ctx context.Context) error {
	conn, err := s.call.Conn.AMQP(ctx)
	if err != nil {
		return err
	}
	status, err := conn.CheckQueue(ctx, s.queue)
	if broker.IsMissing(err) {
		s.found = Found{NoQueue: true}
		return nil
	}
	s.changed = s.changed || s.found.NoQueue || status.Ready != s.found.Ready
	s.turnsOver = s.turnsOver || status.Consumers > 0
	s.found.NoQueue = false
	return err
}

func (s *search) look(ctx context.Context) error {
	var found Found
	missedBytes := 0
	s.filter.ForgetUnread()
	scan := transfer.Scan{Limit: 1, Visit: func(*broker.Delivery) error { return nil }}
	scan.Wanted = func(d *broker.Delivery) (bool, error) {
		m := s.filter.message(d)
		found.Place++
		wanted, err := s.filter.Wants(m)
		if wanted {
			found.Message = &m
			return true, nil
		}
		found.Missed = append(found.Missed, m)
		missedBytes += len(d.Body)
		for len(found.Missed) > maxMissed || len(found.Missed) > 1 && missedBytes > maxMissedBytes {
			missedBytes -= len(found.Missed[0].Frame.Body)
			found.Missed = found.Missed[1:]
		}
		return false, err
	}
	source, _, err := scanNamed(ctx, s.call, s.queue, scan, lookingAt("look at"), nil)
	if err != nil {
		return err
	}
	found.Ready = source.Ready
	found.Unseen = describeHeld(source)
	s.found = found
	s.lookedAt = time.Now()
	s.changed = false
	s.turnsOver = s.turnsOver || source.MayPushOut()
	if source.Spent() > 0 {
		s.spendingLooks++
	}
	return nil
}
