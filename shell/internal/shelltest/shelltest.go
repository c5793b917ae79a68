// Package shelltest runs the whole program as its users do, for the tests of any package under shell.
//
// Such a test is in an external test package, which may import what lies above its subject. Its TestMain calls Main.
package shelltest

import (
	"flag"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"stompsh/shell"

	"github.com/rogpeppe/go-internal/testscript"
)

// Update is the flag that has tests rewrite what they would compare with.
var Update = flag.Bool("update", false, "rewrite generated pages and expected output")

// Main runs a package's tests, with a stompsh on the PATH that is the test binary itself.
func Main(m *testing.M) {
	if filepath.Base(os.Args[0]) != "stompsh" { // A child process keeps what its test gave it.
		for _, name := range []string{"STOMPSH_BROKER", "STOMPSH_API", "STOMPSH_PROTOCOL", "STOMPSH_PASSWORD", "NO_COLOR"} {
			_ = os.Unsetenv(name)
		}
	}
	// The command line can still override these. A package without rapid has no such flags.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", strconv.Itoa(Rounds(10, 100)))
	// The race detector otherwise sleeps for a second as each child process exits.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	testscript.Main(m, map[string]func(){"stompsh": runAsProgram})
}

// Rounds returns how often a test repeats itself: a few times for make test, and in full for make test-floods and make test-live.
func Rounds(few, full int) int {
	if inFull {
		return full
	}
	return few
}

func runAsProgram() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE)
	os.Exit(shell.Main(os.Args[1:], shell.Process{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Signals: signals}))
}

// TB is what *testing.T and *rapid.T have in common.
type TB interface {
	Helper()
	Fatal(args ...any)
}
