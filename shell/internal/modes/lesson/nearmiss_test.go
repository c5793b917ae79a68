package lesson_test

import (
	"path/filepath"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func checkLesson(t *testing.T, text string) shelltest.Result {
	t.Helper()
	shelltest.InFolder(t, "l.lesson", "# Title\n"+text)
	return shelltest.Run("", "learn", "--check", "--strict", "l.lesson")
}

func TestEachKindOfNearMissFindsALaxCheck(t *testing.T) {
	const bindQ = "queue declare q\ntask\nbind amq.topic q a.#\ncheck\nexpect route amq.topic a.b q\nend"
	for _, c := range []struct{ lesson, miss string }{
		{"task\nqueue declare p\nqueue declare q\ncheck\nexpect queue q\nend", "queue declare q\n"},
		{bindQ, "bind amq.topic q #\n"},
		{bindQ, "bind amq.topic q a.*\n"},
		{"queue declare q\ntask\nbind amq.direct q a\ncheck\nexpect route amq.direct a q\nend", "bind amq.direct q other; bind amq.direct q a"},
		{"queue declare q\ntask\nbind amq.match q x-match=all a=b c=d\ncheck\nexpect route amq.match '' q -H a:b -H c:d\nend", "bind amq.match q x-match=any"},
		{"# Use the id cat.\ntask\nsubscribe q --id cat\ncheck\nexpect queue q consumers=1\nend", "subscribe q --id other"},
		{"task\nqueue declare q --transient\ncheck\nexpect queue q\nend", "queue declare q\n"},
		{"task\nqueue declare q x-max-length=4\ncheck\nexpect queue q\nsend q x --count 4\nexpect queue q ready=4\nend", "queue declare q x-max-length=8"},
		{"task\nsend q x -H persistent:true\ncheck\nexpect queue q ready=1\nend", "send q x -H persistent:false"},
		{"task\nsubscribe /topic/a.* --id s\ncheck\nsend /topic/a.b x\nexpect message s\nend", "subscribe /topic/# --id s"},
		{"# Call it eu.\ntask\nqueue declare eu\nbind amq.topic eu a\ncheck\nroutes amq.topic\nend", "queue declare other; bind amq.topic other a"},
	} {
		checkLesson(t, "echo start\n"+c.lesson).Want(t, 1, "lets a near miss pass", "passes: "+c.miss)
	}
}

func TestANearMissIsAFaultOnceTheAuthorHasSaidWhatIsRight(t *testing.T) {
	const lax = "# T\ntask\nqueue declare q --transient\ncheck\nexpect queue q\nend\n"
	shelltest.InFolder(t, "open.lesson", lax, "exact.lesson", lax+"wrong\nqueue declare p\nend")
	shelltest.Run("", "learn", "--check", "open.lesson").Want(t, 0, "warning: line 2: a near miss passes: queue declare q")
	shelltest.Run("", "learn", "--check", "exact.lesson").Want(t, 1, "passes: queue declare q")
}

func TestEquivalentAnswersAreNoNearMisses(t *testing.T) {
	for _, lesson := range []string{
		"task\nsubscribe q --id any\ncheck\nexpect queue q consumers=1\nend",
		"task\nqueue declare q\nsend q x --mandatory\ncheck\nexpect queue q ready=1\nend",
		"queue declare q\ntask\nbind amq.fanout q key\ncheck\nexpect route amq.fanout key q\nend",
		"task\nqueue declare q x-queue-type=classic\ncheck\nexpect queue q\nend\nright\nqueue declare q\nend",
		"task\nqueue declare q --transient\ncheck\nexpect queue q\nend\nright\nqueue declare q\nend",
	} {
		checkLesson(t, lesson).Want(t, 0, "1 passed")
	}
}

func TestAnAuthorsOwnAnswersAreTried(t *testing.T) {
	const task = "task\nsend q x\ncheck\nexpect queue q ready=1\nend\n"
	checkLesson(t, task+"wrong\nsend q y\nend").Want(t, 1, "l.lesson:7: error: this wrong answer passes")
	checkLesson(t, task+"right\nsend p x\nend").Want(t, 1, "l.lesson:7: error: this right answer does not pass")
	checkLesson(t, task+"echo x\nwrong\nsend p x\nend").Want(t, 2, "wrong belongs straight after the end of a task")
	checkLesson(t, "routes amq.topic").Want(t, 1, "routes belongs in a task, after check")
	checkLesson(t, "task\nsend q x\ncheck\nroutes nowhere\nend").Want(t, 1, "no exchange 'nowhere'")

	checkLesson(t, task+"# A note to self.\nwrong\nsend p x\nend\n# Goodbye.").Want(t, 0)
	shelltest.Run("send q x\n\n", "learn", "l.lesson").Want(t, 0, "Goodbye.").Lacks(t, "note to self", "send p")
}

func TestANearMissWritesNoFileOfItsOwn(t *testing.T) {
	checkLesson(t, "task\nsubscribe q --record kept.jsonl\ncheck\nexpect queue q consumers=1\nend")
	if files, _ := filepath.Glob("other*"); files != nil {
		t.Errorf("the check has written %v", files)
	}
}
