package lesson_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestWhatOnlyLooksRightIsWrong(t *testing.T) {
	newLearner(t)
	const toRefunds = "next\nnext\nnext\nnext\nnext\nnext\n"
	shelltest.Run(toRefunds+"queue declare refunds\nbind shop refunds orders.#\nbind shop refunds #.refunded\n", "learn", "5").
		Want(t, 0, "✗ not yet: the key orders should not reach refunds.").
		Lacks(t, "that does it")
	for _, patterns := range []string{"x.#.refunded", "*.refunded *.*.refunded *.*.*.refunded *.*.*.*.refunded"} {
		steps := toRefunds + "queue declare refunds\nbind shop refunds refunded\n"
		for pattern := range strings.FieldsSeq(patterns) {
			steps += "bind shop refunds " + pattern + "\n"
		}
		shelltest.Run(steps, "learn", "5").Want(t, 0, ".refunded should reach refunds.").Lacks(t, "that does it", "error")
	}
	shelltest.Run(toThirdWorker+"subscribe jobs --id dog\n", "learn", "2").
		Want(t, 0, "✗ not yet: The new worker should have the id cat.", "got:    ann, bob, dog").
		Lacks(t, "that does it")
}

func TestARightFirstStepInOtherWordsGetsNoVerdict(t *testing.T) {
	newLearner(t)
	const toLastTask = "\n\n2\n\n\nsubscribe jobs --id me --ack client --prefetch 1\n\n"
	shelltest.Run(toLastTask+"ack 4\nack\n", "learn", "7").Want(t, 0, "✓ finished").Lacks(t, "not yet")
	for _, steps := range []string{
		"queue declare mail\nbind signups mail\nunsubscribe email\nsubscribe mail --id email\n",
		"unsubscribe email\nunsubscribe sms\nqueue delete notify\nsubscribe /exchange/signups --id email\nsubscribe /exchange/signups --id sms\n",
	} {
		shelltest.Run("\n"+steps, "learn", "14").Want(t, 0, "✓ finished").Lacks(t, "not yet")
	}
}

func TestAckedCountsOnlyAcksOfItsQueue(t *testing.T) {
	shelltest.InFolder(t, "l.lesson", "# T\nsetup\nsend q x --count 2\nend\ntask\nsubscribe q --ack client\nack 2\ncheck\nacked 2 q\nend")
	const hold = "subscribe q --ack client-individual\n"
	for steps, passes := range map[string]bool{
		"queue purge q\n":                                          false,
		"subscribe q --ack auto\n":                                 false,
		hold + "nack --no-requeue\nnack --no-requeue\n":            false,
		hold + "begin\nack 1\nack 2\nabort\n":                      false,
		"send p x --count 2\nsubscribe p --ack client\nack\nack\n": false,
		hold + "begin\nack 1\nack 2\ncommit\n":                     true,
		hold + "ack 1 2\n":                                         true,
		"subscribe q --ack client\nack 2\n":                        true,
	} {
		screen := shelltest.Run(steps, "learn", "l.lesson").Want(t, 0).Text
		if strings.Contains(screen, "that does it") != passes || strings.Contains(screen, "error") {
			t.Errorf("after %q:\n%s", steps, screen)
		}
	}
}

