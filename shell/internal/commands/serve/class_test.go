package serve_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"stompsh/shell/internal/board/class"
	"stompsh/shell/internal/shelltest"
)

// request is one that the board's page makes. Without a body it is a GET.
func request(t *testing.T, url, login, path, body string) shelltest.Result {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	r := shelltest.OrFatal(http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader(body)))(t)
	name, password, _ := strings.Cut(login, ":")
	r.SetBasicAuth(name, password)
	response, err := http.DefaultClient.Do(r)
	shelltest.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	return shelltest.Result{Status: response.StatusCode, Text: string(shelltest.OrFatal(io.ReadAll(response.Body))(t))}
}

func classAt(t *testing.T, url, login string) shelltest.Result {
	t.Helper()
	return request(t, url, login, "/board/class?students", "")
}

func TestAClassSharesOneBroker(t *testing.T) {
	t.Setenv("STOMPSH_PASSWORD", "chalk")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	args := shelltest.ServeWithAPI(t, "--class --quiet")
	as := func(login string) string { return shelltest.WithLogin(args[1], login) }
	shelltest.Run("send hello from-ann\nqueue declare anns", "-b", as("ann:chalk-tiger42")).Want(t, 0)
	shelltest.Run("subscribe /queue/hello\nexpect none", "-b", as("bob:chalk-otter7")).Want(t, 0)
	shelltest.Run("send q x", "-b", as("bob:chalk-otter7")+"/ann").Want(t, 3, "refused")
	shelltest.Run("send q x", "-b", as("eve:cheese")).Want(t, 3, "refused")

	t.Setenv("STOMPSH_PASSWORD", "chalk-tiger42")
	shelltest.Run("\n\nhint\nseven\n", "learn", "1", "--class", args[3], "--name", "ann").Want(t, 0).Lacks(t, "teacher does not")
	shelltest.BoardState(t, args[3], "guest:guest", "ann").Want(t, 200, `"anns"`)
	classAt(t, args[3], "guest:guest").Want(t, 200, `"lesson":"Frames and a first queue"`, `"hints":1`, `"answer":"seven"`)
	t.Setenv("STOMPSH_PASSWORD", "chalk-otter7")
	shelltest.Run("\n\n7 amqp://u:hunter2@h\n", "learn", "1", "--class", args[3], "--name", "bob").Want(t, 0, "try once more")
	classAt(t, args[3], "guest:guest").Want(t, 200, "7 amqp://u:").Lacks(t, "hunter2")
	shelltest.BoardState(t, args[3], "bob:chalk-otter7", "ann").Want(t, 200, `"vhost":"bob"`).Lacks(t, "anns")
	classAt(t, args[3], "bob:chalk-otter7").Want(t, 200, `"students":null`, `"wrong":null`)
	shelltest.BoardState(t, args[3], "bob:cheese", "bob").Want(t, 401)
	shelltest.Run("\n\n2\n", "learn", "1", "--class", "http://127.0.0.1:1", "--name", "ann").Want(t, 0, "the lesson works", "right")
	t.Setenv("STOMPSH_PASSWORD", "chalk")
	shelltest.Run("listen --class --amqp 0 --quiet\nconnect ann ${listen.amqp}\n@ann CONNECT login:ann passcode:chalk-tiger42\nclass", "-b", "embedded").Want(t, 0, "STUDENT")
}

func TestFindingsInAClassNameTheStudent(t *testing.T) {
	t.Setenv("STOMPSH_PASSWORD", "chalk")
	w := shelltest.StartWatcher(t, "serve", "--amqp", "0", "--class", "--quiet")
	steps := "queue declare hello --transient\nbind amq.topic hello a --allow-diversion\nsend /topic/a arrives\nsend /topic/b lost"
	shelltest.Run(steps, "-b", shelltest.WithLogin(w.URL, "ann:chalk-tiger42")).Want(t, 0)
	w.Stop().Want(t, 0, `"code":"unrouted"`, `"subject":"ann`).Lacks(t, "refused-by-4.3")
}

