package suite

import (
	"context"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/match/golden"
)

// beginSnapshots starts each run afresh, since under --watch a body may well differ from that of the run before.
func (s *Suite) beginSnapshots() {
	if s.Update {
		s.Env.SnapshotUpdate = &golden.Update{}
	}
}

// writeSnapshots writes those that differ, and names them. A run that was stopped writes none.
func (s *Suite) writeSnapshots(ctx context.Context, out event.Output) error {
	if !s.Update || ctx.Err() != nil {
		return nil
	}
	done, err := s.Env.SnapshotUpdate.Write()
	for _, text := range done {
		out.Emit(event.Note{Text: text})
	}
	return err
}
