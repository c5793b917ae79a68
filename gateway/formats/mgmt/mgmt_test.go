package mgmt_test

import (
	"encoding/json"
	"testing"

	"stompsh/gateway/formats/mgmt"
)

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
