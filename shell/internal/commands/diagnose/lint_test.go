package diagnose_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

const (
	soundShop      = "source testdata/sound.stomp\n"
	plantMistakes  = "source testdata/mistakes.stomp\n"
	plantStuckOnes = "source testdata/stuck.stomp\n"
)

// plantedMistakes maps each finding of mistakes.stomp to a part of its subject.
var plantedMistakes = map[string]string{
	"missing-dead-letter-exchange": "no.exchange", "dead-letters-dropped": "no.binding", "dead-letter-cycle": "ping",
	"missing-alternate-exchange": "events", "wildcard-on-direct": "audit.*", "bad-wildcard": "orders*", "tied-policies": "tied-",
	"shadowed-policy": "low", "unbound-exchange": "forgotten", "misspelled-argument": "typo", "discards-at-delivery-limit": "poison",
}

func wantPlantedMistakes(t *testing.T, r shelltest.Result) {
	t.Helper()
	found := map[string]string{}
	for line := range strings.Lines(r.Want(t, 1).Text) {
		var f struct{ Type, Code, Subject string }
		_ = json.Unmarshal([]byte(line), &f) // Other events have other fields.
		if f.Type != "finding" {
			continue
		}
		if planted, known := plantedMistakes[f.Code]; !known || !strings.Contains(f.Subject, planted) {
			t.Errorf("a false finding: %s", line)
		}
		found[f.Code] = f.Subject
	}
	if len(found) != len(plantedMistakes) {
		t.Errorf("only these were found: %v", slices.Sorted(maps.Keys(found)))
	}
}

func TestLintNamesEachMistakeAndNoOther(t *testing.T) {
	shelltest.Run(soundShop+"lint", "-o", "json").Want(t, 0).Lacks(t, `"finding"`)
	wantPlantedMistakes(t, shelltest.Run(soundShop+plantMistakes+"lint", "-o", "json"))

	file, report := filepath.Join(t.TempDir(), "shop.json"), filepath.Join(t.TempDir(), "lint.xml")
	shelltest.Run(soundShop+plantMistakes+"export "+file).Want(t, 0)
	wantPlantedMistakes(t, shelltest.Run("", "lint", file, "-o", "json", "--junit", report, "--ignore", "no-users"))
	if xml := shelltest.Read(t, report); !strings.Contains(xml, `classname="bad-wildcard"`) {
		t.Errorf("the report is:\n%s", xml)
	}
	shelltest.Run("queue declare q\nbind amq.direct q a.*\nlint").Want(t, 1)
	shelltest.Run("queue declare q\nbind amq.direct q a.*\nlint --ignore wildcard-on-direct").Want(t, 0)
	shelltest.Run("", "lint", "-b", "embedded", "--ignore", "bad-wildcrd").Want(t, 2, "bad-wildcard")
}

func TestTheShellThroughTheEnginesAPI(t *testing.T) {
	wantPlantedMistakes(t, shelltest.Run(soundShop+plantMistakes+"lint", append(shelltest.ServeWithAPI(t, ""), "-o", "json")...))
	args := shelltest.ServeWithAPI(t, "")
	shelltest.Run(plantStuckOnes+"why single\nconsumers\ngraph\nexplain amq.topic orders*\nexport -\nalarm on\nstatus\nalarm off\nsend q x", args...).
		Want(t, 0, "1 more on standby", "T_second", `"name": "brimming"`, "memory")
}
