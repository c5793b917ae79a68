package expect_test

import (
	"testing"

	"stompsh/shell/internal/lang/syntax"

	"stompsh/shell/internal/shelltest"
)

func TestAnyOrderAndComparisons(t *testing.T) {
	const two = "subscribe /queue/q\nsend q {\"n\": 1, \"kind\": \"a\"}\nsend q {\"n\": 2, \"kind\": \"b\"}\n"
	shelltest.Run(two+"expect message --any-order --json n=2\nexpect none --where '.json.n == 2'\nexpect message --json n=1\nexpect none").Want(t, 0)
	shelltest.Run(two+"expect none --where '.json.n == 2'").Want(t, 1, "got:    #2")
	shelltest.Run(two+`expect message --any-order --where '.json.kind == "a" and .json.n > 5'`).
		Want(t, 1, "the nearest: #1", "✗ .json.n is 1, which fails .json.n > 5").Lacks(t, "✗ .json.kind")
	shelltest.InFolder(t, "s.json", "\ufeff"+`{"properties": {"n": {"type": "string"}}, "required": ["id"]}`)
	shelltest.Run(two+"expect message --schema s.json").Want(t, 1, "✗ at '/n': got number, want string", "missing property 'id'")
	shelltest.Run("send q x -H expiration:2000\nexpect queue q --where '.ready < 1 and .consumers == 0'\necho ${elapsed} at ${now}").
		Want(t, 0, "2000 at 2030-01-01T00:00:02.000Z")
	shelltest.Run("send q x\nexpect queue q --where '.consumers >= 1'").Want(t, 1, "consumers=0")
	// Over AMQP alone unacked is not known, and null would be less than 5.
	shelltest.Run("send q x\nexpect queue q --where '.unacked < 5'", "-b", shelltest.StartServer(t, shelltest.ServeAll).AMQP).Want(t, 3, "does not tell")
}

func TestSlipsDoNotPass(t *testing.T) {
	shelltest.Run("for a in 1 2\nbind none none\nend\nexpect error").Want(t, 2, "stdin:4", "other cases untried")
	for _, where := range []string{".ready = 5", ".consumers"} {
		shelltest.Run("send q x\nexpect queue q --where '"+where+"'").Want(t, 2, "not true or false")
	}
	for _, where := range []string{
		".ready == 1 and.consumers < 0", `.ready == 1 and .[ "consumers" ] < 0`, ".ready == 1 and {consumers}[] < 0", ".ready > 5, .consumers == 0",
	} {
		shelltest.Run("send q x\nexpect queue q --where '"+where+"'").Want(t, 1, "ready=1")
	}
	shelltest.Run("subscribe q\nsend q {\"total\": 1}\nexpect none --where '.total == 1'").Want(t, 2, "write .json.total")
}

func TestAnyValueReachesJQHoweverItsVariableIsQuoted(t *testing.T) {
	for _, value := range []string{"5", "-5", "abc", "2030-01-01", `a" or "b`, `\(1)`, "5 or true", "a\nb # c", "${v}", ""} {
		set := "set v " + syntax.Quote(value) + "\nsubscribe q\n"
		for _, where := range []string{`'.body == ${v}'`, `'.body == "${v}"'`, `'"<\(.body)>" == "<${v}>"'`, `".body == \"${v}\""`} {
			shelltest.Run(set+"send q other\nexpect none --where "+where).Want(t, 0)
			shelltest.Run(set+"send q \"${v}\"\nexpect none --where "+where).Want(t, 1, "got:    #1")
		}
	}
}
