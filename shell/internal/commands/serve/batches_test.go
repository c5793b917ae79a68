package serve_test

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

// The server publishes a run of like SENDs in batches, and encodes the head of like MESSAGEs once.
func TestLikeFramesArriveAsAnyOthersDo(t *testing.T) {
	s := shelltest.StartServer(t, shelltest.ServeAll)
	sender, receiver := shelltest.DialRawSTOMP(t, s.STOMP), shelltest.DialRawSTOMP(t, s.STOMP)
	const count = 600
	head := func(n int) string {
		return []string{"", "note:a\\cb\n", "note:c\n", "priority:3\n", "content-type:text/x\n", "persistent:true\n"}[n/100]
	}
	var run strings.Builder
	for n := range count {
		fmt.Fprintf(&run, "SEND\ndestination:/queue/q\n%s\n%d\x00\n", head(n), n)
	}
	_, _ = io.WriteString(sender, run.String())
	sender.Ask("BEGIN\ntransaction:t")
	receiver.Ask("SUBSCRIBE\nid:a\\c0\ndestination:/queue/q\nack:client")
	session := regexp.MustCompile(`session-\d+`)
	for n := range count {
		id := fmt.Sprint("T_a\\c0@@session.1@@", n+1)
		want := fmt.Sprintf("\nMESSAGE\nsubscription:a\\c0\ndestination:/queue/q\nmessage-id:%s\nack:%[1]s\nredelivered:false\n%scontent-length:%d\n\n%d\x00",
			id, head(n), len(fmt.Sprint(n)), n)
		got, _ := receiver.In.ReadString(0)
		if session.ReplaceAllString(got, "session") != want {
			t.Fatalf("got  %q\nwant %q", got, want)
		}
	}
}

func TestARunOfSendsEndsAtItsFirstRefusal(t *testing.T) {
	s := shelltest.StartServer(t, shelltest.ServeAll)
	shelltest.Run("queue declare q x-max-length-bytes=10 x-overflow=reject-publish", "-b", s.AMQP).Want(t, 0)
	sender := shelltest.DialRawSTOMP(t, s.STOMP)
	var run strings.Builder
	for _, body := range []string{"a", "b", "c", "far too long for it", "d"} {
		run.WriteString("SEND\ndestination:/amq/queue/q\n\n" + body + "\x00")
	}
	_, _ = io.WriteString(sender, run.String())
	if answer, _ := io.ReadAll(sender.In); strings.Count(string(answer), "ERROR") != 1 {
		t.Errorf("got %q", answer)
	}
	shelltest.Run("expect queue q ready=3", "-b", s.AMQP).Want(t, 0)
}
