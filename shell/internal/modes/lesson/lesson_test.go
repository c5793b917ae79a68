package lesson

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

const oneTask = `# Title
setup
queue declare q
end
# Send a message.
task 'use send'
send q x
check
# q should hold one
expect queue q ready=1
# Well done.
end
`

// setUp writes a lesson, and returns its path, an environment that types the input, and its output.
func setUp(t *testing.T, text, input string) (string, *interp.Env, *bytes.Buffer) {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		t.Setenv(name, dir)
	}
	path := filepath.Join(dir, "own.lesson")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	out := &bytes.Buffer{}
	return path, &interp.Env{Stdin: strings.NewReader(input), Stdout: out, Stderr: out, Table: commands.Table()}, out
}

func TestTaskIsCheckedAfterEachChange(t *testing.T) {
	path, env, out := setUp(t, oneTask, "hint\nsend q x --count 2\nagain\nsend q x\n")
	if err := Learn(t.Context(), env, Options{Choice: path}); err != nil {
		t.Fatal(err)
	}
	rest := out.String()
	for _, want := range []string{
		"Send a message.", "use send", "not yet: q should hold one", "All is as it was",
		"that does it", "Well done.", "finished: Title",
	} {
		_, after, found := strings.Cut(rest, want)
		if !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", want, out)
		}
		rest = after
	}
}

func TestVerifyFindsFaultyTasks(t *testing.T) {
	for _, c := range []struct {
		ready, want string
		status      int
	}{
		{"ready=1", "1 passed, 0 failed", fail.StatusDone},
		{"ready=0", "passes before anything has been done", fail.StatusFailed},
		{"ready=2", "solution does not pass its check", fail.StatusFailed},
	} {
		path, env, out := setUp(t, strings.Replace(oneTask, "ready=1", c.ready, 1), "")
		status := fail.StatusOf(Verify(t.Context(), env, Options{Choice: path}))
		if status != c.status || !strings.Contains(out.String(), c.want) {
			t.Errorf("%s: status %d after:\n%s", c.ready, status, out)
		}
	}
}
