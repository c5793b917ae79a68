package broker

import "time"

// A History has a sample for each SampleInterval, and goes back as far as HistorySpan.
const (
	SampleInterval = 5 * time.Second
	HistorySpan    = 5 * time.Minute
)

// Sample is the state of a queue, or of one consumer, at some moment. All but Ready and Unacked are running totals.
type Sample struct {
	Published, Delivered, Redelivered int
	// Acked includes the deliveries that need no acknowledgement.
	Acked          int
	Ready, Unacked int
}

// History holds samples, the newest first. It is nil where it has not been loaded, or the broker keeps none.
type History []Sample

// Last returns the samples of the last stretch of time, with those at both of its ends.
func (h History) Last(stretch time.Duration) History {
	return h[:min(len(h), int(stretch/SampleInterval)+1)]
}

// Before returns the samples that are at least so old, or else the oldest.
func (h History) Before(age time.Duration) History {
	return h[min(len(h)-1, int(age/SampleInterval)):]
}

// Span is the time from the oldest sample to the newest.
func (h History) Span() time.Duration { return time.Duration(len(h)-1) * SampleInterval }

// Change is the newest sample less the oldest. A total that has been reset, as by a restart, has not changed.
func (h History) Change() Sample {
	newest, oldest := h[0], h[len(h)-1]
	return Sample{
		Published:   max(0, newest.Published-oldest.Published),
		Delivered:   max(0, newest.Delivered-oldest.Delivered),
		Redelivered: max(0, newest.Redelivered-oldest.Redelivered),
		Acked:       max(0, newest.Acked-oldest.Acked),
		Ready:       newest.Ready - oldest.Ready,
		Unacked:     newest.Unacked - oldest.Unacked,
	}
}
