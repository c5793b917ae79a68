package shell_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
)

// megabytes returns one of the figures in a process's status: VmRSS is its memory now, and VmHWM its peak.
func megabytes(t *testing.T, p *os.Process, figure string) int {
	t.Helper()
	status := shelltest.Read(t, fmt.Sprintf("/proc/%d/status", p.Pid))
	kilobytes, _ := strconv.Atoi(regexp.MustCompile(figure + `:\s*(\d+)`).FindStringSubmatch(status)[1])
	return kilobytes / 1000
}

func wantSmall(t *testing.T, p *os.Process) {
	t.Helper()
	peak := megabytes(t, p, "VmHWM")
	t.Logf("it took %d MB", peak)
	const limit = 128
	if peak > limit {
		t.Errorf("the limit is %d MB", limit)
	}
}

// awaitSteadyMemory returns once a process has taken in all that it is going to.
func awaitSteadyMemory(t *testing.T, p *os.Process) {
	t.Helper()
	for {
		before := megabytes(t, p, "VmHWM")
		time.Sleep(time.Second)
		if megabytes(t, p, "VmHWM") == before {
			return
		}
	}
}

func TestNoClientFillsTheMemory(t *testing.T) {
	program := shelltest.BuildProgram(t)
	large := strings.Repeat("x", 1<<20)
	for name, abuse := range map[string]func(*testing.T, shelltest.Server){
		"unread direct replies": func(t *testing.T, s shelltest.Server) {
			deaf, server := shelltest.DialRawSTOMP(t, s.STOMP), shelltest.DialRawSTOMP(t, s.STOMP)
			deaf.Ask("SUBSCRIBE\nid:1\ndestination:/amq/queue/amq.rabbitmq.reply-to")
			deaf.Ask("SEND\ndestination:/queue/rpc\nreply-to:amq.rabbitmq.reply-to")
			server.Flood(300, "SEND\ndestination:/reply-queue/amq.rabbitmq.reply-to.1\nn:%d\n\n"+large)
		},
		"repeated headers": func(t *testing.T, s shelltest.Server) {
			shelltest.DialRawSTOMP(t, s.STOMP).Flood(300, "SEND\ndestination:/queue/q\nh:%d\nh:"+large+"\n\n")
		},
		"an endless transaction": func(t *testing.T, s shelltest.Server) {
			c := shelltest.DialRawSTOMP(t, s.STOMP)
			c.Ask("BEGIN\ntransaction:t")
			c.Flood(300, "SEND\ndestination:/queue/q\ntransaction:t\nn:%d\n\n"+large)
		},
		"endless queues": func(t *testing.T, s shelltest.Server) {
			c := shelltest.DialRawSTOMP(t, s.STOMP)
			c.Flood(200_000, "SUBSCRIBE\nid:%[1]d\ndestination:/topic/a.b.c.%[1]d\n\n")
			if answer := c.Ask("BEGIN\ntransaction:t"); strings.Contains(answer, "RECEIPT") {
				t.Error("it was never refused")
			}
		},
		"large headers beside the arguments of queues that expire": func(t *testing.T, s shelltest.Server) {
			const head = "SEND\ndestination:/queue/q%d\nx-expires:1\nx-dead-letter-exchange:x\n"
			shelltest.DialRawSTOMP(t, s.STOMP).Flood(300, head+"x-junk:"+large+"\n\n")
		},
		"large subscriptions": func(t *testing.T, s shelltest.Server) {
			shelltest.DialRawSTOMP(t, s.STOMP).Flood(300, "SUBSCRIBE\nid:%d\ndestination:/queue/q\nnote:"+large+"\n\n")
		},
		"long subscription ids": func(t *testing.T, s shelltest.Server) {
			shelltest.DialRawSTOMP(t, s.STOMP).Flood(300, "SUBSCRIBE\nid:%d"+large+"\ndestination:/queue/q\n\n")
		},
		"unread receipts": func(t *testing.T, s shelltest.Server) {
			shelltest.DialRawSTOMP(t, s.STOMP).Flood(300, "SEND\ndestination:/topic/t\nreceipt:%d"+large+"\n\n")
		},
		"a frame of very many headers": func(t *testing.T, s shelltest.Server) {
			var head strings.Builder
			for i := range 500_000 {
				fmt.Fprintf(&head, "%x:\n", i)
			}
			shelltest.DialRawSTOMP(t, s.STOMP).Flood(5, "SEND\ndestination:/queue/q\n"+head.String()+"\n%d")
		},
		"a frame of one header repeated": func(t *testing.T, s shelltest.Server) {
			shelltest.DialRawSTOMP(t, s.STOMP).Flood(5, "SEND\ndestination:/queue/q\n"+strings.Repeat(":\n", 2_000_000)+"\n%d")
		},
		"everything at once": func(t *testing.T, s shelltest.Server) {
			c := shelltest.DialRawSTOMP(t, s.STOMP)
			c.Flood(6000, "SUBSCRIBE\nid:%[1]d\ndestination:/topic/%[1]d\n\n")
			c.Ask("BEGIN\ntransaction:t")
			c.Flood(15, "SEND\ndestination:/queue/q\ntransaction:t\nn:%d\n\n"+large)
			c.Flood(100, "SEND\ndestination:/topic/t\nreceipt:r\nn:%d\n\n"+large+large+large)
			c.Flood(100, "SEND\ndestination:/queue/q\nn:%d\n\n"+large+large+large)
		},
		"unfinished AMQP messages and unread returns": func(t *testing.T, s shelltest.Server) {
			conn, err := amqp.Dial(s.AMQP)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) }()
			channel, _ := conn.Channel()
			largest := amqp.Publishing{Body: make([]byte, 16<<20)}
			for range 20 {
				_ = channel.Publish("", "nowhere", true, false, largest)
			}
			_ = channel.Tx()
			for range 20 { // The server closes the connection at its limit.
				_ = channel.Publish("", "nowhere", false, false, largest)
			}
		},
		"large arguments on every AMQP channel": func(t *testing.T, s shelltest.Server) {
			conn, err := amqp.Dial(s.AMQP)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = conn.Close() }()
			arguments := amqp.Table{"note": large[:120_000]}
			for range 2000 {
				channel, err := conn.Channel()
				if err != nil {
					t.Fatal(err)
				}
				err = channel.ExchangeDeclarePassive("amq.direct", "direct", true, false, false, false, arguments)
				if err != nil {
					t.Fatal(err)
				}
			}
		},
		"repeated keys": func(t *testing.T, s shelltest.Server) {
			queues := "for n in " + strings.Repeat("x ", 1000) + "\n" +
				"queue declare ''\nbind amq.direct ${declared.queue} k --allow-diversion\nend\n"
			send := "send /exchange/amq.direct/k x -H 'BCC:=[" + strings.Repeat(`"k",`, 19_999) + `"k"]'`
			shelltest.Run(queues+send, "-b", s.AMQP).Want(t, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := shelltest.StartServer(t, "exec "+program+" serve --stomp 0 --amqp 0 --ws 0 --max-memory 16MiB")
			abuse(t, s)
			wantSmall(t, s.Process)
		})
	}
	t.Run("a purge gives memory back", func(t *testing.T) {
		s := shelltest.StartServer(t, "exec "+program+" serve --stomp 0 --amqp 0 --ws 0")
		c := shelltest.DialRawSTOMP(t, s.STOMP)
		c.Flood(200, "SEND\ndestination:/queue/q\nn:%d\n\n"+large)
		shelltest.Run("expect queue q ready=200 --within 1m\nqueue purge q", "-b", s.AMQP).Want(t, 0)
		end := time.Now().Add(shelltest.Patience)
		for megabytes(t, s.Process, "VmRSS") > 80 {
			time.Sleep(100 * time.Millisecond)
			if time.Now().After(end) {
				t.Fatalf("it still has %d MB", megabytes(t, s.Process, "VmRSS"))
			}
		}
	})
}

