package shell_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/shelltest"
)

func TestLintAndDryRunFindWhatTheBrokerWouldNotTake(t *testing.T) {
	for text, want := range map[string]string{
		`{"policies": [{"name": "p", "pattern": "", "definition": {"max-len": 1}}]}`:               "refuses it: Validation failed: 'max-len'",
		`{"policies": [{"name": "p", "pattern": "", "definition": {"ha-mode": "all"}}]}`:           "RabbitMQ 4.2 refuses it",
		`{"policies": [{"name": "p", "pattern": "*", "definition": {"max-length": 1}}]}`:           "not a regular expression",
		`{"exchanges": [{"name": "x", "type": "FANOUT"}]}`:                                         "invalid exchange type 'FANOUT'",
		`{"queues": [{"name": "q", "durable": false, "arguments": {"x-queue-type": "quorum"}}]}`:   "left-out",
		`{"queues": [{"name": "q"}, {"name": "q", "durable": false}]}`:                             "defines it twice",
		`{"queues": [{"name": "amq.mine"}]}`:                                                       "left-out",
		`{"queues": [{"name": "q", "vhost": "unlisted"}]}`:                                         "does not exist",
		`{"bindings": [{"source": "amq.topic", "destination": "q", "destination_type": "queue"}]}`: "dangling-binding",
	} {
		shelltest.RunOnDefinitions(t, text, "lint d.json").Want(t, 1, want)
		shelltest.RunOnDefinitions(t, text, "import d.json --dry-run").Want(t, 3, want)
	}
	shelltest.RunOnDefinitions(t, `{"queues": [{"name": "q", "durable": "yes"}]}`, "lint d.json").Want(t, 1, "refused", "queues[0]")
	const binding = `{"bindings": [{"source": "amq.topic", "destination": "q", "destination_type": "queue"}]}`
	shelltest.RunOnDefinitions(t, binding, "queue declare q\nimport d.json --dry-run").Want(t, 0)
}

func TestLintReportsEveryMistakeOnceAndChecksTheRest(t *testing.T) {
	const text = `{"vhosts": [{"name": "/"}, {}],
		"users": [{"name": "u", "tags": 5, "password": 12345, "limits": "none"}],
		"permissions": [{"user": "u", "vhost": "/", "configure": "", "write": "", "read": ""}, {"user": "u", "vhost": "/", "read": 1}],
		"global_parameters": [{"value": 1}],
		"exchanges": [{"vhost": "/", "name": "x"}, {"vhost": "/", "name": "y", "type": "FANOUT"}],
		"queues": [{"vhost": "/", "name": "q", "durable": "yes", "auto_delete": 0}, {"vhost": "/"}, {"name": "nowhere"}, 7,
			{"vhost": "/", "name": "r", "arguments": {"x-dead-letter-exchange": "gone"}}],
		"bindings": [{"vhost": "/", "source": "x", "destination": "q", "destination_type": "queue"}, {"vhost": "/", "destination_type": "queue"}],
		"policies": [{"vhost": "/", "name": "a", "definition": {"max-length": 1}}, {"vhost": "/", "name": "b", "pattern": "", "definition": {"max-length": 2}}]}`
	shelltest.RunOnDefinitions(t, text, "lint d.json").
		Want(t, 1, "vhosts[1]", "tags has the wrong type", "password has", "limits must", "permissions[1]", "global_parameters[0]",
			"exchanges[0]", "durable must", "auto_delete must", "queues[1]", "queues[2]", "queues must be a list", "has no source",
			"has no destination", "policies[0]", "FANOUT", "missing-dead-letter-exchange", "17 errors").
		Lacks(t, "dangling", "tied", "12345")
	shelltest.Run("lint d.json --ignore refused").Want(t, 1, "missing-dead-letter-exchange")
	shelltest.Run("import d.json").Want(t, 2, "and 14 more")
}

