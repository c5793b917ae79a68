package shell_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestTheShellThroughTheEnginesAPI(t *testing.T) {
	wantPlantedMistakes(t, shelltest.Run(soundShop+plantMistakes+"lint", append(shelltest.ServeWithAPI(t, ""), "-o", "json")...))
	args := shelltest.ServeWithAPI(t, "")
	shelltest.Run(plantStuckOnes+"why single\nconsumers\ngraph\nexplain amq.topic orders*\nexport -\nalarm on\nstatus\nalarm off\nsend q x", args...).
		Want(t, 0, "1 more on standby", "T_second", `"name": "brimming"`, "memory")
}
