package shell

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

func boardState(t *testing.T, api, login, vhost string) result {
	t.Helper()
	response, err := http.Get(strings.Replace(api, "//", "//"+login+"@", 1) + "/board/state?vhost=" + vhost)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return result{response.StatusCode, string(text)}
}

func TestAClassSharesOneBroker(t *testing.T) {
	t.Setenv("STOMPSH_PASSWORD", "chalk")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	args := apiOf(t, "--class --quiet")
	as := func(login string) string { return strings.Replace(args[1], "//", "//"+login+"@", 1) }
	stompsh("send hello from-ann\nqueue declare anns", "-b", as("ann:chalk")).want(t, 0)
	stompsh("subscribe /queue/hello\nexpect none", "-b", as("bob:chalk")).want(t, 0)
	stompsh("send q x", "-b", as("bob:chalk")+"/ann").want(t, 3, "refused")
	stompsh("send q x", "-b", as("eve:cheese")).want(t, 3, "refused")

	stompsh("\n\nhint\nseven\n", "learn", "1", "--class", args[3], "--name", "ann").want(t, 0).lacks(t, "teacher")
	boardState(t, args[3], "guest:guest", "ann").want(t, 200, `"anns"`, `"lesson":"Frames and a first queue"`, `"hints":1`, `"answer":"seven"`)
	stompsh("\n\n7 amqp://u:hunter2@h\n", "learn", "1", "--class", args[3], "--name", "bob").want(t, 0, "no, the answer")
	boardState(t, args[3], "guest:guest", "bob").want(t, 200, "7 amqp://u:").lacks(t, "hunter2")
	boardState(t, args[3], "bob:chalk", "ann").want(t, 200, `"vhost":"bob"`, `"class":null`).lacks(t, "anns")
	boardState(t, args[3], "bob:cheese", "bob").want(t, 401)
	stompsh("\n\n2\n", "learn", "1", "--class", "http://127.0.0.1:1", "--name", "ann").want(t, 0, "the lesson works", "right")
	stompsh("listen --class --amqp 0 --quiet\nconnect ann ${listen.amqp}\n@ann CONNECT login:ann passcode:chalk\nclass", "-b", "embedded").want(t, 0, "STUDENT")
}

func TestFindingsInAClassNameTheStudent(t *testing.T) {
	t.Setenv("STOMPSH_PASSWORD", "chalk")
	w := startWatcher(t, "serve", "--amqp", "0", "--class", "--quiet")
	steps := "queue declare hello --transient\nbind amq.topic hello a\nsend /topic/a arrives\nsend /topic/b lost"
	stompsh(steps, "-b", withLogin(w.url, "ann:chalk")).want(t, 0)
	w.stop().want(t, 0, `"code":"unrouted"`, `"subject":"ann`).lacks(t, "refused-by-4.3")
}

func TestTwoBoardsShowTheSameMessages(t *testing.T) {
	inFolder(t, "s.stomp", "echo done")
	u := startTyping(t, "run", "--step", "s.stomp")
	first := strings.TrimSuffix(u.enter("watch --web\n", "http://"), "/")
	second := strings.TrimSuffix(u.enter("watch --web\n", "http://"), "/")
	boardState(t, second, "", "/").want(t, 200)
	u.enter("send q parcel\n", "routed")
	for _, url := range []string{first, second} {
		for !strings.Contains(boardState(t, url, "", "/").text, "parcel") {
			time.Sleep(20 * time.Millisecond) // The board looks at the engine a few times a second.
		}
	}
}

func TestAFailureThatIsUndoneDoesNotCount(t *testing.T) {
	inFolder(t, "s.stomp", "expect queue q ready=1\necho done")
	stompsh("\nback\nsend q a\ncontinue\n", "run", "--step", "s.stomp").want(t, 0, "done")
	stompsh("\n\n", "run", "--step", "s.stomp").want(t, 1, "done")
}

