package transfer

import (
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// viewsOf returns a message of 1.0 as each protocol delivers it. All have the same body.
func viewsOf(t *testing.T, id, subject string) (over10, over091 *broker.Delivery) {
	sections := amqp10.Sections{Properties: &amqp10.Properties{MessageID: amqp10.String(id), Subject: subject}}
	sections.Body = amqp10.AppendData(nil, []byte("same"))
	encoded, err := amqp10.ParseMessage(sections.Append(nil))
	if err != nil {
		t.Fatal(err)
	}
	m, err := convert.From10(encoded)
	if err != nil {
		t.Fatal(err)
	}
	plain := *m
	plain.Original = nil
	return &broker.Delivery{Message: m}, &broker.Delivery{Message: &plain, Redelivered: true}
}

func TestADeliveryIsNotJoinedWithAMessageThatHasLeft(t *testing.T) {
	r := &twoViews{source: &Source{kind: broker.Classic}}
	gone, _ := viewsOf(t, "1", "s")
	next, delivered := viewsOf(t, "2", "s")
	r.sighted = []sighting{r.sight(gone), r.sight(next)}
	if got := r.join(delivered); got.MessageID != "2" || got.Original == nil {
		t.Errorf("got the message %q, with %v", got.MessageID, got.Original)
	}
}

func TestTwinsAreNotGuessedAtBesideAConsumer(t *testing.T) {
	for consumers, isPartial := range []bool{false, true} {
		r := &twoViews{source: &Source{kind: broker.Classic}}
		r.source.info.Consumers = broker.Counted(consumers)
		first, delivered := viewsOf(t, "1", "a")
		second, _ := viewsOf(t, "1", "b")
		r.sighted = []sighting{r.sight(first), r.sight(second)}
		if got := r.holdingOf(r.join(delivered).Tag).isPartial; got != isPartial {
			t.Errorf("with %d consumer(s), partial is %v", consumers, got)
		}
	}
}
