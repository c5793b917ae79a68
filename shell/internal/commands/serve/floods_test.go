//go:build floods

package serve_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"

	amqp "github.com/rabbitmq/amqp091-go"
)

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

func TestAFullDiskRefusesPublishes(t *testing.T) {
	dir := t.TempDir()
	s := shelltest.StartServer(t, "ulimit -f 2048; trap '' XFSZ; "+shelltest.ServeAll+" --data "+dir)
	shelltest.Run("send q small -H persistent:true\nsend q "+strings.Repeat("x", 3<<20)+" -H persistent:true\nexpect error nacked\nsend /topic/t transient", "-b", s.AMQP).Want(t, 0)
}
