//go:build !windows

package shell

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
)

func TestTranscriptsAreTheSameEveryTime(t *testing.T) {
	files := glob(t, "../scripts/examples/*.stomp", "../scripts/queues/[mt]*.stomp", "../scripts/queues/dead-letters.stomp", "../scripts/embedded/*.stomp", "../scripts/smoke/*.stomp")
	for _, file := range files {
		script := "trace on\nsource " + file + "\nqueues\nbindings\nconsumers\nsubscriptions"
		want := stompsh(script, "run", "-", "--var", "run=fixed").want(t, 0)
		runs := 3
		if strings.Contains(file, "dead-letters") || strings.Contains(file, "broadcast") {
			runs = 100
		}
		for range runs {
			if got := stompsh(script, "run", "-", "--var", "run=fixed"); got != want {
				t.Fatalf("%s:\n%s\nand then:\n%s", file, want.text, got.text)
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
		write(rt, body, text)
		typed := fmt.Sprintf("subscribe /topic/t\nsend /topic/t --file %s\nsend /topic/t %s\nsave %s --overwrite", body, syntax.Quote(text), saved)
		if r := stompsh(typed); r.status != 0 {
			rt.Fatal(r.text)
		}
		if r := stompsh("", "run", saved); r.status != 0 || strings.Count(r.text, "ok: ") != 2 {
			rt.Fatal(r.text)
		}
		// The expectation is exact: another body does not pass it.
		write(rt, body, text+"x")
		if stompsh("", "run", saved).status != fail.StatusFailed {
			rt.Fatal(read(rt, saved))
		}
	})
}

func TestJUnitStaysValid(t *testing.T) {
	dir := t.TempDir()
	script, report := filepath.Join(dir, "a&b.stomp"), filepath.Join(dir, "junit.xml")
	rapid.Check(t, func(rt *rapid.T) {
		write(rt, script, "subscribe q\nsend q "+syntax.Quote(awkwardBody.Draw(rt, "body"))+"\nshow\nexpect message --body other")
		var parsed struct {
			Suite struct {
				Failures int `xml:"failures,attr"`
			} `xml:"testsuite"`
		}
		r := stompsh("", "test", script, "--junit", report)
		if err := xml.Unmarshal([]byte(read(rt, report)), &parsed); err != nil || r.status != fail.StatusFailed || parsed.Suite.Failures != 1 {
			rt.Fatalf("%v\n%s", err, r.text)
		}
	})
}

func TestSaveAtThePrompt(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "body.txt", "from a file")
	if err := os.Mkdir("out", 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TOKEN", "t0ps3cret")
	openPrompt(t).types(strings.Join([]string{
		"CONNECT login:guest 'passcode:guest'", "queue declare '' --exclusive", "subscribe /topic/t --id s --ack client-individual", "sned oops", "echo ${unset}",
		"send /exchange/none/k x", "send '/amq/queue/amq.gen-2' ${run} --count 2", "send /topic/t --file body.txt", "send /topic/t ${env.TOKEN}",
		"expect message", "ack 3", "send amq.gen-1 ${message.body}", "ack", "ACK id:T_s@@session-1.1@@2", "connect b", "@b subscribe /topic/t", "nack 4",
		"expect queue amq.gen-2 unacked=1", "save out/s.stomp", "exit\r",
	}, "\r")).shows("set STOMPSH_SECRET before").exits(0)
	saved := result{text: read(t, "out/s.stomp")}
	saved.want(t, 0, "expect error not_found", "${env.STOMPSH_SECRET}", "--body ${run}", "../body.txt").lacks(t, "amq.gen", "session-", "sned", "t0ps3cret", "passcode:guest")
	t.Setenv("STOMPSH_SECRET", "guest")
	// A queue made first shifts every generated name and session.
	stompsh("queue declare '' --exclusive\nsource out/s.stomp").want(t, 0)
}