func TestAWrongAnswerGetsAReasonAndASecondTry(t *testing.T) {
	shelltest.InFolder(t,
		"predict.lesson", "# T\nsetup\nqueue declare one\nqueue declare any\nbind amq.topic one a.*\nbind amq.topic any a.#\nend\npredict amq.topic a",
		"hint.lesson", "# T\n# How many?\nask 2 --why 'It is 2.' --hint 'Count again.'",
		"why.lesson", "# T\n# How many?\nask 2 --why 'They take turns.'",
		"telling.lesson", "# T\n# How many?\nask 2 --why 'It is not 3, but 2.'")
	for _, c := range []struct{ lesson, wrong, reason, right string }{
		{"predict", "one", "one does not get it: for a.* at amq.topic, the key has 1 word", "any"},
		{"predict", "none", "a queue that you have not named", "any"},
		{"hint", "3", "Count again.", "2"},
		{"why", "3", "They take turns.", "2"},
		{"telling", "3", "You may look first", "2"},
	} {
		file := c.lesson + ".lesson"
		shelltest.Run(c.wrong+"\n", "learn", file).Want(t, 0, "✗ no, but try once more", c.reason).Lacks(t, "→ any", "is 2.", "but 2.", "answer is")
		shelltest.Run(c.wrong+"\n"+c.right+"\n", "learn", file).Want(t, 0, "✓ right")
		shelltest.Run(c.wrong+"\n"+c.wrong+"\n", "learn", file).Want(t, 0, "✗ no, the answer is "+c.right)
	}
}

func TestATaskIsToldFromAPause(t *testing.T) {
	shelltest.InFolder(t, "l.lesson", "# T\necho hello\n# Send.\ntask\nsend q x\ncheck\n# q should exist.\nexpect queue q\nend")
	shelltest.Run("send q x\n", "learn", "l.lesson").Want(t, 0, "[pause] main@embedded> ", "no task is open").Lacks(t, "[task]")
	shelltest.Run("queues\n\n\n", "learn", "l.lesson").
		Want(t, 0, "[task] main@embedded> ", "still to do: q should exist.").
		Lacks(t, "undone", "not yet")
	shelltest.Run("\nsend p x\nback\n", "learn", "l.lesson").Want(t, 0, "all that was done since then is undone")
}

func TestAnAuthorIsToldHowToFixAQueuesName(t *testing.T) {
	shelltest.InFolder(t, "l.lesson", "# T\n# Make a queue pager.\ntask\nqueue declare pager\nbind amq.topic pager #.error\ncheck\nroutes amq.topic\nend")
	shelltest.Run("", "learn", "--check", "l.lesson").Want(t, 1, "expect queue NAME").Lacks(t, "add: routes")
}

func TestWhatCannotBeComparedDoesNotPass(t *testing.T) {
	intricate := "bind amq.topic q #.a" + strings.Repeat(".*", 20) + "\n"
	const start, check = "# T\nsetup\nqueue declare q\nend\ntask\n", "check\nroutes amq.topic\nend"
	shelltest.InFolder(t, "plain.lesson", start+"bind amq.topic q #.a\n"+check, "intricate.lesson", start+intricate+check)
	shelltest.Run(intricate, "learn", "plain.lesson").Want(t, 0, "too intricate").Lacks(t, "that does it")
	shelltest.Run("", "learn", "--check", "intricate.lesson").Want(t, 1, "too intricate")
}

func TestAMessageTooManyGetsAVerdictThoughAnExpectationFailsFirst(t *testing.T) {
	newLearner(t)
	shelltest.Run("next\nnext\nqueue declare strays\nbind front strays #\n", "learn", "9").Want(t, 0, "✗ not yet: the key", "should not reach strays.")
}

func TestAPredictionIsReadAsItIsMeant(t *testing.T) {
	const setup = "# T\nsetup\nqueue declare p\nqueue declare q\nqueue declare r\nbind amq.topic p a.#\nbind amq.topic q a.*\nbind amq.topic r a.b\nend\n"
	for _, c := range []struct {
		key, typed string
		right      bool
	}{
		{"a.b", "all three", true},
		{"a.b", "all of p, q and r", true},
		{"a.b", "all apart from r", false},
		{"a.c", "both p and q", true},
		{"a", "only p", true},
		{"a", "none, p", false},
		{"b", "nobody", true},
		{"b", "both", false},
		{"b", "and", false},
	} {
		shelltest.InFolder(t, "l.lesson", setup+"predict amq.topic "+c.key)
		if screen := shelltest.Run(c.typed+"\n", "learn", "l.lesson").Want(t, 0).Text; strings.Contains(screen, "✓ right") != c.right {
			t.Errorf("after %q:\n%s", c.typed, screen)
		}
	}
}
