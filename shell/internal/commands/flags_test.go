package commands_test

import (
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/commands/serve"
	"stompsh/shell/internal/session/interp"
)

func TestAFlagTakesTheSameValueEverywhere(t *testing.T) {
	exceptions := map[string]bool{
		"replay --skip": true, "lint --for": true, "expect message --ignore": true, "expect value --ignore": true, "expect queue --ignore": true,
	}
	entries := []*interp.Entry{serve.Command()}
	for _, g := range commands.Table().Groups {
		entries = append(entries, g.Entries...)
	}
	usages := map[string]string{}
	for _, e := range entries {
		for _, f := range e.Flags {
			if exceptions[e.Name+" --"+f.Name] {
				continue
			}
			if other, seen := usages[f.Name]; seen && other != f.FlagUsage() {
				t.Errorf("%s has %s, but another command has %s", e.Name, f.FlagUsage(), other)
			}
			usages[f.Name] = f.FlagUsage()
		}
	}
}
