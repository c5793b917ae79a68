package engine

import (
	"slices"

	"stompsh/gateway/broker"
)

// lock begins an operation. Timers that are due fire first.
func (e *Engine) lock() {
	e.mu.Lock()
	e.filterWork = 0
	if e.clock.running {
		e.runUntil(e.clock.wall())
	}
}

// unlock ends an operation. If that changed durable topology, it waits for the disk. A commit that
// fails is tried again, and until then nothing that needs the disk is confirmed.
func (e *Engine) unlock() { _ = e.unlockAndCommit() }

func (e *Engine) unlockAndCommit() error {
	e.routeDeadLetters()
	e.armAlarm()
	e.wakePublishers()
	e.returnMemory()
	wait := e.mustCommit && !e.closed
	e.mustCommit = false
	e.undo = nil
	if e.store != nil {
		e.store.Release()
	}
	e.mu.Unlock()
	if !wait {
		return nil
	}
	committed := make(chan error, 1)
	e.store.Then(func(err error) { committed <- err })
	return <-committed
}

// unlockOrUndo is unlock for an operation that may declare something durable. If the commit fails,
// it undoes the declaration and sets *result to a refusal.
func (e *Engine) unlockOrUndo(result *error) {
	undo := e.undo
	err := e.unlockAndCommit()
	if err == nil || len(undo) == 0 {
		return
	}
	e.lock()
	defer e.unlock()
	for _, step := range slices.Backward(undo) {
		step()
	}
	*result = notStored(err)
}

func notStored(cause error) error {
	return broker.Refuse(broker.ResourceError,
		"the change was not made, because it cannot be written to disk: %v", cause)
}

// onCommitFailure registers a step that undoes a durable change of the operation in progress.
func (e *Engine) onCommitFailure(undo func()) {
	if e.store != nil {
		e.undo = append(e.undo, undo)
	}
}
