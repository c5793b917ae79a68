package interp_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

// FuzzLoad loads scripts with the real commands, and runs none. A mistake must have a line,
// and the tree must hold every step that was written, in order.
func FuzzLoad(f *testing.F) {
	f.Add("for a in 1 2\n for row --file table\n  defer @w send q ${row.id}\n end\n source part x=${a}\nend\n")
	f.Add("defer source part\ndefer SEND\ndestination:q\n\nend\n^@\nexpect message --where '.json.id == 1'\n")
	f.Add("for a in b\nsource loop\nend\nexpect error\nend\n")
	dir := f.TempDir()
	for name, text := range map[string]string{"table": `[{"id":1}]`, "part": "defer echo ${x}", "loop": "source loop"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			f.Fatal(err)
		}
	}
	table := commands.Table()
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, `/\`) {
			t.Skip("it could name a file outside the folder")
		}
		script, err := table.NewLoader().Read(strings.NewReader(text), "f", dir)
		if err != nil {
			mistake, placed := errors.AsType[*syntax.Error](err)
			if !placed || mistake.Pos.Line < 1 || fail.StatusOf(err) != fail.StatusUsage {
				t.Fatalf("not a mistake with a line: %v", err)
			}
			return
		}
		written, _ := syntax.Parse(strings.NewReader(text), "f") // It has been loaded.
		if rest := checkTree(t, script.Steps, written); len(rest) > 0 {
			t.Fatalf("the tree lacks %q", rest[0].Text)
		}
	})
}

// checkTree compares a tree with the steps that were written, and returns those that come after it.
func checkTree(t *testing.T, tree []interp.Step, written []syntax.Step) []syntax.Step {
	for _, st := range tree {
		if st.Text != written[0].Text || written[0].Deferred && st.Later == nil {
			t.Fatalf("the tree has %q in place of %q", st.Text, written[0].Text)
		}
		written = written[1:]
		for _, section := range st.Sections {
			written = checkTree(t, section.Steps, written)
			written = written[1:] // the word that ends the section
		}
	}
	return written
}