func TestLintChecksTheVhostsAfterOneThatItCannot(t *testing.T) {
	const text = `{"vhosts": [{"name": "a"}, {"name": "b"}],
		"policies": [{"vhost": "a", "name": "p", "pattern": "^(q(?1)?)$", "definition": {"max-length": 1}}],
		"queues": [{"vhost": "b", "name": "q", "arguments": {"x-dead-letter-exchange": "gone"}}]}`
	shelltest.RunOnDefinitions(t, text, "lint d.json").Want(t, 3, "incomplete", "missing-dead-letter-exchange")
}

func TestLintFollowsTheRelease(t *testing.T) {
	const delayed = `{"exchanges": [{"name": "x", "type": "x-delayed-message", "arguments": {"x-delayed-type": "topic"}}]}`
	shelltest.RunOnDefinitions(t, delayed, "lint d.json").Want(t, 0)
	shelltest.RunOnDefinitions(t, delayed, "lint d.json", "-b", "embedded:lavinmq").Want(t, 0)
	shelltest.RunOnDefinitions(t, delayed, "lint d.json --for 4.3").Want(t, 1, "refused-by-4.3", "archived")
	shelltest.RunOnDefinitions(t, `{"exchanges": [{"name": "x", "type": "x-random"}]}`, "lint d.json", "-b", "embedded:lavinmq").Want(t, 1, "LavinMQ refuses")

	const retry = `{"policies": [{"name": "p", "pattern": "", "definition": {"delayed-retry-type": "all", "delayed-retry-min": 9}}]}`
	shelltest.RunOnDefinitions(t, retry, "lint d.json").Want(t, 1, "delayed-retry-type")
	shelltest.RunOnDefinitions(t, retry, "lint d.json --for 4.3").Want(t, 0)

	shelltest.Run("queue declare q --transient x-queue-version=1\nlint --for 4.3").Want(t, 1, "541", "406", "2 errors")

	const transient = `{"queues": [{"name": "q", "durable": false}],
		"bindings": [{"source": "amq.topic", "destination": "q", "destination_type": "queue"}]}`
	shelltest.RunOnDefinitions(t, transient, "lint d.json --for 4.3").Want(t, 1, "refused-by-4.3", "541")
	shelltest.RunOnDefinitions(t, transient, "lint d.json --for 4.3 --ignore refused-by-4.3").Want(t, 0)
}

func TestLintWarnsOfABrokerWithoutUsers(t *testing.T) {
	shelltest.RunOnDefinitions(t, `{"vhosts": [{"name": "/"}]}`, "lint d.json").Want(t, 0, "no-users")
	shelltest.RunOnDefinitions(t, `{"vhosts": [{"name": "/"}], "users": [{"name": "u", "password": "p"}]}`, "lint d.json").Want(t, 0).Lacks(t, "no-users")
	shelltest.RunOnDefinitions(t, `{"queues": [{"name": "q"}]}`, "lint d.json").Want(t, 0).Lacks(t, "no-users")
}

func TestLintIsIncompleteWithAPatternThatItCannotRead(t *testing.T) {
	const text = `{"policies": [{"name": "p", "pattern": "^(q(?1)?)$", "definition": {"max-length": 1}}]}`
	shelltest.RunOnDefinitions(t, text, "lint d.json --junit r.xml").Want(t, 3, "incomplete", "policy p")
	shelltest.Result{Text: shelltest.Read(t, "r.xml")}.Want(t, 0, "<failure")
}

func TestLintKnowsThatAtLeastOnceDeadLettersAreKept(t *testing.T) {
	const queue = "queue declare q x-queue-type=quorum x-dead-letter-strategy=at-least-once x-overflow=reject-publish x-dead-letter-exchange="
	shelltest.Run(queue+"amq.direct\nlint").Want(t, 0, "dead-letters-stuck").Lacks(t, "dropped")
	shelltest.Run(queue+"missing\nlint").Want(t, 1, "stay in the queue").Lacks(t, "dropped")
}