func TestATeachersOwnCourse(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	inFolder(t, "10-last.lesson", "# Last\n# Say two.\nask 2", "9-first.lesson", "# First\necho one")
	folder, _ := os.Getwd()
	text := stompsh("", "learn", folder).want(t, 0, "finished: First").text
	if strings.Index(text, "first") > strings.Index(text, "last") {
		t.Errorf("9 should come before 10:\n%s", text)
	}
	stompsh("2\n", "learn", folder).want(t, 0, "finished: Last").lacks(t, "finished: First")
	stompsh("", "learn", folder).want(t, 0, "All done")
	stompsh("", "learn").want(t, 0, "Next: stompsh learn 1")
}

func TestGoingBack(t *testing.T) {
	inFolder(t, "s.stomp", "send q a\nsend q b\nexpect queue q ready=2", "l.lesson", "# Back\n# One.\nsend q a\n# Two.\nsend q b\n# Three.\nexpect queue q ready=2\nqueues")
	stompsh("\n\nback\nexpect queue q ready=1\ncontinue\n", "run", "--step", "s.stomp").want(t, 0, "q has ready=1", "q has ready=2")
	if text := stompsh("\nback\nexpect queue q ready=1\n\n\n", "learn", "l.lesson").want(t, 0, "q has ready=1", "finished").text; strings.Count(text, "One.") != 2 {
		t.Errorf("the first part should have been shown again:\n%s", text)
	}
}

func TestGoingBackOverASkippedTask(t *testing.T) {
	inFolder(t, "l.lesson", "# Again\n# Send.\ntask\nsend q a\ncheck\nexpect queue q ready=1\nend\n# Say two.\nask 2")
	stompsh("next\nnext\n\nback\nsend q a\n\n2\n", "learn", "l.lesson").want(t, 0, "skipped: back", "finished: Again")
}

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
		Main(args, Process{Stdin: stdin, Stdout: stdout, Stderr: io.Discard})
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
	inFolder(t, "s.stomp", "queue declare kept\nqueue declare undone\necho done")
	u := startTyping(t, "run", "--step", "s.stomp")
	url := strings.TrimSuffix(u.enter("watch --web\n", "http://"), "/")
	u.enter("\n\n", "next: echo")
	boardState(t, url, "", "/").want(t, 200, "undone")
	u.enter("back\n", "next: queue declare undone")
	boardState(t, url, "", "/").want(t, 200, "kept").lacks(t, "undone")
}

func TestALessonsBoardShowsItsMessagesWithoutSecrets(t *testing.T) {
	inFolder(t, "l.lesson", "# T\n# One.\nsend q first -H passenger:ann -H from:amqp://u:hunter2@h\n# Two.\nsend q second\n# Three.\nqueues")
	u := startTyping(t, "learn", "--web", "l.lesson")
	url := strings.TrimSuffix(u.enter("", "http://"), "/")
	u.enter("", "Enter goes on")
	boardState(t, url, "", "/").want(t, 200, `"first"`, `"passenger":"ann"`).lacks(t, "hunter2")
	u.enter("\n", "Enter goes on")
	u.enter("back\n", "Enter goes on")
	boardState(t, url, "", "/").want(t, 200, `"first"`, `"lastMove":1,`).lacks(t, "second")
}

func TestAnswersInALearnersOwnWords(t *testing.T) {
	inFolder(t, "first.lesson", "# T\n# Q\nask first", "drop.lesson", "# T\n# Q\nask drop",
		"two.lesson", "# T\nsetup\nsubscribe /topic/a\nsubscribe /topic/*\nend\npredict amq.topic a")
	for _, c := range [][3]string{
		{"first", "the first one, not the third", "✓"}, {"first", "not the first", "✗"}, {"first", "first or third", "✗"},
		{"drop", "it drops it", "✓"}, {"drop", "it doesn't drop it", "✗"}, {"two", "both", "✓"}, {"two", "all of them", "✓"},
	} {
		stompsh(c[1]+"\n", "learn", c[0]+".lesson").want(t, 0, c[2]+map[string]string{"✓": " right", "✗": " no,"}[c[2]])
	}
}

func TestTheDemosRun(t *testing.T) { runEach(t, glob(t, "../scripts/demos/*.stomp")) }