// openClass starts a class, and returns the address that its students report to.
func openClass(t *testing.T) string {
	t.Helper()
	t.Setenv("STOMPSH_PASSWORD", "chalk")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	return shelltest.ServeWithAPI(t, "--class --quiet")[3]
}

func TestTheSameWrongPredictionIsCountedTogether(t *testing.T) {
	url := openClass(t)
	for name, answer := range map[string]string{"ann": "disk, pager", "bob": "pager disk", "cy": "both"} {
		shelltest.Run("disk pager\n\n"+answer+"\n", "learn", "direct", "--class", url, "--name", name).Want(t, 0)
	}
	classAt(t, url, "guest:guest").Want(t, 200, `"answer":"disk, pager","students":3`)
}

func TestAFailureIsShownOnlyWhileItLasts(t *testing.T) {
	url := openClass(t)
	shelltest.InFolder(t, "l.lesson", "# Two parts\n# Leave a message in q.\ntask\nsend q x\ncheck\n"+
		"# q should exist.\nexpect queue q\n# q should hold one.\nexpect queue q ready=1\nend")
	shelltest.Run("queue declare q\nsend q x\n", "learn", "l.lesson", "--class", url, "--name", "ann").Want(t, 0)
	classAt(t, url, "guest:guest").Want(t, 200, `"last_failure":""`)
	shelltest.Run("send q x --count 2\n", "learn", "l.lesson", "--class", url, "--name", "ann").Want(t, 0)
	classAt(t, url, "guest:guest").Want(t, 200, `"last_failure":"q should hold one."`)
}

// classroom is a class that listens on every protocol.
type classroom struct {
	shelltest.Server
	http string
}

