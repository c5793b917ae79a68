package shell_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"

	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"
)

func TestSyntaxErrorsGiveTheLineAndTheFix(t *testing.T) {
	for script, want := range map[string]string{
		"sned /queue/a x":                              "did you mean send?",
		"SUBSCRIBD":                                    "did you mean SUBSCRIBE?",
		"queue declrae a":                              "did you mean declare?",
		"subscribe a --prefech 1":                      "did you mean --prefetch?",
		"subscribe a --ack clint":                      "did you mean client?",
		"subscribe a --count 1":                        "on the command line",
		"SEND /queue/a hi":                             "write: send /queue/a hi",
		"send destination:/queue/a hi":                 "write: SEND destination:/queue/a -- hi",
		"SEND destination:/queue/a hi":                 "write: SEND destination:/queue/a -- hi",
		"SUBSCRIBE id: a":                              "write: SUBSCRIBE id:a",
		"SUBSCRIBE destination:a --id b":               "write: SUBSCRIBE destination:a id:b",
		"id: a":                                        "no frame is open",
		"send a it's":                                  "never closed",
		"sleep 5":                                      "with its unit",
		"sleep 5s # later":                             "a comment needs a line of its own",
		"send a x --file f":                            "cannot go together",
		"send a x -H n:=nonsense":                      "must be JSON",
		"queue declare a x-message-ttl=soon":           "must be a whole number",
		"expect queue a redy=1":                        "did you mean ready?",
		"expect message --match (":                     "missing closing )",
		"echo ${open":                                  "starts a variable",
		"source missing.stomp":                         "no such file",
		"SEND\ndestination:a\n\nbody":                  "never ends",
		"SUBSCRIBE\ndestination:a\nsend a -H b:c":      "stdin:4: error: this is not a name:value header",
		"SEND\ndestination:a\n\nbody\nexpect message":  "stdin:6: error: this line reads as a step",
		"SEND\ndestination:a\n\nbody\n@b ACK id:1\n^@": "stdin:6: error: this line reads as a step",
	} {
		t.Run(script, func(t *testing.T) {
			r := shelltest.Run("echo it ran\n"+script).Want(t, 2, want)
			if !strings.HasPrefix(r.Text, "stdin:") {
				t.Fatalf("something ran, or no position is given:\n%s", r.Text)
			}
		})
	}
}

func TestBodiesAndWords(t *testing.T) {
	for typed, want := range map[string]string{
		`send a one   two`:                                  "one two",
		`send a {"a": "x } y", "b": [1, 2]} tail`:           `{"a": "x } y", "b": [1, 2]} tail`,
		`send a 'a  ${v}' "b ${v}" c\ d $${v}`:              "a  ${v} b --x 'y' c d ${v}",
		`send a ${v}`:                                       "--x 'y'",
		`send a orders.# -5`:                                "orders.# -5",
		`SEND destination:a -- "it's" ${v}  `:               `"it's" --x 'y'`,
		"SEND\ndestination:a\n\n# kept\n\n  two\n^@\n^@":    "# kept\n\n  two",
		"  SEND\n  destination:a\n\n  a\n    b^@":           "a\n  b",
		"SEND\r\n# note\r\ndestination: a\r\n\r\nx\x00\r\n": "x",
		"SEND\ndestination:a\n^@":                           "",
	} {
		got := shelltest.Run("subscribe a\n"+typed, "-o", "raw", "--var", "v=--x 'y'").Want(t, 0).Text
		if got != want+"\n" {
			t.Errorf("%q sent %q, want %q", typed, got, want)
		}
	}
}

func TestScriptsAsPeopleSaveThem(t *testing.T) {
	const clean = "SUBSCRIBE\nid:a\ndestination:/queue/a\n\nSEND\ndestination:/queue/a\n\nżółw\nline two\n^@\nexpect message a\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		return text
	}
	want := shelltest.Run(clean).Want(t, 0, `żółw\nline two`)
	for name, variant := range map[string]string{
		"CRLF": crlf, "BOM": "\ufeff" + clean, "UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"no last newline": strings.TrimSuffix(clean, "\n"), "tabs": "\t" + strings.ReplaceAll(clean, "\n", "\n\t"),
		"shebang":         "#!/usr/bin/env -S stompsh run\n" + clean,
		"trailing spaces": strings.NewReplacer("a\n", "a  \n", "SEND\n", "SEND \n", "^@", "^@ ").Replace(clean),
	} {
		if got := shelltest.Run(variant); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	for variant, cause := range map[string]string{
		"send\u00a0a x":                 "no-break space",
		"\u00a0\u00a0echo x":            "no-break space",
		"SUBSCRIBE\nid:\u00a0a":         "no-break space",
		"send a “hello”":                "curly quote",
		"subscribe a –id b":             "long dash",
		"echo a\recho b\r":              "carriage return",
		utf16(unicode.LittleEndian)[2:]: "UTF-16",
	} {
		shelltest.Run(variant).Want(t, 2, cause)
	}
}

