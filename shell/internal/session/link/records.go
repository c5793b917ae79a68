package link

import (
	"context"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/cleanup"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot/ledger"
)

// records are what the hub remembers of one broker.
type records struct {
	ledgers map[string]*ledger.Ledger
	// made is filled only if the hub is to clean up.
	made *cleanup.Broker
}

func newRecords(t *target.Target, authorship *cleanup.Authorship) records {
	adminFor := func(ctx context.Context, vhost string) broker.Admin {
		manager, _ := t.ManagerOf(ctx, vhost) // Without one, the clean-up names what it has had to leave.
		return manager
	}
	return records{ledgers: map[string]*ledger.Ledger{}, made: cleanup.New(authorship, adminFor)}
}

func (r records) ledgerOf(vhost string) *ledger.Ledger {
	if r.ledgers[vhost] == nil {
		r.ledgers[vhost] = ledger.New()
	}
	return r.ledgers[vhost]
}
