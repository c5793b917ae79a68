package grace

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestContextsOutliveTheirParentAndThenEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		interrupted := errors.New("interrupted")
		parent, interrupt := context.WithCancelCause(t.Context())
		extended, cancelExtended := Extend(parent)
		defer cancelExtended()
		cleanup, cancelCleanup := CleanupContext(parent)
		defer cancelCleanup()
		interrupt(interrupted)
		synctest.Wait()
		if extended.Err() != nil || cleanup.Err() != nil {
			t.Fatal("a context ended with its parent")
		}
		<-extended.Done()
		if cause := context.Cause(extended); !errors.Is(cause, interrupted) {
			t.Errorf("Extend ended with %v", cause)
		}
		<-cleanup.Done()
		if cause := context.Cause(cleanup); cause.Error() != "the broker did not answer within 5s" {
			t.Errorf("CleanupContext ended with %v", cause)
		}
	})
}
