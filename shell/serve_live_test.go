//go:build live

package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func TestLiveRealClients(t *testing.T) {
	s := startServer(t, serveAll)
	says := func(want string, command ...string) {
		t.Helper()
		if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil || string(out) != want {
			t.Fatalf("%s: %v: %s", command[0], err, out)
		}
	}
	says("from pika 7\nfrom stomp.py text/plain\n", "/usr/bin/python3", "testdata/clients/cross.py", s.amqp, s.stomp[strings.LastIndex(s.stomp, ":")+1:])

	stompsh("send /queue/tools from STOMP", "-b", s.stomp).want(t, 0)
	says("from STOMP", "amqp-get", "-u", s.amqp, "-q", "tools")
	says("", "amqp-publish", "-u", s.amqp, "-r", "tools", "-b", "from amqp-tools")
	stompsh("send tools from amqp091-go", "-b", s.amqp).want(t, 0)
	stompsh("subscribe /queue/tools\nexpect message --body 'from amqp-tools'\nexpect message --body 'from amqp091-go'", "-b", s.stomp).want(t, 0)
}

func TestLiveGatewayMode(t *testing.T) {
	// The first node named is down.
	cluster := strings.Replace(live(t, "AMQP"), "@", "@127.0.0.1:1,", 1)
	s := startServer(t, "exec stompsh serve --stomp 0 --ws 0 -b "+cluster)
	runEach(t, glob(t, "../scripts/examples/broadcast.stomp", "../scripts/smoke/*.stomp", "testdata/wire/session.stomp"), "-b", s.stomp)
	stompsh("subscribe /topic/p\nsend /topic/p x -H priority:0\nexpect message -H priority:0", "-b", s.ws).want(t, 0)
	stompsh("CONNECT login:guest passcode:wrong", "-b", s.stomp).want(t, 3, "Access refused")
}

func TestLiveAClosedSubscriptionGetsNoPublishNacked(t *testing.T) {
	const round = `connect listener
@listener subscribe /topic/${run}.#
@listener disconnect
@main send /topic/${run}.a x --count 20
`
	stompsh(strings.Repeat(round, 100), "-b", live(t, "AMQP")).want(t, 0)
}

func TestLiveServeTLS(t *testing.T) {
	certs := live(t, "CERTS")
	s := startServer(t, serveAll+" --tls-cert "+certs+"/node.pem --tls-key "+certs+"/node.key")
	for _, url := range []string{s.amqp, s.stomp, s.ws} {
		stompsh("", "test", "builtin:smoke/round-trip.stomp", "-b", url, "--ca", certs+"/ca.pem").want(t, 0)
		stompsh("expect none", "-b", url).want(t, 3, "unknown authority")
	}
}
