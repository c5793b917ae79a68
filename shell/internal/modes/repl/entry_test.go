package repl

import (
	"strings"
	"testing"

	"stompsh/shell/internal/session/interp"
)

func TestATranscriptRunsOnlyWhatRan(t *testing.T) {
	for transcript, want := range map[string]string{
		"me@prod> queue purge q ^C\nme@prod> ls":                       "ls",
		"me@prod> SEND\n... destination:q\n... ^C\nme@prod> ls":        "ls",
		"me@prod> queue purge q\n... echo a^C\nme@prod> ls":            "ls",
		"me@prod> show 1\nbody\n... queue purge q\n... queue delete q": "show 1",
		"me@prod> echo a^C\n... echo b\nb\nme@prod> ls\n... vhosts":    "echo a^C echo b ls vhosts",
	} {
		if got := strings.Join(strings.Fields(withoutPrompts(&interp.Table{}, transcript)), " "); got != want {
			t.Errorf("%q gave %q, want %q", transcript, got, want)
		}
	}
}

func TestABodyIsReadOnceAsItsLinesAreEntered(t *testing.T) {
	for _, start := range []string{"SEND\ndestination:q\n", "send q {"} {
		allocations := func(lines int) float64 {
			return testing.AllocsPerRun(1, func() {
				r := &REPL{Session: &interp.Session{Env: &interp.Env{Table: &interp.Table{Aliases: map[string]string{"send": "send"}}}}}
				text := start
				for range lines {
					text += "\n\"key\": \"${value}\","
					if verdict := r.check(text); !verdict.Unfinished || verdict.Mistake != nil {
						t.Fatalf("%q gave %+v", text, verdict)
					}
				}
				if r.check(text + "\n}^@").Unfinished {
					t.Fatalf("%q does not end", start)
				}
			})
		}
		if few, many := allocations(100), allocations(800); many > 10*few {
			t.Errorf("after %q, 100 lines take %.0f allocations and 800 take %.0f", start, few, many)
		}
	}
}
