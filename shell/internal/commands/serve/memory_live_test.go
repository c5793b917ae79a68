//go:build live

package serve_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestLiveWindowsAreLimitedInBytes(t *testing.T) {
	program := shelltest.BuildProgram(t)
	args, vhost := shelltest.InOwnVhost(t)
	large := strings.Repeat("x", 1_000_000)
	file := filepath.Join(t.TempDir(), "large")
	if err := os.WriteFile(file, []byte(large), 0o600); err != nil {
		t.Fatal(err)
	}
	fill := func() { shelltest.Run("send fat --count 300 --file "+file, args...).Want(t, 0) }
	gateway := func(t *testing.T) (shelltest.Server, shelltest.RawSTOMP) {
		s := shelltest.StartServer(t, "exec "+program+" serve --stomp 0 --ws 0 --max-memory 16MiB -b "+shelltest.Live(t, "AMQP"))
		return s, shelltest.DialRawSTOMP(t, s.STOMP, "host:"+vhost)
	}

	t.Run("subscribe into a slow pipe", func(t *testing.T) {
		fill()
		cmd := exec.Command(program, append(args, "subscribe", "fat", "-o", "raw")...)
		out, _ := cmd.StdoutPipe() // It has not started.
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
		awaitSteadyMemory(t, cmd.Process)
		if _, err := io.CopyN(io.Discard, bufio.NewReader(out), 300*int64(len(large))); err != nil {
			t.Fatal(err)
		}
		wantSmall(t, cmd.Process)
		shelltest.Run("expect queue fat ready=0 unacked=0 --within 30s", args...).Want(t, 0)
	})
	t.Run("a gateway's client that does not read", func(t *testing.T) {
		fill()
		s, client := gateway(t)
		client.Ask("SUBSCRIBE\nid:1\ndestination:/queue/fat")
		awaitSteadyMemory(t, s.Process)
		for range 300 {
			if _, err := client.In.ReadString(0); err != nil {
				t.Fatal(err)
			}
		}
		wantSmall(t, s.Process)
	})
	t.Run("a gateway's client while the broker blocks", func(t *testing.T) {
		s, client := gateway(t)
		shelltest.Rabbitmqctl(t, "set_vm_memory_high_watermark", "0")
		defer shelltest.Rabbitmqctl(t, "set_vm_memory_high_watermark", "0.6")
		client.Flood(300, "SEND\ndestination:/exchange/amq.direct/none\nn:%d\n\n"+large)
		wantSmall(t, s.Process)
	})
}
