package commands_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/connect/config"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/save"
	"stompsh/shell/internal/shelltest"
)

// The examples of exec and start run this test's own stompsh.
func TestMain(m *testing.M) { shelltest.Main(m) }

var port = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// watchedFrames counts the closing of a client's socket only if the listener has seen that before the summary.
var watchedFrames = regexp.MustCompile(`and \d+ frames`)

// transcript runs steps on a fresh engine, and returns all that they print.
func transcript(t *testing.T, steps []string) string {
	var out bytes.Buffer
	settings := config.Settings{Broker: "embedded", BrokerGiven: true, Variables: []string{"run=k7"}}
	env := &interp.Env{Stdout: &out, Stderr: &out, Settings: settings, Table: commands.Table()}
	defer env.Programs.Close()
	script, err := env.Table.NewLoader().Read(strings.NewReader(strings.Join(steps, "\n")), "example", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	err = env.WithSession(t.Context(), link.Options{}, env.Printer(), func(s *interp.Session) error {
		s.Echo = true
		save.Keep(s, false)
		return s.RunSteps(t.Context(), script.Steps)
	})
	if err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	text := watchedFrames.ReplaceAllString(out.String(), "and N frames")
	return port.ReplaceAllString(text, "127.0.0.1:PORT")
}

func TestEachExamplePrintsWhatItShould(t *testing.T) {
	for _, g := range commands.Table().Groups {
		for _, e := range g.Entries {
			if e.Has(interp.NeedsConsole | interp.Sources) {
				continue // These need a terminal or a second file. The shell's own tests give them those.
			}
			if e.Name == "class answer" {
				continue // This needs a teacher's shell as well, as in the tests of serve.
			}
			t.Run(e.Name, func(t *testing.T) {
				if strings.HasPrefix(e.Name, "class ") {
					t.Setenv("STOMPSH_PASSWORD", "chalk")
				}
				if !strings.Contains(strings.Join(e.Examples, "\n"), e.Name) {
					t.Fatal("its example does not use it")
				}
				got := transcript(t, e.Examples)
				path := filepath.Join("testdata", strings.ReplaceAll(e.Name, " ", "-")+".txt")
				if *shelltest.Update {
					if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
						t.Fatal(err)
					}
				}
				if want, err := os.ReadFile(path); err != nil || got != string(want) {
					t.Fatalf("%s (%v) should hold:\n%s", path, err, got)
				}
			})
		}
	}
}

func TestEachEntryHasOneHandler(t *testing.T) {
	for _, g := range commands.Table().Groups {
		for _, e := range g.Entries {
			if e.Closes == "" && (e.Run == nil) == (e.Control == nil) {
				t.Errorf("%s needs either Run or Control", e.Name)
			}
		}
	}
}
