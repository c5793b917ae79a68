//go:build !windows

package repl_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestPromptTakesAPaste(t *testing.T) {
	t.Parallel()
	const typed = "SUBSCRIBE\nid: all\ndestination:\nexchange: amq.topic\nrouting_key: #\n\n" +
		"send /topic/orders.eu.created {\"id\": 42}\nSEND\ndestination:/topic/t\n\na\tb\n^@\nUNSUBSCRIBE id:all\n"
	for name, paste := range map[string]string{"plain": typed, "bracketed": "\x1b[200~" + typed + "\x1b[201~\r", "CRLF": strings.ReplaceAll(typed, "\n", "\r\n")} {
		t.Run(name, func(t *testing.T) {
			shelltest.OpenPrompt(t).Types(paste).
				Shows("...\nsubscribed all: private queue amq.gen-1, bound to amq.topic by #").
				Shows(`#1 all  amq.topic orders.eu.created  {"id":42}`).Shows(`#2 all  amq.topic t  a\tb`).
				EndsWith("unsubscribed all: private queue amq.gen-1 deleted\n" + shelltest.IdlePrompt).Types("\x04").Exits(0)
		})
	}
}

func TestPromptRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	shelltest.OpenPrompt(t).Types("exit\r").Exits(0)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		v := shelltest.OpenPrompt(t).Types("half a li").EndsWith("half a li")
		if err := v.Process.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		v.Exits(128 + int(signal))
	}
}

func TestPromptCtrlC(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenPrompt(t).Types("SUBSCRIBE\rid: a\r").Shows("id: a\n...\none name:value a line").Types("\x03").EndsWith("^C\n" + shelltest.IdlePrompt)
	v.Types("subscriptions\r").Shows("no subscriptions")
	v.Types("send /topic/t x --count 2000000000\r").EndsWith("2000000000")
	// The echo comes just before the step starts, so the key may have to be pressed again.
	v.Until("interrupted", func(screen string) bool {
		if strings.Contains(screen, "error: interrupted") {
			return true
		}
		v.Types("\x03")
		return false
	})
}

func TestPromptCompletes(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenPrompt(t, "NO_COLOR=1").Types("queue declare orders-eu\rsubscribe orders-eu --id watcher\r").Shows("subscribed watcher").EndsWith(shelltest.IdlePrompt)
	for typed, want := range map[string]string{
		"unsub": "unsubscribe", "unsubscribe w": "unsubscribe watcher", "queue pur": "queue purge", "queue purge o": "queue purge orders-eu",
		"bind amq.t": "bind amq.topic", "send a --man": "send a --mandatory", "SUBSCRIBE pref": "SUBSCRIBE prefetch-count:", "send /queue/o": "send /queue/orders-eu",
	} {
		v.Types(typed).Shows("> " + typed).Types("\t").Shows("> " + want).Types("\x15").EndsWith(shelltest.IdlePrompt)
	}
	v.Types("queue ").EndsWith("> queue").Types("\t").Shows("Discard a queue's ready messages").Types("\t\t").Shows("> queue delete")
	v.Types("\r").EndsWith("> queue delete").Types("orders-eu\r").Shows("deleted queue orders-eu")
}

func TestPromptHistory(t *testing.T) {
	t.Parallel()
	config := t.TempDir()
	v := shelltest.OpenPrompt(t, "XDG_CONFIG_HOME="+config)
	v.Types("SEND\rdestination:a\r\rbody\r^@\recho needle\rCONNECT login:me passcode:hunter2\r").Shows("Access refused").EndsWith(shelltest.IdlePrompt).Types("\x04").Exits(0)
	if saved, err := os.ReadFile(filepath.Join(config, "stompsh", "history")); err != nil || strings.Contains(string(saved), "hunter2") {
		t.Fatalf("history %q, %v", saved, err)
	}
	v = shelltest.OpenPrompt(t, "XDG_CONFIG_HOME="+config).Types("\x12need").EndsWith("(search 'need') echo needle").Types("\r").EndsWith("needle\n" + shelltest.IdlePrompt)
	v.Types("\x1b[A\x1b[A\x1b[A\x1b[A").Shows("... ^@").Types("\r").Shows("routed to a")
}

func TestPromptEditsWideAndSplitInput(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenPrompt(t).Types("echo \xe6\x9d").Types("\xb1x\x1b[").Types("Dy\r")
	v.Until("the edited line", func(string) bool { return strings.Contains(v.Output(), "\r\n東yx\r\n") })
	long := strings.Repeat("ab", 60)
	v.Types("echo " + long).Shows(long[:60])
	v.Resize(100, 24)
	v.Types("!\r").EndsWith(long[100:] + "!\n" + shelltest.IdlePrompt)
}

func TestPromptSummarisesAFlood(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenPrompt(t).Types("subscribe a\rsend a x --count 20000\r").Shows("to #20000)")
	if lines := strings.Count(v.Output(), "\n"); lines > 5000 {
		t.Fatalf("%d lines were printed", lines)
	}
	v.Types("show 20000\r").Shows("redelivered: false")
}

func TestPromptOnOddTerminals(t *testing.T) {
	t.Parallel()
	shelltest.OpenTerminal(t, 0, 0).EndsWith(shelltest.IdlePrompt).Types("echo hi\r").EndsWith("hi\n" + shelltest.IdlePrompt)
	shelltest.OpenTerminal(t, 10, 3).Shows("ded>").Types("queue \t\t\x15exit\r").Exits(0)
	for env, forbidden := range map[string]string{"NO_COLOR=1": "\x1b[36m", "TERM=dumb": "\x1b"} {
		v := shelltest.OpenPrompt(t, env).Types("subscribe a\rsend a x\r").Shows("#1 sub-1")
		if strings.Contains(v.Output(), forbidden) {
			t.Errorf("%s printed %q", env, forbidden)
		}
	}
	if v := shelltest.OpenPrompt(t); !strings.Contains(v.Output(), "\x1b[36m") {
		t.Error("there is no colour on a terminal")
	}
}

func TestCompletionKeepsNamesText(t *testing.T) {
	t.Parallel()
	v := shelltest.OpenTerminal(t, 80, 24).Types(`queue declare -- $'-\e]0;title'` + "\r").Shows("declared").Types("peek \t").Shows(`peek $'-\e]0`)
	if strings.Contains(v.Output(), "\x1b]0;title") {
		t.Fatal("the terminal was given an escape sequence")
	}
}
