package bulk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/commands/bulk/transfer"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/message/death"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/match"
)

// Limits on a tally, which holds every group in memory.
const (
	maxGroups   = 100_000
	maxKeyBytes = 64 << 20
	sampleBytes = 60
)

func tallyCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "tally", Summary: "Group and count the messages of a queue or a file",
			Detail: "Without --by it groups by why and where each message last died, and by its original routing key. " +
				"The times are those of death or, failing that, of the timestamp property or of recording. " +
				"It puts a queue's messages back, and needs consent where peek does.",
			Params: params.Params{params.Optional("QUEUE", params.Queue)},
			Flags: slices.Concat(params.Params{
				params.Flag("file", params.File, "count a message file instead; - is standard input"),
				params.Flag("by", params.JQ, "group by this jq expression, such as .json.customer"),
			}, filterFlags),
			Examples: []string{
				`send jobs {"kind": "mail"} --count 2`,
				`send jobs {"kind": "sms"}`,
				"tally jobs --by .json.kind",
			},
		},
		Check: func(c *params.Call) error {
			if !c.Has("QUEUE") && !c.Has("file") {
				return errors.New("tally needs QUEUE, or --file FILE")
			}
			return c.AtMostOne("QUEUE", "file")
		},
		Harms: PutBackHarms, Forces: PutBackHarms,
		Unsuited: cannotTally, Traits: interp.Changes, StandsAlone: interp.With("file"), Run: runTally,
	}
}

// tally is the groups found so far.
type tally struct {
	filter filter
	// by is nil for the default key.
	by *jq.Query
	// keys has no conditions. It runs by, and counts the messages that by could not read.
	keys     filter
	groups   map[string]*event.Group
	keyBytes int
	// partial is true if consumers may hold further messages.
	partial bool
}

func runTally(ctx context.Context, call *interp.Call) error {
	chosen, err := filterOf(ctx, call)
	if err != nil {
		return err
	}
	t := &tally{filter: chosen, keys: filter{&match.Filter{}}, groups: map[string]*event.Group{}}
	if call.Has("by") {
		t.by, _ = jq.Compile(call.Text("by")) // Expanding the arguments has checked it.
	}
	if call.Has("file") {
		err = t.addFile(ctx, call)
	} else {
		err = t.addQueue(ctx, call)
	}
	if err != nil {
		return err
	}
	call.Emit(event.Listing{Of: "messages", Rows: t.rows(), Filtered: !t.filter.Empty(), Partial: t.partial})
	t.filter.reportUnread(call, "the filter")
	t.keys.reportUnread(call, "--by")
	return nil
}

func (t *tally) addQueue(ctx context.Context, call *interp.Call) error {
	if err := call.Conn.Target.Require(ctx, target.AMQP, "tally"); err != nil {
		return err
	}
	visit := func(d *broker.Delivery) error { return t.add(d, time.Time{}) }
	scan := transfer.Scan{Wanted: t.filter.wanted(), Limit: math.MaxInt, Visit: visit}
	source, _, err := scanQueue(ctx, call, scan, lookingAt("count"), nil)
	if err == nil {
		t.partial = source.MayBeHeld()
		noteHeld(call, source)
	}
	return err
}

func (t *tally) addFile(ctx context.Context, call *interp.Call) error {
	input, err := call.Open(ctx, call.Text("file"))
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }()
	if guard.IsDryRun(ctx) {
		return call.Conn.Guard().Check(ctx, guard.Effect{Does: "count the messages of " + displayName(call.Text("file")), Private: true})
	}
	file := readerOf(call, input, call.Text("file"))
	progress := call.NewProgress("read", 0)
	defer progress.Finish()
	wants := t.filter.wanted()
	for read := 1; ; read++ {
		record, err := file.Next()
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, io.EOF):
			noteCut(call, file)
			return nil
		case err != nil:
			return fail.AsUsage(err)
		}
		progress.Set(read)
		d, wanted := &broker.Delivery{Message: record.Message}, true
		if wants != nil {
			wanted, err = wants(d)
		}
		if wanted {
			err = t.add(d, record.Time)
		}
		if err != nil {
			return err
		}
	}
}

func (t *tally) add(d *broker.Delivery, recorded time.Time) error {
	latest, _ := death.Latest(d.Message)
	var key []byte
	var parts *event.DeathKey
	var err error
	if t.by == nil {
		parts = &event.DeathKey{Reason: latest.Reason(), Queue: latest.Queue(), RoutingKey: death.OriginalKey(d.Message)}
		key, err = json.Marshal(parts)
	} else {
		key, err = t.keys.Key(t.by, t.filter.message(d))
	}
	if err != nil {
		return err
	}
	group := t.groups[string(key)]
	if group == nil {
		t.keyBytes += len(key)
		if len(t.groups) == maxGroups || t.keyBytes > maxKeyBytes {
			return fail.Usage("there are more groups than the limit of %d, or of %d MiB of keys; choose a coarser key with --by",
				maxGroups, maxKeyBytes>>20)
		}
		decoded, _ := t.filter.message(d).Decode() // A body that cannot be decoded is shown as it is.
		group = &event.Group{Key: key, Death: parts, Sample: render.Preview(decoded.Bytes, sampleBytes)}
		t.groups[string(key)] = group
	}
	group.Count++
	died, _ := latest.Get("time").(broker.Timestamp)
	when := cmp.Or(render.TimeOf(int64(died)), render.TimeOf(d.Timestamp), recorded.UTC())
	if !when.IsZero() && (group.Oldest.IsZero() || when.Before(group.Oldest)) {
		group.Oldest = when
	}
	if when.After(group.Newest) {
		group.Newest = when
	}
	return nil
}

// rows returns the groups, largest first.
func (t *tally) rows() []event.Event {
	groups := slices.SortedFunc(maps.Values(t.groups), func(a, b *event.Group) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), slices.Compare(a.Key, b.Key))
	})
	rows := make([]event.Event, len(groups))
	for i, group := range groups {
		rows[i] = *group
	}
	return rows
}

func cannotTally(t *target.Target) error {
	if err := t.Lacks(target.AMQP, "tally"); err != nil {
		return fmt.Errorf("%w, or --file", err)
	}
	return nil
}