func startClass(t *testing.T, flags string) classroom {
	t.Helper()
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	c := classroom{Server: shelltest.Server{Cmd: exec.Command("sh", "-c", "STOMPSH_PASSWORD=chalk "+shelltest.ServeAll+" --http 0 --class --quiet "+flags)}}
	const lines = "listening on %s\nlistening on %s\nlistening on %s\nlistening on %s\n"
	if _, err := fmt.Fscanf(shelltest.Start(t, c.Cmd), lines, &c.STOMP, &c.AMQP, &c.WS, &c.http); err != nil {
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
	for _, url := range []string{c.AMQP, c.STOMP, c.WS} {
		shelltest.Run("send /topic/t x", "-b", shelltest.WithLogin(url, login)).Want(t, exitStatus)
	}
	for _, path := range []string{"/api/queues", "/board/state", "/"} {
		response, err := http.Get(shelltest.WithLogin(c.http, login) + path)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != httpStatus {
			t.Fatalf("%s answered %s to %s", path, response.Status, login)
		}
	}
}

func (c classroom) learnAsAnn(t *testing.T, password string) shelltest.Result {
	t.Setenv("STOMPSH_PASSWORD", password)
	return shelltest.Run("", "learn", "1", "--class", c.http, "--name", "ann").Want(t, 0)
}

const unseen = "the teacher does not see your progress"

func TestOneStudentCannotLogInAsAnother(t *testing.T) {
	c := startClass(t, "")
	shelltest.Run("send q x", "-b", shelltest.WithLogin(c.AMQP, "ann:chalk")).Want(t, 3)
	shelltest.Run("send q x", "-b", shelltest.WithLogin(c.STOMP, "ann:chalk")).Want(t, 3, "characters of your own")
	for _, weak := range []string{"ann:chalk", "ann:chalk1", "annabel:chalk-annabel", "ann:cheese-tiger42"} {
		c.wantLogin(t, weak, false)
	}
	c.wantLogin(t, "ann:chalk-tiger42", true)
	c.wantLogin(t, "bob:chalk-otter7", true)
	for _, guess := range []string{"ann:chalk", "ann:chalk-otter7", "guest:chalk", "guest:chalk-otter7"} {
		c.wantLogin(t, guess, false)
	}
	c.learnAsAnn(t, "chalk").Want(t, 0, unseen, "the name is taken")
	c.wantLogin(t, "ann:chalk-tiger42", true)
}

func TestAStudentComesBackOrIsLetBackIn(t *testing.T) {
	c := startClass(t, "")
	file := class.Login{URL: c.http, Name: "ann"}.File()
	first := c.learnAsAnn(t, "chalk").Want(t, 0, file)
	password := strings.TrimSpace(shelltest.Read(t, file))
	first.Lacks(t, unseen, password)
	if mode := shelltest.ModeOf(t, file); mode != 0o600 {
		t.Errorf("the password's file has mode %v", mode)
	}
	shelltest.Run("send homework x", "-b", shelltest.WithLogin(c.AMQP, "ann"), "--password-file", file).Want(t, 0)
	c.learnAsAnn(t, "").Lacks(t, unseen) // An empty password would be refused, if one were asked for.

	// At another address, the class password leads to the same one.
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	c.learnAsAnn(t, "chalk").Lacks(t, unseen)
	c.wantLogin(t, "ann:"+password, true)

	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	c.learnAsAnn(t, "chalk").Want(t, 0, unseen)
	shelltest.Run("user set ann password=fresh-start", "-b", shelltest.WithLogin(c.AMQP, "guest:guest"), "--api", c.http).Want(t, 0)
	c.learnAsAnn(t, "fresh-start").Lacks(t, unseen)
	c.wantLogin(t, "ann:"+password, false)
	shelltest.Run("expect queue homework ready=1", "-b", shelltest.WithLogin(c.AMQP, "ann:fresh-start")).Want(t, 0)
}

func TestAStoredStudentWithTheClassPasswordKeepsTheirVhost(t *testing.T) {
	data := t.TempDir()
	const stored = "user set ann password=chalk tags=management\nuser set boss password=chalk tags=administrator\n" +
		"vhost declare ann\nvhost use ann\npermission set ann configure=.* write=.* read=.*\nsend /queue/homework x -H persistent:true"
	shelltest.Run(stored, "--data", data).Want(t, 0)
	c := startClass(t, "--data "+data)
	c.wantLogin(t, "ann:chalk", false)
	c.wantLogin(t, "boss:chalk-tiger42", false)
	shelltest.Run("expect queue homework ready=1", "-b", shelltest.WithLogin(c.AMQP, "ann:chalk-tiger42")).Want(t, 0)
	shelltest.KillAndWait(c.Cmd)
	c = startClass(t, "--data "+data)
	c.wantLogin(t, "ann:chalk-otter7", false)
	c.wantLogin(t, "ann:chalk-tiger42", true)
}

func TestAnEarlierClassPasswordIsNoLogin(t *testing.T) {
	data := t.TempDir()
	const stored = "for name in ann bob cy\nuser set ${name} password=slate tags=management\nvhost declare ${name}\nvhost use ${name}\n" +
		"permission set ${name} configure=.* write=.* read=.*\nend"
	shelltest.Run(stored, "--data", data).Want(t, 0)
	c := startClass(t, "--data "+data)
	c.wantLogin(t, "ann:slate", false)
	shelltest.Run("user set ann password=tiger42\nuser set bob password=otter7", "-b", shelltest.WithLogin(c.AMQP, "guest:guest"), "--api", c.http).Want(t, 0)
	c.wantLogin(t, "cy:slate", false)
	c.wantLogin(t, "ann:tiger42", true)
	shelltest.KillAndWait(c.Cmd)
	c = startClass(t, "--data "+data)
	c.wantLogin(t, "cy:slate", false)
	c.wantLogin(t, "bob:otter7", true)
	shelltest.Run("user set cy password=otter7", "-b", shelltest.WithLogin(c.AMQP, "guest:guest"), "--api", c.http).Want(t, 0)
	c.wantLogin(t, "cy:otter7", false)
}
