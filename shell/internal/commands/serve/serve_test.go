//go:build !windows

package serve_test

import (
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestServe(t *testing.T) {
	t.Parallel()
	s := shelltest.StartServer(t, shelltest.ServeAll)
	shelltest.RunEach(t, shelltest.PortableScripts(t), "-b", s.AMQP)
	shelltest.RunEach(t, shelltest.PortableScripts(t), "-b", s.AMQP, "--protocol", "amqp10")
	shelltest.RunEach(t, shelltest.RepoFiles(t, "shell/testdata/wire/session.stomp", "scripts/smoke/*.stomp"), "-b", s.STOMP)
	shelltest.RunEach(t, shelltest.RepoFiles(t, "shell/testdata/wire/session.stomp"), "-b", s.WS)
	_ = s.Process.Signal(syscall.SIGTERM)
	if err := s.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestListenShowsOutsideClients(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenTerminal(t, 80, 24).Types("listen --amqp 0\rtrace on\r").Shows("> trace on")
	url := regexp.MustCompile(`amqp://\S+`).FindString(v.Text())
	conn, err := amqp.Dial(url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	v.Types("connections\r").Shows("AMQP 0-9-1").Types("subscribe /topic/t --id s\rhalf typed").EndsWith("half typed")
	shelltest.Run("send /topic/t hello", "-b", url).Want(t, 0)
	v.Shows("basic.publish exchange=amq.topic").Shows("#1 s  /topic/t  hello").EndsWith("> half typed")
}

func TestAClientThatDiesWhileBlockedIsNoticed(t *testing.T) {
	t.Parallel()
	s := shelltest.StartServer(t, shelltest.ServeAll+" --max-memory 1MiB")
	dying := shelltest.DialRawSTOMP(t, s.STOMP)
	dying.Ask("SUBSCRIBE\nid:1\ndestination:/topic/t\nack:client\nprefetch-count:1")
	dying.Flood(110, "SEND\ndestination:/topic/t\nn:%d\n\n"+strings.Repeat("x", 10_000))
	other, err := amqp.Dial(s.AMQP)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = other.Close() }()
	blocked := other.NotifyBlocked(make(chan amqp.Blocking, 2))
	channel, _ := other.Channel()
	for len(blocked) == 0 {
		_ = channel.Publish("", "nowhere", false, false, amqp.Publishing{})
		time.Sleep(10 * time.Millisecond)
	}
	<-blocked
	_ = dying.Close()
	select {
	case <-blocked:
	case <-time.After(shelltest.Patience):
		t.Error("the other publisher is still blocked")
	}
}

func TestADefinitionsFileMayHoldOnlyUsers(t *testing.T) {
	shelltest.InFolder(t, "users.json", `{"users": [{"name": "ann", "password": "hunter2", "tags": "monitoring"}]}`, "other.json", `{"name": "x"}`)
	shelltest.RunLine(t, "stompsh serve --definitions users.json -- sh -c 'stompsh -b $AMQP_URL --api $API_URL users'").Want(t, 0, "ann").Lacks(t, "hunter2")
	shelltest.Run("import users.json --with-users\nusers").Want(t, 0, "monitoring")
	shelltest.Run("import users.json").Want(t, 2, "has only users and permissions", "--with-users")
	shelltest.RunLine(t, "stompsh serve --definitions other.json -- true").Want(t, 2, "no vhosts")
}

func TestServeRunsACommand(t *testing.T) {
	shelltest.InFolder(t, "d.json", withUsers, "init.stomp", "send seeded hello\nsubscribe /topic/t\nsend /topic/t x\nexpect message", "bad.stomp", "expect queue none")
	const check = `'stompsh -b $AMQP_URL --api $API_URL users && stompsh -b $WS_URL subscribe /queue/seeded --count 1 && stompsh -b $STOMP_URL send q x && exit 7'`
	shelltest.RunLine(t, "stompsh serve --definitions d.json --init init.stomp -- sh -c "+check).Want(t, 7, "ann", "hello")
	shelltest.RunLine(t, "stompsh serve --init bad.stomp -- echo started").Want(t, 1, "bad.stomp:1").Lacks(t, "started")
	shelltest.RunLine(t, "stompsh serve -- no-such-program").Want(t, 127)

	cmd := exec.Command("stompsh", "serve", "--", "sh", "-c", `trap 'stompsh -b $AMQP_URL send q x && exit 9' TERM; echo ready; while :; do sleep 0.05; done`)
	_, _ = shelltest.Start(t, cmd).ReadString('\n')
	_ = cmd.Process.Signal(syscall.SIGTERM)
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 9 {
		t.Errorf("the command should have had the signal, and its broker to the end: %v", cmd.ProcessState)
	}
}
