//go:build live

package session_test

import (
	"fmt"
	"sync"
	"testing"

	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/shelltest"
)

// TestLiveFaultsAtEveryStage breaks the connection at each write of the shell's in turn. A script
// that should fail must then not pass, and one that should pass must blame the connection.
func TestLiveFaultsAtEveryStage(t *testing.T) {
	t.Parallel()
	const start = "subscribe /topic/${run} --ack client\nsend /topic/${run} x\n"
	healthy := map[string]int{
		start + "expect message\nack\nBEGIN transaction:t\nsend /topic/${run} y -H transaction:t\nCOMMIT transaction:t\nexpect message\nunsubscribe sub-1": 0,
		start + "expect none --for 3s": 1,
		start + "expect error":         1,
	}
	var all sync.WaitGroup
	for _, name := range []string{"AMQP", "STOMP", "WS"} {
		for script, status := range healthy {
			counting := shelltest.NewFaultProxy(t, shelltest.Live(t, name), shelltest.Cut, "")
			shelltest.Run(script, "-b", counting.URL).Want(t, status)
			for stage := range counting.Writes() {
				for _, f := range []shelltest.Fault{shelltest.Cut, shelltest.Stall, shelltest.HalfClose} {
					p := shelltest.NewFaultProxy(t, shelltest.Live(t, name), f, "")
					p.StrikeAtWrite(stage + 1)
					// Stalls end by time-outs, so all run at once. A hang is the test's own time-out.
					all.Go(func() {
						if r := shelltest.Run(script, "-b", p.URL); r.Status != status && r.Status != fail.StatusBroker {
							t.Error(fmt.Sprint(name, ", ", f, " at write ", stage+1, ": status ", r.Status, "\n", r.Text))
						}
					})
				}
			}
		}
	}
	all.Wait()
}

func TestLiveHeartBeats(t *testing.T) {
	t.Parallel()
	shelltest.Run("CONNECT heart-beat:1000,1000\nexpect none --for 5s", "-b", shelltest.Live(t, "STOMP")).Want(t, 0)
	p := shelltest.NewFaultProxy(t, shelltest.Live(t, "STOMP"), shelltest.Stall, "SUBSCRIBE")
	shelltest.Run("CONNECT heart-beat:0,1000\nsubscribe /topic/t", "-b", p.URL).Want(t, 3, "nothing came from the broker for 3s")
}

func TestLiveMemoryAlarm(t *testing.T) {
	shelltest.Rabbitmqctl(t, "set_vm_memory_high_watermark", "0")
	defer shelltest.Rabbitmqctl(t, "set_vm_memory_high_watermark", "0.6")
	shelltest.Run("send /topic/t x --count 100000", "-b", shelltest.Live(t, "AMQP")).Want(t, 3, "blocked this connection (low on memory)")
	shelltest.Run("send /topic/t x --count 100000", "-b", shelltest.Live(t, "AMQP"), "--protocol", "amqp10").Want(t, 3, "blocked this connection (low on memory or disk)")
	shelltest.Run("send /topic/t x --count 100000", "-b", shelltest.Live(t, "STOMP")).Want(t, 3, "alarm")
}

func TestLiveHeartBeatsOverAMQP10(t *testing.T) {
	t.Parallel()
	shelltest.Run("subscribe /topic/t\nexpect none --for 4s", "-b", shelltest.Live(t, "AMQP")+"?heartbeat=1", "--protocol", "amqp10").Want(t, 0)
	p := shelltest.NewFaultProxy(t, shelltest.Live(t, "AMQP"), shelltest.Stall, "T_sub-1")
	shelltest.Run("subscribe /topic/t", "-b", p.URL+"?heartbeat=1", "--protocol", "amqp10").Want(t, 3, "no heartbeat for 3s")
}

func TestLivePromptReconnects(t *testing.T) {
	for _, name := range []string{"AMQP", "STOMP"} {
		p := shelltest.NewFaultProxy(t, shelltest.Live(t, name), shelltest.Cut, "")
		v := shelltest.OpenTerminal(t, 80, 24, "-b", p.URL).Types("subscribe /topic/back --id s\r").Shows("subscribed s").Types("half typed").EndsWith("half typed")
		p.Strike(shelltest.Cut)
		v.Shows("was lost")
		p.Heal()
		v.Shows("s has missed")
		shelltest.Run("send /topic/back hello", "-b", shelltest.Live(t, "AMQP")).Want(t, 0)
		v.Shows("#1 s  /topic/back  hello").EndsWith("> half typed")
	}
}
