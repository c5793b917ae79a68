package connect_test

import (
	"fmt"
	"net"
	"testing"

	"stompsh/frames"
	"stompsh/shell/internal/shelltest"
)

// artemisStandIn holds five messages. Like Artemis, it reads activemq.prefetchSize as a window of bytes, lets
// consumer-window-size win over that, and takes a NACK for an ACK.
func artemisStandIn(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	serve := func(conn net.Conn) {
		defer func() { _ = conn.Close() }()
		for reader := frames.NewReader(conn); ; {
			f, err := reader.Read()
			if err != nil {
				return
			}
			if f.Command == frames.Connect {
				_, _ = fmt.Fprint(conn, "CONNECTED\nversion:1.2\nserver:ActiveMQ-Artemis/2.40.0\n\n\x00")
			}
			if id, asked := f.Headers.Lookup("receipt"); asked {
				_, _ = fmt.Fprintf(conn, "RECEIPT\nreceipt-id:%s\n\n\x00", id)
			}
			if f.Command != frames.Subscribe {
				continue
			}
			count := 5
			if f.Headers.Has("activemq.prefetchSize") && f.Headers.Get("consumer-window-size") != "-1" {
				count = 1
			}
			for n := range count {
				_, _ = fmt.Fprintf(conn, "MESSAGE\nsubscription:%s\nmessage-id:%d\nack:%[2]d\ndestination:jobs\n\njob %[2]d\x00", f.Headers.Get("id"), n+1)
			}
		}
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go serve(conn)
		}
	}()
	return "stomp://" + l.Addr().String()
}

func TestArtemisIsReportedByItsOwnRules(t *testing.T) {
	url := artemisStandIn(t)
	shelltest.Run("", "-b", url, "subscribe", "jobs", "--count", "3").Want(t, 0, "job 3").Lacks(t, "job 4")
	const takeOne = "subscribe jobs --ack client-individual --prefetch 1\nexpect message\n"
	shelltest.Run(takeOne+"nack", "-b", url).Want(t, 3, "Artemis gives nothing back", "--allow-drops")
	shelltest.Run(takeOne+"nack --allow-drops", "-b", url).
		Want(t, 0, "acknowledged #1", "may not hold").Lacks(t, "requeued", "prefetch 1")
}
