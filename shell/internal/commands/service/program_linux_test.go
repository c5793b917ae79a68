package service_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"
)

func writeProgram(t *testing.T, path, text string) {
	t.Helper()
	// No process may be forked while the file is open, or it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	shelltest.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o700))
}

func test(t *testing.T, script string, args ...string) shelltest.Result {
	t.Helper()
	shelltest.Write(t, "a.stomp", script)
	return shelltest.Run("", append([]string{"test", "a.stomp"}, args...)...)
}

func TestEachWordIsOneArgument(t *testing.T) {
	shelltest.InFolder(t)
	shelltest.Run(`set v 'a b; $(touch x) *'
		exec printf [%s] ${v} '' --status 3 -- | {"a": 1}
		echo =${exec.output}=${exec.status}
		exec --status 3 --env 'A=b c' sh -c 'echo "{\"a\": \"$A\"}"; echo oh >&2; cat; exit 3'
		echo =${exec.json.a}=${exec.stderr}=${exec.status}`).
		Want(t, 0, `=[a b; $(touch x) *][][--status][3][--][|][{"a": 1}]=0`, "=b c=oh=3")
}

func TestAProgramThatFails(t *testing.T) {
	shelltest.Run(`exec sh -c 'echo out; echo err >&2; exit 4'`).Want(t, 1, "status 0 from sh", "status 4", "    out", "    err")
	shelltest.Run(`exec sh -c 'kill -9 $$'`).Want(t, 1, "signal: killed")
	shelltest.Run(`exec --within 50ms sleep 600`).Want(t, 1, "an end within 50ms")
	shelltest.Run(`exec yes`).Want(t, 1, "limit of 16 MiB")
}

func TestPathsStartFromTheScript(t *testing.T) {
	shelltest.InFolder(t)
	shelltest.NoError(t, os.MkdirAll("suite/inner", 0o700))
	writeProgram(t, "suite/where", `basename "$PWD"`)
	shelltest.Write(t, "suite/a.stomp", `exec ./where
		echo =${exec.output}
		exec --dir inner ./where
		echo =${exec.output}
		exec cp where built
		exec ./built`)
	shelltest.Run("", "run", "suite/a.stomp").Want(t, 0, "=suite", "=inner")
}

func TestFilesRunInParallelEachOnItsOwnEngine(t *testing.T) {
	shelltest.InFolder(t)
	for i := range 8 {
		shelltest.Write(t, fmt.Sprint(i, ".stomp"), `vhost declare shop
			vhost use shop
			start --ready-port ${port} stompsh serve -b embedded --http ${port}
			http GET http://guest:guest@127.0.0.1:${port}/api/overview
			exec stompsh send jobs one
			exec sh -c 'stompsh -b $STOMP_URL send /queue/jobs two'
			exec stompsh -b ${broker.amqp} send jobs three
			expect queue jobs ready=3`)
	}
	shelltest.Run("", "test", ".", "--jobs", "4").Want(t, 0, "8 passed")
}

func TestTheShellAnswersWhileAProgramWaits(t *testing.T) {
	shelltest.Run("reply /queue/rpc pong\nexec stompsh request /queue/rpc ping\necho =${exec.output}").Want(t, 0, "pong")
}

func TestAServiceIsLetInWhateverUsersTheDefinitionsHave(t *testing.T) {
	shelltest.InFolder(t)
	shelltest.Write(t, "d.json", `{"users": [{"name": "guest", "password": "other", "tags": []}], "vhosts": [{"name": "/"}]}`)
	test(t, "exec stompsh send jobs x\nexpect queue jobs ready=1", "--definitions", "d.json").Want(t, 0)
}

func TestServeTellsAShellOfItsEngine(t *testing.T) {
	shelltest.InFolder(t)
	shelltest.Write(t, "init", "queue declare served")
	shelltest.Write(t, "a.stomp", "expect queue served ready=0\nqueues")
	shelltest.Run("", "serve", "--init", "init", "--", "stompsh", "test", "a.stomp").Want(t, 0, "over AMQP")
}