func TestLintAdvisesMinusOneOnlyWhereItMeansNoLimit(t *testing.T) {
	const steps = "queue declare q x-queue-type=quorum x-delivery-limit=3\nlint"
	shelltest.Run(steps).Want(t, 0, "limit to -1")
	shelltest.Run(steps, "-b", "embedded:lavinmq").Want(t, 0, "remove the delivery limit").Lacks(t, "-1")
}

const administered = `{"vhosts": [{"name": "/"}],
	"users": [{"name": "app", "password_hash": "c2VjcmV0c2VjcmV0", "tags": ["monitoring"], "limits": {"max-channels": 5}}],
	"permissions": [{"user": "app", "vhost": "/", "configure": "", "write": "^w", "read": ""}],
	"topic_permissions": [{"user": "app", "vhost": "/", "exchange": "amq.topic", "write": "^t", "read": ""}],
	"global_parameters": [{"name": "token", "value": "secret1"}],
	"parameters": [
		{"vhost": "/", "component": "vhost-limits", "name": "limits", "value": {"max-queues": 9}},
		{"vhost": "/", "component": "federation-upstream", "name": "up", "value": {"uri": ["amqp://u:secret2?x@far", "amqps://near?password=secret3"]}},
		{"vhost": "/", "component": "shovel", "name": "drain", "value": {"src-uri": "amqp://u:se/cret4@old", "src-queue": "q", "dest-uri": "amqp://"}}]}`

func TestDiffCoversWhatAdministratorsSetAndShowsNoSecret(t *testing.T) {
	shelltest.RunOnDefinitions(t, administered, "diff d.json d.json").Want(t, 0, "the same in vhost /")
	shelltest.Write(t, "bare.json", `{"vhosts": [{"name": "/"}]}`)
	for _, format := range []string{"text", "json"} {
		shelltest.Run("", "diff", "bare.json", "d.json", "-o", format).
			Want(t, 1, "drain", "amqp://old", "amqps://near", "max-queues none → 9", "monitoring", "max-channels", "^w", "^t", "token").
			Lacks(t, "cret", "c2Vj")
	}
	for _, c := range []struct {
		was, is string
		status  int
		want    string
	}{
		{"se/cret4", "other", 1, "src-uri differs in a part that is not shown"},
		{`"monitoring"`, `"administrator"`, 1, `"monitoring" → "administrator"`},
		{`"c2VjcmV0c2VjcmV0"`, `""`, 1, "the password differs"},
		{`"password_hash": "c2VjcmV0c2VjcmV0"`, `"password": "secret5"`, 1, "the password differs"},
		{"c2VjcmV0c2VjcmV0", "c2VjcmV0b3RoZXIh", 0, "not compared: the passwords of app"},
	} {
		shelltest.Write(t, "new.json", strings.Replace(administered, c.was, c.is, 1))
		shelltest.Run("", "diff", "d.json", "new.json").Want(t, c.status, c.want).Lacks(t, "cret", "c2Vj")
	}
}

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

func TestDiffReadsAFileAsAnImportWould(t *testing.T) {
	const repeats = `{"queues": [{"name": "q"}, {"name": "q", "arguments": {"x-max-length": 1}}],
		"policies": [{"name": "p", "pattern": "a", "definition": {"max-length": 1}}, {"name": "p", "pattern": "b", "definition": {"max-length": 1}}]}`
	shelltest.RunOnDefinitions(t, repeats, "diff d.json d.json").Want(t, 0)

	shelltest.RunOnDefinitions(t, `{"queues": [{"name": "q", "arguments": {"durable": true}}]}`, "queue declare q\ndiff d.json embedded").Want(t, 1, "arguments.durable")

	const declare = "vhost declare v --default-queue-type quorum\nvhost use v\nimport d.json\ndiff d.json embedded"
	shelltest.RunOnDefinitions(t, `{"queues": [{"name": "q"}]}`, declare).Want(t, 0, "the same")
	shelltest.RunOnDefinitions(t, `{"vhosts": [{"name": "/"}], "queues": [{"vhost": "v", "name": "q"}]}`, declare).Want(t, 0, "the same")
}

