package board

import (
	"testing"

	"stompsh/gateway/broker"
)

func TestALongTransactionIsCountedAndNotKept(t *testing.T) {
	var sends held
	for range maxUncommitted + 5 {
		sends.add(sighting{Movement: broker.Movement{Message: &broker.Message{}}})
	}
	if len(sends.first) != maxUncommitted || sends.others != 5 {
		t.Errorf("%d are kept and %d counted, want %d and 5", len(sends.first), sends.others, maxUncommitted)
	}
}
