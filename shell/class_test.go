package shell

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"stompsh/shell/internal/board/class"
)

func TestAClassSharesOneBroker(t *testing.T) {
	t.Setenv("STOMPSH_PASSWORD", "chalk")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	args := apiOf(t, "--class --quiet")
	as := func(login string) string { return withLogin(args[1], login) }
	stompsh("send hello from-ann\nqueue declare anns", "-b", as("ann:chalk-tiger42")).want(t, 0)
	stompsh("subscribe /queue/hello\nexpect none", "-b", as("bob:chalk-otter7")).want(t, 0)
	stompsh("send q x", "-b", as("bob:chalk-otter7")+"/ann").want(t, 3, "refused")
	stompsh("send q x", "-b", as("eve:cheese")).want(t, 3, "refused")

	t.Setenv("STOMPSH_PASSWORD", "chalk-tiger42")
	stompsh("\n\nhint\nseven\n", "learn", "1", "--class", args[3], "--name", "ann").want(t, 0).lacks(t, "teacher does not")
	boardState(t, args[3], "guest:guest", "ann").want(t, 200, `"anns"`, `"lesson":"Frames and a first queue"`, `"hints":1`, `"answer":"seven"`)
	t.Setenv("STOMPSH_PASSWORD", "chalk-otter7")
	stompsh("\n\n7 amqp://u:hunter2@h\n", "learn", "1", "--class", args[3], "--name", "bob").want(t, 0, "no, the answer")
	boardState(t, args[3], "guest:guest", "bob").want(t, 200, "7 amqp://u:").lacks(t, "hunter2")
	boardState(t, args[3], "bob:chalk-otter7", "ann").want(t, 200, `"vhost":"bob"`, `"class":null`).lacks(t, "anns")
	boardState(t, args[3], "bob:cheese", "bob").want(t, 401)
	stompsh("\n\n2\n", "learn", "1", "--class", "http://127.0.0.1:1", "--name", "ann").want(t, 0, "the lesson works", "right")
	t.Setenv("STOMPSH_PASSWORD", "chalk")
	stompsh("listen --class --amqp 0 --quiet\nconnect ann ${listen.amqp}\n@ann CONNECT login:ann passcode:chalk-tiger42\nclass", "-b", "embedded").want(t, 0, "STUDENT")
}

