package broker_test

import (
	"testing"

	"stompsh/gateway/broker"
)

func TestReleaseSinceFollowsEachSeries(t *testing.T) {
	for version, want := range map[string]bool{
		"": false, "unknown": false, "3.13.7": false, "4.1.8": false, "4.2.6": false, "4.3.0": false, "4.3.0-rc.1": false,
		"4.2.7": true, "4.2.10": true, "4.3.1": true, "4.3.1+2.gabc": true, "4.3": true, "4.10.0": true, "5.0.0": true,
	} {
		if got := (broker.Release{Version: version}).Since("4.2.7", "4.3.1"); got != want {
			t.Errorf("%q has the change: %v, want %v", version, got, want)
		}
	}
	if (broker.Release{LavinMQ: true, Version: "5.0.0"}).Since("4.0.0") {
		t.Error("LavinMQ has a change of RabbitMQ's")
	}
}
