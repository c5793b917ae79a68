//go:build !windows

package shell_test

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/shelltest"

	"pgregory.net/rapid"
)

func TestTranscriptsAreTheSameEveryTime(t *testing.T) {
	files := shelltest.Glob(t, "../scripts/examples/*.stomp", "../scripts/queues/[mt]*.stomp", "../scripts/queues/dead-letters.stomp", "../scripts/embedded/*.stomp", "../scripts/smoke/*.stomp")
	for _, file := range files {
		script := "trace on\nsource " + file + "\nqueues\nbindings\nconsumers\nsubscriptions"
		want := shelltest.Run(script, "run", "-", "--var", "run=fixed").Want(t, 0)
		runs := 3
		if strings.Contains(file, "dead-letters") || strings.Contains(file, "broadcast") {
			runs = 100
		}
		for range runs {
			if got := shelltest.Run(script, "run", "-", "--var", "run=fixed"); got != want {
				t.Fatalf("%s:\n%s\nand then:\n%s", file, want.Text, got.Text)
			}
		}
	}
}

var awkwardBody = rapid.Map(rapid.SliceOf(rapid.OneOf(
	rapid.SampledFrom([]string{"^@", "${", "$${", "${run}", "}", "]]>", "<a>&", "\r\n", "\nSEND\n", "'", `"`, `\`, " ", "-", "{", "\ufffe", "“", "amq.gen-1 ", "$"}),
	rapid.Map(rapid.Byte(), func(b byte) string { return string([]byte{b}) }),
)), func(pieces []string) string { return strings.Join(pieces, "") })

func TestAnyBodySurvivesSave(t *testing.T) {
	dir := t.TempDir()
	body, saved := filepath.Join(dir, "body"), filepath.Join(dir, "saved.stomp")
	rapid.Check(t, func(rt *rapid.T) {
		text := awkwardBody.Draw(rt, "body")
		shelltest.Write(rt, body, text)
		typed := fmt.Sprintf("subscribe /topic/t\nsend /topic/t --file %s\nsend /topic/t %s\nsave %s --overwrite", body, syntax.Quote(text), saved)
		if r := shelltest.Run(typed); r.Status != 0 {
			rt.Fatal(r.Text)
		}
		if r := shelltest.Run("", "run", saved); r.Status != 0 || strings.Count(r.Text, "ok: ") != 2 {
			rt.Fatal(r.Text)
		}
		// The expectation is exact: another body does not pass it.
		shelltest.Write(rt, body, text+"x")
		if shelltest.Run("", "run", saved).Status != fail.StatusFailed {
			rt.Fatal(shelltest.Read(rt, saved))
		}
	})
}

func TestJUnitStaysValid(t *testing.T) {
	dir := t.TempDir()
	script, report := filepath.Join(dir, "a&b.stomp"), filepath.Join(dir, "junit.xml")
	rapid.Check(t, func(rt *rapid.T) {
		shelltest.Write(rt, script, "subscribe q\nsend q "+syntax.Quote(awkwardBody.Draw(rt, "body"))+"\nshow\nexpect message --body other")
		var parsed struct {
			Suite struct {
				Failures int `xml:"failures,attr"`
			} `xml:"testsuite"`
		}
		r := shelltest.Run("", "test", script, "--junit", report)
		if err := xml.Unmarshal([]byte(shelltest.Read(rt, report)), &parsed); err != nil || r.Status != fail.StatusFailed || parsed.Suite.Failures != 1 {
			rt.Fatalf("%v\n%s", err, r.Text)
		}
	})
}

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