func TestOnALiveBrokerTheURLsHoldTheLoginAndAreNotShown(t *testing.T) {
	const password = "p@ss/w:rd 81Zq"
	t.Setenv("STOMPSH_PASSWORD", password)
	args := shelltest.ServeWithAPI(t, "--user ann")
	args[1] = strings.Replace(args[1], "://", "://ann@", 1)
	shelltest.InFolder(t)
	test(t, `exec sh -c 'unset STOMPSH_PASSWORD; stompsh queue declare theirs && stompsh -b $AMQP_URL send theirs x'
		http GET ${broker.api}/api/overview
		queue declare theirs
		queue declare ours
		start --ready ^http sh -c 'printenv AMQP_URL API_URL STOMPSH_BROKER; exec sleep 600'
		exec sh -c 'echo $AMQP_URL $STOMPSH_PASSWORD; exit 1'`, append(args, "--junit", "junit.xml")...).
		Want(t, 1, "a.stomp:6", "amqp://ann:", "http://ann:").Lacks(t, "81Zq")
	shelltest.Result{Text: shelltest.Read(t, "junit.xml")}.Want(t, 0, "amqp://ann:").Lacks(t, "81Zq")
	shelltest.Run("queues", args...).Want(t, 0, "theirs").Lacks(t, "ours")
}

func TestAServiceThatIsNeverReady(t *testing.T) {
	shelltest.Run(`start --ready ^up$ --within 100ms sleep 600`).Want(t, 1, "ready within 100ms", "no line that matches ^up$")
	shelltest.Run(`start --ready-port ${port} --within 100ms sleep 600`).Want(t, 1, "nothing that listens on port")
	for _, flag := range []string{"--ready up", "--ready-port ${port}"} {
		shelltest.Run("start --within 1h "+flag+" sh -c 'echo no config >&2; exit 7'").Want(t, 1, "ended early, with status 7", "    no config")
	}
	shelltest.Run("listen --amqp ${port}\nstart --ready-port ${port} sleep 600").Want(t, 2, "something else listens")
}

func TestAServiceThatEndsEarlyFailsTheFileAtOnce(t *testing.T) {
	shelltest.InFolder(t)
	writeProgram(t, "once", "stompsh subscribe /queue/poison --count 1; echo choked; exit 0")
	test(t, `defer exec touch cleaned
		start --ready subscribed ./once
		send poison x
		sleep 1h`, "--junit", "junit.xml").Want(t, 1, "the service ./once has ended early, with status 0", "choked")
	shelltest.Result{Text: shelltest.Read(t, "junit.xml")}.Want(t, 0, "<failure", "choked")
	shelltest.Read(t, "cleaned")
}

func TestOnlyAFailureShowsAServicesOutput(t *testing.T) {
	shelltest.InFolder(t)
	const start = "start --ready ^1000$ sh -c 'seq 1000; exec sleep 600'\n"
	test(t, start).Want(t, 0).Lacks(t, "999")
	test(t, start+"exec false").Want(t, 1, "the last output of sh:", "  999\n").Lacks(t, " 900\n")
}

func TestServicesAndDeferredStepsEndInReverseOrder(t *testing.T) {
	shelltest.InFolder(t)
	writeProgram(t, "service", `trap 'echo stopped $1 >> log; exit' TERM; echo up; sleep 600 & wait`)
	shelltest.Write(t, "setup", "defer exec sh -c 'echo sourced >> log'\nstart --ready up ./service one")
	test(t, `defer exec sh -c 'echo last >> log'
		source setup
		defer exec sh -c 'echo between >> log'
		start --ready up ./service two
		defer exec sh -c 'echo first >> log'`).Want(t, 0)
	if got := shelltest.Read(t, "log"); got != "sourced\nfirst\nstopped two\nbetween\nstopped one\nlast\n" {
		t.Errorf("the order was:\n%s", got)
	}
}

