package shell

import (
	"testing"
)

func TestAClassSharesOneBroker(t *testing.T) {
	t.Setenv("STOMPSH_PASSWORD", "chalk")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	args := apiOf(t, "--class --quiet")
	as := func(login string) string { return withLogin(args[1], login) }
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
	steps := "queue declare hello --transient\nbind amq.topic hello a --allow-diversion\nsend /topic/a arrives\nsend /topic/b lost"
	stompsh(steps, "-b", withLogin(w.url, "ann:chalk")).want(t, 0)
	w.stop().want(t, 0, `"code":"unrouted"`, `"subject":"ann`).lacks(t, "refused-by-4.3")
}

// openClass starts a class, and returns the address that its students report to.
func openClass(t *testing.T) string {
	t.Helper()
	t.Setenv("STOMPSH_PASSWORD", "chalk")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	return apiOf(t, "--class --quiet")[3]
}

func TestTheSameWrongPredictionIsCountedTogether(t *testing.T) {
	url := openClass(t)
	for name, answer := range map[string]string{"ann": "disk, pager", "bob": "pager disk", "cy": "both"} {
		stompsh("disk pager\n\n"+answer+"\n", "learn", "direct", "--class", url, "--name", name).want(t, 0)
	}
	boardState(t, url, "guest:guest", "ann").want(t, 200, `"answer":"disk, pager","students":3`)
}

func TestAFailureIsShownOnlyWhileItLasts(t *testing.T) {
	url := openClass(t)
	inFolder(t, "l.lesson", twoPartTask)
	stompsh("queue declare q\nsend q x\n", "learn", "l.lesson", "--class", url, "--name", "ann").want(t, 0)
	boardState(t, url, "guest:guest", "ann").want(t, 200, `"last_failure":""`)
	stompsh("queue declare q\n", "learn", "l.lesson", "--class", url, "--name", "ann").want(t, 0)
	boardState(t, url, "guest:guest", "ann").want(t, 200, `"last_failure":"q should hold one."`)
}