func TestFindingsInAClassNameTheStudent(t *testing.T) {
	t.Setenv("STOMPSH_PASSWORD", "chalk")
	w := startWatcher(t, "serve", "--amqp", "0", "--class", "--quiet")
	steps := "queue declare hello --transient\nbind amq.topic hello a --allow-diversion\nsend /topic/a arrives\nsend /topic/b lost"
	stompsh(steps, "-b", withLogin(w.url, "ann:chalk-tiger42")).want(t, 0)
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

// classroom is a class that listens on every protocol.
type classroom struct {
	served
	http string
}

func startClass(t *testing.T, flags string) classroom {
	t.Helper()
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	c := classroom{served: served{Cmd: exec.Command("sh", "-c", "STOMPSH_PASSWORD=chalk "+serveAll+" --http 0 --class --quiet "+flags)}}
	const lines = "listening on %s\nlistening on %s\nlistening on %s\nlistening on %s\n"
	if _, err := fmt.Fscanf(startForTest(t, c.Cmd), lines, &c.stomp, &c.amqp, &c.ws, &c.http); err != nil {
		t.Fatal(err)
	}
	return c
}

// wantLogin checks that a login is let in, or refused, at every door.
func (c classroom) wantLogin(t *testing.T, login string, admitted bool) {
	t.Helper()
	exitStatus, httpStatus := 3, http.StatusUnauthorized
	if admitted {
		exitStatus, httpStatus = 0, http.StatusOK
	}
	for _, url := range []string{c.amqp, c.stomp, c.ws} {
		stompsh("send /topic/t x", "-b", withLogin(url, login)).want(t, exitStatus)
	}
	for _, path := range []string{"/api/queues", "/board/state", "/"} {
		response, err := http.Get(withLogin(c.http, login) + path)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != httpStatus {
			t.Fatalf("%s answered %s to %s", path, response.Status, login)
		}
	}
}

func (c classroom) learnAsAnn(t *testing.T, password string) result {
	t.Setenv("STOMPSH_PASSWORD", password)
	return stompsh("", "learn", "1", "--class", c.http, "--name", "ann").want(t, 0)
}

const unseen = "the teacher does not see your progress"

func TestOneStudentCannotLogInAsAnother(t *testing.T) {
	c := startClass(t, "")
	stompsh("send q x", "-b", withLogin(c.amqp, "ann:chalk")).want(t, 3)
	stompsh("send q x", "-b", withLogin(c.stomp, "ann:chalk")).want(t, 3, "characters of your own")
	for _, weak := range []string{"ann:chalk", "ann:chalk1", "annabel:chalk-annabel", "ann:cheese-tiger42"} {
		c.wantLogin(t, weak, false)
	}
	c.wantLogin(t, "ann:chalk-tiger42", true)
	c.wantLogin(t, "bob:chalk-otter7", true)
	for _, guess := range []string{"ann:chalk", "ann:chalk-otter7", "guest:chalk", "guest:chalk-otter7"} {
		c.wantLogin(t, guess, false)
	}
	c.learnAsAnn(t, "chalk").want(t, 0, unseen, "the name is taken")
	c.wantLogin(t, "ann:chalk-tiger42", true)
}

func TestAStudentComesBackOrIsLetBackIn(t *testing.T) {
	c := startClass(t, "")
	file := class.Login{URL: c.http, Name: "ann"}.File()
	first := c.learnAsAnn(t, "chalk").want(t, 0, file)
	password := strings.TrimSpace(read(t, file))
	first.lacks(t, unseen, password)
	if mode := modeOf(t, file); mode != 0o600 {
		t.Errorf("the password's file has mode %v", mode)
	}
	stompsh("send homework x", "-b", withLogin(c.amqp, "ann"), "--password-file", file).want(t, 0)
	c.learnAsAnn(t, "").lacks(t, unseen) // An empty password would be refused, if one were asked for.

	// At another address, the class password leads to the same one.
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	c.learnAsAnn(t, "chalk").lacks(t, unseen)
	c.wantLogin(t, "ann:"+password, true)

	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	c.learnAsAnn(t, "chalk").want(t, 0, unseen)
	stompsh("user set ann password=fresh-start", "-b", withLogin(c.amqp, "guest:guest"), "--api", c.http).want(t, 0)
	c.learnAsAnn(t, "fresh-start").lacks(t, unseen)
	c.wantLogin(t, "ann:"+password, false)
	stompsh("expect queue homework ready=1", "-b", withLogin(c.amqp, "ann:fresh-start")).want(t, 0)
}

func TestAStoredStudentWithTheClassPasswordKeepsTheirVhost(t *testing.T) {
	data := t.TempDir()
	const stored = "user set ann password=chalk tags=management\nuser set boss password=chalk tags=administrator\n" +
		"vhost declare ann\nvhost use ann\npermission set ann configure=.* write=.* read=.*\nsend /queue/homework x -H persistent:true"
	stompsh(stored, "--data", data).want(t, 0)
	c := startClass(t, "--data "+data)
	c.wantLogin(t, "ann:chalk", false)
	c.wantLogin(t, "boss:chalk-tiger42", false)
	stompsh("expect queue homework ready=1", "-b", withLogin(c.amqp, "ann:chalk-tiger42")).want(t, 0)
	killAndWait(c.Cmd)
	c = startClass(t, "--data "+data)
	c.wantLogin(t, "ann:chalk-otter7", false)
	c.wantLogin(t, "ann:chalk-tiger42", true)
}

func TestAnEarlierClassPasswordIsNoLogin(t *testing.T) {
	data := t.TempDir()
	const stored = "for name in ann bob cy\nuser set ${name} password=slate tags=management\nvhost declare ${name}\nvhost use ${name}\n" +
		"permission set ${name} configure=.* write=.* read=.*\nend"
	stompsh(stored, "--data", data).want(t, 0)
	c := startClass(t, "--data "+data)
	c.wantLogin(t, "ann:slate", false)
	stompsh("user set ann password=tiger42\nuser set bob password=otter7", "-b", withLogin(c.amqp, "guest:guest"), "--api", c.http).want(t, 0)
	c.wantLogin(t, "cy:slate", false)
	c.wantLogin(t, "ann:tiger42", true)
	killAndWait(c.Cmd)
	c = startClass(t, "--data "+data)
	c.wantLogin(t, "cy:slate", false)
	c.wantLogin(t, "bob:otter7", true)
	stompsh("user set cy password=otter7", "-b", withLogin(c.amqp, "guest:guest"), "--api", c.http).want(t, 0)
	c.wantLogin(t, "cy:otter7", false)
}
