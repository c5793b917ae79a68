package inbox

import "testing"

func receive(in *Inbox, body []byte, waitlists ...*Waitlist) *Message {
	m := &Message{}
	m.Frame.Body = body
	in.Number(m)
	in.Keep(m, waitlists...)
	return m
}

func TestTakeRemovesAMessageFromEveryWaitlist(t *testing.T) {
	var in Inbox
	var connection, subscription Waitlist
	first := receive(&in, nil, &connection)
	second := receive(&in, nil, &connection, &subscription)
	second.Take()
	if subscription.Oldest() != nil || connection.Oldest() != first || len(connection.All()) != 1 {
		t.Errorf("waiting: %v and %v", subscription.All(), connection.All())
	}
	if in.Get(2) != second || in.Get(0) != nil || in.Get(3) != nil {
		t.Error("Get finds the wrong messages")
	}
}

func TestTheOldestMessagesMakeRoom(t *testing.T) {
	var in Inbox
	var waiting Waitlist
	body := make([]byte, MaxKeptBytes/64)
	receive(&in, body, &waiting).Take()
	for range 65 {
		receive(&in, body, &waiting)
	}
	if in.Get(2) != nil || waiting.Oldest().N != 3 || waiting.Overflowed != 1 {
		t.Errorf("the oldest waiting is %d, and %d overflowed", waiting.Oldest().N, waiting.Overflowed)
	}
}

func TestGetPassesOverMessagesThatWereNotKept(t *testing.T) {
	var in Inbox
	first := receive(&in, nil)
	in.Number(&Message{})
	if in.Get(1) != first || in.Get(2) != nil {
		t.Errorf("message 1 is %v, and message 2 is %v", in.Get(1), in.Get(2))
	}
}
