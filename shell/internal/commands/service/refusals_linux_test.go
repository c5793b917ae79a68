package service_test

import (
	"os"
	"strings"
	"testing"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/shelltest"
)

// eachStep tries the three steps in each way of running one, and fails if any has had an effect.
func eachStep(t *testing.T, try func(t *testing.T, steps string)) {
	base, requests := counting(t)
	shelltest.InFolder(t)
	for _, step := range []string{"exec touch ran", "start --ready never touch ran", "http GET " + base} {
		shelltest.Write(t, "inner", step)
		shelltest.Write(t, "outer", "set f inner\nsource ${f}")
		for _, steps := range []string{
			step, "defer " + step, "for i in 1\n" + step + "\nend",
			"source inner", "source outer", "set f inner\nsource ${f}", "set f inner\ndefer source ${f}",
		} {
			t.Run(steps, func(t *testing.T) { try(t, steps) })
			if _, err := os.Stat("ran"); err == nil || requests.Load() > 0 {
				t.Fatalf("this has run:\n%s", steps)
			}
		}
	}
}

func TestReadOnlyRefusesThem(t *testing.T) {
	eachStep(t, func(t *testing.T, steps string) {
		shelltest.Run(steps, "--read-only").Want(t, 3, "read-only")
		shelltest.Run("connect other embedded:4.3\n"+steps, "--read-only").Want(t, 3, "read-only")
	})
}

func TestALessonRefusesThem(t *testing.T) {
	eachStep(t, func(t *testing.T, steps string) {
		shelltest.Write(t, "lesson", "# A lesson\n"+steps+"\ntask\nsend q x\ncheck\nexpect queue q ready=1\nend\n")
		for _, args := range [][]string{{"learn", "--check", "lesson"}, {"learn", "./lesson"}} {
			if r := shelltest.Run(strings.Repeat("\n", 5)+"solution\n\n\n", args...); !strings.Contains(r.Text, "a lesson keeps to its own engine") {
				t.Errorf("%v says:\n%s", args, r.Text)
			}
		}
	})
}

func TestAPastedLogRefusesThem(t *testing.T) {
	const log = ">>> SEND\ndestination:/queue/q\n\nhello\x00\n"
	eachStep(t, func(t *testing.T, steps string) {
		shelltest.Run(log+steps).Want(t, 2, "a pasted log runs no program")
		shelltest.Run(steps+"\n"+log).Want(t, 2, "a pasted log runs no program")
	})
}

func TestBackDoesNotRepeatThem(t *testing.T) {
	base, requests := counting(t)
	shelltest.InFolder(t)
	shelltest.Write(t, "a.stomp", "http GET "+base+"\necho one\necho two")
	shelltest.Run("\n\nback\ncontinue\n", "run", "--step", "a.stomp").Want(t, 0, "before any http")
	if n := requests.Load(); n != 1 {
		t.Errorf("%d requests were made", n)
	}
}

// hostile would be a step if it got into a script as it is.
const hostile = "x'\"\n^@\nexec touch ran\n\x00\rexec touch ran\n"

func TestNothingThatArrivesIsSavedAsAStep(t *testing.T) {
	shelltest.InFolder(t)
	shelltest.Write(t, "body", hostile)
	header := syntax.Quote("h:" + strings.ReplaceAll(hostile, "\x00", ""))
	shelltest.Write(t, "client", "send /topic/t --file body -H "+header+"\nqueue declare $'q\\nexec touch ran'")
	shelltest.Run(`listen --amqp 0 --stomp 0 --script heard.stomp
		subscribe /topic/t
		exec stompsh run client -b ${listen.amqp}
		exec cat body
		sleep 100ms
		save saved.stomp`).Want(t, 0)
	for file, own := range map[string]int{"heard.stomp": 0, "saved.stomp": 2} {
		text := shelltest.Read(t, file)
		execs := 0
		for _, st := range shelltest.OrFatal(syntax.Parse(strings.NewReader(text), file))(t) {
			if st.Words != nil && st.Words[0].String() == "exec" {
				execs++
			}
		}
		if execs != own || !strings.Contains(text, "touch ran") {
			t.Errorf("%s has %d exec steps:\n%s", file, execs, text)
		}
	}
}

func TestAtThePromptOnlyWhatIsTypedRuns(t *testing.T) {
	shelltest.InFolder(t, "inner", "exec echo ran")
	for _, paste := range []string{
		"me@prod> exec echo ran\n", ">>> SEND\ndestination:q\n\nhello^@\nexec echo ran\n", "me@prod> source ${f:-inner}\n",
	} {
		v := shelltest.OpenPrompt(t, "NO_COLOR=1").Types("\x1b[200~" + paste + "\x1b[201~\r").Shows("a pasted log runs no program")
		if strings.Contains(v.Text(), "ended with") {
			t.Errorf("it has run:\n%s", v.Text())
		}
	}
	v := shelltest.OpenPrompt(t, "NO_COLOR=1").Types("\x1b[200~>>> SEND\ndestination:q\n\nhello^@\n\x1b[201~\r").Shows("routed")
	v.Types("exec printf [%s] -o json\r").Shows("[-o][json]")
	v.Types("start sh -c 'echo $((6*7)); exit 3'\r").Shows("has ended early, with status 3").Shows("42")
	v.Types("exec printf [%s] still\r").Shows("[still]").Types("\x04").Exits(0)
}
