package lesson_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"

	"github.com/mattn/go-runewidth"
)

func newLearner(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AppData", t.TempDir())
	t.Setenv("STOMPSH_BROKER", "amqp://127.0.0.1:1")
}

// A learner who types only next sees every screen.
func TestTheCourseFitsASmallScreen(t *testing.T) {
	newLearner(t)
	text := shelltest.Run(strings.Repeat("next\n", 500), "learn", "1").Want(t, 0, "That is the course").Text
	for screen := range strings.SplitSeq(strings.ReplaceAll(text, "answer> ", "(Enter "), "(Enter ") {
		// A task's screen ends where the learner would type.
		screen, _, _ = strings.Cut(screen, "(Your turn")
		screen, _, _ = strings.Cut(screen, "(Ctrl-D")
		if strings.Count(screen, "\n") > 23 || strings.Contains(screen, "error:") {
			t.Errorf("this is too long, or broken:\n%s", screen)
		}
	}
	for line := range strings.Lines(text) {
		if !strings.Contains(line, "> ") && runewidth.StringWidth(line) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
	shelltest.Run("", "learn").Want(t, 0, "Next: stompsh learn 1")
}

func TestALessonMeetsMistakesWithReasons(t *testing.T) {
	newLearner(t)
	shelltest.Run("pagr\ngraph\ndisk pager\n\npager\ndisk\n\n\nhint\nbind logs pager warning\nsolution\nagain\nbind logs disk warning\n", "learn", "direct").Want(t, 0,
		"did you mean pager?", "✓ right", "✗ no, the answer is none", `the key is "Error", not "error"`, "The form is: bind",
		"the key warning should not reach pager.", "  bind logs disk warning", "✓ finished: Direct exchanges")
	shelltest.Run("", "learn", "-o", "json").Want(t, 0, `"name":"direct","title":"Direct exchanges","done":true`, `"title":"Headers exchanges","done":false`)
}

func TestAnyRightAnswerPassesAndChecksLeaveNoTrace(t *testing.T) {
	newLearner(t)
	shelltest.Run("\nunsubscribe email\nsubscribe /exchange/signups --id email\nqueues\n", "learn", "14").Want(t, 0, "✓ that does it")
	shelltest.Run("\n\nnext\nqueues\nlisten\nconnect far amqp://127.0.0.1:1\n", "learn", "15").
		Want(t, 0, "routes it to no queue", "jobs    classic  0      0        1", "a lesson keeps to its own engine").Lacks(t, "cannot reach", "listening")
}

func TestATeachersOwnLesson(t *testing.T) {
	newLearner(t)
	file := filepath.Join(t.TempDir(), "own.lesson")
	const task = "# Title\r\ntask\r\n  %s\r\ncheck\r\n  expect queue q\r\nend\r\n# Goodbye"
	shelltest.Write(t, file, "\ufeff"+fmt.Sprintf(task, "queue declare q"))
	shelltest.Run("send q x\n\n", "learn", file).Want(t, 0, "━━ Title", "✓ that does it", "┃ Goodbye")
	for text, why := range map[string]string{
		fmt.Sprintf(task, "queue declare other"):                     "does not pass its check",
		"# T\nqueue declare q\n" + fmt.Sprintf(task, "echo nothing"): "passes before anything",
		"# T\npredict nowhere key":                                   "no exchange 'nowhere'",
	} {
		shelltest.Write(t, file, text)
		shelltest.Run("", "learn", "--check", file).Want(t, 1, why)
	}
	for text, why := range map[string]string{
		"echo x": "must start with its title", "# T\ntask\necho x": ":2: error: this block has no check", "# T\nend": "none is open", "# T\ntask\ncheck\nend": "needs a solution",
	} {
		shelltest.Write(t, file, text)
		shelltest.Run("", "learn", file).Want(t, 2, why)
	}
	shelltest.Run("", "learn", "topcs").Want(t, 2, "did you mean topics?")
}

func TestExperimentsCannotSpoilALesson(t *testing.T) {
	newLearner(t)
	shelltest.Run("subscribe jobs\n\n\nqeueus\n2 jobs\n\n\nhint please\nhelp\nsubscribe jobs --ack client --prefetch 1\n", "learn", "acks").
		Want(t, 0, "experiments are undone", "the answer is a number", "✓ right", "You need both", "Start the task afresh", "✓ that does it")
	shelltest.Run("\n1\n\n\nsubscribe safe\nexchange delete orders\nexchange declare orders fanout\nbind orders safe\n\nsend /exchange/orders a -H persistent:true\n", "learn", "durability").
		Want(t, 0, "swapped for the lesson's own", "✓ finished")
	shelltest.Run("\n2\n\nconnect w\nuse w\nsubscribe jobs --id cat\n\n2\n\n\nnext\nnext\n", "learn", "workers").Want(t, 0, "unsubscribed bob")
	const toArchive = "\nnext\n\n\nnext\n\n\n"
	shelltest.Run(toArchive+"subscribe archive\nbind news archive\n", "learn", "broadcast").Want(t, 0, "✓ that does it")
	shelltest.Run(toArchive+"queue declare archive x-message-ttl=0\nbind news archive\nnext\n", "learn", "broadcast").
		Want(t, 0, "type next for details", "reason=expired").
		Lacks(t, "that does it")
}

func TestATeachersOwnCourse(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	shelltest.InFolder(t, "10-last.lesson", "# Last\n# Say two.\nask 2", "9-first.lesson", "# First\necho one")
	folder, _ := os.Getwd()
	text := shelltest.Run("", "learn", folder).Want(t, 0, "finished: First").Text
	if strings.Index(text, "first") > strings.Index(text, "last") {
		t.Errorf("9 should come before 10:\n%s", text)
	}
	shelltest.Run("2\n", "learn", folder).Want(t, 0, "finished: Last").Lacks(t, "finished: First")
	shelltest.Run("", "learn", folder).Want(t, 0, "All done")
	shelltest.Run("", "learn").Want(t, 0, "Next: stompsh learn 1")
}

func TestGoingBack(t *testing.T) {
	shelltest.InFolder(t, "s.stomp", "send q a\nsend q b\nexpect queue q ready=2", "l.lesson", "# Back\n# One.\nsend q a\n# Two.\nsend q b\n# Three.\nexpect queue q ready=2\nqueues")
	shelltest.Run("\n\nback\nexpect queue q ready=1\ncontinue\n", "run", "--step", "s.stomp").Want(t, 0, "q has ready=1", "q has ready=2")
	text := shelltest.Run("\nback\nexpect queue q ready=1\n\n\n", "learn", "l.lesson").Want(t, 0, "q has ready=1", "finished").Text
	if strings.Count(text, "One.") != 2 {
		t.Errorf("the first part should have been shown again:\n%s", text)
	}
}

func TestGoingBackOverASkippedTask(t *testing.T) {
	shelltest.InFolder(t, "l.lesson", "# Again\n# Send.\ntask\nsend q a\ncheck\nexpect queue q ready=1\nend\n# Say two.\nask 2")
	shelltest.Run("next\nnext\n\nback\nsend q a\n\n2\n", "learn", "l.lesson").Want(t, 0, "skipped: back", "finished: Again")
}

func TestAnswersInALearnersOwnWords(t *testing.T) {
	shelltest.InFolder(t, "first.lesson", "# T\n# Q\nask first", "drop.lesson", "# T\n# Q\nask drop",
		"two.lesson", "# T\nsetup\nsubscribe /topic/a\nsubscribe /topic/*\nend\npredict amq.topic a")
	const right, wrong = "✓ right", "✗ no,"
	for _, c := range []struct{ lesson, answer, want string }{
		{"first", "the first one, not the third", right},
		{"first", "not the first", wrong},
		{"first", "first or third", wrong},
		{"drop", "it drops it", right},
		{"drop", "it doesn't drop it", wrong},
		{"two", "both", right},
		{"two", "all of them", right},
	} {
		shelltest.Run(c.answer+"\n", "learn", c.lesson+".lesson").Want(t, 0, c.want)
	}
}
