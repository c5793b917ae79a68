package lesson_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

// toThirdWorker is what a learner types to reach the first task of the lesson workers.
const toThirdWorker = "\n2\n\n"

func TestPreparingForATaskIsNoMistake(t *testing.T) {
	newLearner(t)
	const preparing = "connect w\nuse w\nset a b\ntrace on\ntrace off\npeek jobs\nexpect queue jobs\n"
	shelltest.Run(toThirdWorker+preparing+"subscribe jobs --id cat\n", "learn", "workers").
		Want(t, 0, "connected w", "✓ that does it").
		Lacks(t, "not yet", "still to do")
	for _, line := range []string{"subscribe job\n", "next\n"} {
		shelltest.Run(toThirdWorker+preparing+line, "learn", "workers").
			Want(t, 0, "✗ not yet: jobs should have three consumers.\n  wanted: queue jobs has consumers=3")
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
	shelltest.InFolder(t, "l.lesson", twoPartTask)
	shelltest.Run("queue declare q\n", "learn", "l.lesson").
		Want(t, 0, "(still to do: q should hold one.)\n(type next for details)\n")
}

func TestAgainForgetsTheEarlierTry(t *testing.T) {
	shelltest.InFolder(t, "l.lesson", twoPartTask)
	shelltest.Run("queue declare q\nagain\nsend other x\n", "learn", "l.lesson").
		Want(t, 0, "✗ not yet: q should exist.\n  wanted: queue q exists")
}

func TestJobsAreFinishedOnlyByAcks(t *testing.T) {
	const toLastTask = "\n\n2\n\n\nsubscribe jobs --id me --ack client --prefetch 1\n\n"
	for steps, wantAcked := range map[string]string{
		"unsubscribe me\nqueue purge jobs\nsubscribe jobs\n": "0",
		"unsubscribe me\nsubscribe jobs\n":                   "0",
		"nack --no-requeue\nnack --no-requeue\n":             "0",
		"queue purge jobs\nack\n":                            "1",
	} {
		newLearner(t)
		shelltest.Run(toLastTask+steps+"next\n", "learn", "acks").
			Want(t, 0, "not yet: Both jobs should be finished with ack", "got:    "+wantAcked+" acknowledged").
			Lacks(t, "✓ finished")
	}
	for _, steps := range []string{
		"ack\nack\n",
		"ack\nagain\nnack\nack\nack\n",
		"unsubscribe me\nsubscribe jobs --ack client\nack 6\n",
	} {
		shelltest.Run(toLastTask+steps, "learn", "acks").Want(t, 0, "✓ finished: Acks")
	}
}

func TestNotKnowingIsNoAnswer(t *testing.T) {
	shelltest.InFolder(t, "l.lesson", "# T\n# Yes or no?\nask no")
	for _, line := range []string{"no idea", "I don't know.", "?"} {
		shelltest.Run(line+"\n", "learn", "l.lesson").Want(t, 0, "have a guess").Lacks(t, "✓", "✗")
	}
	shelltest.Run("no idea\nno, the broker does not know\n", "learn", "l.lesson").Want(t, 0, "✓ right")
}

func TestAdviceNamesATeachersOwnCourse(t *testing.T) {
	newLearner(t)
	shelltest.InFolder(t, "1-two.lesson", twoPartTask)
	shelltest.Run("next\nnext\n", "learn", ".").Want(t, 0, "to try again: stompsh learn . two)")
	shelltest.Run("", "learn", ".", "5").Want(t, 2, "stompsh learn . lists the lessons")
}

// The last task's solution unsubscribes cat, so a worker of another name has to be swapped for it.
func TestTheThirdWorkerKeepsTheNameThatWasAskedFor(t *testing.T) {
	newLearner(t)
	shelltest.Run(toThirdWorker+"subscribe jobs --id cat\n\n2\n\n\n", "learn", "workers").
		Want(t, 0, "with the id cat", "It is night.").
		Lacks(t, "swapped")
}

func TestASubscriberThatTakesTheRequestIsPointedOut(t *testing.T) {
	newLearner(t)
	shelltest.Run("\nnext\nnext\n\n\nno\n\nsubscribe ping\nreply ping pong\n", "learn", "requests").
		Want(t, 0, "If you have subscribed to ping, that takes the request: type again.")
}

func TestTheMessagesThatAreCountedHaveNoNumbersForNames(t *testing.T) {
	newLearner(t)
	shelltest.Run("\n2\n3\n", "learn", "durability").
		Want(t, 0, "the answer is 1", "The pear is not persistent", "/queue/safe  apple")
}
