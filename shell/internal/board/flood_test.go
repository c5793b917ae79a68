package board_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/server"
	"stompsh/shell/internal/board"
	"stompsh/shell/internal/commands/commandtest"
)

// answer is the part of the board's state that the tests read.
type answer struct {
	Scene struct {
		Queues []struct{ Ready int }
	}
	Moves    []json.RawMessage
	LastMove int
	Sampled  bool
}

// askForState asks as an administrator would. It also returns the answer's size in bytes.
func askForState(t *testing.T, b *board.Board, query string) (got answer, size int) {
	t.Helper()
	response := httptest.NewRecorder()
	request := httptest.NewRequest(http.MethodGet, "/board/state?"+query, nil)
	b.Pages("")(response, request, server.Visitor{Tags: broker.Tags{broker.Administrator}})
	if err := json.Unmarshal(response.Body.Bytes(), &got); err != nil {
		t.Fatalf("%v: %.200s", err, response.Body)
	}
	return got, response.Body.Len()
}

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

func TestAViewerWhoFallsBehindIsToldThatMovesAreMissing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		commandtest.With(t, "queue declare q", func(sh *commandtest.Shell) {
			b := board.New(sh.Hub.Current.Target, nil)
			got, _ := askForState(t, b, "")
			for range 400 {
				sh.Run("send q hello")
				time.Sleep(time.Second)
				got, _ = askForState(t, b, fmt.Sprint("after=", got.LastMove))
			}
			if got.Sampled || len(got.Moves) != 1 {
				t.Errorf("a viewer who kept up got %d moves, sampled: %v", len(got.Moves), got.Sampled)
			}
			if behind, _ := askForState(t, b, "after=1"); !behind.Sampled {
				t.Errorf("%d of %d moves came, and were not called a sample", len(behind.Moves), behind.LastMove)
			}
		})
	})
}
