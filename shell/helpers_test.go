package shell

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// patience is how long a test waits for something that must happen.
const patience = 40 * time.Second

// orFatal wraps a call that returns a value and an error. Given a test, the result returns the value or ends the test.
func orFatal[T any](value T, err error) func(rapid.TB) T {
	return func(t rapid.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func write(t rapid.TB, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func read(t rapid.TB, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// inFolder makes a folder of files the current one. Each name is followed by its text.
func inFolder(t *testing.T, files ...string) {
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		write(t, files[i], files[i+1])
	}
}

func withLogin(url, login string) string { return strings.Replace(url, "//", "//"+login+"@", 1) }

// startForTest starts a process that is killed when the test ends, and returns its standard output.
func startForTest(t *testing.T, cmd *exec.Cmd) *bufio.Reader {
	t.Helper()
	out := orFatal(cmd.StdoutPipe())(t)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { killAndWait(cmd) })
	return bufio.NewReader(out)
}

// killAndWait ends a process, unless it has ended already.
func killAndWait(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

// releasedData returns a new folder for --data, with a database that a release wrote in an earlier format.
func releasedData(t *testing.T, format int) string {
	t.Helper()
	packed := orFatal(gzip.NewReader(strings.NewReader(read(t, fmt.Sprintf("testdata/format-%d.db.gz", format)))))(t)
	dir := t.TempDir()
	write(t, filepath.Join(dir, "stompsh.db"), string(orFatal(io.ReadAll(packed))(t)))
	return dir
}
