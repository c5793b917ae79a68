package suite

import (
	"bytes"
	"encoding/xml"
	"os"
	"strings"
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/connect/config"
	"stompsh/shell/internal/files/junit"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

// newSuite writes the scripts into a fresh working folder, and returns a suite on the engine with its output.
func newSuite(t *testing.T, scripts map[string]string) (*Suite, *bytes.Buffer) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range scripts {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	out := &bytes.Buffer{}
	settings := config.Settings{Broker: "embedded", BrokerGiven: true, Output: "json"}
	return &Suite{Env: &interp.Env{Stdout: out, Stderr: out, Settings: settings, Table: commands.Table()}, Jobs: 1}, out
}

const (
	passing = "send q x\nexpect queue q ready=1\n"
	failing = "send q x\nexpect error\n"
)

func TestScriptsRunApartAndAreReportedInOrder(t *testing.T) {
	s, _ := newSuite(t, map[string]string{
		"a.stomp": passing, "b.stomp": passing, "c.stomp": failing, "d.stomp": "nonsense", "e.txt": "nonsense",
	})
	s.Jobs = 3
	s.JUnit = "junit.xml"
	if err := s.Test(t.Context(), []string{".", "a.stomp"}, false); fail.StatusOf(err) != fail.StatusUsage {
		t.Errorf("the broken script should give the status, but it is %d", fail.StatusOf(err))
	}
	text, err := os.ReadFile(s.JUnit)
	if err != nil {
		t.Fatal(err)
	}
	var report struct {
		Suite struct {
			Tests    int          `xml:"tests,attr"`
			Failures int          `xml:"failures,attr"`
			Errors   int          `xml:"errors,attr"`
			Cases    []junit.Case `xml:"testcase"`
		} `xml:"testsuite"`
	}
	if err := xml.Unmarshal(text, &report); err != nil {
		t.Fatal(err)
	}
	got := report.Suite
	if got.Tests != 4 || got.Failures != 1 || got.Errors != 1 || got.Cases[2].Failure == nil {
		t.Errorf("the report is:\n%s", text)
	}
}

func TestFailFastStartsNoMoreScripts(t *testing.T) {
	s, out := newSuite(t, map[string]string{"a.stomp": failing, "b.stomp": passing})
	s.FailFast = true
	err := s.Test(t.Context(), []string{"."}, false)
	if fail.StatusOf(err) != fail.StatusFailed || !strings.Contains(out.String(), `"passed":0,"failed":1,"not_run":1`) {
		t.Errorf("status %d after:\n%s", fail.StatusOf(err), out)
	}
}

func TestStreamsDivergeAtTheFirstUnequalKey(t *testing.T) {
	same := fact{key: "same", text: "shown one way"}
	if d := diverge([]fact{same}, []fact{{key: "same", text: "shown another"}}); d != nil {
		t.Errorf("equal keys differ: %+v", d)
	}
	d := diverge([]fact{same}, []fact{same, {key: "extra", text: "an extra", step: 4}})
	if d == nil || d.step != 4 || d.texts != [2]string{"nothing", "an extra"} {
		t.Errorf("got %+v", d)
	}
}
