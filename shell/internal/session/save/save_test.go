package save_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/save"
)

// runAndSave runs a script on a fresh engine, and returns what save then writes.
func runAndSave(t *testing.T, text, path string) string {
	t.Helper()
	env := &interp.Env{Stdout: io.Discard, Stderr: io.Discard, Table: commands.Table()}
	script, err := env.Table.NewLoader().Read(strings.NewReader(text+"save "+path), "test", "")
	if err != nil {
		t.Fatal(err)
	}
	address, _ := target.ParseAddress("embedded")
	err = env.WithSessionAt(address, link.Options{}, env.Printer(), func(s *interp.Session) error {
		save.Keep(s, false)
		return s.RunSteps(t.Context(), script.Steps)
	})
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, text)
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(saved)
}

func TestSavedScriptsPass(t *testing.T) {
	for name, c := range map[string]struct{ typed, want string }{
		"an arrival is expected": {
			"subscribe q --id s\nsend q id-${run}\n",
			"subscribe q --id s\nsend q id-${run}\nexpect message s --body id-${run}\n",
		},
		"equal arrivals are counted": {
			"subscribe q --id s\nsend q x --count 21\n",
			"subscribe q --id s\nsend q x --count 21\nexpect message s --body x --count 21\n",
		},
		"a step of several lines is kept": {
			"subscribe q --id s\n  send q {\n    \"a\": 1\n  } -H 'b:c\n  d'\nsend q {\"broken\":\n",
			"subscribe q --id s\nsend q {\n  \"a\": 1\n} -H 'b:c\nd'\nexpect message s --body $'{\\n  \"a\": 1\\n}'\n" +
				"send q {\"broken\":\nexpect message s --body '{\"broken\":'\n",
		},
		"a value from the environment is expected as JSON has it": {
			"subscribe q --id s\nsend q {\"a\": \"${env.WHO}\"}\n",
			"subscribe q --id s\nsend q {\"a\": \"${env.WHO}\"}\nexpect message s --body {\"a\": \"${env.WHO}\"}\n",
		},
		"a refusal is expected": {
			"queue purge absent\nexpect error\n",
			"queue purge absent\nexpect error not_found\n",
		},
		"a typed expectation is kept": {
			"subscribe q --id s\nsend q a\nsend q {\"total\": 20}\nsend q c\nexpect message --skip --json total=20\necho ${message.body}\n",
			"subscribe q --id s\nsend q a\nsend q {\"total\": 20}\nsend q c\nexpect message s --body c --any-order\n" +
				"expect message --skip --json total=20\necho ${message.body}\n",
		},
		"ids and times are loosened": {
			"subscribe q --id s\nsend q {\"id\": \"${uuid}\", \"at\": \"${now}\", \"n\": 1}\nsend q order ${uuid} (new)\n",
			"subscribe q --id s\nsend q {\"id\": \"${uuid}\", \"at\": \"${now}\", \"n\": 1}\n" +
				"expect message s --like {\"id\": \"<id>\", \"at\": \"<time>\", \"n\": 1}\n" +
				"send q order ${uuid} (new)\nexpect message s --match '^order [\\w.-]+ \\(new\\)$'\n",
		},
		"an expectation moves up to the step that needs its message": {
			"subscribe q --id s --ack client\nsend q x\nack 1\nexpect message --match x\n",
			"subscribe q --id s --ack client\nsend q x\nexpect message --match x\nset m1-1 \"${message.n}\"\nack ${m1-1}\n",
		},
		"a typed expect error is kept": {
			"queue purge absent\nexpect error no queue\n",
			"queue purge absent\nexpect error no queue\n",
		},
		"blocks are kept": {
			"test a job\ndefer send q last\nsubscribe q --id s\nsend q {\n\"a\": 1}\nend\n" +
				"send r x -H expiration:300\nretry --within 1s\nsend r y -H expiration:1\nexpect queue r ready=0 --within 10ms\nend\n",
			"test a job\n  defer send q last\n  subscribe q --id s\n  send q {\n  \"a\": 1}\n  expect message s --body $'{\\n\"a\": 1}'\nend\n" +
				"send r x -H expiration:300\nretry --within 1s\n  send r y -H expiration:1\n  expect queue r ready=0 --within 10ms\nend\n",
		},
		"a timed run has no line for each answer": {
			"reply /queue/r\nrequest r ${uuid} --count 30\n",
			"reply /queue/r\nrequest r ${uuid} --count 30\nset queue1 \"${sub./temp-queue/reply.queue}\"\n",
		},
		"an ack names its message by a variable": {
			"subscribe q --id s --ack client\nsend q x\nack 1\n",
			"subscribe q --id s --ack client\nsend q x\nexpect message s --body x\n" +
				"set m1-1 \"${message.n}\"\nack ${m1-1}\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			t.Setenv("WHO", `O"Brien`)
			got := runAndSave(t, c.typed, "saved.stomp")
			if got != c.want {
				t.Errorf("got:\n%swant:\n%s", got, c.want)
			}
			runAndSave(t, got, "again.stomp")
		})
	}
}

func TestASavedSecretReplaysTheSameBytes(t *testing.T) {
	for step, c := range map[string]struct{ value, body string }{
		"send q {\n\"password\":\n \"hunter2\\\"\\n\"}":          {"hunter2\"\n", "{\n\"password\":\n \"hunter2\\\"\\n\"}"},
		`send q {"password": "hunter2\/"}`:                       {`"hunter2\/"`, `{"password": "hunter2\/"}`},
		`SEND destination:/queue/q -- {"password": "hunter2\\"}`: {`hunter2\`, `{"password": "hunter2\\"}`},
		"set token 'hunter2\nhunter3'\nsend q ${token}":          {"hunter2\nhunter3", "hunter2\nhunter3"},
	} {
		t.Chdir(t.TempDir())
		saved := runAndSave(t, step+"\n", "saved.stomp")
		if strings.Contains(saved, "hunter") {
			t.Errorf("the secret is in:\n%s", saved)
		}
		t.Setenv("STOMPSH_SECRET", c.value)
		runAndSave(t, saved+"subscribe q\nexpect message --body "+syntax.Quote(c.body)+"\n", "again.stomp")
	}
}

func TestADeferredStepsFileIsFoundFromTheSavedScript(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("tests", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("undo.stomp", []byte("echo undone"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := runAndSave(t, "defer source undo.stomp\n", "tests/saved.stomp"); got != "defer source ../undo.stomp\n" {
		t.Errorf("got %q", got)
	}
}
