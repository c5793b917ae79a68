package interp_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
)

// testTable returns a small language, so that these tests do not depend on the real commands.
func testTable() *interp.Table {
	text := func(name string) params.Param { return params.Required(name, params.Text) }
	say := func(_ context.Context, call *interp.Call) error {
		call.Note("%s", call.Text("TEXT"))
		return nil
	}
	ran := func(_ context.Context, call *interp.Call) error {
		call.Note("ran")
		return nil
	}
	entries := []*interp.Entry{
		{Spec: params.Spec{Name: "say", Params: params.Params{text("TEXT")}}, Run: say},
		{
			Spec: params.Spec{Name: "set", Params: params.Params{text("NAME"), text("VALUE")}},
			Control: func(_ context.Context, call *interp.Call, s *interp.Session) error {
				return s.Variables.Set(call.Text("NAME"), call.Text("VALUE"))
			},
		},
		{
			Spec:     params.Spec{Name: "with", Params: params.Params{text("NAME"), text("VALUE")}},
			Sections: []string{"end"},
			Control: func(ctx context.Context, call *interp.Call, s *interp.Session) error {
				return s.Repeat(ctx, call, call.Text("NAME"), []interp.Case{{Value: call.Text("VALUE")}})
			},
		},
		{Spec: params.Spec{Name: "end"}, Closes: "a with"},
		{Spec: params.Spec{Name: "top"}, Traits: interp.TopLevel, Run: ran},
		{
			Spec:   params.Spec{Name: "source", Params: params.Params{params.Required("FILE", params.File)}},
			Traits: interp.Sources,
			Control: func(ctx context.Context, call *interp.Call, s *interp.Session) error {
				return s.Source(ctx, call, call.Text("FILE"), nil)
			},
		},
		{
			Spec:   params.Spec{Name: "write", Flags: params.Params{params.Toggle("dry-run", "")}},
			Writes: "write something",
			Traits: interp.Changes,
			Run:    ran,
		},
		{Spec: params.Spec{Name: "restart"}, Needs: target.Control, Writes: "restart it", Run: ran},
		{Spec: params.Spec{Name: "list"}, Needs: target.Admin, Run: ran},
		{Spec: params.Spec{Name: "catch"}, Traits: interp.CatchesRefusal, Run: ran},
	}
	return &interp.Table{Groups: []interp.Group{{Entries: entries}}}
}

// notes is an output that keeps the text of each note.
type notes []string

func (n *notes) Emit(e event.Event) {
	if note, ok := e.(event.Note); ok {
		*n = append(*n, note.Text)
	}
}

func (*notes) Flush() error { return nil }

func read(text string) (*interp.Script, error) {
	return testTable().NewLoader().Read(strings.NewReader(text), "test", "")
}

func steps(t *testing.T, text string) []interp.Step {
	t.Helper()
	script, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	return script.Steps
}

// inSession calls run on a broker, and returns the notes that were printed.
func inSession(t *testing.T, broker string, readOnly bool, run func(*interp.Session) error) (string, error) {
	t.Helper()
	address, err := target.ParseAddress(broker)
	if err != nil {
		t.Fatal(err)
	}
	address.ReadOnly = readOnly
	env := &interp.Env{Table: testTable()}
	env.Settings.Variables = []string{"fixed=flag"}
	var out notes
	err = env.WithSessionAt(address, link.Options{}, &out, run)
	return strings.Join(out, " "), err
}

func TestBlocksNest(t *testing.T) {
	tree := steps(t, "with a 1\nsay x\nwith b 2\nsay y\nend\n# closing\nend\nsay z\n")
	if len(tree) != 2 || tree[1].Text != "say z" {
		t.Fatalf("the top level is %+v", tree)
	}
	outer := tree[0].Sections[0]
	if len(outer.Steps) != 2 || !slices.Equal(outer.Closing, []string{"closing"}) {
		t.Fatalf("the outer block is %+v", outer)
	}
	if inner := outer.Steps[1].Sections[0].Steps; len(inner) != 1 || inner[0].Text != "say y" {
		t.Errorf("the inner block is %+v", inner)
	}
}

