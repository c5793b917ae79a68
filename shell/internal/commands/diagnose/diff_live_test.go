//go:build live

package diagnose_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/apiclient"
	"stompsh/shell/internal/shelltest"
)

func TestLiveLintAndDiff(t *testing.T) {
	args, _ := shelltest.InOwnVhost(t)
	file := t.TempDir() + "/shop.json"
	shelltest.Run(soundShop+"export "+file).Want(t, 0)
	shelltest.Run(soundShop+"lint", append(args, "-o", "json")...).Want(t, 0).Lacks(t, `"finding"`)
	shelltest.Run("diff "+file+" "+shelltest.Live(t, "AMQP"), args...).Want(t, 0)
	wantPlantedMistakes(t, shelltest.Run(plantMistakes+"lint", append(args, "-o", "json")...))
	shelltest.Run("diff "+file+" "+shelltest.Live(t, "AMQP"), args...).Want(t, 1, "now reaches audit")
}

func TestLiveDiffSeesLimitsShovelsAndPermissions(t *testing.T) {
	for _, prefix := range []string{"", "OLD_"} {
		vhost := "test-" + rand.Text()
		a := attempt{api: apiclient.New(shelltest.Live(t, prefix+"API"), broker.Login{User: "guest", Password: "guest"}, nil)}
		defer a.api.Close()
		defer func() { _ = a.api.DeleteVhost(t.Context(), vhost) }()
		a.text = strings.ReplaceAll(`{"vhosts": [{"name": "VHOST"}], "queues": [{"vhost": "VHOST", "name": "q"}],
			"permissions": [{"user": "guest", "vhost": "VHOST", "configure": ".*", "write": ".*", "read": ".*"}],
			"parameters": [{"vhost": "VHOST", "component": "vhost-limits", "name": "limits", "value": {"max-queues": 9}},
				{"vhost": "VHOST", "component": "shovel", "name": "s", "value": {"src-uri": "amqp://guest:guest@/VHOST",
					"src-queue": "q", "dest-uri": "amqp:///VHOST", "dest-exchange": "amq.topic"}}]}`, "VHOST", vhost)
		if a.isRefused() {
			t.Fatal("the broker refuses the file")
		}
		args := []string{"-b", shelltest.Live(t, prefix+"AMQP"), "--api", shelltest.Live(t, prefix+"API"), "--vhost", vhost}
		compare := "diff d.json " + shelltest.Live(t, prefix+"AMQP")
		shelltest.RunOnDefinitions(t, a.text, compare, args...).Want(t, 0, "the same in vhost "+vhost)
		changed := strings.NewReplacer(": 9", ": 8", "amq.topic", "amq.direct", `"read": ".*"`, `"read": ""`).Replace(a.text)
		shelltest.RunOnDefinitions(t, changed, compare, args...).Want(t, 1, "max-queues 8 → 9", "~ shovel s", "~ permission guest")
		shelltest.Run("export d.json --this-vhost --overwrite\n"+compare+"\nexport d.json\n"+compare, args...).Want(t, 0, "not compared")
	}
}

func TestLiveDiffSeesAVhostsDescriptionAndTags(t *testing.T) {
	for _, prefix := range []string{"", "OLD_"} {
		checkLabelsAreCompared(t, shelltest.Live(t, prefix+"AMQP"), "-b", shelltest.Live(t, prefix+"AMQP"), "--api", shelltest.Live(t, prefix+"API"))
	}
}
