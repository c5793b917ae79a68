//go:build !windows

package session_test

import (
	"os"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestSaveAtThePrompt(t *testing.T) {
	t.Chdir(t.TempDir())
	shelltest.Write(t, "body.txt", "from a file")
	if err := os.Mkdir("out", 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TOKEN", "t0ps3cret")
	shelltest.OpenPrompt(t).Types(strings.Join([]string{
		"CONNECT login:guest 'passcode:guest'", "queue declare '' --exclusive", "subscribe /topic/t --id s --ack client-individual", "sned oops", "echo ${unset}",
		"send /exchange/none/k x", "send '/amq/queue/amq.gen-2' ${run} --count 2", "send /topic/t --file body.txt", "send /topic/t ${env.TOKEN}",
		"expect message", "ack 3", "send amq.gen-1 ${message.body}", "ack", "ACK id:T_s@@session-1.1@@2", "connect b", "@b subscribe /topic/t", "nack 4",
		"expect queue amq.gen-2 unacked=1", "save out/s.stomp", "exit\r",
	}, "\r")).Shows("set STOMPSH_SECRET before").Exits(0)
	saved := shelltest.Result{Text: shelltest.Read(t, "out/s.stomp")}
	saved.Want(t, 0, "expect error not_found", "${env.STOMPSH_SECRET}", "--body ${run}", "../body.txt").Lacks(t, "amq.gen", "session-", "sned", "t0ps3cret", "passcode:guest")
	t.Setenv("STOMPSH_SECRET", "guest")
	// A queue made first shifts every generated name and session.
	shelltest.Run("queue declare '' --exclusive\nsource out/s.stomp").Want(t, 0)
}

func TestLoopsAreSavedAsTheyRan(t *testing.T) {
	shelltest.InFolder(t, "t.json", `[{"to": "a"}, {"to": "b"}]`)
	shelltest.Run("for c --file t.json\nsend ${c.to} x\nend\ndefer expect queue b ready=1\nsave s.stomp").Want(t, 0)
	shelltest.Run("", "run", "s.stomp").Want(t, 0, "routed to a", "routed to b", "queue b has ready=1")
}

func TestSavedLoopsReplayWithoutSecrets(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	shelltest.InFolder(t, "t.json", `[{"to": "a", "password": "hunter2"}]`, "part.stomp", "set n default\nsend q ${token}${n}")
	shelltest.Run("set n outer\nfor c --file t.json\nsend ${c.to} x\nend\nsource part.stomp token=${env.TOKEN} n=inner\nsend ${n} x\n"+
		"subscribe ids\nsend ids ${uuid}\nsave s.stomp").Want(t, 0)
	saved, err := os.ReadFile("s.stomp")
	if err != nil || strings.Contains(string(saved), "hunter2") {
		t.Errorf("it saved %s, %v", saved, err)
	}
	shelltest.Run("", "run", "s.stomp").Want(t, 0, "routed to a", "routed to outer")
}
