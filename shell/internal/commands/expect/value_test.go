package expect_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestExpectValue(t *testing.T) {
	shelltest.InFolder(t, "s.json", `{"properties": {"total": {"maximum": 5}}}`)
	const set = `set o {"id": "ord-17", "total": 20.0, "big": 9007199254740993, "empty": "", "flag": "--like"}` + "\nexpect value "
	for _, holds := range []string{
		"${o.total} 20", "${o.id} ord-17", "${o.empty} ''", "${o.flag} '--like'", "${o.id} --like <id>", "${o.id} --match ^ord",
		"${o.total} --body 20.0", `${o} --like {"total": 20} --json id=ord-17`, "${o.total} --where '. > 5'",
		`${o.id} --where 'startswith("ord")'`, "${o} --where '.total == 20'", "${o} --where '.json.total == 20'",
	} {
		shelltest.Run(set+holds).Want(t, 0, "ok: ${o")
	}
	for fails, want := range map[string]string{
		"${o.total} 21":                    "✗ it is 20.0, not 21",
		"${o.big} 9007199254740992":        "✗ it is 9007199254740993",
		"${o.id} '<id>'":                   "✗ it is ord-17, not <id>",
		"${o.id} ''":                       "✗ it is ord-17",
		"${o.empty} --like <id>":           `✗ it is "", not <id>`,
		"${o.total} --body 20":             "✗ it is 20.0, not 20",
		`${o} --like {"total": 2}`:         "✗ .total is 20.0, not 2",
		"${o.total} --where '. > 50'":      "fails . > 50",
		"${o} --where '.json.total != 20'": "fails .json.total != 20",
		"${o} --schema s.json":             "✗ at '/total': maximum",
		"${o.total} 20 --match '^3'":       "that matches ^3",
	} {
		shelltest.Run(set+fails).Want(t, 1, want)
	}
	shelltest.Run(set+"${o.id}").Want(t, 2, "needs something to check")
	shelltest.Run(set+"${o.none} 1").Want(t, 2, "is not set")
	shelltest.Run(set+"'${o}' --match .").Want(t, 2, "is plain text here")
	shelltest.Run(`set o {"token": "xq7"}`+"\nexpect value ${o.token} other").Want(t, 1).Lacks(t, "xq7")
}

func TestALongValueIsShownWhereItDiffers(t *testing.T) {
	words, run := strings.Repeat("word ", 100), strings.Repeat("x", 500)
	shelltest.Run(`expect value {"a": "`+words+`one"} --like {"a": "`+words+`two"}`).Want(t, 1, `✗ .a is …word`, `word one", not …word`, `word two"`)
	shelltest.Run("expect value '"+words+"one' '"+words+"two'").Want(t, 1, "word one, not …word", "word two")
	shelltest.Run("expect value "+run+"1 "+run+"2").Want(t, 1, "from byte 501 on")
}

func TestABodyOfJSONIsShownByField(t *testing.T) {
	const sent = "subscribe q\n" + `send q {"id": "a", "sku": "A", "n": 1}` + "\nexpect message --body "
	shelltest.Run(sent+`{"id": "b", "sku": "A", "n": 1.0}`).Want(t, 1, `✗ .json.id is "a", not "b"`, "✗ .json.n is 1, not 1.0").Lacks(t, ".sku")
	shelltest.Run(sent+`{"sku":"A","id":"a","n":1}`).Want(t, 1, "✗ the JSON is the same")
}
