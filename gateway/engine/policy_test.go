package engine

import (
	"fmt"
	"strings"
	"testing"

	"stompsh/gateway/broker"
)

func TestDeletingAPolicyThatRanOutOfTimeLiftsItsLimits(t *testing.T) {
	e, conn := stoppedEngine(t)
	view := e.View("/")
	declare(t, conn, "aa")
	slow := broker.Policy{Name: "p", Pattern: "^(?=a)(a+)+$", Definition: broker.Table{number("max-length", 1)}}
	must(t, view.SetPolicy(t.Context(), slow))
	for i := range maxTimeouts {
		declare(t, conn, fmt.Sprint(strings.Repeat("a", 100), i))
	}
	must(t, view.DeletePolicy(t.Context(), "p", false))
	publish(t, conn, "", "aa")
	publish(t, conn, "", "aa")
	wantReady(t, e, "aa", 2)
}
