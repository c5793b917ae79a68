package shell

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"stompsh/shell/internal/help"

	"github.com/mattn/go-runewidth"
)

func newLearner(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AppData", t.TempDir())
	t.Setenv("STOMPSH_BROKER", "amqp://127.0.0.1:1")
}

func TestEachTaskFailsUntilItsSolution(t *testing.T) {
	stompsh("", "learn", "--check").want(t, 0, "18 passed, 0 failed")
}

// A learner who types only next sees every screen.
func TestTheCourseFitsASmallScreen(t *testing.T) {
	newLearner(t)
	text := stompsh(strings.Repeat("next\n", 500), "learn", "1").want(t, 0, "That is the course").text
	for screen := range strings.SplitSeq(strings.ReplaceAll(text, "answer> ", "(Enter "), "(Enter ") {
		// A task's screen ends where the learner would type.
		screen, _, _ = strings.Cut(screen, "(Your turn")
		if screen, _, _ = strings.Cut(screen, "(Ctrl-D"); strings.Count(screen, "\n") > 23 || strings.Contains(screen, "error:") {
			t.Errorf("this is too long, or broken:\n%s", screen)
		}
	}
	for line := range strings.Lines(text) {
		if !strings.Contains(line, "> ") && runewidth.StringWidth(line) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
	stompsh("", "learn").want(t, 0, "Next: stompsh learn 1")
}

func TestALessonMeetsMistakesWithReasons(t *testing.T) {
	newLearner(t)
	stompsh("pagr\ngraph\ndisk pager\n\npager\n\n\nhint\nbind logs pager warning\nsolution\nagain\nbind logs disk warning\n", "learn", "direct").want(t, 0,
		"did you mean pager?", "✓ right", "✗ no, the answer is none", `the key is "Error", not "error"`, "The form is: bind",
		"got:    a route to pager", "  bind logs disk warning", "✓ finished: Direct exchanges")
	stompsh("", "learn", "-o", "json").want(t, 0, `"name":"direct","title":"Direct exchanges","done":true`, `"title":"Headers exchanges","done":false`)
}

func TestAnyRightAnswerPassesAndChecksLeaveNoTrace(t *testing.T) {
	newLearner(t)
	stompsh("\nunsubscribe email\nsubscribe /exchange/signups --id email\nqueues\n", "learn", "14").want(t, 0, "✓ that does it")
	stompsh("\n\nnext\nqueues\nlisten\nconnect far amqp://127.0.0.1:1\n", "learn", "15").
		want(t, 0, "routes it to no queue", "jobs    classic  0      0        1", "a lesson keeps to its own engine").lacks(t, "cannot reach", "listening")
}

func TestATeachersOwnLesson(t *testing.T) {
	newLearner(t)
	file := filepath.Join(t.TempDir(), "own.lesson")
	const task = "# Title\r\ntask\r\n  %s\r\ncheck\r\n  expect queue q\r\nend\r\n# Goodbye"
	write(t, file, "\ufeff"+fmt.Sprintf(task, "queue declare q"))
	stompsh("send q x\n\n", "learn", file).want(t, 0, "━━ Title", "✓ that does it", "┃ Goodbye")
	for text, why := range map[string]string{
		fmt.Sprintf(task, "queue declare other"):                     "does not pass its check",
		"# T\nqueue declare q\n" + fmt.Sprintf(task, "echo nothing"): "passes before anything",
		"# T\npredict nowhere key":                                   "no exchange 'nowhere'",
	} {
		write(t, file, text)
		stompsh("", "learn", "--check", file).want(t, 1, why)
	}
	for text, why := range map[string]string{
		"echo x": "must start with its title", "# T\ntask\necho x": ":2: error: this block has no check", "# T\nend": "none is open", "# T\ntask\ncheck\nend": "needs a solution",
	} {
		write(t, file, text)
		stompsh("", "learn", file).want(t, 2, why)
	}
	stompsh("", "learn", "topcs").want(t, 2, "did you mean topics?")
}

func TestStepping(t *testing.T) {
	file := filepath.Join(t.TempDir(), "demo.stomp")
	write(t, file, "# First this.\nsend /exchange/none x\nexpect error 404\nsend q skipped\nexpect queue q ready=1\necho last\n# The end.")
	stompsh("\nsend q typed\n\nskip\ncontinue\n", "run", "--step", file).
		want(t, 0, "┃ First this.\n(next: send /exchange/none x)", "ok: refused with 404", "ok: queue q has ready=1", "last\n┃ The end.")
	stompsh("continue\n\n", "run", "--step", file, "--max-body", "2").want(t, 3, "larger than", "(next: expect queue")
	stompsh("", "run", "--step", file).want(t, 0).lacks(t, "404")
}

func TestHelpTopicsFitAScreen(t *testing.T) {
	for _, topic := range append(help.Topics(), "") {
		page, _ := help.Page(table, topic)
		var example []string
		for line := range strings.Lines(page) {
			if words := strings.Fields(line); runewidth.StringWidth(line) > 80 {
				t.Errorf("help %s is too wide: %s", topic, line)
			} else if strings.HasPrefix(line, "  ") && line[2] != ' ' && table.StartsStep(words[0]) && words[0] == strings.ToLower(words[0]) {
				example = append(example, line)
			}
		}
		if stompsh(strings.Join(example, "")).want(t, 0); strings.Count(page, "\n") > 22 {
			t.Errorf("help %s is too long", topic)
		}
	}
}

func TestExperimentsCannotSpoilALesson(t *testing.T) {
	newLearner(t)
	stompsh("subscribe jobs\n\n\nqeueus\n2 jobs\n\n\nhint please\nhelp\nsubscribe jobs --ack client --prefetch 1\n", "learn", "acks").
		want(t, 0, "experiments are undone", "the answer is a number", "✓ right", "You need both", "Start the task afresh", "✓ that does it")
	stompsh("\n1\n\n\nsubscribe safe\nexchange delete orders\nexchange declare orders fanout\nbind orders safe\n\nsend /exchange/orders a -H persistent:true\n", "learn", "durability").
		want(t, 0, "swapped for the lesson's own", "✓ finished")
	stompsh("\n2\n\nconnect w\nuse w\nsubscribe jobs\n\n2\n\n\nnext\nnext\n", "learn", "workers").want(t, 0, "unsubscribed bob")
	const toArchive = "\nnext\n\n\nnext\n\n\n"
	stompsh(toArchive+"subscribe archive\nbind news archive\n", "learn", "broadcast").want(t, 0, "✓ that does it")
	stompsh(toArchive+"queue declare archive x-message-ttl=0\nbind news archive\nnext\n", "learn", "broadcast").want(t, 0, "Type next for details", "reason=expired").lacks(t, "that does it")
}
