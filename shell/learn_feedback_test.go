package shell

import "testing"

// toThirdWorker is what a learner types to reach the first task of the lesson workers.
const toThirdWorker = "\n2\n\n"

func TestPreparingForATaskIsNoMistake(t *testing.T) {
	newLearner(t)
	const preparing = "connect w\nuse w\nset a b\ntrace on\ntrace off\npeek jobs\nexpect queue jobs\n"
	stompsh(toThirdWorker+preparing+"subscribe jobs\n", "learn", "workers").
		want(t, 0, "connected w", "✓ that does it").
		lacks(t, "not yet", "still to do")
	for _, line := range []string{"subscribe job\n", "next\n"} {
		stompsh(toThirdWorker+preparing+line, "learn", "workers").
			want(t, 0, "✗ not yet: jobs should have three consumers.\n  wanted: queue jobs has consumers=3")
	}
}

const twoPartTask = `# Two parts
# Leave a message in q.
task
send q x
check
# q should exist.
expect queue q
# q should hold one.
expect queue q ready=1
end`

func TestWhatIsStillToDoHasItsOwnLine(t *testing.T) {
	inFolder(t, "l.lesson", twoPartTask)
	stompsh("queue declare q\n", "learn", "l.lesson").
		want(t, 0, "(still to do: q should hold one.)\n(type next for details)\n")
}

func TestAgainForgetsTheEarlierTry(t *testing.T) {
	inFolder(t, "l.lesson", twoPartTask)
	stompsh("queue declare q\nagain\nqueue declare other\n", "learn", "l.lesson").
		want(t, 0, "✗ not yet: q should exist.\n  wanted: queue q exists")
}
