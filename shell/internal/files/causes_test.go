package files_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestARefusedLoginNamesWhatIsOddInItsPasswordFile(t *testing.T) {
	shelltest.InFolder(t, "trailing", "hunter2 \n", "leading", "\thunter2", "empty", "", "plain", "hunter2\n")
	broker := shelltest.StartBroker(t)
	for _, url := range []string{broker.AMQP, broker.STOMP} {
		run := func(file string) shelltest.Result {
			return shelltest.Run("send q x", "-b", url, "--password-file", file).Want(t, 3, "cannot log in")
		}
		run("trailing").Want(t, 3, "trailing ends in white space").Lacks(t, "hunter2")
		run("leading").Want(t, 3, "leading starts with white space")
		run("empty").Want(t, 3, "the first line of empty is empty")
		run("plain").Lacks(t, "first line")
	}
}

func TestATimeInAMessageFileIsReadOrItsFaultIsNamed(t *testing.T) {
	const own, rabtap = `{"stompsh":1,"exchange":"","routing_key":"q","body":"x",`, `{"Exchange":"","RoutingKey":"q","Body":"eA==",`
	replay := func(line string) shelltest.Result {
		shelltest.InFolder(t, "m.jsonl", line)
		return shelltest.Run("subscribe q\nreplay m.jsonl q", "-o", "json")
	}
	replay(own+`"time":"2026-03-01 10:00:00Z"}`).Want(t, 0)
	replay(own+`"time":"2026-03-01 10:00"}`).Want(t, 2, "m.jsonl:1: time:", "with its zone")
	replay(own+`"properties":{"timestamp":"2026-03-01 10:00:00Z"}}`).Want(t, 2, "so write 1772359200")
	replay(rabtap+`"Timestamp":"2026-03-01 10:00:00Z"}`).Want(t, 0, `"timestamp":"1772359200"`)
	replay(rabtap+`"Timestamp":"yesterday"}`).Want(t, 2, "Timestamp:", "with its zone")
}

func TestAPriorityIsAWholeNumberHoweverItIsWritten(t *testing.T) {
	imported := func(priority string) shelltest.Result {
		shelltest.InFolder(t, "d.json", `{"policies":[{"vhost":"/","name":"p","pattern":"q","definition":{"max-length":1},"priority":`+priority+`}]}`)
		return shelltest.Run("import d.json\npolicies", "-o", "json")
	}
	imported("7.0").Want(t, 0, `"priority":7`)
	imported("1.5").Want(t, 2, "priority must be a whole number, and not 1.5")
	imported(`"1"`).Want(t, 2, "priority must be a whole number, without quotes")
}
