package apiclient

import (
	"context"
	"fmt"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/mgmt"
)

var samplesForm = fmt.Sprintf("?msg_rates_age=%[1]v&msg_rates_incr=%[2]v&lengths_age=%[1]v&lengths_incr=%[2]v"+
	"&columns=message_stats,messages_ready_details,messages_unacknowledged_details",
	broker.HistorySpan.Seconds(), broker.SampleInterval.Seconds())

// History returns nil if the broker keeps no samples of the queue.
func (a *API) History(ctx context.Context, queue string) (broker.History, error) {
	return a.history(ctx, a.path("queues", queue))
}

// ChannelHistory is History for the deliveries and acknowledgements of one channel.
func (a *API) ChannelHistory(ctx context.Context, channel string) (broker.History, error) {
	return a.history(ctx, "channels/"+escapeSegment(channel))
}

func (a *API) history(ctx context.Context, path string) (broker.History, error) {
	sampled, err := getJSON[mgmt.Sampled](ctx, a, path+samplesForm)
	if broker.CodeOf(err) == broker.NotFound {
		return nil, nil // It has just gone.
	}
	return historyOf(sampled), err
}

// historyOf lines up the series by their times, since those of the lengths can start one sample later than the rest.
func historyOf(s mgmt.Sampled) (history broker.History) {
	times := s.Stats.Deliver.Samples
	if len(times) == 0 && len(s.Ready.Samples) > 0 {
		times = s.Ready.Samples[1:] // Nothing has been counted yet. The newest length is of an interval that has not ended.
	}
	if len(times) < 2 {
		return nil
	}
	for _, at := range times {
		history = append(history, broker.Sample{
			Published:   s.Stats.Publish.At(at.Time),
			Delivered:   s.Stats.Deliver.At(at.Time),
			Redelivered: s.Stats.Redeliver.At(at.Time),
			Acked:       s.Stats.Ack.At(at.Time) + s.Stats.DeliverNoAck.At(at.Time) + s.Stats.GetNoAck.At(at.Time),
			Ready:       s.Ready.At(at.Time),
			Unacked:     s.Unacked.At(at.Time),
		})
	}
	return history
}
