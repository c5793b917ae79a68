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

func dialRawSTOMP(t *testing.T, url string) rawSTOMP {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "stomp://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	c := rawSTOMP{conn.(*net.TCPConn), bufio.NewReader(conn)}
	c.ask("CONNECT\naccept-version:1.2")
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

func megabytes(t *testing.T, s served, figure string) int {
	t.Helper()
	kilobytes, _ := strconv.Atoi(regexp.MustCompile(figure + `:\s*(\d+)`).FindStringSubmatch(read(t, fmt.Sprintf("/proc/%d/status", s.Process.Pid)))[1])
	return kilobytes / 1000
}

// TestNoClientFillsTheMemory builds the real program, since the race detector takes memory of its own.
func TestNoClientFillsTheMemory(t *testing.T) {
	program := filepath.Join(t.TempDir(), "stompsh")
	if out, err := exec.Command("go", "build", "-o", program, "../cmd/stompsh").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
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
		"repeated keys": func(t *testing.T, s served) {
			stompsh("for n in "+strings.Repeat("x ", 1000)+"\nqueue declare ''\nbind amq.direct ${declared.queue} k\nend\n"+
				"send /exchange/amq.direct/k x -H 'BCC:=["+strings.Repeat(`"k",`, 19_999)+`"k"]'`, "-b", s.amqp).want(t, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t, "exec "+program+" serve --stomp 0 --amqp 0 --ws 0 --max-memory 16MiB")
			abuse(t, s)
			if peak := megabytes(t, s, "VmHWM"); peak > 128 {
				t.Errorf("it took %d MB", peak)
			}
		})
	}
	t.Run("a purge gives memory back", func(t *testing.T) {
		s := startServer(t, "exec "+program+" serve --stomp 0 --amqp 0 --ws 0")
		c := dialRawSTOMP(t, s.stomp)
		c.flood(200, "SEND\ndestination:/queue/q\nn:%d\n\n"+large)
		stompsh("expect queue q ready=200 --within 1m\nqueue purge q", "-b", s.amqp).want(t, 0)
		for end := time.Now().Add(patience); megabytes(t, s, "VmRSS") > 80; time.Sleep(100 * time.Millisecond) {
			if time.Now().After(end) {
				t.Fatalf("it still has %d MB", megabytes(t, s, "VmRSS"))
			}
		}
	})
}

func TestAStormOfDeadLettersIsCut(t *testing.T) {
	const storm = "for q in a b c d e f g h i j k l\nqueue declare ${q} x-max-length=0 x-dead-letter-exchange=amq.fanout\nbind amq.fanout ${q}\nend\n"
	stompsh(storm+"send /exchange/amq.fanout x").want(t, 0, "a storm of dead letters was cut")
	// Many messages that each pass down a chain are no storm.
	stompsh("queue declare end\nqueue declare via x-max-length=0 x-dead-letter-exchange= x-dead-letter-routing-key=end\n"+
		"queue declare q x-message-ttl=10 x-dead-letter-exchange= x-dead-letter-routing-key=via\nsend /amq/queue/q x --count 25000\nexpect queue end ready=25000").want(t, 0)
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
	for ; len(blocked) == 0; time.Sleep(10 * time.Millisecond) {
		_ = channel.Publish("", "nowhere", false, false, amqp.Publishing{})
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
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 143 {
		t.Error(cmd.ProcessState)
	}
}
