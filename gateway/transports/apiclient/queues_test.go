package apiclient

import (
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

func TestAStreamThatLacksAMemberIsNotTakenForEmpty(t *testing.T) {
	members := []string{"a", "b", "c"}
	for _, test := range []struct {
		online, depth int
		known         bool
	}{{3, 0, true}, {2, 30, true}, {2, 0, false}} {
		info := broker.QueueInfo{Type: broker.Stream, State: broker.Running, Members: members, Online: members[:test.online]}
		addTotals(&info, mgmt.Queue{Ready: broker.Counted(test.depth)})
		if info.Ready.Known() != test.known {
			t.Errorf("%+v: the depth is %s", test, info.Ready)
		}
	}
}
