package shell_test

import (
	"os"
	"testing"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/shelltest"
)

func TestWhereComparesNumericTextAsANumber(t *testing.T) {
	const sent = "send q {\"id\": \"9007199254740993\"} -H tries:=1\nsend q {} -H tries:10\nqueue declare d\n"
	shelltest.Run(sent+"move q d --where '.headers.tries > 5'\nexpect queue d ready=1\npeek d").Want(t, 0, "{}").Lacks(t, "could not read")
	shelltest.Run(sent+"peek q --where '.json.id == 9007199254740993'").Want(t, 0, "1 matched")
	shelltest.Run(sent+"peek q --where '.json.id == 9007199254740992'").Want(t, 0, "0 matched")
	shelltest.Run(sent+"tally q --by '.headers.tries > 5'", "-o", "json").Want(t, 0, `"key":true,"count":1`, `"key":false,"count":1`)
}

func TestWhereReportsWhatItCannotJudge(t *testing.T) {
	t.Chdir(t.TempDir())
	const sent = "send q {\"n\": 1}\nsend q {}\nsend q {\"n\": 2}\nqueue declare d\ndump q all\n"
	const why = "compares null with 5, which have no order"
	for _, step := range []string{"move q d", "replay all d"} {
		shelltest.Run(sent+step+" --where '.json.n < 5'\nexpect queue d ready=2").Want(t, 0, "could not read 1 message", why)
		_ = os.Remove("all")
	}
	for _, step := range []string{"peek q", "tally q", "dump q some"} {
		shelltest.Run(sent+step+" --where '.json.n >= 5 | not'").Want(t, 0, "could not read 1 message", why)
		_ = os.Remove("all")
	}
	shelltest.Run("queue declare q\nqueues --where '.arguments.ttl < 5'").Want(t, 0, "could not judge 1 row", why, "no queues match")
	shelltest.Run("subscribe q\nsend q {}\nexpect message --where '.json.n < 5'").Want(t, 1, why)
	shelltest.Run("subscribe q\nsend q []\nexpect message --where '.json | length'").Want(t, 1, "gives 0, not true or false")
}

func TestExpectNoneFailsOnAMessageThatItCannotJudge(t *testing.T) {
	const received = "subscribe q\nsend q {} -H type:a\nsend q ping -H type:a\nexpect none "
	for _, conditions := range []string{"--where '.json.n > 5'", "--where '.json.n == 5'", "--json n=5"} {
		shelltest.Run(received+conditions).Want(t, 1, "which the filter could not read")
		shelltest.Run(received+conditions+" -H type:b").Want(t, 0)
	}
	shelltest.Run(received+"--where '.json != null and .json.n != null and .json.n > 5'").Want(t, 0)
}

func TestAVariableReachesJQAsAValue(t *testing.T) {
	for _, value := range []string{"5", "-5", "abc", "2030-01-01", `a" or "b`, `\(1)`, "5 or true", "a\nb # c", "${v}", ""} {
		set := "set v " + syntax.Quote(value) + "\nsubscribe q\n"
		for _, where := range []string{`'.body == ${v}'`, `'.body == "${v}"'`, `'"<\(.body)>" == "<${v}>"'`, `".body == \"${v}\""`} {
			shelltest.Run(set+"send q other\nexpect none --where "+where).Want(t, 0)
			shelltest.Run(set+"send q \"${v}\"\nexpect none --where "+where).Want(t, 1, "got:    #1")
		}
	}
	const received = "subscribe q\nsend q {\"id\": 5, \"text\": \"$${id}\"}\nset id 5\nset field id\nset test '.json.id == 5'\n"
	for _, where := range []string{
		`".json.id == ${id}"`, `"${test}"`, `".json.${field} == 5"`, `'.json.${field} == 5'`, `'${id} as $id | .json.id == $id'`,
		`'.json.text == "$${id}"'`, `".json.text == \"$${id}\""`, `'.json.text | startswith("${")'`,
	} {
		shelltest.Run(received+"expect message --where "+where).Want(t, 0)
	}
	shelltest.Run(received+`expect none --where '.json.id == "${di}"'`).Want(t, 2, "${di} is not set")
	shelltest.Run(received+`expect none --where '.json.id == "$id"'`).Want(t, 2, "write ${id}")
	shelltest.Run(received+"set id 9-4\nexpect none --where \".json.id == ${id}\"").Want(t, 2, "would be read as code")
	shelltest.Run(received+`expect none --where '.json.id == ${id} )'`).Want(t, 2, "column").Lacks(t, "subscribed")
	shelltest.Run(received+"defer expect none --where '.json.id == ${id}'\nset id 6").Want(t, 1, ".json.id == 5")
	shelltest.Run("", "-b", "embedded", "--var", "n=0", "queues", "--where", ".ready > ${m}").Want(t, 2, "${m} is not set")
}

func TestTextThatWasMeantAsAVariableCannotMakeACheckPass(t *testing.T) {
	const received = "set id 5\nsubscribe q\nsend q 5\n"
	for _, step := range []string{
		"expect none --body '${id}'", "expect none --match '${id}'", "expect none -H 'k:${id}'", "expect none --json 'a=${id}'",
		"expect none --body $id", "expect none --body {{id}}", "expect queue 'q${id}' --absent", "expect route amq.topic '${id}'",
		"subscribe '/topic/${id}'", "tap amq.topic '${id}'",
	} {
		shelltest.Run(received+step).Want(t, 2, "is plain text here")
	}
	for _, step := range []string{
		`expect none --body \${id}`, `expect none --body "$${id}"`, `expect none --body "\$id"`, `expect none --body \{{id}}`,
		"expect none --body '${unset}'", "send q '${id}'\nexpect message --skip --body '${id}'",
	} {
		shelltest.Run(received+step).Want(t, 0)
	}
}

func TestSaveKeepsTheVariablesOfAnExpression(t *testing.T) {
	t.Chdir(t.TempDir())
	shelltest.Run(`subscribe q
send q {"id": 1}
send q {"id": 2}
expect message
send other 'the text ${message.body}'
send jobs {"id": 1}
queue declare done
move jobs done --where '.json.id == ${message.json.id}'
expect queue done ready=1
for n in 1
  expect queue done --where '.ready == ${n}'
end
expect queue other ready=1
save saved.stomp`).Want(t, 0)
	shelltest.Run("", "run", "saved.stomp").Want(t, 0)
	saved, _ := os.ReadFile("saved.stomp")
	shelltest.Result{Text: string(saved)}.Want(t, 0, "'the text ${message.body}'", "set n 1")
}
