package transfer

import (
	"slices"
	"testing"
	"time"
)

func TestPacing(t *testing.T) {
	start := time.Unix(1e9, 0)
	for _, test := range []struct {
		pacer Pacer
		want  []time.Duration
	}{
		{Pacer{Interval: time.Second}, []time.Duration{0, time.Second, time.Second, time.Second}},
		{Pacer{Speed: 2}, []time.Duration{0, 5 * time.Second, 0, time.Second}},
		{Pacer{Speed: 2, Interval: time.Second}, []time.Duration{0, 5 * time.Second, time.Second, time.Second}},
	} {
		now := start.Add(time.Hour)
		test.pacer.Now = func() time.Time { return now }
		var delays []time.Duration
		for _, recorded := range []time.Duration{0, 10 * time.Second, 4 * time.Second, 12 * time.Second} {
			delay := test.pacer.delay(start.Add(recorded))
			delays = append(delays, delay)
			now = now.Add(delay)
			test.pacer.count()
		}
		if !slices.Equal(delays, test.want) {
			t.Errorf("got %v, want %v", delays, test.want)
		}
	}
}
