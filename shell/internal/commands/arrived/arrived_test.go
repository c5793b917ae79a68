package arrived_test

import (
	"slices"
	"testing"

	"stompsh/shell/internal/commands/commandtest"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/shelltest"
)

const arrivals = `subscribe a --id a --ack client-individual
subscribe b --id b
send a {"id": 1}
send b {"id": 2} -H colour:red
send a {"id": 3}
send a plain
ack 1
connect other
use other
subscribe c --id a
send c {"id": 5}
use main
`

func listed(sh *commandtest.Shell) (numbers []int) {
	for _, e := range sh.Events {
		if list, ok := e.(event.Recalled); ok {
			for _, m := range list.Messages {
				numbers = append(numbers, m.N)
			}
		}
	}
	return numbers
}

func TestMessagesChoosesAndIsNoArrival(t *testing.T) {
	commandtest.With(t, arrivals, func(sh *commandtest.Shell) {
		for step, want := range map[string][]int{
			"messages":                            {1, 2, 3, 4, 5},
			"@main messages":                      {1, 2, 3, 4},
			"messages --count 2":                  {4, 5},
			"messages --unacked":                  {3, 4},
			"messages --sub a":                    {1, 3, 4, 5},
			"messages -H colour:red":              {2},
			"messages PLA":                        {4},
			"messages red":                        {2},
			"messages 3":                          {3},
			"messages /queue/c":                   {5},
			"messages id --unacked":               {3},
			"messages absent":                     nil,
			"messages --match pla":                {4},
			"messages --where '.json.id > 1'":     {2, 3, 5},
			"messages --json id=3 --unacked":      {3},
			"messages --sub b --unacked --all":    nil,
			"messages --where .json.id --count 1": {5},
		} {
			sh.Run(step)
			if got := listed(sh); !slices.Equal(got, want) {
				t.Errorf("%s listed %v, want %v", step, got, want)
			}
			if slices.ContainsFunc(sh.Events, func(e event.Event) bool { return e.Type() == "message" }) {
				t.Errorf("%s looked like an arrival", step)
			}
		}
	})
}

func TestMessagesSaysWhatItLeavesOut(t *testing.T) {
	shelltest.Run("messages").Want(t, 0, "no message has arrived")
	shelltest.Run(arrivals+"messages --count 2\nmessages --body none\nmessages --where .json.id").
		Want(t, 0, "3 earlier messages not shown", "none matches, of 5 messages", "could not read 1 message")
	shelltest.Run(arrivals+"messages --sub typo").Want(t, 2, "there is no subscription typo")
}

func TestAProgramGetsEveryMessageAndSaveNoneTwice(t *testing.T) {
	t.Chdir(t.TempDir())
	output := shelltest.Run("subscribe q\nsend q x --count 30\nmessages\nsave s.stomp", "-o", "json").Want(t, 0).Text
	if got := len(shelltest.EventsOf(output, "message")); got != 60 {
		t.Errorf("%d messages were printed:\n%s", got, output)
	}
	shelltest.Result{Text: shelltest.Read(t, "s.stomp")}.Want(t, 0, "--count 30").Lacks(t, "messages")
	shelltest.Run("", "run", "s.stomp").Want(t, 0)
}

func TestShowPrintsAPart(t *testing.T) {
	const message = `subscribe q
send q {"id": 12345678901234567890, "tags": ["a\u001b[2J", "b"]} -H colour:red
`
	shelltest.Run(message+"show 1 .json.id\nshow 1 .json.tags[]\nshow 1 .json.tags\nshow 1 .headers.colour").
		Want(t, 0, "\n12345678901234567890\n", "a\\x1b[2J\nb\n", "[\n  \"a\\u001b[2J\",\n", "\nred\n").Lacks(t, "\x1b")
	shelltest.Run(message+"show 1 .json.tags", "-o", "json").Want(t, 0, `{"type":"part","n":1,"value":["a\u001b[2J","b"]}`)
	shelltest.Run(message+"show 1 .json.tags[1]", "-o", "raw").Want(t, 0, "\nb\n")
	shelltest.Run(message+"show 1 .id").Want(t, 2, "write .json.id")
	shelltest.Run(message+"show 1 2").Want(t, 2, "show 1 --diff 2")
	shelltest.Run(message+"show 1 --diff 2").Want(t, 2, "there is no message #2")
}

func TestShowComparesByField(t *testing.T) {
	for _, c := range []struct{ first, second, want string }{
		{`{"a": 1, "b": [1, 2]}`, `{"b": [1], "a": 2, "c-d": null}`, "~ .json.a: 1 → 2\n- .json.b[1]: 2\n+ .json.\"c-d\": null\n"},
		{`{"a": 1, "b": "\u0041"}`, `{"b":"A","a":1}`, "the same headers and body, though its bytes differ"},
		{`{"n": 9007199254740993}`, `{"n": 9007199254740992}`, "9007199254740993 → 9007199254740992"},
		{`x -H n:=5 -H old:1`, `x -H n:5 -H t:=[true]`, "~ .headers.n: 5 → \"5\""},
		{`x`, `x -H t:=[true]`, "+ .headers.t: [true]"},
		{`$'a\nb\nc'`, `$'a\nB\nc'`, `~ .body (from line 2): "b\n" → "B\n"`},
		{`$'\xff\x01'`, `$'\xff\x02\x03'`, `~ .body (from byte 2): "2 bytes" → "3 bytes"`},
		{`x`, `x`, "#1 and #2 have the same headers and body\n"},
	} {
		shelltest.Run("subscribe q\nsend q "+c.first+"\nsend q "+c.second+"\nshow 1 --diff 2").Want(t, 0, c.want)
	}
}

func TestWhatIsRecalledIsMasked(t *testing.T) {
	shelltest.InFolder(t, "m.jsonl", `{"stompsh":1,"exchange":"","routing_key":"q","body":"{\"url\":\"amqp://u:hunter22@h\"}"}`+"\n")
	const steps = "subscribe q\nreplay m.jsonl\nsend q {}\nmessages\nshow 1 .json.url\nshow 1 .json\nshow 1 --diff 2"
	shelltest.Run(steps).Want(t, 0, "- .json.url: \"amqp://u:***@h\"").Lacks(t, "hunter22")

	url := shelltest.ServeAMQP(t)
	shelltest.Run("send q x -H api-token:first-token\nsend q x -H api-token:second-token", "-b", url).Want(t, 0)
	shelltest.Run("peek q\nmessages\nshow 1 '.headers[\"api-token\"]'\nshow 1 --diff 2", "-b", url).
		Want(t, 0, `~ .headers."api-token": "***" → "***"`).Lacks(t, "first-token", "second-token")
}
