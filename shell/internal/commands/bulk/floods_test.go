//go:build floods

package bulk_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestAKilledDumpOrMoveLosesNothing(t *testing.T) { checkKills(t, shelltest.ServeAMQP(t), 5) }

func TestSignalledBulkCommandsHarmNothing(t *testing.T) { checkHarmsOnEngines(t, harmsOfSignals) }
