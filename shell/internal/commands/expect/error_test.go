package expect

import (
	"errors"
	"testing"

	"stompsh/gateway/broker"
)

func TestMentions(t *testing.T) {
	refusal, _ := errors.AsType[*broker.Refusal](broker.Refuse(broker.NotFound, "no queue 'jobs-406-77' in vhost '/'"))
	for text, want := range map[string]bool{
		"": true, "404": true, "not_found": true, "NO QUEUE jobs": true, "77": true,
		"406": false, "exchange": false,
	} {
		if got := mentions(refusal, text); got != want {
			t.Errorf("mentions(%q) = %v", text, got)
		}
	}
}
