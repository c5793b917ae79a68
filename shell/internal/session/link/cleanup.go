package link

import (
	"context"
	"errors"
	"slices"
	"time"

	"stompsh/shell/internal/connect/cleanup"
	"stompsh/shell/internal/connect/target"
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
		conn.ChosenVersion = target.AMQP091 // Only that can look into an auto-delete queue, and delete on a condition.
		return cleaner{conn}
	})
}

// A clean-up may take cleanUpTimeout, and cleanUpStep more for each thing that it must judge.
const (
	cleanUpTimeout = 30 * time.Second
	cleanUpStep    = 100 * time.Millisecond
)

// cleaner is a Conn as the package cleanup needs it.
type cleaner struct{ *Conn }

func (c cleaner) HangUp(ctx context.Context) {
	c.hangUp(ctx)
	c.wasOpened = false // Its next opening is nothing to remark on.
}
