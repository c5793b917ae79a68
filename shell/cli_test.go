package shell

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/session/interp"
)

func TestAddressWithoutSchemeKeepsItsPassword(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.json")
	write(t, file, `{"queues": []}`)
	for _, address := range []string{"app:s3cret@rabbit", "app:s3cret@rabbit.example:15672", "app:s3cret/x@rabbit"} {
		for _, before := range [][]string{{"diff", file}, {"lint"}, {"import"}, {}} {
			stompsh("", append(before, address)...).want(t, 2, "URL").lacks(t, "s3cret")
		}
	}
}

func TestCommandLineHelpPresentsTheThreeJobs(t *testing.T) {
	stompsh("", "--help").want(t, 0, "\nDebug: ", "\nTest: ", "\nTeach: ")
	stompsh("", "help", "commands").want(t, 0, "subscribe, unsubscribe")
}

// plainestCall returns a command's name with a value for each parameter that it requires.
func plainestCall(e *interp.Entry) []string {
	words := strings.Fields(e.Name)
	for _, p := range e.Params {
		switch {
		case p.Optional:
		case p.Choices != nil:
			words = append(words, p.Choices[0])
		case p.Name == "CODE":
			words = append(words, "refused")
		case p.Repeated:
			words = append(words, "read=1")
		default:
			words = append(words, "1")
		}
	}
	return words
}

func TestOneCommandNeedsANamedBroker(t *testing.T) {
	inFolder(t)
	// These name their brokers among their arguments.
	exempt := []string{"diff", "proxy"}
	for _, g := range table.Groups {
		for _, e := range g.Entries {
			if g.ScriptOnly || slices.Contains(exempt, e.Name) {
				continue
			}
			t.Run(e.Name, func(t *testing.T) {
				words := plainestCall(e)
				if e.Name == "tally" {
					words = append(words, "jobs")
				}
				stompsh("", words...).want(t, 2, e.Name+" needs a broker", "-b embedded")
				stompsh("", append(words, "--api", "none")...).want(t, 2, "-b embedded")
			})
		}
	}
}

func TestABrokerIsNamedInThreeWays(t *testing.T) {
	stompsh("", "-b", "embedded", "send", "jobs", "hello").want(t, 0, "routed")
	stompsh("", "--data", t.TempDir(), "send", "jobs", "hello").want(t, 0, "routed")
	t.Setenv("STOMPSH_BROKER", "embedded")
	stompsh("", "send", "jobs", "hello").want(t, 0, "routed")
}

func TestCommandsOnFilesNeedNoBroker(t *testing.T) {
	inFolder(t, "a.json", `{"queues": []}`)
	stompsh("send jobs hello\ndump jobs m.jsonl").want(t, 0)
	stompsh("", "lint", "a.json").want(t, 0)
	stompsh("", "diff", "a.json", "a.json").want(t, 0)
	stompsh("", "tally", "--file", "m.jsonl").want(t, 0)
}

func TestDataKeepsWhatOneCommandSends(t *testing.T) {
	inFolder(t)
	stompsh("send old replayed\ndump old m.jsonl").want(t, 0)
	stompsh("", "--data", "d", "send", "jobs", "sent").want(t, 0)
	stompsh("", "--data", "d", "replay", "m.jsonl", "jobs").want(t, 0)
	stompsh("", "--data", "d", "subscribe", "jobs", "--count", "1").want(t, 0, "sent").lacks(t, "persistent")
	// A script does not store such messages itself, but must remove from the folder those that it takes.
	stompsh("subscribe jobs\nexpect message --body replayed", "--data", "d").want(t, 0)
	stompsh("", "--data", "d", "expect", "queue", "jobs", "ready=0").want(t, 0)
}
