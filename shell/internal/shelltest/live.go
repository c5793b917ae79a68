package shelltest

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func LiveBroker(t *testing.T) Broker {
	return Broker{Live(t, "AMQP"), Live(t, "STOMP"), Live(t, "API")}
}

func WithAPI(t *testing.T, broker string) []string {
	return []string{"-b", Live(t, broker), "--api", Live(t, "API")}
}

func Rabbitmqctl(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command(Live(t, "CTL"), args...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// InOwnVhost returns the arguments for a new vhost, which is deleted when the test ends.
func InOwnVhost(t *testing.T) (args []string, vhost string) {
	t.Helper()
	vhost = fmt.Sprintf("diagnose-%d", time.Now().UnixNano())
	Run("vhost declare "+vhost, WithAPI(t, "AMQP")...).Want(t, 0)
	t.Cleanup(func() { Rabbitmqctl(t, "delete_vhost", vhost) })
	return append(WithAPI(t, "AMQP"), "--vhost", vhost), vhost
}

// AddUser makes a user whose password is its name, for the length of a test.
func AddUser(t *testing.T, name, configure, write, read string) {
	t.Helper()
	Rabbitmqctl(t, "add_user", name, name)
	t.Cleanup(func() { Rabbitmqctl(t, "delete_user", name) })
	Rabbitmqctl(t, "set_permissions", name, configure, write, read)
}

// Node prepares one of the JavaScript clients.
func Node(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.Command("node", args...)
	cmd.Env = append(os.Environ(), "NODE_PATH="+Live(t, "NODE_PATH"))
	return cmd
}

// SockJSBefore starts npm's SockJS server before a STOMP broker, and returns its URL.
func SockJSBefore(t *testing.T, url string) string {
	relay := Node(t, InRepo("shell/internal/shelltest/testdata/sockjs-relay.js"), HostOf(url))
	out := Start(t, relay)
	var port int
	if _, err := fmt.Fscan(out, &port); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("http://127.0.0.1:%d/chat", port)
}

// Live returns the address of a broker that .ci/with-brokers has started. A missing one is a failure.
func Live(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv("STOMPSH_TEST_" + name)
	if value == "" {
		t.Fatalf("STOMPSH_TEST_%s is not set; run: make test-live", name)
	}
	return value
}

// topology is the broker's definitions, in an order that does not depend on the broker's.
func topology(t *testing.T) string {
	t.Helper()
	var all []string
	text := Run("export -", WithAPI(t, "AMQP")...).Want(t, 0).Text
	for _, section := range []string{"vhosts", "queues", "exchanges", "bindings", "policies", "parameters"} {
		for _, item := range gjson.Get(text, section).Array() {
			all = append(all, item.Get("@ugly").Raw)
		}
	}
	slices.Sort(all)
	return strings.Join(all, "\n")
}

func LeavesNoTrace(t *testing.T, run func()) {
	t.Helper()
	before := topology(t)
	run()
	// Auto-delete queues go a moment after their connections.
	for deadline := time.Now().Add(Patience); topology(t) != before; {
		if time.Now().After(deadline) {
			t.Fatalf("before:\n%s\nafter:\n%s", before, topology(t))
		}
	}
}
