package diagnose_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// stuckCauses maps each queue of stuck.stomp to what why must say of it.
var stuckCauses = map[string]string{
	"abandoned": "has no consumer", "held": "holds its whole prefetch", "single": "1 more on standby, since it has a single active consumer",
	"brimming": "at its length limit, and refuses new messages", "misbound": "a wildcard must be a whole word", "island": "it has no binding",
}

func TestWhyNamesEachCause(t *testing.T) {
	for queue, cause := range stuckCauses {
		shelltest.Run(plantStuckOnes+"sleep 1m\nwhy "+queue).Want(t, 0, cause)
	}
	text := shelltest.Run(plantStuckOnes+"sleep 1m\nstatus").Want(t, 0).Text
	_, attention, _ := strings.Cut(text, "no alarms")
	if held, full := strings.Index(attention, "held is"), strings.Index(attention, "brimming"); held < 0 || full < held || strings.Contains(attention, "island") {
		t.Errorf("the stuck queues should come before the full one, and the empty one not at all:\n%s", text)
	}
}
