//go:build !windows

package shell

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const idle = "main@embedded>"

func openPrompt(t *testing.T, words ...string) *terminal {
	t.Helper()
	return openTerminal(t, 80, 24, words...).endsWith(idle)
}

func TestPromptTakesAPaste(t *testing.T) {
	const typed = "SUBSCRIBE\nid: all\ndestination:\nexchange: amq.topic\nrouting_key: #\n\n" +
		"send /topic/orders.eu.created {\"id\": 42}\nSEND\ndestination:/topic/t\n\na\tb\n^@\nUNSUBSCRIBE id:all\n"
	for name, paste := range map[string]string{"plain": typed, "bracketed": "\x1b[200~" + typed + "\x1b[201~", "CRLF": strings.ReplaceAll(typed, "\n", "\r\n")} {
		t.Run(name, func(t *testing.T) {
			openPrompt(t).types(paste).
				shows("...\nsubscribed all: private queue amq.gen-1, bound to amq.topic by #").
				shows(`#1 all  amq.topic orders.eu.created  {"id": 42}`).shows(`#2 all  amq.topic t  a\tb`).
				endsWith("unsubscribed all: private queue amq.gen-1 deleted\n" + idle).types("\x04").exits(0)
		})
	}
}

func TestPromptRestoresTheTerminal(t *testing.T) {
	openPrompt(t).types("exit\r").exits(0)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		v := openPrompt(t).types("half a li").endsWith("half a li")
		if err := v.process.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		v.exits(128 + int(signal))
	}
}

func TestPromptCtrlC(t *testing.T) {
	v := openPrompt(t).types("SUBSCRIBE\rid: a\r").endsWith("id: a\n...").types("\x03").endsWith("^C\n" + idle)
	v.types("subscriptions\r").shows("no subscriptions")
	v.types("send /topic/t x --count 2000000000\r").endsWith("2000000000")
	// The echo comes just before the step starts, so the key may have to be pressed again.
	v.until("interrupted", func(screen string) bool {
		if strings.Contains(screen, "error: interrupted") {
			return true
		}
		v.types("\x03")
		return false
	})
}

func TestPromptCompletes(t *testing.T) {
	v := openPrompt(t).types("queue declare orders-eu\rsubscribe orders-eu --id watcher\r").shows("subscribed watcher").endsWith(idle)
	for typed, want := range map[string]string{
		"unsub": "unsubscribe", "unsubscribe w": "unsubscribe watcher", "queue pur": "queue purge", "queue purge o": "queue purge orders-eu",
		"bind amq.t": "bind amq.topic", "send a --man": "send a --mandatory", "SUBSCRIBE pref": "SUBSCRIBE prefetch-count:", "send /queue/o": "send /queue/orders-eu",
	} {
		v.types(typed).endsWith(typed).types("\t").endsWith(want).types("\x15").endsWith(idle)
	}
	v.types("queue ").endsWith("> queue").types("\t").shows("Discard a queue's ready messages").types("\t\t").shows("> queue delete")
	v.types("\r").endsWith("> queue delete").types(" orders-eu\r").shows("deleted queue orders-eu")
}

func TestPromptHistory(t *testing.T) {
	config := t.TempDir()
	v := openPrompt(t, "XDG_CONFIG_HOME="+config)
	v.types("SEND\rdestination:a\r\rbody\r^@\recho needle\rCONNECT login:me passcode:hunter2\r").shows("Access refused").endsWith(idle).types("\x04").exits(0)
	if saved, err := os.ReadFile(filepath.Join(config, "stompsh", "history")); err != nil || strings.Contains(string(saved), "hunter2") {
		t.Fatalf("history %q, %v", saved, err)
	}
	v = openPrompt(t, "XDG_CONFIG_HOME="+config).types("\x12need").endsWith("(search 'need') echo needle").types("\r").endsWith("needle\n" + idle)
	v.types("\x1b[A\x1b[A\x1b[A\x1b[A").endsWith("^@").types("\r").shows("routed to a")
}

func TestPromptEditsWideAndSplitInput(t *testing.T) {
	v := openPrompt(t).types("echo \xe6\x9d").types("\xb1x\x1bb\x1b[").types("Dy\r")
	v.until("the edited line", func(string) bool { return strings.Contains(v.output(), "\r\n東yx\r\n") })
	long := strings.Repeat("ab", 60)
	v.types("echo " + long).shows(long[:60])
	v.resize(100, 24)
	v.types("!\r").endsWith(long[100:] + "!\n" + idle)
}

func TestPromptSummarisesAFlood(t *testing.T) {
	v := openPrompt(t).types("subscribe a\rsend a x --count 20000\r").shows("to #20000)")
	if lines := strings.Count(v.output(), "\n"); lines > 5000 {
		t.Fatalf("%d lines were printed", lines)
	}
	v.types("show 20000\r").shows("redelivered: false")
}

func TestPromptOnOddTerminals(t *testing.T) {
	openTerminal(t, 0, 0).endsWith(idle).types("echo hi\r").endsWith("hi\n" + idle)
	openTerminal(t, 10, 3).shows("ded>").types("queue \t\t\x15exit\r").exits(0)
	for env, forbidden := range map[string]string{"NO_COLOR=1": "\x1b[36m", "TERM=dumb": "\x1b"} {
		v := openPrompt(t, env).types("subscribe a\rsend a x\r").shows("#1 sub-1")
		if strings.Contains(v.output(), forbidden) {
			t.Errorf("%s printed %q", env, forbidden)
		}
	}
	if v := openPrompt(t); !strings.Contains(v.output(), "\x1b[36m") {
		t.Error("there is no colour on a terminal")
	}
}

func TestCompletionKeepsNamesText(t *testing.T) {
	v := openTerminal(t, 80, 24).types(`queue declare -- $'-\e]0;title'` + "\r").shows("declared").types("peek \t").shows(`peek $'-\e]0`)
	if strings.Contains(v.output(), "\x1b]0;title") {
		t.Fatal("the terminal was given an escape sequence")
	}
}
