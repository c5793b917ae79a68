//go:build live

package shell_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveCleanUpRemovesOnlyWhatIsStillTheTests(t *testing.T) {
	checkCleanUp(t, shelltest.LiveBroker(t))
}

func TestLiveCleanUpRestoresAccountsAndSettings(t *testing.T) {
	checkRestoring(t, shelltest.LiveBroker(t))
}
