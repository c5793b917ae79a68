package connect_test

import (
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/commands/commandtest"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
)

// leaveBrokersAlone are the commands outside the group Flow that are not marked as only looking, and yet change no broker.
var leaveBrokersAlone = []string{"show", "vhost use", "export", "proxy", "unmute"}

func describe(sh *commandtest.Shell) (lines []string) {
	sh.Run("queues\nexchanges\nbindings\npolicies\nconsumers\nsubscriptions\nvhosts\nusers\npermissions\nconnections")
	for _, e := range sh.Events {
		lines = append(lines, string(render.JSONOf(e)))
	}
	return lines
}

func TestEveryCommandThatChangesABrokerHasADryRunThatChangesNothing(t *testing.T) {
	for _, group := range commands.Table().Groups {
		for _, e := range group.Entries {
			if !e.Has(interp.Changes) {
				if group.Title != "Flow" && !e.Has(interp.OnlyLooks|interp.Expectation|interp.Reaches) && !slices.Contains(leaveBrokersAlone, e.Name) {
					t.Errorf("%s has no --dry-run", e.Name)
				}
				continue
			}
			t.Run(e.Name, func(t *testing.T) { checkDryRun(t, e) })
		}
	}
}

func checkDryRun(t *testing.T, e *interp.Entry) {
	t.Chdir(t.TempDir())
	at := slices.IndexFunc(e.Examples, func(step string) bool { return strings.HasPrefix(step+" ", e.Name+" ") })
	setUp, step := "connect other\nuse main\nqueue declare opener\n"+strings.Join(e.Examples[:at], "\n"), e.Examples[at]
	if e.Name == "connection close" {
		setUp, step = setUp+"\nlisten --amqp 0\nconnect far ${listen.amqp}\nuse main", "connection close PEER"
	}
	commandtest.With(t, setUp, func(sh *commandtest.Shell) {
		connections, _ := sh.Hub.Current.Target.Engine.View("/").Connections(t.Context())
		step = strings.Replace(step, "PEER", connections[len(connections)-1].Peer, 1)
		before := describe(sh)
		sh.Run(step + " --dry-run")
		isEffect := func(e event.Event) bool { return e.Type() == "effect" }
		hasOwnPreview := slices.Contains([]string{"move", "replay", "import"}, e.Name)
		if !hasOwnPreview && (len(sh.Events) != 1 || !isEffect(sh.Events[0])) {
			t.Errorf("it printed %+v", sh.Events)
		}
		if after := describe(sh); !slices.Equal(before, after) {
			t.Errorf("before:\n%s\nafter:\n%s", strings.Join(before, ""), strings.Join(after, ""))
		}
	})
}
