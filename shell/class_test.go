package shell

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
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
	boardState(t, args[3], "bob:chalk", "ann").want(t, 200, `"vhost":"bob"`, `"class":null`).lacks(t, "anns")
	boardState(t, args[3], "bob:cheese", "bob").want(t, 401)
	stompsh("\n\n2\n", "learn", "1", "--class", "http://127.0.0.1:1", "--name", "ann").want(t, 0, "the lesson works", "right")
	stompsh("listen --class --amqp 0 --quiet\nconnect ann ${listen.amqp}\n@ann CONNECT login:ann passcode:chalk\nclass", "-b", "embedded").want(t, 0, "STUDENT")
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
