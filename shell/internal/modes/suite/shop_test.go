package suite_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// shopFaults maps each way of breaking the example service to the file that must fail, and what it must say.
var shopFaults = map[string][]string{
	"wrong-field":          {"quotes", "✗ JSON total=4801, not 4800", "case 2 of 3: two pots"},
	"missing-event":        {"orders", "✗ header destination:/topic/shop.reserved, not /topic/shop.billed", "event 1 of 2: billed"},
	"duplicate":            {"orders", "may be a duplicate"},
	"wrong-correlation-id": {"quotes", "the wrong correlation-id another"},
	"slow":                 {"quotes", "none within 3s", "its consumer has taken it, and is slow"},
}

// raceFlag is the one that this test was built with. A build with the same one finds the libraries in go's cache.
func raceFlag() string {
	info, _ := debug.ReadBuildInfo()
	return fmt.Sprint("-race=", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

// checkShop runs the example suite against the service, sound and then broken. newBroker returns an AMQP URL for each run.
func checkShop(t *testing.T, newBroker func(*testing.T) string) {
	service := filepath.Join(t.TempDir(), "service")
	build := exec.Command("go", "build", raceFlag(), "-o", service, shelltest.InRepo("scripts/examples/shop/service"))
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	test := func(t *testing.T, fault, pattern string) shelltest.Result {
		url := newBroker(t)
		cmd := exec.Command(service, "-url", url, "-fault", fault)
		out := shelltest.Start(t, cmd)
		defer shelltest.KillAndWait(cmd)
		_, _ = out.ReadString('\n') // If it has not opened, the suite says so.
		return shelltest.Run("", "test", shelltest.InRepo("scripts/examples/shop"), "--exclude", "shared", "--run", pattern, "--wait", "1m", "--strict", "-b", url)
	}
	test(t, "", "").Want(t, 0, "4 passed")
	for fault, want := range shopFaults {
		t.Run(fault, func(t *testing.T) { test(t, fault, want[0]).Want(t, 1, want[1:]...).Lacks(t, "routes", "→") })
	}
}

func TestTheExampleSuite(t *testing.T) {
	t.Parallel()
	checkShop(t, func(t *testing.T) string { return shelltest.StartServer(t, shelltest.ServeAll).AMQP })
}
