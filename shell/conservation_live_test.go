//go:build live

package shell_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveMoveAndPeekLoseNothing(t *testing.T) {
	checkConservation(t, shelltest.Live(t, "AMQP"), shelltest.Live(t, "API"), 40)
}
