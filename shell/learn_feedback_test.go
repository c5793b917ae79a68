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

func TestTheFirstStepOfTheSolutionIsNoMistake(t *testing.T) {
	inFolder(t, "l.lesson", "# Two steps\n# Leave two in q.\ntask\nsend q x\nsend q y\ncheck\n# q should hold two.\nexpect queue q ready=2\nend")
	stompsh("send  q x\n", "learn", "l.lesson").want(t, 0, "(still to do: q should hold two.)").lacks(t, "not yet")
	stompsh("send p x\n", "learn", "l.lesson").want(t, 0, "✗ not yet: q should hold two.")
}

func TestCheckFindsAnAskWithoutAQuestion(t *testing.T) {
	inFolder(t, "l.lesson", "# A quiz\nask yes\n")
	stompsh("", "learn", "--check", "l.lesson").want(t, 1, "l.lesson:2", "ask has no question")
}

func TestAgainForgetsTheEarlierTry(t *testing.T) {
	inFolder(t, "l.lesson", twoPartTask)
	stompsh("queue declare q\nagain\nqueue declare other\n", "learn", "l.lesson").
		want(t, 0, "✗ not yet: q should exist.\n  wanted: queue q exists")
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
		stompsh(toLastTask+steps+"next\n", "learn", "acks").
			want(t, 0, "not yet: Both jobs should be finished with ack", "got:    "+wantAcked+" acknowledged").
			lacks(t, "✓ finished")
	}
	for _, steps := range []string{
		"ack\nack\n",
		"ack\nagain\nnack\nack\nack\n",
		"unsubscribe me\nsubscribe jobs --ack client\nack 6\n",
	} {
		stompsh(toLastTask+steps, "learn", "acks").want(t, 0, "✓ finished: Acks")
	}
}

func TestAckedBelongsInACheck(t *testing.T) {
	inFolder(t, "l.lesson", "# T\nacked 1")
	stompsh("", "learn", "--check", "l.lesson").want(t, 1, "acked belongs in a task, after check")
}

func TestNotKnowingIsNoAnswer(t *testing.T) {
	inFolder(t, "l.lesson", "# T\n# Yes or no?\nask no")
	for _, line := range []string{"no idea", "I don't know.", "?"} {
		stompsh(line+"\n", "learn", "l.lesson").want(t, 0, "have a guess").lacks(t, "✓", "✗")
	}
	stompsh("no idea\nno, the broker does not know\n", "learn", "l.lesson").want(t, 0, "✓ right")
}

func TestAdviceNamesATeachersOwnCourse(t *testing.T) {
	newLearner(t)
	inFolder(t, "1-two.lesson", twoPartTask)
	stompsh("next\nnext\n", "learn", ".").want(t, 0, "to try again: stompsh learn . two)")
	stompsh("", "learn", ".", "5").want(t, 2, "stompsh learn . lists the lessons")
}

// The last task's solution unsubscribes cat, so a worker of another name has to be swapped for it.
func TestTheThirdWorkerKeepsTheNameThatWasAskedFor(t *testing.T) {
	newLearner(t)
	stompsh(toThirdWorker+"subscribe jobs --id cat\n\n2\n\n\n", "learn", "workers").
		want(t, 0, "with the id cat", "It is night.").
		lacks(t, "swapped")
}

func TestAQuestionOfYesOrNoWaitsForOne(t *testing.T) {
	inFolder(t, "l.lesson", "# T\n# Is it waiting?\nask no")
	stompsh("it is not waiting\nno\n", "learn", "l.lesson").want(t, 0, "(the answer is yes or no)", "✓ right")
	stompsh("yes it is\n", "learn", "l.lesson").want(t, 0, "✗ no, the answer is no")
}

func TestASubscriberThatTakesTheRequestIsPointedOut(t *testing.T) {
	newLearner(t)
	stompsh("\nnext\nnext\n\n\nno\n\nsubscribe ping\nreply ping pong\n", "learn", "requests").
		want(t, 0, "If you have subscribed to ping, that takes the request: type again.")
}

func TestTheMessagesThatAreCountedHaveNoNumbersForNames(t *testing.T) {
	newLearner(t)
	stompsh("\n2\n", "learn", "durability").
		want(t, 0, "the answer is 1", "The pear is not persistent", "/queue/safe  apple")
}
