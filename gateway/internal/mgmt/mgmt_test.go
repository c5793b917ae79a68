package mgmt_test

import (
	"encoding/json"
	"slices"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/internal/mgmt"
)

func TestTagsAreAListOrAString(t *testing.T) {
	for text, want := range map[string]broker.Tags{
		`["administrator","monitoring"]`: {"administrator", "monitoring"},
		`"administrator, monitoring"`:    {"administrator", "monitoring"},
		`""`:                             {},
		`null`:                           {},
	} {
		var got broker.Tags
		err := json.Unmarshal([]byte(text), &got)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gave %q, %v", text, got, err)
		}
	}
	if err := json.Unmarshal([]byte(`5`), new(broker.Tags)); err == nil {
		t.Error("a number was accepted")
	}
}

func TestConsumerOnAChannelThatHasJustOpened(t *testing.T) {
	const text = `{"queue":{"name":"q"},"consumer_tag":"tag","channel_details":[]}`
	var got mgmt.Consumer
	if err := json.Unmarshal([]byte(text), &got); err != nil {
		t.Fatal(err)
	}
	if got.Queue.Name != "q" || got.Tag != "tag" || len(got.Channel) != 0 || got.Active != nil {
		t.Errorf("got %+v", got)
	}
}
