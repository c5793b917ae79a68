package shell

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

type rawSTOMP struct {
	*net.TCPConn
	in *bufio.Reader
}

func dialRawSTOMP(t *testing.T, url string, headers ...string) rawSTOMP {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "stomp://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	c := rawSTOMP{conn.(*net.TCPConn), bufio.NewReader(conn)}
	c.ask(strings.Join(append([]string{"CONNECT\naccept-version:1.2"}, headers...), "\n"))
	return c
}

// ask sends a frame without a body, and returns the next one that comes.
func (c rawSTOMP) ask(head string) string {
	_, _ = io.WriteString(c, head+"\nreceipt:r\n\n\x00") // If that fails, no answer comes.
	answer, _ := c.in.ReadString(0)
	return answer
}

// flood sends numbered frames until the server ends the connection, or stops reading.
func (c rawSTOMP) flood(count int, format string) {
	for i := range count {
		_ = c.SetWriteDeadline(time.Now().Add(time.Second))
		if _, err := fmt.Fprintf(c, format+"\x00", i); err != nil {
			return
		}
	}
}

// megabytes returns one of the figures in a process's status: VmRSS is its memory now, and VmHWM its peak.
func megabytes(t *testing.T, p *os.Process, figure string) int {
	t.Helper()
	status := read(t, fmt.Sprintf("/proc/%d/status", p.Pid))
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

// buildProgram builds stompsh without the race detector, which takes memory of its own.
func buildProgram(t *testing.T) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("it reads a process's memory from /proc")
	}
	program := filepath.Join(t.TempDir(), "stompsh")
	if out, err := exec.Command("go", "build", "-o", program, "../cmd/stompsh").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return program
}

