package board_test

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"time"

	"stompsh/shell"
	"stompsh/shell/internal/shelltest"
)

// typist is a user who types lines one at a time, and reads what is printed.
type typist struct {
	*testing.T
	keys   io.Writer
	screen *bufio.Scanner
}

func startTyping(t *testing.T, args ...string) typist {
	t.Helper()
	stdin, keys := io.Pipe()
	screen, stdout := io.Pipe()
	go func() {
		shell.Main(args, shell.Process{Stdin: stdin, Stdout: stdout, Stderr: io.Discard})
		_ = stdout.Close()
	}()
	t.Cleanup(func() {
		_ = keys.Close()
		_, _ = io.Copy(io.Discard, screen)
	})
	return typist{t, keys, bufio.NewScanner(screen)}
}

// enter types the text, and returns the rest of the first line with the wanted words, from those on.
func (u typist) enter(text, wanted string) string {
	u.Helper()
	go func() { _, _ = io.WriteString(u.keys, text) }()
	for u.screen.Scan() {
		if at := strings.Index(u.screen.Text(), wanted); at >= 0 {
			return u.screen.Text()[at:]
		}
	}
	u.Fatalf("no %q was printed", wanted)
	return ""
}

func TestTheBoardOutlivesBack(t *testing.T) {
	shelltest.InFolder(t, "s.stomp", "queue declare kept\nqueue declare undone\necho done")
	u := startTyping(t, "run", "--step", "s.stomp")
	url := strings.TrimSuffix(u.enter("watch --web\n", "http://"), "/")
	u.enter("\n\n", "next: echo")
	shelltest.BoardState(t, url, "", "/").Want(t, 200, "undone")
	u.enter("back\n", "next: queue declare undone")
	shelltest.BoardState(t, url, "", "/").Want(t, 200, "kept").Lacks(t, "undone")
}

func TestALessonsBoardShowsItsMessagesWithoutSecrets(t *testing.T) {
	shelltest.InFolder(t, "l.lesson", "# T\n# One.\nsend q first -H passenger:ann -H from:amqp://u:hunter2@h\n# Two.\nsend q second\n# Three.\nqueues")
	u := startTyping(t, "learn", "--web", "l.lesson")
	url := strings.TrimSuffix(u.enter("", "http://"), "/")
	u.enter("", "Enter goes on")
	shelltest.BoardState(t, url, "", "/").Want(t, 200, `"first"`)
	shelltest.BoardMessage(t, url, "", "/", 1).Want(t, 200, "passenger: ann").Lacks(t, "hunter2")
	u.enter("\n", "Enter goes on")
	u.enter("back\n", "Enter goes on")
	shelltest.BoardState(t, url, "", "/").Want(t, 200, `"first"`, `"lastMove":1,`).Lacks(t, "second")
}

func TestAPredictionIsLitOnceItIsAnswered(t *testing.T) {
	shelltest.InFolder(t, "l.lesson", "# T\nsetup\nexchange declare x direct alternate-exchange=amq.fanout\nqueue declare q\nbind amq.fanout q\nend\n"+
		"predict x a\n# And now?\npredict x b")
	u := startTyping(t, "learn", "--web", "l.lesson")
	url := strings.TrimSuffix(u.enter("", "http://"), "/")
	u.enter("none\n", "try once more")
	shelltest.BoardState(t, url, "", "/").Want(t, 200, `"lit":null`)
	u.enter("q\n", "Enter goes on")
	shelltest.BoardState(t, url, "", "/").Want(t, 200,
		`"lit":{"links":[{"from":"exchange:amq.fanout","to":"queue:q"`,
		`"kind":"alternate","label":"alternate"}],"caption":"A message to x with key a reaches q."`)
	u.enter("\n", "Which queues get it?")
	shelltest.BoardState(t, url, "", "/").Want(t, 200, `"lit":null`)
}

func TestTwoBoardsShowTheSameMessages(t *testing.T) {
	shelltest.InFolder(t, "s.stomp", "echo done")
	u := startTyping(t, "run", "--step", "s.stomp")
	first := strings.TrimSuffix(u.enter("watch --web\n", "http://"), "/")
	second := strings.TrimSuffix(u.enter("watch --web\n", "http://"), "/")
	shelltest.BoardState(t, second, "", "/").Want(t, 200)
	u.enter("send q parcel\n", "routed")
	for _, url := range []string{first, second} {
		deadline := time.Now().Add(shelltest.Patience)
		for !strings.Contains(shelltest.BoardState(t, url, "", "/").Text, "parcel") {
			if time.Now().After(deadline) {
				t.Fatal("a board never showed the message")
			}
			time.Sleep(20 * time.Millisecond) // The board looks at the engine a few times a second.
		}
	}
}

func TestABoardOpensOnTheShellsVhost(t *testing.T) {
	shelltest.InFolder(t, "s.stomp", "echo done")
	u := startTyping(t, "run", "--step", "s.stomp")
	url := strings.TrimSuffix(u.enter("vhost declare demo\nvhost use demo\nwatch --web\n", "http://"), "/")
	shelltest.BoardState(t, url, "", "").Want(t, 200, `"vhost":"demo"`)
	shelltest.BoardState(t, url, "", "/").Want(t, 200, `"vhost":"/"`)
}
