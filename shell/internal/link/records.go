package link

import (
	"context"
	"errors"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/cleanup"
	"stompsh/shell/internal/ledger"
	"stompsh/shell/internal/target"
)

// records are what the hub remembers of one broker.
type records struct {
	// ledgers are by vhost.
	ledgers map[string]*ledger.Ledger
	// made is filled only if the hub is to clean up.
	made *cleanup.Broker
}

func newRecords(t *target.Target) records {
	adminFor := func(ctx context.Context, vhost string) broker.Admin {
		manager, _ := t.ManagerOf(ctx, vhost) // Without one, the clean-up names what it has had to leave.
		return manager
	}
	return records{ledgers: map[string]*ledger.Ledger{}, made: cleanup.New(adminFor)}
}

func (h *Hub) ledger(t *target.Target, vhost string) *ledger.Ledger {
	ledgers := h.records[t].ledgers
	if ledgers[vhost] == nil {
		ledgers[vhost] = ledger.New()
	}
	return ledgers[vhost]
}

const cleanUpTimeout = 30 * time.Second

// CleanUp closes the connections, and then undoes what they did to live brokers. It names each thing
// that it left because it cannot tell whether that was there before.
func (h *Hub) CleanUp(ctx context.Context) (left []string, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	h.hangUp()
	h.options.CleanUp = false // The clean-up itself is not to be recorded.
	for _, t := range h.targets {
		if !t.Can(target.Write) {
			continue // Only private queues were made there, and those went with their connections.
		}
		for _, footprint := range h.records[t].made.Footprints() {
			conn := h.Add("clean-up", t)
			conn.login = footprint.Login
			left = append(left, footprint.Left...)
			err = errors.Join(err, footprint.Undo(ctx, conn.Topology))
			conn.hangUp(ctx)
		}
	}
	return left, err
}
