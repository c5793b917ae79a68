//go:build live

package shell

import "testing"

func TestLiveReadOnlyBelongsToTheBroker(t *testing.T) {
	checkReadOnlyBelongsToTheBroker(t, liveSharedBroker(t))
}
