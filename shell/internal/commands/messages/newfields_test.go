package messages_test

import (
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestResendSaysWhatItsEditsChanged(t *testing.T) {
	const arrived = `subscribe q
send q {"total": 5, "items": [{"price": 1}]} -H region:eu
`
	shelltest.Run(arrived+"resend 1 --set totl=3 --set items.0.prise=2 --set other=1 --set-header regoin:us").Want(t, 0,
		"+ .json.totl: 3", "the field totl is new; did you mean total?", "did you mean items.0.price?",
		"the field other is new\n", "the header regoin is new: #1 has region")
	shelltest.Run(arrived+"resend 1 --set total=3 --set-header try:2").Want(t, 0, "~ .json.total: 5 → 3").Lacks(t, "is new")
	shelltest.Run(arrived+"resend 1").Want(t, 0).Lacks(t, "the copy")
	shelltest.Run(arrived+`resend 1 --set-body '{"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1}'`).
		Want(t, 0, "and 2 more").Lacks(t, ".json.h")
}
