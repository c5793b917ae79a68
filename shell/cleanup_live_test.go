//go:build live

package shell

import "testing"

func liveSharedBroker(t *testing.T) sharedBroker {
	return sharedBroker{live(t, "AMQP"), live(t, "STOMP"), live(t, "API")}
}

func TestLiveCleanUpRemovesOnlyWhatIsStillTheTests(t *testing.T) {
	checkCleanUp(t, liveSharedBroker(t))
}

func TestLiveCleanUpRestoresAccountsAndSettings(t *testing.T) { checkRestoring(t, liveSharedBroker(t)) }
