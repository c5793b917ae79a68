//go:build live

package connect_test

import (
	"fmt"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveLoginByCertificate(t *testing.T) {
	certs := shelltest.Live(t, "CERTS")
	query := fmt.Sprintf("?auth_mechanism=external&cacertfile=%s/ca.pem&certfile=%[1]s/node.pem&keyfile=%[1]s/node.key", certs)
	shelltest.Run("expect none", "-b", shelltest.Live(t, "AMQPS")+query).Want(t, 3, "refused for the client certificate")
	// The broker takes no user from a certificate over WebSocket, and would let a CONNECT without a login in as guest.
	for _, url := range []string{shelltest.Live(t, "AMQPS"), shelltest.Live(t, "STOMPS"), shelltest.Live(t, "WSS")} {
		shelltest.Run("expect none", "-b", url, "--ca", certs+"/ca.pem", "--cert", certs+"/node.pem", "--key", certs+"/node.key").
			Want(t, 3, "refused for the client certificate")
	}
	shelltest.AddUser(t, "localhost", ".*", ".*", ".*") // This is the certificate's name.
	// The broker refuses a user-id that is not the connection's own.
	const script = "subscribe /topic/cert\nsend /topic/cert x -H user-id:localhost\nexpect message"
	for _, url := range []string{shelltest.Live(t, "AMQPS"), shelltest.Live(t, "STOMPS")} {
		shelltest.Run(script, "-b", url, "--ca", certs+"/ca.pem", "--cert", certs+"/node.pem", "--key", certs+"/node.key").Want(t, 0)
	}
	shelltest.Run(script, "-b", shelltest.Live(t, "AMQPS")+query).Want(t, 0)
	shelltest.Run(script, "-b", shelltest.Live(t, "AMQPS")+query, "--protocol", "amqp10").Want(t, 0)
}

func TestLiveASmallFrameMaxIsNotBlamedOnTheVhost(t *testing.T) {
	shelltest.Run("connect c", "-b", shelltest.Live(t, "AMQP")+"?frame_max=100").Want(t, 3, "frame_max=100").Lacks(t, "Virtual host")
}

func TestLiveWire(t *testing.T) {
	for _, name := range []string{"STOMP", "WS"} {
		t.Run(name, func(t *testing.T) {
			shelltest.RunEach(t, shelltest.RepoFiles(t, "shell/testdata/wire/session.stomp", "shell/testdata/portable/request.stomp", "scripts/examples/wildcards.stomp"), "-b", shelltest.Live(t, name))
			shelltest.RunEach(t, shelltest.RepoFiles(t, "shell/testdata/wire/api.stomp", "scripts/examples/transaction.stomp"), shelltest.WithAPI(t, name)...)
		})
	}
}
