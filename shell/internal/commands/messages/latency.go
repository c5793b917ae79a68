package messages

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"stompsh/gateway/adapter"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

// This file has request --count, which times a run of requests.

// percentiles are those that are reported, and can be given a limit.
var percentiles = []int{50, 90, 95, 99}

func percentileFlag(percent int) string { return "p" + strconv.Itoa(percent) }

func latencyFlags() params.Params {
	flags := params.Params{params.Flag("count", params.Number, "send N requests, each after the answer to the last, and report their latency")}
	for _, percent := range percentiles {
		help := fmt.Sprintf("with --count, fail unless %d%% are answered within this time", percent)
		flags = append(flags, params.Flag(percentileFlag(percent), params.Duration, help))
	}
	return flags
}

func checkLatencyFlags(c *params.Call) error {
	for _, percent := range percentiles {
		if flag := percentileFlag(percent); c.Has(flag) && !c.Has("count") {
			return fmt.Errorf("--%s needs --count; the limit for one request is --timeout", flag)
		}
	}
	if count, _ := c.Literal("count"); count == "0" {
		return errNoRequests
	}
	return nil
}

var errNoRequests = fail.Usage("--count must be at least 1")

// timeRequests sends r and the requests that follow it. The first that gets no answer ends the run, which then has no figures.
func timeRequests(ctx context.Context, call *interp.Call, r adapter.Request) error {
	count := call.Int("count", 1)
	if count == 0 {
		return errNoRequests
	}
	if count > 1 && r.Headers.Has("correlation-id") && !call.Varies() {
		return errSharedID
	}
	// The time to connect is no part of the first request's.
	if err := call.Conn.Guard().Send(ctx, r); err != nil {
		return err
	}
	if err := call.Conn.Open(ctx); err != nil {
		return err
	}
	progress := call.NewProgress("answered", count)
	defer progress.Finish()
	asker := &asker{call: call}
	defer call.Conn.Hush(asker.hushes)()
	var times []time.Duration
	for varies := call.Varies(); len(times) < count; progress.Set(len(times)) {
		var err error
		if varies && len(times) > 0 {
			r, err = nextRequest(ctx, call, r)
		}
		elapsed := call.Hub.Clock().Stopwatch()
		if err == nil {
			err = asker.ask(ctx, r)
		}
		if err != nil {
			return fail.Explain(err, fmt.Sprintf("this was request %d of %d", len(times)+1, count))
		}
		times = append(times, elapsed())
	}
	if !asker.correlated && count > 1 {
		call.Note("the answers have no correlation-id, so each was taken for that of the latest request")
	}
	return reportLatency(call, times)
}

var errSharedID = fail.Usage("each request needs a correlation-id of its own; leave the header out, or put ${counter} or ${uuid} in it")

// reportLatency prints the figures, and fails if one is over its limit.
func reportLatency(call *interp.Call, times []time.Duration) error {
	slices.Sort(times)
	at := func(percent int) event.Milliseconds { return event.Milliseconds(percentile(times, percent)) }
	call.Emit(event.Latency{
		Connection: call.Conn.Name, Count: len(times),
		Min: event.Milliseconds(times[0]), P50: at(50), P90: at(90), P95: at(95), P99: at(99), Max: at(100),
	})
	for _, percent := range percentiles {
		flag := percentileFlag(percent)
		if limit := call.Duration(flag, 0); call.Has(flag) && percentile(times, percent) > limit {
			return &fail.Unmet{Want: fmt.Sprintf("a %s of at most %v", flag, limit), Got: at(percent).String()}
		}
	}
	return nil
}

// percentile returns the least of the sorted times within which that share of them lies. It is always one that was measured.
func percentile(sorted []time.Duration, percent int) time.Duration {
	return sorted[(len(sorted)*percent+99)/100-1]
}
