//go:build live

package shell_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveActiveMQIsReportedByItsOwnRules(t *testing.T) {
	on := []string{"-b", shelltest.Live(t, "ACTIVEMQ")}
	shelltest.Run("subscribe /queue/n${run} --id w --ack client-individual\nsend /queue/n${run} x\nexpect message\nnack --allow-drops\nexpect none --for 1500ms", on...).
		Want(t, 0, "rejected #1", "does not give a message back").Lacks(t, "requeued")
	shelltest.Run("send /queue/p${run} x --count 5\nsubscribe /queue/p${run} --ack client-individual --prefetch 1\nexpect message\nexpect none\nack\nexpect message", on...).
		Want(t, 0, "prefetch 1")
	shelltest.Run("CONNECT client-id:c${run}\nconnect publisher", on...).Want(t, 0, "connected publisher")
	shelltest.Run("subscribe /topic/s${run} -H \"selector:tag = 'a'\"\nsend /topic/s${run} x -H tag:b\nexpect none", on...).Want(t, 0).Lacks(t, "ignores selector")
}

func TestLiveAnHTTPAddressFindsAPlainWebSocket(t *testing.T) {
	shelltest.Run("subscribe /topic/s -H selector:x", "-b", strings.Replace(shelltest.Live(t, "WS"), "ws://", "http://", 1)).
		Want(t, 0, "runs over WebSocket, subprotocol v1", "RabbitMQ ignores selector")
}

func TestLiveActiveMQDestinations(t *testing.T) {
	on := []string{"-b", shelltest.Live(t, "ACTIVEMQ")}
	shelltest.Run("", append(on, "test", "builtin:smoke")...).Want(t, 0, "2 scripts skipped", "3 passed, 0 failed")
	shelltest.Run("subscribe /topic/a.> --id all\nsubscribe /topic/a.# --id none\nexplain /topic/a.b\nsend /topic/a.b x\nexpect message all\nexpect none", on...).
		Want(t, 0, "✓ /topic/a.> (all)", "✗ /topic/a.# (none)", "write /topic/a.>")

	queue := "/queue/" + rand.Text()
	shelltest.Run("send "+queue+" x --count 3", on...).Want(t, 0)
	shelltest.Run("", append(on, "subscribe", queue, "-H", "browser:true", "--count", "2")...).Want(t, 0, "#2").Lacks(t, "ERROR", "#3")
	shelltest.Run("subscribe "+queue+" -H browser:true\nexpect message --count 3\nexpect none", on...).Want(t, 0, "has shown all")
}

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
}

func TestLiveGatewayFitsThePluginsPermissions(t *testing.T) {
	shelltest.AddUser(t, "browser", "^stomp-subscription-", "^stomp-subscription-|^amq.topic$", "^stomp-subscription-|^amq.topic$")
	const script = "CONNECT login:browser passcode:browser\nsubscribe /topic/p --id p\nsend /topic/p x\nexpect message\nunsubscribe p"
	for _, url := range []string{shelltest.Live(t, "STOMP"), shelltest.StartServer(t, "exec stompsh serve --stomp 0 --ws 0 -b "+shelltest.Live(t, "AMQP")).STOMP} {
		shelltest.Run(script, "-b", url).Want(t, 0)
	}
}

func TestLiveATextFrameThatIsNotUTF8IsNoticed(t *testing.T) {
	script := "subscribe /topic/${run}\nconnect tcp " + shelltest.Live(t, "STOMP") + "\n@tcp send /topic/${run} $'\\x1f\\x8b\\xff'\nexpect message"
	shelltest.Run(script, "-b", shelltest.Live(t, "WS")).Want(t, 0, "was not UTF-8", "web_stomp.ws_frame = binary")
}

func TestLiveSockJS(t *testing.T) {
	url := shelltest.SockJSBefore(t, shelltest.Live(t, "STOMP"))
	shelltest.Run("subscribe /topic/${run}\nsend /topic/${run} 'é \"x\"'\nexpect message --body 'é \"x\"'", "-b", url).Want(t, 0, "SockJS over WebSocket")
	shelltest.Run("", "-b", url, "test", "builtin:smoke").Want(t, 0, "5 passed")
}

func TestLiveASmallFrameMaxIsNotBlamedOnTheVhost(t *testing.T) {
	shelltest.Run("connect c", "-b", shelltest.Live(t, "AMQP")+"?frame_max=100").Want(t, 3, "frame_max=100").Lacks(t, "Virtual host")
}
