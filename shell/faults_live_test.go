//go:build live

package shell_test

import (
	"fmt"
	"sync"
	"testing"

	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/shelltest"
)

// TestLiveFaultsAtEveryStage breaks the connection at each write of the shell's in turn. A script
// that should fail must then not pass, and one that should pass must blame the connection.
func TestLiveFaultsAtEveryStage(t *testing.T) {
	t.Parallel()
	const start = "subscribe /topic/${run} --ack client\nsend /topic/${run} x\n"
	healthy := map[string]int{
		start + "expect message\nack\nBEGIN transaction:t\nsend /topic/${run} y -H transaction:t\nCOMMIT transaction:t\nexpect message\nunsubscribe sub-1": 0,
		start + "expect none --for 3s": 1,
		start + "expect error":         1,
	}
	var all sync.WaitGroup
	for _, name := range []string{"AMQP", "STOMP", "WS"} {
		for script, status := range healthy {
			counting := shelltest.NewFaultProxy(t, shelltest.Live(t, name), shelltest.Cut, "")
			shelltest.Run(script, "-b", counting.URL).Want(t, status)
			for stage := range counting.Writes() {
				for _, f := range []shelltest.Fault{shelltest.Cut, shelltest.Stall, shelltest.HalfClose} {
					p := shelltest.NewFaultProxy(t, shelltest.Live(t, name), f, "")
					p.StrikeAtWrite(stage + 1)
					// Stalls end by time-outs, so all run at once. A hang is the test's own time-out.
					all.Go(func() {
						if r := shelltest.Run(script, "-b", p.URL); r.Status != status && r.Status != fail.StatusBroker {
							t.Error(fmt.Sprint(name, ", ", f, " at write ", stage+1, ": status ", r.Status, "\n", r.Text))
						}
					})
				}
			}
		}
	}
	all.Wait()
}
