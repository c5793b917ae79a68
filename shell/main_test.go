package shell

import (
	"bytes"
	goflag "flag"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"stompsh/shell/internal/commands"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = goflag.Bool("update", false, "rewrite generated pages and expected output")

var table = commands.Table()

func TestMain(m *testing.M) {
	for _, name := range []string{"STOMPSH_BROKER", "STOMPSH_API", "STOMPSH_PASSWORD", "NO_COLOR"} {
		if filepath.Base(os.Args[0]) != "stompsh" { // a child process keeps what its test gave it
			_ = os.Unsetenv(name)
		}
	}
	_ = goflag.Set("rapid.seed", "1") // the command line can still override it
	// The race detector otherwise sleeps for a second as each child process exits.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	testscript.Main(m, map[string]func(){"stompsh": func() {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		signal.Ignore(syscall.SIGPIPE)
		os.Exit(Main(os.Args[1:], Process{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Signals: signals}))
	}})
}

// result is a finished run. Its text is both streams, interleaved.
type result struct {
	status int
	text   string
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

func stompsh(stdin string, args ...string) result {
	var out sharedOutput
	status := Main(args, Process{Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &out})
	return result{status, out.text.String()}
}

func (r result) want(t *testing.T, status int, fragments ...string) result {
	t.Helper()
	if r.status != status {
		t.Fatalf("exit status %d, want %d:\n%s", r.status, status, r.text)
	}
	for _, fragment := range fragments {
		if !strings.Contains(r.text, fragment) {
			t.Fatalf("no %q in:\n%s", fragment, r.text)
		}
	}
	return r
}

func (r result) lacks(t *testing.T, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if strings.Contains(r.text, fragment) {
			t.Fatalf("%q is in:\n%s", fragment, r.text)
		}
	}
}

func glob(t *testing.T, patterns ...string) (files []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern)
		if len(found) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		files = append(files, found...)
	}
	return files
}

func runEach(t *testing.T, files []string, args ...string) {
	t.Helper()
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { stompsh("", append([]string{"run", file}, args...)...).want(t, 0) })
	}
}

// portable are the scripts that must pass on the engine and on RabbitMQ alike.
var portable = []string{"../scripts/examples/*.stomp", "../scripts/smoke/*.stomp", "testdata/portable/*.stomp"}

func TestPortableScripts(t *testing.T) { runEach(t, glob(t, portable...)) }

// runSessions runs the testscript files in dir. In them, "status N ARGS…" runs stompsh and checks its exit status.
func runSessions(t *testing.T, dir string) {
	testscript.Run(t, testscript.Params{
		Dir: dir, UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("XDG_CONFIG_HOME", filepath.Join(env.WorkDir, "config"))
			for _, pair := range os.Environ() {
				if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "STOMPSH_TEST_") {
					env.Setenv(strings.TrimPrefix(name, "STOMPSH_TEST_"), value)
				}
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": func(ts *testscript.TestScript, _ bool, args []string) {
			got := "exit status 0"
			if err := ts.Exec("stompsh", args[1:]...); err != nil {
				got = err.Error()
			}
			if _, err := strconv.Atoi(args[0]); err != nil || got != "exit status "+args[0] {
				ts.Fatalf("%s, want %s", got, args[0])
			}
		}},
	})
}

func TestCommandLine(t *testing.T) { runSessions(t, "testdata/cli") }