func TestAPolicysPatternCannotHoldTheEngine(t *testing.T) {
	const name = "orders.region.eu.west.service.billing.retry.queue.number"
	shelltest.Run("queue declare "+name+"\nqueue declare a-dlq\n"+`policy set p '^(?!amq\.)(\w+\.?)+-dlq$' max-length=1`+
		"\nsend a-dlq x --count 2\nexpect queue a-dlq ready=1").Want(t, 0)
	shelltest.Run("queue declare "+name+"\n"+`policy set p '^(\w+\.?)+(?<!x)-dlq$' max-length=1`).
		Want(t, 3, "takes more than the limit of 100ms")
}

func TestSettingsCountTowardsTheLimit(t *testing.T) {
	var vhosts []string
	for i := range 4000 {
		vhosts = append(vhosts, fmt.Sprint("v", i))
	}
	shelltest.Run("for v in "+strings.Join(vhosts, " ")+"\nvhost declare ${v}\nend", "--max-memory", "1MiB").
		Want(t, 3, "their limit of 24 MiB")
	shelltest.InFolder(t, "d.json", `{"queues":[`+strings.Repeat(`{"name":"q"},`, 20_000)+`{"name":"q"}]}`)
	shelltest.Run("import d.json", "--max-memory", "1MiB").Want(t, 3, "their limit of 24 MiB")
}

