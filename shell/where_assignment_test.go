package shell

import "testing"

func TestWhereRefusesAnAssignment(t *testing.T) {
	const received = "subscribe q\nsend q {\"id\": 4}\n"
	stompsh(received+"expect message --where '.json.id = 5'").want(t, 2, "--where", "write ==").lacks(t, "subscribed")
	stompsh(received+"set id 5\nexpect message --where \".json.id = ${id}\"").want(t, 2, "write ==")
}
