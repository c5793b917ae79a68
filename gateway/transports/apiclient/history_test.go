package apiclient

import (
	"encoding/json"
	"slices"
	"testing"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

func TestSamplesAreLinedUpByTheirTimes(t *testing.T) {
	var sampled mgmt.Sampled
	err := json.Unmarshal([]byte(`{
		"message_stats": {"deliver_get_details": {"samples": [{"sample": 3, "timestamp": 10000}, {"sample": 1, "timestamp": 5000}]}},
		"messages_unacknowledged_details": {"samples": [
			{"sample": 9, "timestamp": 15000}, {"sample": 3, "timestamp": 10000}, {"sample": 1, "timestamp": 5000}]}}`), &sampled)
	want := broker.History{{Delivered: 3, Unacked: 3}, {Delivered: 1, Unacked: 1}}
	if got := historyOf(sampled); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
