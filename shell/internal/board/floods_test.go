//go:build floods

package board_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"stompsh/shell/internal/board"
	"stompsh/shell/internal/commands/commandtest"
)

func TestAFloodIsSampledButCountedExactly(t *testing.T) {
	const rounds, perRound, maxAnswer = 45, 100, 600 << 10
	var manyBindings strings.Builder
	for n := range 100 {
		fmt.Fprintf(&manyBindings, "bind amq.fanout q k%d note=%s\n", n, strings.Repeat("n", 1000))
	}
	for name, flood := range map[string]struct{ bindings, message string }{
		"small messages": {"bind amq.fanout q", "hello"},
		"large messages": {"bind amq.fanout q", strings.Repeat("<", 5000) + " -H note:" + strings.Repeat("<", 15_000)},
		"long routes":    {manyBindings.String(), "hello"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				commandtest.With(t, "queue declare q\n"+flood.bindings, func(sh *commandtest.Shell) {
					b := board.New(sh.Hub.Current.Target, nil)
					askForState(t, b, "") // The first look starts the sampling.
					for round := 1; round <= rounds; round++ {
						sh.Run(fmt.Sprintf("send /exchange/amq.fanout %s --count %d", flood.message, perRound))
						time.Sleep(time.Second) // The next look is then due.
						got, size := askForState(t, b, "after=0")
						if size > maxAnswer || len(got.Moves) == 0 || !got.Sampled {
							t.Fatalf("round %d: %d bytes, %d moves, sampled: %v", round, size, len(got.Moves), got.Sampled)
						}
						if ready := got.Scene.Queues[0].Ready; ready != round*perRound {
							t.Fatalf("round %d: %d are ready", round, ready)
						}
					}
					for _, query := range []string{"after=-9223372036854775808", "after=9223372036854775807", "after=x", "vhost=none"} {
						if _, size := askForState(t, b, query); size > maxAnswer {
							t.Errorf("%s: %d bytes", query, size)
						}
					}
				})
			})
		})
	}
}
