package shell_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/shelltest"
)

func TestAddressWithoutSchemeKeepsItsPassword(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.json")
	shelltest.Write(t, file, `{"queues": []}`)
	for _, address := range []string{"app:s3cret@rabbit", "app:s3cret@rabbit.example:15672", "app:s3cret/x@rabbit"} {
		for _, before := range [][]string{{"diff", file}, {"lint"}, {"import"}, {}} {
			shelltest.Run("", append(before, address)...).Want(t, 2, "URL").Lacks(t, "s3cret")
		}
	}
}

func TestCommandLineHelpPresentsTheThreeJobs(t *testing.T) {
	shelltest.Run("", "--help").Want(t, 0, "\nDebug: ", "\nTest: ", "\nTeach: ")
	shelltest.Run("", "help", "commands").Want(t, 0, "subscribe, unsubscribe")
}

// plainestCall returns a command's name with a value for each parameter that it requires.
func plainestCall(e *interp.Entry) []string {
	words := strings.Fields(e.Name)
	for _, p := range e.Params {
		switch {
		case p.Optional:
		case p.Choices != nil:
			words = append(words, p.Choices[0])
		case p.Name == "CODE":
			words = append(words, "refused")
		case p.Repeated:
			words = append(words, "read=1")
		default:
			words = append(words, "1")
		}
	}
	return words
}

func TestOneCommandNeedsANamedBroker(t *testing.T) {
	shelltest.InFolder(t)
	// These name their brokers among their arguments, or need none.
	exempt := []string{"diff", "proxy", "expect value"}
	for _, g := range table.Groups {
		for _, e := range g.Entries {
			if g.ScriptOnly || slices.Contains(exempt, e.Name) {
				continue
			}
			t.Run(e.Name, func(t *testing.T) {
				words := plainestCall(e)
				if e.Name == "tally" {
					words = append(words, "jobs")
				}
				shelltest.Run("", words...).Want(t, 2, e.Name+" needs a broker", "-b embedded")
				shelltest.Run("", append(words, "--api", "none")...).Want(t, 2, "-b embedded")
			})
		}
	}
}

func TestABrokerIsNamedInThreeWays(t *testing.T) {
	shelltest.Run("", "-b", "embedded", "send", "jobs", "hello").Want(t, 0, "routed")
	shelltest.Run("", "--data", t.TempDir(), "send", "jobs", "hello").Want(t, 0, "routed")
	t.Setenv("STOMPSH_BROKER", "embedded")
	shelltest.Run("", "send", "jobs", "hello").Want(t, 0, "routed")
}

func TestASecondSignalEndsAStuckProcess(t *testing.T) {
	unread, out, _ := os.Pipe()
	defer func() { _, _ = unread.Close(), out.Close() }()
	cmd := exec.Command("stompsh")
	cmd.Stdin, cmd.Stdout = strings.NewReader("echo "+strings.Repeat("x", 1<<20)), out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = unread.Read(make([]byte, 1))
	go func() {
		for cmd.Process.Signal(syscall.SIGTERM) == nil {
			time.Sleep(100 * time.Millisecond)
		}
	}()
	_ = cmd.Wait() // Its status is read below.
	if cmd.ProcessState.ExitCode() != 143 {
		t.Error(cmd.ProcessState)
	}
}

func TestCommandLine(t *testing.T) { shelltest.RunScripts(t, "testdata/cli") }
