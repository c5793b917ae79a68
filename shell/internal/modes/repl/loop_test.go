package repl

import (
	"io"
	"strings"
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/session/interp"
)

func TestTheBodyOfARejectedLoopDoesNotRun(t *testing.T) {
	for typed, want := range map[string]string{
		"for a b\necho body\nend":                                                               "",
		"for a --file absent.json\necho body\nend":                                              "",
		"@main for a in “b”\necho body\nend":                                                    "",
		"defer for a in b\necho body\nend":                                                      "",
		"for a b\nfor c in d\necho inner\nend\necho body\nend":                                  "",
		"for a b\nSEND\n\nend\n^@\necho body\nend":                                              "",
		"for a in b\nfor c d\necho inner\nend\necho outer\nend":                                 "",
		"test\nretry\necho inner\nend\necho body\nend":                                          "",
		"retry --within soon\necho body\nend":                                                   "",
		"test a\nretry\necho inner\nend\necho body\nend":                                        "inner\nbody\n",
		"test a\nbegin t\nexpect queue none --within 0s\nend\ntest b\nbegin t\necho again\nend": "again\n",
		"nonsense\necho next":                                                                   "next\n",
	} {
		var out strings.Builder
		env := &interp.Env{
			Stdin:  strings.NewReader(typed + "\necho after\n"),
			Stdout: &out,
			Stderr: io.Discard,
			Table:  commands.Table(),
		}
		env.Settings.Broker = "embedded"
		env.Settings.BrokerGiven = true
		if err := Run(t.Context(), env); err != nil {
			t.Fatal(err)
		}
		var echoed string // All else that is printed has several words.
		for line := range strings.Lines(out.String()) {
			if !strings.Contains(line, " ") {
				echoed += line
			}
		}
		if echoed != want+"after\n" {
			t.Errorf("%q printed:\n%s", typed, &out)
		}
	}
}
