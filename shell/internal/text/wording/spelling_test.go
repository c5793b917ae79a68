package wording_test

import (
	"slices"
	"testing"

	"stompsh/shell/internal/text/wording"
)

func TestDistance(t *testing.T) {
	tests := []struct {
		a, b string
		want int
	}{
		{"queue", "queue", 0},
		{"", "ack", 3},
		{"queue", "queues", 1},
		{"send", "sned", 1},
		{"kitten", "sitting", 3},
	}
	for _, test := range tests {
		if got := wording.Distance(test.a, test.b); got != test.want {
			t.Errorf("Distance(%q, %q) = %d, want %d", test.a, test.b, got, test.want)
		}
	}
}

func TestDidYouMean(t *testing.T) {
	commands := []string{"send", "subscribe", "subscriptions", "ack", "nack"}
	for word, want := range map[string]string{
		"sned":  "; did you mean send?",
		"SEND":  "; did you mean send?",
		"sub":   "; did you mean subscribe or subscriptions?",
		"back":  "; did you mean ack or nack?",
		"send":  "",
		"purge": "",
	} {
		if got := wording.DidYouMean(word, commands); got != want {
			t.Errorf("DidYouMean(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestNearMissesSkipNumberedNamesAndPrefixes(t *testing.T) {
	existing := []string{"orders", "worker-1", "billing.retry"}
	for name, want := range map[string][]string{"odrers": {"orders"}, "worker-2": nil, "billing": nil} {
		if got := wording.NearMisses(name, existing); !slices.Equal(got, want) {
			t.Errorf("NearMisses(%q) = %q, want %q", name, got, want)
		}
	}
}