func TestAStormOfDeadLettersIsCut(t *testing.T) {
	const storm = "for q in a b c d e f g h i j k l\n" +
		"queue declare ${q} x-max-length=0 x-dead-letter-exchange=amq.fanout\nbind amq.fanout ${q}\nend\n"
	shelltest.Run(storm+"send /exchange/amq.fanout x").Want(t, 0, "a storm of dead letters was cut")
	// Many messages that each pass down a chain are no storm.
	shelltest.Run("queue declare end\n"+
		"queue declare via x-max-length=0 x-dead-letter-exchange= x-dead-letter-routing-key=end\n"+
		"queue declare q x-message-ttl=10 x-dead-letter-exchange= x-dead-letter-routing-key=via\n"+
		"send /amq/queue/q x --count 25000\nexpect queue end ready=25000").Want(t, 0)
}

func TestALargeDeadLetterThatPushesOutManyIsNoStorm(t *testing.T) {
	shelltest.Run(`queue declare final
queue declare audit
queue declare last x-max-length-bytes=20000 x-dead-letter-exchange= x-dead-letter-routing-key=final
bind amq.fanout audit
bind amq.fanout last
queue declare source x-dead-letter-exchange=amq.fanout
send /amq/queue/source h --count 15000
send /amq/queue/source `+strings.Repeat("x", 20000)+`
policy set flush ^source$ max-length=0
expect queue final ready=15000`).Want(t, 0).Lacks(t, "storm")
}

func TestAClientThatDiesWhileBlockedIsNoticed(t *testing.T) {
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

func TestASecondSignalEndsAStuckProcess(t *testing.T) {
	unread, out, _ := os.Pipe()
	defer func() { _, _ = unread.Close(), out.Close() }()
	cmd := exec.Command("stompsh")
	cmd.Stdin, cmd.Stdout = strings.NewReader("echo "+strings.Repeat("x", 1<<20)), out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = unread.Read(make([]byte, 1))
	go func() {
		for cmd.Process.Signal(syscall.SIGTERM) == nil {
			time.Sleep(100 * time.Millisecond)
		}
	}()
	_ = cmd.Wait() // Its status is read below.
	if cmd.ProcessState.ExitCode() != 143 {
		t.Error(cmd.ProcessState)
	}
}
