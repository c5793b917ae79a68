package shell

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/link"
)

// statisticsLag is how old a count from the management API's statistics can be.
const statisticsLag = 5500 * time.Millisecond

// queueWatch is an expect queue in progress.
type queueWatch struct {
	*invocation
	name  string
	began time.Time
	// got is what was last there instead of what is wanted.
	got string
	// lagging is true once a wanted count has come from statistics.
	lagging bool
	// spared is when the queue may next be counted, where counting renews its x-expires.
	spared time.Time
}

func runExpectQueue(ctx context.Context, in *invocation) error {
	w := &queueWatch{invocation: in, name: in.queueName("NAME"), began: time.Now()}
	want := "queue " + w.name + " exists"
	if in.Has("absent") {
		want = "queue " + w.name + " is gone"
	} else if in.Has("COUNTS") {
		want = "queue " + w.name + " has"
	}
	for _, c := range in.Args["COUNTS"] {
		if _, err := strconv.ParseUint(c.Text, 10, 31); err != nil {
			return usage("%s must be a whole number, not %q", c.Name, c.Text)
		}
		want += " " + c.Name + "=" + c.Text
	}
	if err := in.conn.Open(ctx); err != nil {
		return err
	}
	within := in.within()
	waiting := link.Waiting{For: within, Poll: true, Until: func() (bool, error) {
		err := w.look(ctx)
		return err == nil && w.got == "", err
	}}
	held, err := in.hub.Wait(ctx, waiting)
	if !held && err == nil && (w.lagging || !w.spared.IsZero()) {
		if waiting.For, w.spared = 0, (time.Time{}); w.lagging {
			waiting.For = statisticsLag
		}
		held, err = in.hub.Wait(ctx, waiting)
	}
	if held {
		return in.passed("%s", want)
	}
	return cmp.Or[error](err, &unmet{want: want, got: w.got + unless(within == 0, ", after %v", within)})
}

func (w *queueWatch) look(ctx context.Context) error {
	if w.Has("COUNTS") && time.Now().After(w.spared) {
		return w.count(ctx)
	}
	exists, err := w.conn.Exists(ctx, w.name)
	switch {
	case w.Has("absent"):
		w.got = unless(!exists, "it exists")
	case !exists:
		w.got = "there is no such queue"
	case !w.Has("COUNTS"):
		w.got = ""
	}
	return err
}

func (w *queueWatch) count(ctx context.Context) error {
	view, err := w.conn.View(ctx)
	if err != nil {
		return err
	}
	info, err := view.Queue(ctx, w.name)
	if w.got = "there is no such queue"; broker.CodeOf(err) == broker.NotFound {
		return nil
	} else if err != nil {
		return err
	}
	if ms, expires := info.Arguments.Int("x-expires"); expires && view.Partial {
		w.spared = time.Now().Add(time.Duration(ms)*time.Millisecond + time.Second)
	}
	counts, holds := map[string]broker.Count{"ready": info.Ready, "unacked": info.Unacked, "consumers": info.Consumers}, true
	for _, c := range w.Args["COUNTS"] {
		count := counts[c.Name]
		if !count.Known && view.Partial {
			return fmt.Errorf("AMQP does not tell how many messages of %s are %s; %w", w.name, c.Name, link.ErrNeedsAPI)
		}
		n, _ := strconv.Atoi(c.Text) // checked before the wait
		// A statistic proves nothing until it must be younger than this step.
		w.lagging = w.lagging || count.Lagging
		holds = holds && count.Known && count.N == n && (!count.Lagging || time.Since(w.began) >= statisticsLag)
	}
	w.got = unless(holds, "ready=%s unacked=%s consumers=%s", info.Ready, info.Unacked, info.Consumers)
	return nil
}
