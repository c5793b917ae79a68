package serve_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"stompsh/shell/internal/shelltest"
)

// The course has three lessons, whose tasks are to declare the queues one, two and three.
const course = "testdata/course"

// teacher is a class on ports that stay the same when it is started again.
type teacher struct {
	*testing.T
	amqp, http string
	flags      []string
	server     *shelltest.Watcher
}

func freeAddress(t *testing.T) string {
	l := shelltest.OrFatal(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { _ = l.Close() }()
	return l.Addr().String()
}

func teach(t *testing.T, flags ...string) *teacher {
	c := &teacher{T: t, amqp: "amqp://" + freeAddress(t), http: "http://" + freeAddress(t), flags: flags}
	c.start("chalk")
	return c
}

func (c *teacher) start(password string) {
	c.Setenv("STOMPSH_PASSWORD", password)
	listeners := []string{"serve", "--class", "--quiet", "--amqp", shelltest.HostOf(c.amqp), "--http", shelltest.HostOf(c.http)}
	c.server = shelltest.StartWatcher(c.T, append(listeners, c.flags...)...)
}

func (c *teacher) restart(password string) {
	shelltest.KillAndWait(c.server.Cmd)
	c.start(password)
}

// summary has a line for each student, such as "ann left: finished* skipped -". A star is an answer that was seen.
func (c *teacher) summary() string {
	var lines []string
	for _, s := range gjson.Get(classAt(c.T, c.http, "guest:guest").Want(c.T, 200).Text, "students").Array() {
		line := s.Get("name").String() + " " + s.Get("presence").String() + ":"
		for _, l := range s.Get("lessons").Array() {
			line += " " + strings.Replace(l.Get("state").String(), "not begun", "-", 1)
			if l.Get("saw_answer").Bool() {
				line += "*"
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// sees waits until the class is just so.
func (c *teacher) sees(lines ...string) {
	c.Helper()
	want := strings.Join(lines, "\n")
	for deadline := time.Now().Add(2 * shelltest.Patience); c.summary() != want; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatalf("the class is:\n%s\nwant:\n%s", c.summary(), want)
		}
	}
}

// machine is a student's own, with a config folder.
type machine struct {
	*testing.T
	class, config string
}

func newMachine(t *testing.T, class string) machine { return machine{t, class, t.TempDir()} }

// learn takes the course from a lesson on, and quits at the end of what is typed.
func (m machine) learn(name, password, lesson, typed string) shelltest.Result {
	m.Helper()
	cmd := exec.Command("stompsh", "learn", course, lesson, "--class", m.class, "--name", name)
	cmd.Env = append(cmd.Environ(), "XDG_CONFIG_HOME="+m.config, "STOMPSH_PASSWORD="+password)
	cmd.Stdin = strings.NewReader(typed)
	text, _ := cmd.CombinedOutput() // The status tells.
	return shelltest.Result{Status: cmd.ProcessState.ExitCode(), Text: string(text)}.Want(m.T, 0)
}

// open starts learn on a terminal.
func (m machine) open(name string, lesson ...string) *shelltest.Terminal {
	words := []string{"XDG_CONFIG_HOME=" + m.config, "STOMPSH_PASSWORD=chalk", "learn", "--class", m.class, "--name", name}
	return shelltest.OpenTerminal(m.T, 100, 60, append(words, lesson...)...)
}

func TestTheClassTellsFinishedFromSkippedLookedUpAndBegun(t *testing.T) {
	c := teach(t)
	newMachine(t, c.http).learn("ann", "chalk", "1", "queue declare one\n\nqueue declare two\n\nqueue declare three\n")
	newMachine(t, c.http).learn("bob", "chalk", "1", "next\nnext\n\nsolution\nqueue declare two\n\nsolution\n")
	cy := newMachine(t, c.http).open("cy", course, "1")
	shelltest.Run("send q x", "-b", shelltest.WithLogin(c.amqp, "dee:chalk-tiger42")).Want(t, 0)
	done := []string{"ann left: finished finished finished", "bob left: skipped* finished* begun*"}
	c.sees(append(done, "cy here: begun - -", "dee enrolled: - - -")...)
	cy.Shows("Make a queue called one").Types("queue declare one\r")
	c.sees(append(done, "cy here: finished - -", "dee enrolled: - - -")...)
	cy.Shows("Lesson two").Types("\x04").Exits(0)
	c.sees(append(done, "cy left: finished - -", "dee enrolled: - - -")...)
}

func TestAStudentWhoRestartsKeepsTheirRecord(t *testing.T) {
	c := teach(t)
	laptop := newMachine(t, c.http)
	first := laptop.learn("ann", "chalk", "1", "hint\nnext\nnext\n\nqueue declare two\n")
	laptop.learn("ann", "", "3", "hint\n")
	c.sees("ann left: skipped* finished begun")

	_, file, _ := strings.Cut(first.Text, "with the password in ")
	password := strings.TrimSpace(shelltest.Read(t, strings.Fields(file)[0]))
	newMachine(t, c.http).learn("ann", password, "1", "hint\nqueue declare one\n")
	c.sees("ann left: finished* finished begun")
	classAt(t, c.http, "guest:guest").Want(t, 200, `"hints":3`)

	// The ticks on Ann's laptop are not those of somebody who borrows it.
	laptop.learn("bob", "chalk", "1", "")
	c.sees("ann left: finished* finished begun", "bob left: begun - -")
}

func TestATeacherWhoRestartsWithDataHasTheSameClass(t *testing.T) {
	c := teach(t, "--data", t.TempDir())
	newMachine(t, c.http).learn("ann", "chalk", "1", "hint\nqueue declare one\n\nnext\nnext\n")
	shelltest.Run("send q x", "-b", shelltest.WithLogin(c.amqp, "bob:chalk-otter7")).Want(t, 0)
	c.restart("chalk")
	shelltest.Run("send /topic/b lost", "-b", shelltest.WithLogin(c.amqp, "BOB:chalk-otter7")).Want(t, 0)
	c.sees("ann left: finished skipped* -", "bob enrolled: - - -")
	classAt(t, c.http, "guest:guest").Want(t, 200, `"lesson":"Lesson two"`, `"hints":1`)
	shelltest.Run("user delete ann\nvhost delete ann", "-b", shelltest.WithLogin(c.amqp, "guest:guest"), "--api", c.http).Want(t, 0)
	c.sees("bob enrolled:")
	c.server.Stop().Want(t, 0, `"code":"unrouted"`, `"subject":"bob`)
	c.start("chalk")
	c.sees("bob enrolled:")
}

func TestWithoutDataStudentsShellsBringTheClassBack(t *testing.T) {
	c := teach(t)
	anns, bobs := newMachine(t, c.http), newMachine(t, c.http)
	anns.learn("ann", "chalk", "1", "next\nnext\n")
	bobs.learn("bob", "chalk", "1", "solution\nqueue declare one\n")
	anns.open("ann", course, "2")
	c.sees("ann here: skipped* begun -", "bob left: finished* - -")
	c.restart("chalk")
	c.sees("ann here: skipped* begun -")
	bobs.learn("bob", "", "3", "").Lacks(t, unseen)
	c.sees("ann here: skipped* begun -", "bob left: finished* - begun")
}

func TestANewClassPasswordEndsTheOldOne(t *testing.T) {
	c := teach(t, "--data", t.TempDir())
	laptop := newMachine(t, c.http)
	running := laptop.open("cy", course, "1").Shows("Make a queue called one").Types("queue declare one\r")
	c.sees("cy here: finished - -")
	shelltest.Run("send /queue/homework x -H persistent:true", "-b", shelltest.WithLogin(c.amqp, "ann:chalk-tiger42")).Want(t, 0)
	shelltest.Run("send q x", "-b", shelltest.WithLogin(c.amqp, "bob:chalk-otter7")).Want(t, 0)
	shelltest.Run("user set bob password=from-the-teacher", "-b", shelltest.WithLogin(c.amqp, "guest:guest"), "--api", c.http).Want(t, 0)

	c.restart("slate")
	for _, login := range []string{"ann:chalk", "ann:chalk-tiger42", "ann:slate-guessed", "bob:chalk-otter7", "bob:slate-otter7", "dee:chalk-newcomer"} {
		classAt(t, c.http, login).Want(t, 401)
	}
	classAt(t, c.http, "bob:from-the-teacher").Want(t, 200)
	shelltest.Run("expect queue homework ready=1", "-b", shelltest.WithLogin(c.amqp, "ann:slate-tiger42")).Want(t, 0)
	running.Shows("a password has changed").Types("\x04").Exits(0)
	laptop.learn("cy", "chalk", "2", "").Want(t, 0, unseen)
	laptop.learn("cy", "slate", "2", "").Lacks(t, unseen)
	c.sees("ann enrolled: - - -", "bob enrolled: - - -", "cy left: finished begun -")
}

func TestANameIsOneStudentHoweverItIsSpelt(t *testing.T) {
	c := teach(t, "--data", t.TempDir())
	laptop := newMachine(t, c.http)
	laptop.learn("Ann", "chalk", "1", "queue declare one\n").Lacks(t, unseen)
	c.restart("chalk")
	laptop.learn("ann", "", "2", "").Lacks(t, unseen)
	newMachine(t, c.http).learn("ANN", "chalk", "3", "").Want(t, 0, "the name is taken")
	newMachine(t, c.http).learn("Ann Lee", "chalk", "1", "").Lacks(t, unseen)
	shelltest.Run("queue declare hers", "-b", shelltest.WithLogin(c.amqp, "Zo%C3%AB%20O'Neil:chalk-tiger42")).Want(t, 0)
	shelltest.Run("expect queue hers", "-b", shelltest.WithLogin(c.amqp, "zoe%CC%88%20%20o'neil:chalk-tiger42")).Want(t, 0)
	shelltest.Run("expect queue hers", "-b", shelltest.WithLogin(c.amqp, "Zo%C3%AB%20O'Neil:chalk-tiger42")+"/zo%C3%AB%20o'neil").Want(t, 0)
	request(t, c.http, "ZOË O'NEIL:chalk-tiger42", "/board/publish?vhost=Zo%C3%AB+O'Neil", `{"key": "hers"}`).Want(t, 200, "confirmed")
	classAt(t, c.http, "Guest:chalk-tiger42").Want(t, 401)
	c.sees("Ann left: finished begun -", "Ann Lee left: begun - -", "Zoë O'Neil enrolled: - - -")
}

func TestStoredStudentsWhoDifferOnlyInCaseBothGetIn(t *testing.T) {
	data := t.TempDir()
	const stored = "for name in Ann ann Bob\nuser set ${name} password=chalk tags=management\nvhost declare ${name}\nvhost use ${name}\n" +
		"permission set ${name} configure=.* write=.* read=.*\nqueue declare of-${name}\nend"
	shelltest.Run(stored, "--data", data).Want(t, 0)
	c := teach(t, "--data", data)
	c.sees("Ann enrolled:", "ann enrolled:", "Bob enrolled:")
	for login, queue := range map[string]string{"Ann:chalk-tiger42": "of-Ann", "ann:chalk-otter7": "of-ann", "bob:chalk-heron9": "of-Bob"} {
		shelltest.Run("expect queue "+queue, "-b", shelltest.WithLogin(c.amqp, login)).Want(t, 0)
	}
}

// openTeachersPrompt starts a class at a prompt, and returns the address that its students report to.
func openTeachersPrompt(t *testing.T) (*shelltest.Terminal, string) {
	address := freeAddress(t)
	prompt := shelltest.OpenTerminal(t, 80, 100, "STOMPSH_PASSWORD=chalk").Shows(shelltest.IdlePrompt)
	prompt.Types("listen --class --quiet --http " + address + "\r").Shows("listening on")
	return prompt, "http://" + address
}

func TestClassDrawsAGrid(t *testing.T) {
	prompt, url := openTeachersPrompt(t)
	newMachine(t, url).learn("Ann Lee", "chalk", "1", "queue declare one\n\nsolution\nqueue declare two\n\n")
	newMachine(t, url).learn("bob", "chalk", "1", "next\nnext\n")
	prompt.Types("class\r").Shows("STUDENT  1  2  3  NOW\nAnn Lee  ✓  ✓* ○  left\nbob      »  ·  ·  left\n✓ finished")
}

func TestStudentsTextStaysText(t *testing.T) {
	prompt, url := openTeachersPrompt(t)
	report := shelltest.OrFatal(json.Marshal(map[string]any{
		"lesson": `=HYPERLINK("x","y")`, "task": "a,\"b\"\r\n+1;-2\x1b[2J", "failure": " @SUM(1)",
		"lessons": []any{map[string]any{"name": "l", "number": 1, "title": ";=1\n", "finished": true}},
	}))(t)
	request(t, url, "eve:chalk-tiger42", "/board/progress", string(report)).Want(t, 200)
	file := filepath.Join(t.TempDir(), "class.csv")
	prompt.Types("class\r").Shows(`+1;-2\x1b[2J`).Types("class save " + file + "\r").Shows("the class is in")

	request(t, url, "eve:chalk-tiger42", "/board/class.csv", "").Want(t, 403)
	for _, text := range []string{shelltest.Read(t, file), request(t, url, "guest:guest", "/board/class.csv", "").Want(t, 200).Text} {
		rows := shelltest.OrFatal(csv.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff"))).ReadAll())(t)
		rows[1][4] = "" // The time at the task runs on.
		want := [][]string{
			{"name", "presence", "lesson", "task", "stuck_seconds", "hints", "last_failure", `1 ;'=1\n`},
			{"eve", "here", `'=HYPERLINK("x","y")`, `a,"b"\r\n+1;'-2\x1b[2J`, "", "0", " '@SUM(1)", "finished"},
		}
		if !slices.EqualFunc(rows, want, slices.Equal) {
			t.Errorf("got  %q\nwant %q", rows, want)
		}
	}
}

func TestTheRoomPredictsBeforeTheRoutePlays(t *testing.T) {
	prompt, url := openTeachersPrompt(t)
	prompt.Types("class next\r").Shows("no prediction has been put")
	prompt.Types("class ask nowhere k\r").Shows("nowhere").Types("class ask amq.topic k\r").Shows("leads to no queue")
	prompt.Types("queue declare eu\rqueue declare us\rqueue declare audit\r").Shows("declared queue audit")
	prompt.Types("bind amq.topic eu eu.*\rbind amq.topic us us.*\rbind amq.topic audit '#'\r").Shows("→ audit")
	ann := newMachine(t, url).open("ann", "testdata/quiz.lesson").Shows("answer>")
	bob := newMachine(t, url).open("bob", course, "1").Shows("Make a queue called one")
	const cy = "cy:chalk-tiger42"
	request(t, url, cy, "/board/class/ask?vhost=cy", `{"exchange": "amq.topic"}`).Want(t, 403)

	prompt.Types("class ask amq.topic eu.paid.late\r").Shows("0 of 2 answered")
	ann.Shows("queue eu: eu.*").Types("class answer ue\r").Shows("not one of the question's queues")
	ann.Types("class answer eu\r").Shows("has your answer: eu").Types("class answer eu, audit\r").Shows("has your answer: audit, eu")
	bob.Shows("key eu.paid.late").Types("class answer audit\r").Shows("has your answer: audit")
	id := gjson.Get(classAt(t, url, cy).Want(t, 200, `"spread":null`, `"right_answer":""`).Text, "prediction.id").String()
	choice := fmt.Sprintf(`{"id": %q, "queues": ["audit", "eu"]}`, id)
	request(t, url, cy, "/board/class/answer", choice).Want(t, 200, `"own_answer":"audit, eu"`, `"spread":null`)
	request(t, url, cy, "/board/class/next", fmt.Sprintf(`{"id": %q, "stage": "asked"}`, id)).Want(t, 403)
	prompt.Types("class\r").Shows("3 of 3 answered")

	prompt.Types("class next\r").Shows("audit, eu  2 █").Types("expect queue audit ready=0\r").Shows("ok: ")
	request(t, url, cy, "/board/class/answer", choice).Want(t, 400, "too late")
	classAt(t, url, cy).Want(t, 200, `{"answer":"audit","students":1}`, `"right_answer":""`)
	request(t, url, "guest:guest", "/board/class/next", fmt.Sprintf(`{"id": %q, "stage": "asked"}`, id)).Want(t, 400, "moved on")
	shelltest.BoardState(t, url, "guest:guest", "/").Want(t, 200).Lacks(t, "It reaches")

	prompt.Types("class next\r").Shows("the answer is audit")
	shelltest.BoardState(t, url, "guest:guest", "/").Want(t, 200, "It reaches: audit")
	request(t, url, "guest:guest", "/api/queues/%2F/audit/get", `{"count": 2, "ackmode": "ack_requeue_true", "encoding": "auto"}`).
		Want(t, 200, `"payload":"prediction"`, `"message_count":0`)

	// Each is still where they were in their lesson, which has not taken the answer for its own.
	ann.Shows("✗ you said audit, eu").Types("eu\r").Shows("✓ right")
	bob.Shows("✓ you said audit").Types("queue declare one\r").Shows("finished: Lesson one")
	classAt(t, url, "guest:guest").Want(t, 200, `"wrong":[]`)
	prompt.Types("class next\r").Shows("the prediction is over")
	classAt(t, url, cy).Want(t, 200, `"prediction":null`)
}

// Each try would put another copy in the queues that have room, and the question could never be closed.
func TestAPredictionEndsIfItsMessageIsRefused(t *testing.T) {
	prompt, url := openTeachersPrompt(t)
	prompt.Types("queue declare audit\rqueue declare full x-max-length=0 x-overflow=reject-publish\r").Shows("declared queue full")
	prompt.Types("bind amq.fanout full\rbind amq.fanout audit\r").Shows("→ audit")
	prompt.Types("class ask amq.fanout\r").Shows("0 of 0 answered").Types("class next\r").Shows("class next sends the message")
	prompt.Types("class next\r").Shows("the prediction is over, since its message failed")
	classAt(t, url, "guest:guest").Want(t, 200, `"prediction":null`)
}
