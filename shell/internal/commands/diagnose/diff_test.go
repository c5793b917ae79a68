package diagnose_test

import (
	"os"
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/shelltest"
)

func TestDiffComparesAVhostsDescriptionAndTags(t *testing.T) {
	checkLabelsAreCompared(t, "embedded")
	amqp, api := shelltest.ServeAsViewer(t, broker.Administrator)
	checkLabelsAreCompared(t, amqp, "-b", amqp, "--api", api)

	shelltest.RunOnDefinitions(t, `{"vhosts": [{"name": "/", "description": "Default virtual host", "tags": []}]}`, "diff d.json embedded").Want(t, 0)
	shelltest.Write(t, "e.json", `{"vhosts": [{"name": "/", "tags": "eu"}]}`)
	shelltest.Run("diff d.json e.json").Want(t, 1, `tags none → "eu"`)
}

func checkLabelsAreCompared(t *testing.T, address string, args ...string) {
	const text = `{"vhosts": [{"name": "labelled", "metadata": {"description": "sales", "tags": ["eu", "prod"]}}]}`
	defer shelltest.Run("vhost delete labelled", args...)
	run := func(other, step string) shelltest.Result {
		t.Chdir(t.TempDir())
		shelltest.Write(t, "first.json", text)
		shelltest.Write(t, "d.json", other)
		return shelltest.Run("import first.json\n"+step, args...)
	}
	compare := "diff d.json " + address
	if address != "embedded" {
		compare = "diff d.json " + strings.TrimSuffix(address, "/") + "/labelled"
	}
	withRoot := func(text string) string { return strings.Replace(text, `[{"name"`, `[{"name": "/"}, {"name"`, 1) }
	run(withRoot(strings.Replace(text, `"eu", "prod"`, `"prod", "eu"`, 1)), compare).Want(t, 0, "the same")
	changed := withRoot(strings.NewReplacer("sales", "stock", `"eu", `, "").Replace(text))
	run(changed, compare).Want(t, 1, `description "stock" → "sales"`, `tags "prod" → "eu,prod"`)
	run(changed, "import d.json --dry-run").Want(t, 0, `description "sales" → "stock"`)
	run(changed, "import d.json\n"+compare).Want(t, 0, "the same")
	run(`{"vhosts": [{"name": "labelled", "tags": []}]}`, "import d.json\nimport d.json --dry-run").Want(t, 0, "0 differences")
}

func TestDiffFailsForWhatABrokerHides(t *testing.T) {
	_, api := shelltest.ServeAsViewer(t, broker.Management)
	shelltest.RunOnDefinitions(t, `{"vhosts": [{"name": "/"}]}`, "diff d.json "+api).Want(t, 3, "0 changes", "monitoring tag").Lacks(t, "the same")
	shelltest.RunOnDefinitions(t, `{"vhosts": [{"name": "/"}], "users": []}`, "diff d.json "+api).Want(t, 3, "hides its users", "not an administrator").Lacks(t, "the same")
	shelltest.RunOnDefinitions(t, `{"vhosts": [{"name": "/"}, {"name": "shop"}]}`, "diff d.json "+api).Want(t, 3, "not known whether", "shop")
}

func TestDiffTakesTheVhostFlagForANamedBroker(t *testing.T) {
	amqp, api := shelltest.ServeAsViewer(t, broker.Administrator)
	t.Chdir(t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", shelltest.OrFatal(os.Getwd())(t))
	shelltest.NoError(t, os.Mkdir("stompsh", 0o700))
	shelltest.Write(t, "stompsh/config.toml", "[brokers.prod]\nurl = '"+amqp+"'\napi = '"+api+"'\nvhost = '/'\n")
	shelltest.Write(t, "d.json", `{"queues": []}`)
	shelltest.Run("", "diff", "prod", "d.json").Want(t, 0, "in vhost /")
	shelltest.Run("", "--vhost", "shop", "diff", "prod", "d.json").Want(t, 0, "in vhost shop")
}
