//go:build floods && !windows

package session_test

import (
	"os/exec"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestAKilledSubscriberLosesAtMostOneLastDelivery(t *testing.T) {
	checkAcknowledging(t, map[string]route{"amqp": engineRoutes(t)["amqp"]}, map[string]func(*testing.T, route, string){
		"kill": checkKillOnLastDeliveries, "kill while holding": checkKillAmidLastDeliveries,
		"kill beside another consumer": checkKillAfterAnotherGivesBack,
	})
}

func TestFollowingTakesOnlyWhatItPrints(t *testing.T) {
	s := shelltest.StartServer(t, shelltest.ServeAll)
	shelltest.Run("send q x --count 3000", "-b", s.AMQP).Want(t, 0)
	if got := shelltest.Run("", "subscribe", "q", "--count", "1234", "-o", "raw", "-b", s.AMQP).Want(t, 0).Text; got != strings.Repeat("x\n", 1234) {
		t.Fatalf("%d messages were printed", strings.Count(got, "x"))
	}
	shelltest.Run("expect queue q ready=1766\nsend q x --count 50000", "-b", s.AMQP).Want(t, 0)
	if out, err := exec.Command("sh", "-c", "stompsh subscribe q -b "+s.AMQP+" | head -1").CombinedOutput(); err != nil || strings.Count(string(out), "\n") != 1 {
		t.Fatalf("%v: %s", err, out)
	}
}
