package shell

import (
	"os"
	"testing"

	"stompsh/shell/internal/lang/syntax"
)

func TestWhereComparesNumericTextAsANumber(t *testing.T) {
	const sent = "send q {\"id\": \"9007199254740993\"} -H tries:=1\nsend q {} -H tries:10\nqueue declare d\n"
	stompsh(sent+"move q d --where '.headers.tries > 5'\nexpect queue d ready=1\npeek d").want(t, 0, "{}").lacks(t, "could not read")
	stompsh(sent+"peek q --where '.json.id == 9007199254740993'").want(t, 0, "1 matched")
	stompsh(sent+"peek q --where '.json.id == 9007199254740992'").want(t, 0, "0 matched")
	stompsh(sent+"tally q --by '.headers.tries > 5'", "-o", "json").want(t, 0, `"key":true,"count":1`, `"key":false,"count":1`)
}

func TestWhereReportsWhatItCannotJudge(t *testing.T) {
	t.Chdir(t.TempDir())
	const sent = "send q {\"n\": 1}\nsend q {}\nsend q {\"n\": 2}\nqueue declare d\ndump q all\n"
	const why = "compares null with 5, which have no order"
	for _, step := range []string{"move q d", "replay all d"} {
		stompsh(sent+step+" --where '.json.n < 5'\nexpect queue d ready=2").want(t, 0, "could not read 1 message", why)
		_ = os.Remove("all")
	}
	for _, step := range []string{"peek q", "tally q", "dump q some"} {
		stompsh(sent+step+" --where '.json.n >= 5 | not'").want(t, 0, "could not read 1 message", why)
		_ = os.Remove("all")
	}
	stompsh("queue declare q\nqueues --where '.arguments.ttl < 5'").want(t, 0, "could not judge 1 row", why, "no queues match")
	stompsh("subscribe q\nsend q {}\nexpect message --where '.json.n < 5'").want(t, 1, why)
	stompsh("subscribe q\nsend q []\nexpect message --where '.json | length'").want(t, 1, "gives 0, not true or false")
}

func TestExpectNoneFailsOnAMessageThatItCannotJudge(t *testing.T) {
	const received = "subscribe q\nsend q {} -H type:a\nsend q ping -H type:a\nexpect none "
	for _, conditions := range []string{"--where '.json.n > 5'", "--where '.json.n == 5'", "--json n=5"} {
		stompsh(received+conditions).want(t, 1, "which the filter could not read")
		stompsh(received+conditions+" -H type:b").want(t, 0)
	}
	stompsh(received+"--where '.json != null and .json.n != null and .json.n > 5'").want(t, 0)
}

func TestAVariableReachesJQAsAValue(t *testing.T) {
	for _, value := range []string{"5", "-5", "abc", "2030-01-01", `a" or "b`, `\(1)`, "5 or true", "a\nb # c", "${v}", ""} {
		set := "set v " + syntax.Quote(value) + "\nsubscribe q\n"
		for _, where := range []string{`'.body == ${v}'`, `'.body == "${v}"'`, `'"<\(.body)>" == "<${v}>"'`, `".body == \"${v}\""`} {
			stompsh(set+"send q other\nexpect none --where "+where).want(t, 0)
			stompsh(set+"send q \"${v}\"\nexpect none --where "+where).want(t, 1, "got:    #1")
		}
	}
	const received = "subscribe q\nsend q {\"id\": 5, \"text\": \"$${id}\"}\nset id 5\nset field id\nset test '.json.id == 5'\n"
	for _, where := range []string{
		`".json.id == ${id}"`, `"${test}"`, `".json.${field} == 5"`, `'.json.${field} == 5'`, `'${id} as $id | .json.id == $id'`,
		`'.json.text == "$${id}"'`, `".json.text == \"$${id}\""`, `'.json.text | startswith("${")'`,
	} {
		stompsh(received+"expect message --where "+where).want(t, 0)
	}
	stompsh(received+`expect none --where '.json.id == "${di}"'`).want(t, 2, "${di} is not set")
	stompsh(received+`expect none --where '.json.id == "$id"'`).want(t, 2, "write ${id}")
	stompsh(received+"set id 9-4\nexpect none --where \".json.id == ${id}\"").want(t, 2, "would be read as code")
	stompsh(received+`expect none --where '.json.id == ${id} )'`).want(t, 2, "column").lacks(t, "subscribed")
	stompsh(received+"defer expect none --where '.json.id == ${id}'\nset id 6").want(t, 1, ".json.id == 5")
	stompsh("", "-b", "embedded", "--var", "n=0", "queues", "--where", ".ready > ${m}").want(t, 2, "${m} is not set")
}

func TestTextThatWasMeantAsAVariableCannotMakeACheckPass(t *testing.T) {
	const received = "set id 5\nsubscribe q\nsend q 5\n"
	for _, step := range []string{
		"expect none --body '${id}'", "expect none --match '${id}'", "expect none -H 'k:${id}'", "expect none --json 'a=${id}'",
		"expect none --body $id", "expect none --body {{id}}", "expect queue 'q${id}' --absent", "expect route amq.topic '${id}'",
		"subscribe '/topic/${id}'", "tap amq.topic '${id}'",
	} {
		stompsh(received+step).want(t, 2, "is plain text here")
	}
	for _, step := range []string{
		`expect none --body \${id}`, `expect none --body "$${id}"`, `expect none --body "\$id"`, `expect none --body \{{id}}`,
		"expect none --body '${unset}'", "send q '${id}'\nexpect message --skip --body '${id}'",
	} {
		stompsh(received+step).want(t, 0)
	}
}

func TestSaveKeepsTheVariablesOfAnExpression(t *testing.T) {
	t.Chdir(t.TempDir())
	stompsh(`subscribe q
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
save saved.stomp`).want(t, 0)
	stompsh("", "run", "saved.stomp").want(t, 0)
	saved, _ := os.ReadFile("saved.stomp")
	result{text: string(saved)}.want(t, 0, "'the text ${message.body}'", "set n 1")
}
