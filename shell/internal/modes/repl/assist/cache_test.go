package assist

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/snapshot"
)

// slowCache returns a cache whose loads take some time, and the count of those that have begun.
func slowCache(t *testing.T, took time.Duration) (*cache, *atomic.Int32) {
	c := newCache(time.Now)
	var begun, running atomic.Int32
	c.load = func(request, context.Context) (*snapshot.Vhost, error) {
		begun.Add(1)
		if running.Add(1) > 1 {
			t.Error("two loads are under way at once")
		}
		defer running.Add(-1)
		time.Sleep(took)
		return snapshot.Unseen("/", "a test"), nil
	}
	t.Cleanup(c.close)
	return c, &begun
}

func TestASlowListIsLoadedSeldomAndKeptMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, loads := slowCache(t, 2*time.Second)
		first := c.current(t.Context(), request{})
		time.Sleep(time.Hour)
		if loads.Load() != 1 {
			t.Fatalf("an idle cache has made %d loads", loads.Load())
		}
		if old, _ := c.latest(t.Context(), request{}); old.seen != first.seen {
			t.Error("the old list was not given while the new one loaded")
		}
		for range 600 {
			time.Sleep(100 * time.Millisecond)
			c.expire()
			c.latest(t.Context(), request{})
		}
		// Each takes 2 s, and is followed by a rest of 20.
		if got := loads.Load() - 1; got != 3 {
			t.Errorf("a minute of steps and Tabs made %d loads, want 3", got)
		}
	})
}

func TestALoadThatBeganBeforeAStepIsNotCurrent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, loads := slowCache(t, time.Second)
		c.refresh(request{}, false)
		synctest.Wait()
		c.expire()
		if found := c.current(t.Context(), request{}); found.steps != 1 || loads.Load() != 2 {
			t.Errorf("got the snapshot of step %d, after %d loads", found.steps, loads.Load())
		}
	})
}

func TestLoadsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, loads := slowCache(t, time.Second)
		c.refresh(request{extent: exchanges}, false)
		c.refresh(request{extent: queueNames}, false)
		c.running.Wait()
		if loads.Load() != 2 {
			t.Errorf("got %d loads, want 2", loads.Load())
		}
	})
}

func TestPreviewAsksForOneQueueWhereTheListIsSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, loads := slowCache(t, time.Second)
		p := preview{Assistant: &Assistant{cache: c}, vhost: inspect.Vhost{Target: &target.Target{}}}
		list := p.withQueue(t.Context(), "j")
		c.expire()
		for _, name := range []string{"jo", "job"} {
			untilNextKey, cancel := context.WithTimeout(t.Context(), 150*time.Millisecond)
			if p.withQueue(untilNextKey, name) != nil {
				t.Error("a list from before the step was used")
			}
			cancel()
		}
		one := p.withQueue(t.Context(), "jobs")
		kept, _ := c.peek(request{vhost: p.vhost, extent: queueNames})
		if one == nil || one == list || kept.seen != list || loads.Load() != 2 {
			t.Errorf("got %d loads, want the list and then one queue", loads.Load())
		}
	})
}