func TestFailuresHaveTheirStatus(t *testing.T) {
	for _, c := range []struct {
		script string
		status int
		says   string
	}{
		{"subscribe a\nsend a x\nexpect message --body y", 1, "wanted: 1 message on connection main with body y\n  got:    #1 with body x"},
		{"subscribe a --id s\nexpect message s --within 1h", 1, "s reads queue a: 0 ready"},
		{"subscribe a --id orders\nexpect message ordres", 1, "did you mean orders?"},
		{"subscribe a\nsend a {\"n\":1}\nexpect message --json n=2", 1, "JSON n=1"},
		{"subscribe a\nsend a x\nexpect none", 1, "#1 sub-1"},
		{"expect none nobody", 1, "there is none"},
		{"subscribe a --id s\nqueue delete a\nexpect none s", 1, "was deleted"},
		{"subscribe a --id s\nsend a x --count 100001\nexpect message s", 1, "overflowed"},
		{"send a x\nexpect error", 1, "the step before succeeded"},
		{"send /exchange/no/k x\nexpect error 406", 1, "got:    404"},
		{"send a x\nexpect receipt r", 1, "none within 5s"},
		{"send a x\nexpect queue a ready=2", 1, "ready=1 unacked=0 consumers=0"},
		{"send a x\nexpect queue a --absent", 1, "it exists"},
		{"echo ${nope}\nexpect error", 2, "${nope} is not set"},
		{"@nobody send a x", 2, "connect nobody"},
		{"ack", 2, "no message awaits"},
		{"send /exchange/amq.topc/k x", 3, "did you mean amq.topic?"},
		{"send /topic/nobody x --mandatory", 3, "312 no_route"},
		{"queue declare a --auto-delete\nsubscribe /queue/a", 3, "write /amq/queue/a"},
	} {
		t.Run(c.script, func(t *testing.T) {
			shelltest.Run(c.script+"\necho went on").Want(t, c.status, c.says).Lacks(t, "went on")
		})
	}
}

func TestNothingHappensUnseen(t *testing.T) {
	for script, want := range map[string]string{
		"send /queue/a x":                    "declared queue a: durable",
		"send /topic/a x":                    "no queue was reached",
		"subscribe /queue/a.*":               "wildcards are plain characters",
		"subscribe /topic/a.>":               "takes only /topic/a.#",
		"subscribe a -H auto_delete:true":    "did you mean auto-delete?",
		"exchange declare a topic\nsend a x": "for the exchange, write /exchange/a/KEY",
		"queue declare a --auto-delete\nsubscribe a --id s\nunsubscribe s":         "unsubscribed s: queue a deleted",
		"subscribe a --id s --ack client\nsend a x --count 2\nunsubscribe s":       "2 unsettled messages requeued",
		"subscribe /topic/t\ncrash":                                                "crashed main: queue amq.gen-1 deleted",
		"subscribe a --ack client --prefetch 1\nsend a x --count 2\nsubscriptions": "1      1 (blocked: prefetch is full)",
		"trace on\nsubscribe /topic/t":                                             "queue.bind source=amq.topic destination=amq.gen-1 routing-key=t",
		"queue declare a\nunbind amq.topic a k":                                    "there was no such binding",
	} {
		t.Run(script, func(t *testing.T) { shelltest.Run(script).Want(t, 0, want) })
	}
}

func TestTextStaysText(t *testing.T) {
	const script = "trace on\nset evil $'\\e]0;x\\x07\\xc2\\x9b'\nsubscribe ${evil} --id ${evil}\nsend ${evil} ${evil} -H ${evil}:${evil}\n" +
		"show 1\nsubscriptions\nqueues\nconsumers\nqueue show ${evil}\necho ${evil}\nexpect message --body other"
	for _, format := range []string{"text", "json"} {
		shelltest.Run(script, "-o", format).Want(t, 1).Lacks(t, "\x1b", "\x07", "\u009b")
	}
}

func TestPasswordsAreNeverShown(t *testing.T) {
	for _, script := range []string{
		"trace on\nCONNECT login:me passcode:hunter2",
		"CONNECT\nlogin: me\npasscode: hunter2 too\n",
		"CONNECT login:me 'passcode:hunter2 too'",
		"connect login:me passcode:hunter2",
		"set password hunter2\nCONNECT login:me passcode:${password}",
		"connect b amqp://me:hunter2#too@127.0.0.1/",
		"connect b amqp://me:hunter2%zz@127.0.0.1/",
		"connect b me:hunter2@127.0.0.1",
		"connect amqp://me:hunter2@127.0.0.1/",
		"passcode:hunter2",
		"passcode=hunter2",
	} {
		r := shelltest.Run(script, "run", "-")
		r.Lacks(t, "hunter2", "too@", " too")
		if r.Status == 0 {
			t.Errorf("%q passed", script)
		}
	}
	shelltest.Run("", "-b", "amqp://u:a#hunter2@host/", "queues").Want(t, 2, "%23").Lacks(t, "hunter2")
}

func TestARunLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	shelltest.Run("", "run", "testdata/portable/acks.stomp").Want(t, 0)
}
