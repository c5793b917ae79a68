//go:build live

package suite_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveExampleSuite(t *testing.T) { checkShop(t, "-b", shelltest.Live(t, "AMQP")) }

func TestLiveWaitingEndsAtAWrongPassword(t *testing.T) {
	wrong := func(url string) string { return "://guest:wrong@" + shelltest.HostOf(url) }
	for _, args := range [][]string{
		{"-b", "amqp" + wrong(shelltest.Live(t, "AMQP"))},
		{"-b", "stomp" + wrong(shelltest.Live(t, "STOMP"))},
		{"-b", shelltest.Live(t, "AMQP"), "--api", strings.Replace(shelltest.Live(t, "API"), "://", "://guest:wrong@", 1)},
	} {
		shelltest.InFolder(t, "a.stomp", "status")
		shelltest.Run("", append([]string{"test", ".", "--wait", "1m"}, args...)...).Want(t, 3).Lacks(t, "waiting")
	}
}

func TestLiveSmoke(t *testing.T) {
	for _, name := range []string{"AMQP", "STOMP"} {
		shelltest.LeavesNoTrace(t, func() {
			shelltest.Run("", "test", shelltest.InRepo("scripts/smoke"), "builtin:smoke", "--jobs", "4", "-b", shelltest.Live(t, name)).Want(t, 0, "10 passed, 0 failed").Lacks(t, "note")
			shelltest.Run("", "compare", shelltest.InRepo("scripts/smoke"), "--jobs", "5", "-b", shelltest.Live(t, name)).Want(t, 0, "5 passed")
		})
	}
	shelltest.LeavesNoTrace(t, func() {
		// The shop needs its service, and has a test of its own.
		shelltest.Run("", append([]string{"compare", shelltest.InRepo("scripts/examples"), shelltest.InRepo("shell/testdata/portable"), "--exclude", "shop"}, shelltest.WithAPI(t, "AMQP")...)...).Want(t, 0)
	})
	shelltest.Run("", append([]string{"compare", shelltest.InRepo("scripts/examples/broadcast.stomp")}, shelltest.WithAPI(t, "STOMP")...)...).Want(t, 1, "broadcast.stomp:2", "Invalid destination")
}

func TestLiveTestsKeepApart(t *testing.T) {
	for name, check := range map[string]func(*testing.T, ...string){
		"others' messages": checkFailedTestsKeepOthersMessages, "late messages": checkLateMessages, "compare": checkCompare,
	} {
		for _, protocol := range []string{"AMQP", "STOMP"} {
			t.Run(name+" over "+protocol, func(t *testing.T) {
				_, vhost := shelltest.InOwnVhost(t)
				check(t, append(shelltest.WithAPI(t, protocol), "--vhost", vhost)...)
			})
		}
	}
}
