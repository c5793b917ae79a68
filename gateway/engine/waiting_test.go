package engine

import (
	"math/rand/v2"
	"testing"

	"stompsh/gateway/broker"
)

func TestPeekingShowsWhatWillBePopped(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	for _, list := range []readyList{
		{levels: make([]priorityLevel, 1)},
		{levels: make([]priorityLevel, 10)},
		{levels: make([]priorityLevel, 2), weighted: true},
		{levels: make([]priorityLevel, maxStrictPriority+1), weighted: true, strict: true},
	} {
		list.limits = &broker.Limits{}
		positions := dice.Perm(20_000)
		for range 200 {
			for range dice.IntN(20) {
				m := &broker.Message{Properties: broker.Properties{Priority: uint8(dice.IntN(10)), HasPriority: true}}
				e := entry{envelope: envelope{message: m}, position: uint64(positions[0])}
				positions = positions[1:]
				if dice.IntN(3) == 0 {
					list.pushRequeued(e)
				} else {
					list.push(e)
				}
			}
			var shown []*broker.Message
			for _, env := range list.peek(5) {
				shown = append(shown, env.message)
			}
			if len(shown) != min(5, list.length) {
				t.Fatalf("%d of %d are shown", len(shown), list.length)
			}
			for i, m := range shown {
				if list.pop().message != m {
					t.Fatalf("with %d levels, message %d is out of order", len(list.levels), i)
				}
			}
		}
	}
}