func TestDiffHoldsABrokerOnlyToAFilesSections(t *testing.T) {
	shelltest.RunOnDefinitions(t, administered, "import d.json --with-users\nexport e.json\ndiff e.json embedded").
		Want(t, 0, "the same in vhost /; not compared:", "shovels", "users", "no such section")
	shelltest.Run("import d.json --with-users\ndiff d.json embedded").Want(t, 1, "- shovel drain", "+ user guest")
	shelltest.Run("export empty.json --this-vhost\ndiff empty.json embedded").Want(t, 0)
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

func TestExportFailsForAVhostThatItMayNotEnter(t *testing.T) {
	amqp, api := shelltest.ServeAsViewer(t, broker.Monitoring)
	shelltest.RunOnDefinitions(t, "", "export e.json", "-b", amqp, "--api", api).Want(t, 3, "vhost shop", "--this-vhost")
	if _, err := os.Stat("e.json"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a partial file was written: %v", err)
	}
	shelltest.Run("export e.json --this-vhost", "-b", amqp, "--api", api).Want(t, 0)
}

func TestImportFailsForWhatItDidNotApply(t *testing.T) { checkImportIsVerified(t) }

func TestAPartialImportStillWritesTheUsers(t *testing.T) {
	const accounts = `"users": [{"name": "app", "password": "p"}],
		"topic_permissions": [{"user": "app", "vhost": "/", "exchange": "amq.topic", "write": "", "read": ""}]`
	for _, queue := range []string{`{"name": "amq.mine"}`, `{"name": "q", "arguments": {"x-max-length": "many"}}`} {
		shelltest.RunOnDefinitions(t, `{"queues": [`+queue+`], `+accounts+`}`, "import d.json --with-users --this-vhost").Want(t, 3, "1 user and 1 permission", "the rest")
	}
}

func TestAQuorumQueueIsImportedIntoLavinMQAsAPlainOne(t *testing.T) {
	const text = `{"queues": [{"name": "q", "arguments": {"x-queue-type": "quorum"}}]}`
	shelltest.RunOnDefinitions(t, text, "import d.json\ndiff d.json embedded:lavinmq", "-b", "embedded:lavinmq").Want(t, 0)
}

func checkImportIsVerified(t *testing.T, args ...string) {
	const text = `{"queues": [{"name": "verified", "arguments": {"x-max-length": 5}}], "exchanges": [{"name": "verified", "type": "topic"}]}`
	run := func(text, steps string) shelltest.Result {
		defer shelltest.Run("queue delete verified\nexchange delete verified", args...)
		return shelltest.RunOnDefinitions(t, text, steps, args...)
	}
	run(text, "queue declare verified x-max-length=1\nimport d.json").Want(t, 3, "x-max-length 1 → 5", "deleted first").Lacks(t, "imported file")
	run(text, "queue declare verified x-max-length=1\nimport d.json --dry-run").Want(t, 3, "deleted first")
	run(text, "exchange declare verified fanout\nimport d.json").Want(t, 3, `"fanout" → "topic"`)
	run(text, "queue declare verified x-max-length=5\nimport d.json").Want(t, 0, "1 exchange, 0 queues", "1 already in force")
	run(`{"queues": [{"name": "amq.mine"}]}`, "import d.json").Want(t, 3, "left out")
	run(`{"queues": [{"name": "verified", "durable": false, "arguments": {"x-queue-type": "quorum"}}]}`, "import d.json").Want(t, 3, "left out")
	run(`{"parameters": [{"component": "shovel", "name": "s", "value": {"src-uri": "amqp://", "dest-uri": "amqp://"}}]}`, "import d.json").
		Want(t, 0, "skipped on purpose: 1 shovel")
}
