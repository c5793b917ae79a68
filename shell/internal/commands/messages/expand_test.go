package messages_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestAFilesVariablesExpandOnRequest(t *testing.T) {
	shelltest.InFolder(t,
		"order.json", "{\r\n \"who\": \"${who}\",\r\n \"n\": ${counter}, \"plain\": \"$${who}\"}\n",
		"who.txt", `"${who}" ${x:-1}`, "unset.json", "{\n\n\"a\": \"${nobody}\"}", "broken.txt", "a\n${b\n", "binary", "\xff${who}",
		"login.json", `{"password": "${word}"}`, "marked.json", "\ufeff[\"${who}\"]")
	const start = "set who 'O\"B'\nsubscribe q\n"
	for _, steps := range []string{
		"send q --file order.json --expand --count 2\nexpect message --json n=1 --json who=${who}\n" +
			`expect message --body $'{\r\n "who": "O\\"B",\r\n "n": 2, "plain": "${who}"}\n'`,
		"send q --file who.txt\n" + `expect message --body '"${who}" ${x:-1}'`,
		"send q --file marked.json --expand\n" + `expect message --body $'\xef\xbb\xbf["O\\"B"]'`,
		"reply /queue/r --file who.txt --expand\nrequest r\n" + `expect message --body '"O"B" 1'`,
		"reply /queue/r\nrequest r --file who.txt --expand\n" + `expect message --body '"O"B" 1'`,
		"send q x -H reply-to:/queue/q\nexpect message\nanswer 1 --file who.txt --expand\n" + `expect message --body '"O"B" 1'`,
	} {
		shelltest.Run(start+steps).Want(t, 0)
	}
	shelltest.Run("send q --file unset.json --expand").Want(t, 2, "unset.json:3: ${nobody} is not set")
	shelltest.Run("echo first\nsend q --file broken.txt --expand").Want(t, 2, "broken.txt:2: ${ starts").Lacks(t, "first")
	shelltest.Run("send q --file binary --expand").Want(t, 2, "binary is not text in UTF-8")
	shelltest.Run("send q x --expand").Want(t, 2, "--expand is for the text of a --file")
	shelltest.Run(start+"set word hunter2\nsend q --file login.json --expand").Want(t, 0, "***").Lacks(t, "hunter2")
}
