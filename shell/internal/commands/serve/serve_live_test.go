//go:build live

package serve_test

import (
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"
)

func TestLiveRealClients(t *testing.T) {
	s := shelltest.StartServer(t, shelltest.ServeAll)
	says := func(want string, command ...string) {
		t.Helper()
		if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil || string(out) != want {
			t.Fatalf("%s: %v: %s", command[0], err, out)
		}
	}
	says("from pika 7\nfrom stomp.py text/plain\n", "/usr/bin/python3", "testdata/clients/cross.py", s.AMQP, s.STOMP[strings.LastIndex(s.STOMP, ":")+1:])

	shelltest.Run("send /queue/tools from STOMP", "-b", s.STOMP).Want(t, 0)
	says("from STOMP", "amqp-get", "-u", s.AMQP, "-q", "tools")
	says("", "amqp-publish", "-u", s.AMQP, "-r", "tools", "-b", "from amqp-tools")
	shelltest.Run("send tools from amqp091-go", "-b", s.AMQP).Want(t, 0)
	shelltest.Run("subscribe /queue/tools\nexpect message --body 'from amqp-tools'\nexpect message --body 'from amqp091-go'", "-b", s.STOMP).Want(t, 0)
}

func TestLiveGatewayMode(t *testing.T) {
	// The first node named is down.
	cluster := strings.Replace(shelltest.Live(t, "AMQP"), "@", "@127.0.0.1:1,", 1)
	s := shelltest.StartServer(t, "exec stompsh serve --stomp 0 --ws 0 -b "+cluster)
	shelltest.RunEach(t, shelltest.RepoFiles(t, "scripts/examples/broadcast.stomp", "scripts/smoke/*.stomp", "shell/testdata/wire/session.stomp"), "-b", s.STOMP)
	shelltest.Run("subscribe /topic/p\nsend /topic/p x -H priority:0\nexpect message -H priority:0", "-b", s.WS).Want(t, 0)
	shelltest.Run("CONNECT login:guest passcode:wrong", "-b", s.STOMP).Want(t, 3, "Access refused")
}

func TestLiveServeTLS(t *testing.T) {
	certs := shelltest.Live(t, "CERTS")
	s := shelltest.StartServer(t, shelltest.ServeAll+" --tls-cert "+certs+"/node.pem --tls-key "+certs+"/node.key")
	for _, url := range []string{s.AMQP, s.STOMP, s.WS} {
		shelltest.Run("", "test", "builtin:smoke/round-trip.stomp", "-b", url, "--ca", certs+"/ca.pem").Want(t, 0)
		shelltest.Run("expect none", "-b", url).Want(t, 3, "unknown authority")
	}
}

func TestLiveCeleryGetsPastItsCountdowns(t *testing.T) {
	shelltest.RunLine(t, "stompsh serve -- /usr/bin/python3 -B testdata/clients/countdown.py").Want(t, 0, "answers 42 [0, 2, 4, 6, 8, 10]")
}

func TestLiveGatewayFitsThePluginsPermissions(t *testing.T) {
	shelltest.AddUser(t, "browser", "^stomp-subscription-", "^stomp-subscription-|^amq.topic$", "^stomp-subscription-|^amq.topic$")
	const script = "CONNECT login:browser passcode:browser\nsubscribe /topic/p --id p\nsend /topic/p x\nexpect message\nunsubscribe p"
	for _, url := range []string{shelltest.Live(t, "STOMP"), shelltest.StartServer(t, "exec stompsh serve --stomp 0 --ws 0 -b "+shelltest.Live(t, "AMQP")).STOMP} {
		shelltest.Run(script, "-b", url).Want(t, 0)
	}
}

func TestLiveGatewayGivesEachSendItsVerdict(t *testing.T) {
	shelltest.Run("queue declare verdicts x-max-length=0 x-overflow=reject-publish", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
	defer shelltest.Run("queue delete verdicts", "-b", shelltest.Live(t, "AMQP"))
	gateway := shelltest.StartServer(t, "exec stompsh serve --stomp 0 --ws 0 -b "+shelltest.Live(t, "AMQP"))
	conn := dialTCP(t, gateway.STOMP)
	_, _ = io.WriteString(conn, "CONNECT\nlogin:guest\npasscode:guest\n\n\x00SEND\ndestination:/amq/queue/verdicts\nreceipt:full\n\nx\x00DISCONNECT\nreceipt:bye\n\n\x00")
	answer, _ := io.ReadAll(conn)
	shelltest.Result{Text: string(answer)}.Want(t, 0, "Publish nacked", "receipt-id:full").Lacks(t, "RECEIPT")
}

func dialTCP(t *testing.T, url string) net.Conn {
	conn, err := net.Dial("tcp", shelltest.HostOf(url))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(shelltest.Patience))
	return conn
}

// The same cases pass on RabbitMQ 4.2.5.
func TestLiveServeSpeaksAMQP10AsRabbitMQDoes(t *testing.T) {
	shelltest.RunLine(t, "stompsh serve -- sh -c '/usr/bin/python3 -B testdata/clients/amqp10check.py $AMQP_URL'").Want(t, 0, "47 passed, 0 failed")
}