func TestServicesAmongTestsAndRetries(t *testing.T) {
	shelltest.InFolder(t)
	writeProgram(t, "service", `trap 'echo stopped $1 >> log; exit' TERM; echo up $1; sleep 600 & wait`)
	shelltest.Write(t, "rows.json", `[{"name": "bad", "program": "false"}, {"name": "good", "program": "true"}]`)
	r := test(t, `start --ready up ./service shared
		test own
			start --ready up ./service own
			exec false
		end
		for row --file rows.json
			exec ${row.program}
		end
		retry --within 1h
			start --ready up ./service try
			exec grep -q try log
		end`).Want(t, 1, "up own", "1 passed, 2 failed")
	if n := strings.Count(r.Text, "up shared"); n != 2 {
		t.Errorf("%d failures show the shared service's output:\n%s", n, r.Text)
	}
	if got := shelltest.Read(t, "log"); got != "stopped own\nstopped try\nstopped try\nstopped shared\n" {
		t.Errorf("the order was:\n%s", got)
	}
	const dies = "start sh -c 'echo bye; exit 3'\n"
	test(t, dies+"retry --within 1h\nexpect queue q ready=1 --within 1h\nend").Want(t, 1, "ended early", "bye")
	test(t, "test one\n"+dies+"sleep 1h\nend\ntest two\nsend q x\nend").Want(t, 1, "ended early", "bye", "1 passed, 1 failed")
}

// family is a service with a child, a child that has left the group, and a grandchild whose parent has ended.
const family = `echo $$ > pids
sleep 600 & echo $! >> pids
setsid sh -c 'echo $$ >> pids; exec sleep 600' > /dev/null 2>&1 &
(sleep 600 & echo $! >> pids)
until [ $(wc -l < pids) = 4 ]; do sleep 0.01; done
echo up
[ "$1" = leave ] || wait`

func survivors(t *testing.T) (pids []string) {
	all := strings.Fields(shelltest.Read(t, "pids"))
	if len(all) != 4 {
		t.Fatalf("the family is %v", all)
	}
	for _, pid := range all {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil && !bytes.Contains(stat, []byte(") Z")) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestNoChildOutlivesItsFile(t *testing.T) {
	const start = "start --ready up ./family\n"
	for name, c := range map[string]struct {
		script, timeout string
		status          int
	}{
		"a pass":           {start, "1h", 0},
		"a failure":        {start + "exec false", "1h", 1},
		"a mistake":        {start + "echo ${unset}", "1h", 2},
		"a time-out":       {start + "sleep 1h", "3s", 1},
		"an early end":     {"start ./family leave\nsleep 1h", "1h", 1},
		"an exec's end":    {"exec ./family leave", "1h", 0},
		"a deaf service":   {"start --ready up sh -c 'trap \"\" TERM; . ./family'", "1h", 0},
		"a deferred start": {"defer " + start, "1h", 0},
	} {
		t.Run(name, func(t *testing.T) {
			shelltest.InFolder(t)
			writeProgram(t, "family", family)
			test(t, c.script, "--timeout", c.timeout).Want(t, c.status)
			if left := survivors(t); left != nil {
				t.Errorf("%v still run", left)
			}
		})
	}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > shelltest.Patience {
			t.Fatal("it never came to this: " + what)
		}
	}
}

func TestNoChildOutlivesASignal(t *testing.T) {
	for _, step := range []string{"start", "exec"} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
			t.Run(step+" "+signal.String(), func(t *testing.T) {
				shelltest.InFolder(t)
				writeProgram(t, "family", strings.Replace(family, "echo up", "stompsh queues && touch up", 1))
				shelltest.Write(t, "a.stomp", step+" ./family\nsleep 1h")
				shell := exec.Command("stompsh", "test", "a.stomp")
				shelltest.Start(t, shell)
				await(t, "the family is up", func() bool { _, err := os.Stat("up"); return err == nil })
				shelltest.NoError(t, shell.Process.Signal(signal))
				_ = shell.Wait()
				if signal == syscall.SIGKILL {
					await(t, "the family has ended", func() bool { return survivors(t) == nil })
				} else if left, status := survivors(t), shell.ProcessState.ExitCode(); left != nil || status != 128+int(signal) {
					t.Errorf("the status is %d, and %v still run", status, left)
				}
			})
		}
	}
}
