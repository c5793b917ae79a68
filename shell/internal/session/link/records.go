package link

import (
	"context"
	"errors"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/cleanup"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot/ledger"
)

// records are what the hub remembers of one broker.
type records struct {
	// ledgers are by vhost.
	ledgers map[string]*ledger.Ledger
	// made is filled only if the hub is to clean up.
	made *cleanup.Broker
}

func (h *Hub) newRecords(t *target.Target) records {
	adminFor := func(ctx context.Context, vhost string) broker.Admin {
		manager, _ := t.ManagerOf(ctx, vhost) // Without one, the clean-up names what it has had to leave.
		return manager
	}
	return records{ledgers: map[string]*ledger.Ledger{}, made: cleanup.New(h.authorship, adminFor)}
}

func (h *Hub) ledger(t *target.Target, vhost string) *ledger.Ledger {
	ledgers := h.records[t].ledgers
	if ledgers[vhost] == nil {
		ledgers[vhost] = ledger.New()
	}
	return ledgers[vhost]
}

// A clean-up may take cleanUpTimeout, and cleanUpStep more for each thing that it must judge.
const (
	cleanUpTimeout = 30 * time.Second
	cleanUpStep    = 100 * time.Millisecond
)

// CleanUp closes the connections, and then undoes what they did to live brokers. Each note names
// something that it has left, and says why.
func (h *Hub) CleanUp(ctx context.Context) (notes []string, err error) {
	h.hangUp()
	h.options.CleanUp = false // The clean-up itself is not to be recorded.
	// A later target may lead to the same broker, and have built on what an earlier one made.
	for _, t := range slices.Backward(h.targets) {
		if !t.Can(target.Write) {
			continue // Only private queues were made there, and those went with their connections.
		}
		left, undoErr := h.undo(ctx, t)
		notes = append(notes, left...)
		err = errors.Join(err, undoErr)
	}
	return notes, err
}

func (h *Hub) undo(ctx context.Context, t *target.Target) ([]string, error) {
	made := h.records[t].made
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout+cleanUpStep*time.Duration(made.Size()))
	defer cancel()
	return made.Undo(ctx, func(f *cleanup.Footprint) cleanup.Site {
		conn := h.Add("clean-up", t)
		conn.login = f.Login
		return cleaner{conn}
	})
}

// cleaner is a Conn as the package cleanup needs it.
type cleaner struct{ *Conn }

func (c cleaner) HangUp(ctx context.Context) {
	c.hangUp(ctx)
	c.wasOpened = false // Its next opening is nothing to remark on.
}
