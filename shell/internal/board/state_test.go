package board_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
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
