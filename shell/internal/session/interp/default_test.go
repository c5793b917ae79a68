package interp_test

import (
	"strings"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestAVariableFallsBackOnItsDefault(t *testing.T) {
	t.Setenv("FULL", "full")
	t.Setenv("EMPTY", "")
	for written, want := range map[string]string{
		`${env.FULL:-d}`:                      "full",
		`${env.EMPTY:-d}`:                     "d",
		`${env.ABSENT:-}`:                     "",
		`${env.ABSENT:-a b:-c}`:               "a b:-c",
		`${env.ABSENT:-"a ${own}"}`:           "a mine",
		`${env.ABSENT:-'{${own}}'}`:           "{${own}}",
		`${env.ABSENT:-${other:-${own}!}}`:    "mine!",
		`${env.FULL:-${unset}}`:               "full",
		`${own:-d}`:                           "mine",
		`${row.b:-2}${row.a:-2}`:              "21",
		`${row.list.#(t=="a:-b").n}`:          "7",
		`${row.x\:-y}`:                        "8",
		`{"a":"${env.ABSENT:-say "hi" now}"}`: `{"a":"say \"hi\" now"}`,
	} {
		script := "set own mine\nset row {\"a\":1,\"x:-y\":8,\"list\":[{\"t\":\"a:-b\",\"n\":7}]}\nset got " + written + "\necho <${got}>"
		shelltest.Run(script).Want(t, 0, "<"+want+">")
	}
	shelltest.Run("echo ${a:-${unset}}").Want(t, 2, "${unset} is not set")
	shelltest.Run("echo first\necho ${a:-${b}").Want(t, 2, ":2:", "starts a variable").Lacks(t, "first")
	shelltest.Run("defer echo <${late:-then}>\nset late now").Want(t, 0, "<then>")
	shelltest.Run("subscribe q\nsend q {\"n\": 5}\nexpect message --where '.json.n == ${n:-5}'").Want(t, 0)
	shelltest.Run("subscribe q\nsend q m${n:-${counter}} --count 2").Want(t, 0, "m1", "m2")
}

func TestADefaultInASecretsPlaceIsMasked(t *testing.T) {
	for _, step := range []string{
		"echo ${env.DB_PASSWORD:-hunter2}",
		"echo ${env.DB_PASSWORD:-hunter2 file}",
		"send q x -H authorization:${env.A:-Bearer hunter2}",
		"send q x -H token:${env.A:-'hunter2'}",
		"send q x -H token:${env.A:-${env.B:-hunter2}}",
		`send q {"password": "${env.A:-hunter2}"}`,
		"set secret ${a:-hunter2}\nsend q ${secret}",
		"echo amqp://${env.U:-bob}:${env.A:-hunter2}@${env.H:-host}",
		"echo ${env.URL:-amqp://bob:hunter2@host}",
		"SEND destination:/queue/q passcode:${env.A:-hunter2} -- x",
	} {
		shelltest.InFolder(t, "a.stomp", "subscribe q\n"+step+"\nsave saved.stomp\n")
		shelltest.Run("", "run", "a.stomp").Want(t, 0, "***").Lacks(t, "hunter2")
		saved := shelltest.Read(t, "saved.stomp")
		if strings.Contains(saved, "hunter2") {
			t.Errorf("the secret is in:\n%s", saved)
		}
		t.Setenv("STOMPSH_SECRET", "hunter2")
		shelltest.Run("", "run", "saved.stomp").Want(t, 0)
	}
	const plain = "echo amqp://${env.U:-bob}@${env.H:-host}:${env.P:-5672}"
	shelltest.Run(plain, "run", "-").Want(t, 0, plain, "amqp://bob@host:5672")
}
