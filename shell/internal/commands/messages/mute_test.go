package messages_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestMuteAndUnmuteTakeAllWithoutAnID(t *testing.T) {
	const three = "subscribe /topic/a --id a\nsubscribe b --id b\nconnect other\n@other subscribe /topic/c --id c\n"
	for _, all := range []string{"", " all"} {
		shelltest.Run(three+"mute"+all+"\nsend /topic/c hidden\nunmute"+all).
			Want(t, 0, "unmuted subscription a", "unmuted subscription b", "unmuted subscription c: 1 message").Lacks(t, "hidden")
	}
	shelltest.Run(three+"@other mute").Want(t, 0, "muted subscription c").Lacks(t, "muted subscription a")
	shelltest.Run(three+"mute --dry-run\nunmute").Want(t, 0, "no subscription is muted")
	shelltest.Run("subscribe a --id all\nsubscribe b --id b\nmute all").Want(t, 0, "muted subscription all").Lacks(t, "muted subscription b")
	shelltest.Run("mute").Want(t, 0, "no subscription to mute")
}

func TestTheGuardSeesAllBeforeAnyIsMuted(t *testing.T) {
	_, _, run := shelltest.StartBroker(t).InNewVhost(t)
	run("queue declare frail x-queue-type=quorum").Want(t, 0)
	run("subscribe /topic/a --id a\nsubscribe frail --id b\nmute\nexpect error\nunmute").
		Want(t, 0, "--allow-redelivery", "no subscription is muted")
}