func TestMistakesAreFoundBeforeRunning(t *testing.T) {
	for text, want := range map[string]string{
		"say x\nwith a 1\nsay y":         "2: this block has no end",
		"say x\nend":                     "2: end belongs to a with, and none is open",
		"with a 1\ntop\nend":             "1: this block needs its end before the top on line 2",
		strings.Repeat("with a 1\n", 65): "65: blocks are nested deeper than the limit of 64",
		"catch":                          "1: catch is about the step before it, and there is none",
		"say x\nsay":                     "2: say needs TEXT; usage: say TEXT",
	} {
		_, err := read(text)
		if err == nil {
			t.Fatalf("%q was accepted", text)
		}
		failure := fail.Describe(err)
		if got := fmt.Sprint(failure.Line, ": ", failure.Text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestLocalsEndWithTheirBlock(t *testing.T) {
	got, err := inSession(t, "embedded", false, func(s *interp.Session) error {
		if err := s.RunSteps(t.Context(), steps(t, "set a outer\nset fixed ignored")); err != nil {
			return err
		}
		block := steps(t, "with a local\nsay ${a}\nset a changed\nsay ${a}\nset b new\nend")
		if err := s.RunSteps(t.Context(), block); err != nil {
			return err
		}
		return s.RunSteps(t.Context(), steps(t, "say ${a}\nsay ${b}\nsay ${fixed}"))
	})
	if want := "local changed outer new flag"; err != nil || got != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestObserversSeeSilentStepsInOrder(t *testing.T) {
	var seen []string
	printed, err := inSession(t, "embedded", false, func(s *interp.Session) error {
		s.Observe(interp.Hooks{
			Before:  func(st *interp.Step, _ *link.Conn) { seen = append(seen, "before "+st.Text) },
			OnEvent: func(e event.Event) { seen = append(seen, e.Type()) },
			After: func(_ context.Context, outcome interp.Outcome) {
				seen = append(seen, fmt.Sprint("failed ", outcome.Err != nil))
			},
		})
		return s.Silently(func() error { return s.RunSteps(t.Context(), steps(t, "say x\nsay ${nil}\nsay y")) })
	})
	want := []string{"before say x", "note", "failed false", "before say ${nil}", "failed true"}
	if !slices.Equal(seen, want) {
		t.Errorf("the observer saw %q, want %q", seen, want)
	}
	if printed != "" || fail.StatusOf(err) != fail.StatusUsage {
		t.Errorf("it printed %q, and ended with %v", printed, err)
	}
}

func TestStepsAreRefusedByCapability(t *testing.T) {
	// The test commands open no connection, and no API is looked for beside this port. So the live broker is never contacted.
	const live = "amqp://127.0.0.1:1"
	for _, c := range []struct{ broker, script, printed, refusal string }{
		{"embedded", "list", "ran", ""},
		{"embedded", "write", "", "is read-only, and this would write something"},
		{"embedded", "write --dry-run", "ran", ""},
		{"embedded", "write\ncatch", "ran", ""},
		{live, "list", "", "needs the broker's management API"},
		{live, "restart", "", "restart works only on the embedded engine"},
	} {
		printed, err := inSession(t, c.broker, true, func(s *interp.Session) error {
			return s.RunSteps(t.Context(), steps(t, c.script))
		})
		if printed != c.printed || (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%q on %s printed %q, and ended with %v", c.script, c.broker, printed, err)
		}
	}
}

func TestSourcedFilesAreLoadedWithTheirScript(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"main": "source part", "part": "top", "loop": "source loop"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	script, err := testTable().NewLoader().LoadArgument(filepath.Join(dir, "main"), nil)
	if err != nil || !script.Has(interp.TopLevel) {
		t.Fatalf("the sourced file's traits are missing: %v", err)
	}
	printed, err := inSession(t, "embedded", false, func(s *interp.Session) error {
		return s.RunSteps(t.Context(), script.Steps)
	})
	if printed != "ran" || err != nil {
		t.Errorf("it printed %q, and ended with %v", printed, err)
	}
	_, err = testTable().NewLoader().LoadArgument(filepath.Join(dir, "loop"), nil)
	if !strings.Contains(fmt.Sprint(err), "sources itself") {
		t.Errorf("a cycle gave %v", err)
	}
}