func TestNoClientFillsTheMemory(t *testing.T) {
	program := buildProgram(t)
	large := strings.Repeat("x", 1<<20)
	for name, abuse := range map[string]func(*testing.T, served){
		"unread direct replies": func(t *testing.T, s served) {
			deaf, server := dialRawSTOMP(t, s.stomp), dialRawSTOMP(t, s.stomp)
			deaf.ask("SUBSCRIBE\nid:1\ndestination:/amq/queue/amq.rabbitmq.reply-to")
			deaf.ask("SEND\ndestination:/queue/rpc\nreply-to:amq.rabbitmq.reply-to")
			server.flood(300, "SEND\ndestination:/reply-queue/amq.rabbitmq.reply-to.1\nn:%d\n\n"+large)
		},
		"repeated headers": func(t *testing.T, s served) {
			dialRawSTOMP(t, s.stomp).flood(300, "SEND\ndestination:/queue/q\nh:%d\nh:"+large+"\n\n")
		},
		"an endless transaction": func(t *testing.T, s served) {
			c := dialRawSTOMP(t, s.stomp)
			c.ask("BEGIN\ntransaction:t")
			c.flood(300, "SEND\ndestination:/queue/q\ntransaction:t\nn:%d\n\n"+large)
		},
		"endless queues": func(t *testing.T, s served) {
			c := dialRawSTOMP(t, s.stomp)
			c.flood(200_000, "SUBSCRIBE\nid:%[1]d\ndestination:/topic/a.b.c.%[1]d\n\n")
			if answer := c.ask("BEGIN\ntransaction:t"); strings.Contains(answer, "RECEIPT") {
				t.Error("it was never refused")
			}
		},
		"large headers beside the arguments of queues that expire": func(t *testing.T, s served) {
			const head = "SEND\ndestination:/queue/q%d\nx-expires:1\nx-dead-letter-exchange:x\n"
			dialRawSTOMP(t, s.stomp).flood(300, head+"x-junk:"+large+"\n\n")
		},
		"large subscriptions": func(t *testing.T, s served) {
			dialRawSTOMP(t, s.stomp).flood(300, "SUBSCRIBE\nid:%d\ndestination:/queue/q\nnote:"+large+"\n\n")
		},
		"long subscription ids": func(t *testing.T, s served) {
			dialRawSTOMP(t, s.stomp).flood(300, "SUBSCRIBE\nid:%d"+large+"\ndestination:/queue/q\n\n")
		},
		"unread receipts": func(t *testing.T, s served) {
			dialRawSTOMP(t, s.stomp).flood(300, "SEND\ndestination:/topic/t\nreceipt:%d"+large+"\n\n")
		},
		"a frame of very many headers": func(t *testing.T, s served) {
			var head strings.Builder
			for i := range 500_000 {
				fmt.Fprintf(&head, "%x:\n", i)
			}
			dialRawSTOMP(t, s.stomp).flood(5, "SEND\ndestination:/queue/q\n"+head.String()+"\n%d")
		},
		"a frame of one header repeated": func(t *testing.T, s served) {
			dialRawSTOMP(t, s.stomp).flood(5, "SEND\ndestination:/queue/q\n"+strings.Repeat(":\n", 2_000_000)+"\n%d")
		},
		"everything at once": func(t *testing.T, s served) {
			c := dialRawSTOMP(t, s.stomp)
			c.flood(6000, "SUBSCRIBE\nid:%[1]d\ndestination:/topic/%[1]d\n\n")
			c.ask("BEGIN\ntransaction:t")
			c.flood(15, "SEND\ndestination:/queue/q\ntransaction:t\nn:%d\n\n"+large)
			c.flood(100, "SEND\ndestination:/topic/t\nreceipt:r\nn:%d\n\n"+large+large+large)
			c.flood(100, "SEND\ndestination:/queue/q\nn:%d\n\n"+large+large+large)
		},
		"unfinished AMQP messages and unread returns": func(t *testing.T, s served) {
			conn, err := amqp.Dial(s.amqp)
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
		"large arguments on every AMQP channel": func(t *testing.T, s served) {
			conn, err := amqp.Dial(s.amqp)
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
		"repeated keys": func(t *testing.T, s served) {
			queues := "for n in " + strings.Repeat("x ", 1000) + "\n" +
				"queue declare ''\nbind amq.direct ${declared.queue} k --allow-diversion\nend\n"
			send := "send /exchange/amq.direct/k x -H 'BCC:=[" + strings.Repeat(`"k",`, 19_999) + `"k"]'`
			stompsh(queues+send, "-b", s.amqp).want(t, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t, "exec "+program+" serve --stomp 0 --amqp 0 --ws 0 --max-memory 16MiB")
			abuse(t, s)
			wantSmall(t, s.Process)
		})
	}
	t.Run("a purge gives memory back", func(t *testing.T) {
		s := startServer(t, "exec "+program+" serve --stomp 0 --amqp 0 --ws 0")
		c := dialRawSTOMP(t, s.stomp)
		c.flood(200, "SEND\ndestination:/queue/q\nn:%d\n\n"+large)
		stompsh("expect queue q ready=200 --within 1m\nqueue purge q", "-b", s.amqp).want(t, 0)
		end := time.Now().Add(patience)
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
	stompsh("queue declare "+name+"\nqueue declare a-dlq\n"+`policy set p '^(?!amq\.)(\w+\.?)+-dlq$' max-length=1`+
		"\nsend a-dlq x --count 2\nexpect queue a-dlq ready=1").want(t, 0)
	stompsh("queue declare "+name+"\n"+`policy set p '^(\w+\.?)+(?<!x)-dlq$' max-length=1`).
		want(t, 3, "takes more than the limit of 100ms")
}

func TestSettingsCountTowardsTheLimit(t *testing.T) {
	var vhosts []string
	for i := range 4000 {
		vhosts = append(vhosts, fmt.Sprint("v", i))
	}
	stompsh("for v in "+strings.Join(vhosts, " ")+"\nvhost declare ${v}\nend", "--max-memory", "1MiB").
		want(t, 3, "their limit of 24 MiB")
	inFolder(t, "d.json", `{"queues":[`+strings.Repeat(`{"name":"q"},`, 20_000)+`{"name":"q"}]}`)
	stompsh("import d.json", "--max-memory", "1MiB").want(t, 3, "their limit of 24 MiB")
}

func TestAStormOfDeadLettersIsCut(t *testing.T) {
	const storm = "for q in a b c d e f g h i j k l\n" +
		"queue declare ${q} x-max-length=0 x-dead-letter-exchange=amq.fanout\nbind amq.fanout ${q}\nend\n"
	stompsh(storm+"send /exchange/amq.fanout x").want(t, 0, "a storm of dead letters was cut")
	// Many messages that each pass down a chain are no storm.
	stompsh("queue declare end\n"+
		"queue declare via x-max-length=0 x-dead-letter-exchange= x-dead-letter-routing-key=end\n"+
		"queue declare q x-message-ttl=10 x-dead-letter-exchange= x-dead-letter-routing-key=via\n"+
		"send /amq/queue/q x --count 25000\nexpect queue end ready=25000").want(t, 0)
}

func TestALargeDeadLetterThatPushesOutManyIsNoStorm(t *testing.T) {
	stompsh(`queue declare final
queue declare audit
queue declare last x-max-length-bytes=20000 x-dead-letter-exchange= x-dead-letter-routing-key=final
bind amq.fanout audit
bind amq.fanout last
queue declare source x-dead-letter-exchange=amq.fanout
send /amq/queue/source h --count 15000
send /amq/queue/source `+strings.Repeat("x", 20000)+`
policy set flush ^source$ max-length=0
expect queue final ready=15000`).want(t, 0).lacks(t, "storm")
}

func TestAClientThatDiesWhileBlockedIsNoticed(t *testing.T) {
	s := startServer(t, serveAll+" --max-memory 1MiB")
	dying := dialRawSTOMP(t, s.stomp)
	dying.ask("SUBSCRIBE\nid:1\ndestination:/topic/t\nack:client\nprefetch-count:1")
	dying.flood(110, "SEND\ndestination:/topic/t\nn:%d\n\n"+strings.Repeat("x", 10_000))
	other, err := amqp.Dial(s.amqp)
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
	case <-time.After(patience):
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
