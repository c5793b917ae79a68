package shelltest

import (
	"bytes"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"stompsh/shell"

	"github.com/tidwall/gjson"
)

func NoError(t TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// RunOnDefinitions runs steps in an empty folder, in which d.json has some text.
func RunOnDefinitions(t *testing.T, text, steps string, args ...string) Result {
	t.Chdir(t.TempDir())
	Write(t, "d.json", text)
	return Run(steps, args...)
}

// Patience is how long a test waits for something that must happen.
const Patience = 40 * time.Second

// OrFatal wraps a call that returns a value and an error. Given a test, the result returns the value or ends the test.
func OrFatal[T any](value T, err error) func(TB) T {
	return func(t TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// Result is a finished run. Its text is both streams, interleaved.
type Result struct {
	Status int
	Text   string
}

// sharedOutput takes writes from several goroutines, as a file does. The command of serve writes beside the shell.
type sharedOutput struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *sharedOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func Run(stdin string, args ...string) Result {
	var out sharedOutput
	status := shell.Main(args, shell.Process{Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &out})
	return Result{status, out.text.String()}
}

func (r Result) Want(t *testing.T, status int, fragments ...string) Result {
	t.Helper()
	if r.Status != status {
		t.Fatalf("exit status %d, want %d:\n%s", r.Status, status, r.Text)
	}
	for _, fragment := range fragments {
		if !strings.Contains(r.Text, fragment) {
			t.Fatalf("no %q in:\n%s", fragment, r.Text)
		}
	}
	return r
}

func (r Result) Lacks(t *testing.T, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if strings.Contains(r.Text, fragment) {
			t.Fatalf("%q is in:\n%s", fragment, r.Text)
		}
	}
}

func RunEach(t *testing.T, files []string, args ...string) {
	t.Helper()
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { Run("", append([]string{"run", file}, args...)...).Want(t, 0) })
	}
}

// EventsOf returns the events of one type in the output of -o json.
func EventsOf(output, kind string) (events []gjson.Result) {
	for line := range strings.Lines(output) {
		if e := gjson.Parse(line); e.Get("type").Str == kind {
			events = append(events, e)
		}
	}
	return events
}
