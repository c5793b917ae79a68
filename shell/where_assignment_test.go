package shell_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestWhereRefusesAnAssignment(t *testing.T) {
	const received = "subscribe q\nsend q {\"id\": 4}\n"
	shelltest.Run(received+"expect message --where '.json.id = 5'").Want(t, 2, "--where", "write ==").Lacks(t, "subscribed")
	shelltest.Run(received+"set id 5\nexpect message --where \".json.id = ${id}\"").Want(t, 2, "write ==")
}
