package suite_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// shopFaults maps each way of breaking the example service to the cases that must fail, and what they must say.
var shopFaults = map[string]struct{ failed, says []string }{
	"":                     {says: []string{"8 passed, 0 failed"}},
	"wrong-field":          {[]string{"one pot", "two pots"}, []string{"✗ .json.total is 2401, not 2400", "orders.csv:3"}},
	"missing-event":        {[]string{"three cups"}, []string{".reserved, not /topic/shop.", "kind 1 of 2: billed"}},
	"duplicate":            {[]string{"two teas"}, []string{"may be a duplicate"}},
	"takes-anything":       {[]string{"an unknown item is refused", "an unknown item has no price"}, []string{"202 Accepted"}},
	"wrong-correlation-id": {[]string{"one tea"}, []string{"the wrong correlation-id another"}},
	"no-answer":            {[]string{"no cups"}, []string{"none within 3s", "lost the price of cup"}},
}

var failedCase = regexp.MustCompile(`(?m)^FAIL .*?(?:: (.*))? \([\d.]+s\)$`)

// checkShop runs the example suite, with the service sound and then broken.
func checkShop(t *testing.T, flags ...string) {
	for fault, want := range shopFaults {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command("stompsh", append([]string{"test", shelltest.InRepo("scripts/examples/shop"), "--strict"}, flags...)...)
			cmd.Env = append(os.Environ(), "SHOP_FAULT="+fault)
			out, _ := cmd.CombinedOutput() // Its status is checked below.
			shelltest.Result{Status: cmd.ProcessState.ExitCode(), Text: string(out)}.Want(t, min(1, len(want.failed)), want.says...)
			var failed []string
			for _, found := range failedCase.FindAllStringSubmatch(string(out), -1) {
				failed = append(failed, found[1])
			}
			if !slices.Equal(failed, want.failed) {
				t.Fatalf("%q failed, want %q:\n%s", failed, want.failed, out)
			}
		})
	}
}

func TestTheExampleSuite(t *testing.T) {
	t.Parallel()
	checkShop(t)
}
