package shelltest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// RunScripts runs the testscript files in a folder, in parallel. Each of env is a further NAME=value for them.
//
// In a file, "status N ARGS…" runs stompsh and checks its exit status, and $REPO is the top of the repository.
func RunScripts(t *testing.T, dir string, env ...string) {
	testscript.Run(t, testscript.Params{
		Dir:           dir,
		UpdateScripts: *Update,
		Cmds:          map[string]func(*testscript.TestScript, bool, []string){"status": checkStatus},
		Setup: func(e *testscript.Env) error {
			e.Setenv("XDG_CONFIG_HOME", filepath.Join(e.WorkDir, "config"))
			e.Setenv("REPO", InRepo("."))
			e.Vars = append(e.Vars, env...)
			return nil
		},
	})
}

// RunLiveScripts is RunScripts with a variable for each live broker: $AMQP for STOMPSH_TEST_AMQP, and so on.
// $HOST is the host and port in $AMQP.
func RunLiveScripts(t *testing.T, dir string, env ...string) {
	brokers := []string{"HOST=" + HostOf(Live(t, "AMQP"))}
	for _, pair := range os.Environ() {
		if short, isBroker := strings.CutPrefix(pair, "STOMPSH_TEST_"); isBroker {
			brokers = append(brokers, short)
		}
	}
	RunScripts(t, dir, append(brokers, env...)...)
}

func checkStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := "exit status 0"
	if err := ts.Exec("stompsh", args[1:]...); err != nil {
		got = err.Error()
	}
	if _, err := strconv.Atoi(args[0]); err != nil || got != "exit status "+args[0] {
		ts.Fatalf("%s, want %s", got, args[0])
	}
}

// PortableScripts returns the scripts that must pass on the engine and on RabbitMQ alike.
func PortableScripts(t *testing.T) []string {
	return RepoFiles(t, "scripts/examples/*.stomp", "scripts/smoke/*.stomp", "shell/testdata/portable/*.stomp")
}
