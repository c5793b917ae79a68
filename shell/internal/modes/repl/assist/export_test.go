package assist

import "time"

// Patient has Tab wait for a load however busy the machine is.
func (a *Assistant) Patient() *Assistant {
	a.patience = time.Minute
	a.cache.now = func() time.Time { return time.Unix(1, 0) }
	return a
}

// Settle waits for the loads that are under way.
func (a *Assistant) Settle() { a.cache.running.Wait() }
