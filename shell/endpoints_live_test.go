//go:build live

package shell

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestLiveActiveMQIsReportedByItsOwnRules(t *testing.T) {
	on := []string{"-b", live(t, "ACTIVEMQ")}
	stompsh("subscribe /queue/n${run} --id w --ack client-individual\nsend /queue/n${run} x\nexpect message\nnack --allow-drops\nexpect none --for 1500ms", on...).
		want(t, 0, "rejected #1", "does not give a message back").lacks(t, "requeued")
	stompsh("send /queue/p${run} x --count 5\nsubscribe /queue/p${run} --ack client-individual --prefetch 1\nexpect message\nexpect none\nack\nexpect message", on...).
		want(t, 0, "prefetch 1")
	stompsh("CONNECT client-id:c${run}\nconnect publisher", on...).want(t, 0, "connected publisher")
	stompsh("subscribe /topic/s${run} -H \"selector:tag = 'a'\"\nsend /topic/s${run} x -H tag:b\nexpect none", on...).want(t, 0).lacks(t, "ignores selector")
}

func TestLiveAnHTTPAddressFindsAPlainWebSocket(t *testing.T) {
	stompsh("subscribe /topic/s -H selector:x", "-b", strings.Replace(live(t, "WS"), "ws://", "http://", 1)).
		want(t, 0, "runs over WebSocket, subprotocol v1", "RabbitMQ ignores selector")
}

func TestLiveActiveMQDestinations(t *testing.T) {
	on := []string{"-b", live(t, "ACTIVEMQ")}
	stompsh("", append(on, "test", "builtin:smoke")...).want(t, 0, "2 scripts skipped", "3 passed, 0 failed")
	stompsh("subscribe /topic/a.> --id all\nsubscribe /topic/a.# --id none\nexplain /topic/a.b\nsend /topic/a.b x\nexpect message all\nexpect none", on...).
		want(t, 0, "✓ /topic/a.> (all)", "✗ /topic/a.# (none)", "write /topic/a.>")

	queue := "/queue/" + rand.Text()
	stompsh("send "+queue+" x --count 3", on...).want(t, 0)
	stompsh("", append(on, "subscribe", queue, "-H", "browser:true", "--count", "2")...).want(t, 0, "#2").lacks(t, "ERROR", "#3")
	stompsh("subscribe "+queue+" -H browser:true\nexpect message --count 3\nexpect none", on...).want(t, 0, "has shown all")
}

// addUser makes a user whose password is its name, for the length of a test.
func addUser(t *testing.T, name, configure, write, read string) {
	t.Helper()
	rabbitmqctl(t, "add_user", name, name)
	t.Cleanup(func() { rabbitmqctl(t, "delete_user", name) })
	rabbitmqctl(t, "set_permissions", name, configure, write, read)
}

func TestLiveLoginByCertificate(t *testing.T) {
	certs := live(t, "CERTS")
	query := fmt.Sprintf("?auth_mechanism=external&cacertfile=%s/ca.pem&certfile=%[1]s/node.pem&keyfile=%[1]s/node.key", certs)
	stompsh("expect none", "-b", live(t, "AMQPS")+query).want(t, 3, "refused for the client certificate")
	// The broker takes no user from a certificate over WebSocket, and would let a CONNECT without a login in as guest.
	for _, url := range []string{live(t, "AMQPS"), live(t, "STOMPS"), live(t, "WSS")} {
		stompsh("expect none", "-b", url, "--ca", certs+"/ca.pem", "--cert", certs+"/node.pem", "--key", certs+"/node.key").
			want(t, 3, "refused for the client certificate")
	}
	addUser(t, "localhost", ".*", ".*", ".*") // This is the certificate's name.
	// The broker refuses a user-id that is not the connection's own.
	const script = "subscribe /topic/cert\nsend /topic/cert x -H user-id:localhost\nexpect message"
	for _, url := range []string{live(t, "AMQPS"), live(t, "STOMPS")} {
		stompsh(script, "-b", url, "--ca", certs+"/ca.pem", "--cert", certs+"/node.pem", "--key", certs+"/node.key").want(t, 0)
	}
	stompsh(script, "-b", live(t, "AMQPS")+query).want(t, 0)
}

func TestLiveGatewayFitsThePluginsPermissions(t *testing.T) {
	addUser(t, "browser", "^stomp-subscription-", "^stomp-subscription-|^amq.topic$", "^stomp-subscription-|^amq.topic$")
	const script = "CONNECT login:browser passcode:browser\nsubscribe /topic/p --id p\nsend /topic/p x\nexpect message\nunsubscribe p"
	for _, url := range []string{live(t, "STOMP"), startServer(t, "exec stompsh serve --stomp 0 --ws 0 -b "+live(t, "AMQP")).stomp} {
		stompsh(script, "-b", url).want(t, 0)
	}
}

func TestLiveATextFrameThatIsNotUTF8IsNoticed(t *testing.T) {
	script := "subscribe /topic/${run}\nconnect tcp " + live(t, "STOMP") + "\n@tcp send /topic/${run} $'\\x1f\\x8b\\xff'\nexpect message"
	stompsh(script, "-b", live(t, "WS")).want(t, 0, "was not UTF-8", "web_stomp.ws_frame = binary")
}

// node prepares one of the JavaScript clients.
func node(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.Command("node", args...)
	cmd.Env = append(os.Environ(), "NODE_PATH="+live(t, "NODE_PATH"))
	return cmd
}

// sockJSBefore starts npm's SockJS server before a STOMP broker, and returns its URL.
func sockJSBefore(t *testing.T, url string) string {
	relay := node(t, "testdata/clients/sockjs-relay.js", hostOf(url))
	out := startForTest(t, relay)
	var port int
	if _, err := fmt.Fscan(out, &port); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("http://127.0.0.1:%d/chat", port)
}

func TestLiveSockJS(t *testing.T) {
	url := sockJSBefore(t, live(t, "STOMP"))
	stompsh("subscribe /topic/${run}\nsend /topic/${run} 'é \"x\"'\nexpect message --body 'é \"x\"'", "-b", url).want(t, 0, "SockJS over WebSocket")
	stompsh("", "-b", url, "test", "builtin:smoke").want(t, 0, "5 passed")
}

func TestLiveASmallFrameMaxIsNotBlamedOnTheVhost(t *testing.T) {
	stompsh("connect c", "-b", live(t, "AMQP")+"?frame_max=100").want(t, 3, "frame_max=100").lacks(t, "Virtual host")
}
