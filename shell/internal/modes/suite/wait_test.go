package suite_test

import (
	"io"
	"net"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestWaitingForTheBroker(t *testing.T) {
	broker := strings.TrimPrefix(shelltest.StartServer(t, shelltest.ServeAll).AMQP, "amqp://")
	port, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = port.Close() }()
	// A container's port takes connections, and drops them, until the broker behind it is up.
	go func() {
		for tries := 1; ; tries++ {
			client, err := port.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", broker[strings.LastIndex(broker, "@")+1:])
			if tries <= 2 || err != nil {
				_ = client.Close()
				continue
			}
			go func() { _, _ = io.Copy(server, client) }()
			go func() {
				_, _ = io.Copy(client, server)
				_ = client.Close()
			}()
		}
	}()
	shelltest.InFolder(t, "a.stomp", "send q x")
	shelltest.Run("", "test", ".", "--wait", "1m", "-b", "amqp://"+port.Addr().String()).Want(t, 0, "waiting up to 1m")
	shelltest.Run("", "test", ".", "--wait", "1m", "-b", "amqp://guest:wrong@"+port.Addr().String()).Want(t, 3, "refused").Lacks(t, "waiting")
	_ = port.Close()
	shelltest.Run("", "test", ".", "--wait", "10ms", "-b", "amqp://"+port.Addr().String()).Want(t, 3, "not up within 10ms")
}
