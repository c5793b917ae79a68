package suite_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"
)

// checkFailedTestsKeepOthersMessages has a test fail on another client's message, which then comes to the next test again.
func checkFailedTestsKeepOthersMessages(t *testing.T, broker ...string) {
	other := func(steps string) shelltest.Result { return shelltest.Run(steps, broker...) }
	other("send /queue/theirs old").Want(t, 0)
	shelltest.InFolder(t, "t.stomp", `test first
  subscribe /queue/theirs --id in
  expect message in --body other
end
test second
  subscribe /queue/theirs --id in
  send /queue/theirs new
  expect message in --body new
  expect none
end`)
	shelltest.Run("", append([]string{"test", "t.stomp"}, broker...)...).Want(t, 1, "FAIL  t.stomp: first", "ok    t.stomp: second")
	other("subscribe /queue/theirs\nexpect message --body old\nexpect none").Want(t, 0)
}

func TestFailedTestsKeepOthersMessages(t *testing.T) {
	checkFailedTestsKeepOthersMessages(t, "-b", shelltest.StartServer(t, shelltest.ServeAll).AMQP)
}

// checkLateMessages has a message come after its test has given up on it.
func checkLateMessages(t *testing.T, broker ...string) {
	shelltest.InFolder(t, "t.csv", "name,within\nimpatient,1ms\npatient,30s\n", "t.stomp", `subscribe /queue/done --id done
queue declare wait x-message-ttl=700 x-dead-letter-exchange= x-dead-letter-routing-key=done
for row --file t.csv
  send wait ${row.name}
  expect message done --body ${row.name} --within ${row.within}
end`)
	shelltest.Run("", append([]string{"test", "t.stomp"}, broker...)...).Want(t, 1, "FAIL  t.stomp: impatient", "ok    t.stomp: patient")
}

func TestALateMessageIsNotTheNextRows(t *testing.T) {
	checkLateMessages(t, "-b", shelltest.StartServer(t, shelltest.ServeAll).AMQP)
}

func TestALostConnectionEndsTheFile(t *testing.T) {
	proxy := shelltest.NewFaultProxy(t, shelltest.StartServer(t, shelltest.ServeAll).STOMP, shelltest.Cut, "fatal")
	shelltest.InFolder(t, "t.stomp", "for word in fine fatal later\ntest ${word}\nsend /topic/t ${word}\nend\nend")
	shelltest.Run("", "test", "t.stomp", "-b", proxy.URL).
		Want(t, 3, "ok    t.stomp: fine", "FAIL  t.stomp: fatal", "t.stomp: later (not run)", "1 passed, 1 failed")
}

func TestListConnectsToNothing(t *testing.T) {
	listener := shelltest.OrFatal(net.Listen("tcp", "127.0.0.1:0"))(t)
	called := make(chan bool, 1)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			_ = conn.Close()
		}
		called <- err == nil
	}()
	shelltest.InFolder(t, "t.stomp", "test one\nsend q x\nend")
	shelltest.Run("", "test", "--list", ".", "--wait", "1s", "-b", "amqp://"+listener.Addr().String()).Want(t, 0, "t.stomp: one")
	_ = listener.Close()
	if <-called {
		t.Error("it has connected")
	}
}

// checkCompare has a retry that needs more tries on one side, and a test that fails on both.
func checkCompare(t *testing.T, broker ...string) {
	shelltest.InFolder(t, "t.stomp", `subscribe /topic/t
test fails
  send /topic/t one
  expect message --body two
end
test retries
  send jobs hello -H expiration:300
  retry --every 1ms
    send /topic/t ${uuid}
    expect message
    expect queue jobs ready=0 --within 0s
  end
  send /topic/t ${uuid}
  expect message
end`)
	shelltest.Run("", append([]string{"compare", "t.stomp"}, broker...)...).Want(t, 0, "same  t.stomp", "it fails on both, at line 4")
}

func TestCompareCopesWithBlocks(t *testing.T) {
	checkCompare(t, "-b", shelltest.StartServer(t, shelltest.ServeAll).AMQP)
}

// On the engine's clock, both tries would be over before the service is up.
func TestARetryOfAServiceGoesByRealTime(t *testing.T) {
	began := time.Now()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if time.Since(began) < time.Second {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer service.Close()
	shelltest.Run("retry --within 1s --every 1s\nhttp GET "+service.URL+"\nend\necho ${response.status}").Want(t, 0, "200")
}
