//go:build live

package connect_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveReadOnlyBelongsToTheBroker(t *testing.T) {
	checkReadOnlyBelongsToTheBroker(t, shelltest.LiveBroker(t))
}
