package shelltest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// RunScripts runs the testscript files in a folder, in parallel. Each of env is a further NAME=value for them.
//
// In a file, $REPO is the top of the repository, and there are these commands beside testscript's own:
//
//	type WORDS…       adds a line to the standard input of the next run or status
//	feed FILE         adds a file's lines to that input
//	status N ARGS…    starts stompsh in the file's folder, and checks its exit status
//	run N ARGS…       does the same in the test's own process, which is quicker, for steps that use no file
//	[!] says TEXT…    checks that the last output, of either stream, holds each text, or none of them
//	write FILE TEXT   makes a file
func RunScripts(t *testing.T, dir string, env ...string) {
	testscript.Run(t, testscript.Params{
		Dir:           dir,
		UpdateScripts: *Update,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"type": typeLine, "feed": feedFile, "status": checkStatus, "run": runInProcess, "says": checkOutput, "write": writeFile,
		},
		Setup: func(e *testscript.Env) error {
			e.Setenv("XDG_CONFIG_HOME", filepath.Join(e.WorkDir, "config"))
			e.Setenv("REPO", InRepo("."))
			e.Values[inputKey{}] = &input{}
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

// RunScriptsOnRabbitMQ runs files that name no broker on a live one, with its API. Where
// RunScripts gives them the engine, this gives them $AMQP and $API, or with a prefix such as "OLD_", $OLD_AMQP and $OLD_API.
func RunScriptsOnRabbitMQ(t *testing.T, dir, prefix string) {
	RunScripts(t, dir, "STOMPSH_BROKER="+Live(t, prefix+"AMQP"), "STOMPSH_API="+Live(t, prefix+"API"))
}

// RunScriptsOverAMQP10 is RunScriptsOnRabbitMQ over AMQP 1.0, in a vhost that the other run has left nothing in.
func RunScriptsOverAMQP10(t *testing.T, dir string) {
	_, vhost := InOwnVhost(t)
	RunScripts(t, dir, "STOMPSH_BROKER="+Live(t, "AMQP")+"/"+vhost, "STOMPSH_API="+Live(t, "API"), "STOMPSH_PROTOCOL=amqp10")
}

// PortableScripts returns the scripts that must pass on the engine and on RabbitMQ alike.
func PortableScripts(t *testing.T) []string {
	return RepoFiles(t, "scripts/examples/*.stomp", "scripts/smoke/*.stomp", "shell/testdata/portable/*.stomp")
}
