package expect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/gateway/transports/apiclient"
	"stompsh/shell/internal/commands/bulk"
	"stompsh/shell/internal/connect/inspect"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// statisticsLag is how old a count from the management API's statistics can be.
const statisticsLag = 5500 * time.Millisecond

// queueCounts are the counts that expect queue can check.
var queueCounts = []string{"ready", "unacked", "consumers"}

func queueExpectation() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "expect queue", Summary: "The queue has these counts or such a message, or is gone",
			Detail: "The counts are ready=N, unacked=N and consumers=N. It waits for them. " +
				"On a live broker unacked needs the management API, unless the queue is private. " +
				"With --like or another condition on a message, it first waits until a ready message meets that. " +
				"It looks as peek does, and needs the same consent.",
			Params: params.Params{
				params.Required("NAME", params.Queue),
				params.Remaining("COUNTS", params.Argument).Suggesting(queueCounts...),
			},
			Flags: slices.Concat(params.Params{
				params.Flag("where", params.JQ,
					"this jq expression holds of the counts, such as '.ready < 100 and .consumers >= 1'").About("queue"),
				params.Toggle("absent", "the queue does not exist"), withinFlag,
			}, queuedFlags),
			SilentOnMistake: true,
			Examples:        []string{"send /queue/jobs hello", "expect queue jobs ready=1 consumers=0", "expect queue jobs --body hello"},
		},
		Check: checkQueue, Load: loadFiles,
		Harms: bulk.PutBackHarms, Forces: bulk.PutBackHarms,
		Needs: target.Topology, Run: runExpectQueue,
	}
}

func checkQueue(c *params.Call) error {
	if c.Has("absent") && hasAny(c.Has, queuedFlags) {
		return errors.New("--absent says that the queue is gone, so it cannot go with a condition on a message")
	}
	if hasAny(c.Has, interp.CodecFlags) && !hasAny(c.Has, slices.Concat(match.PlainFlags, fileFlags)) {
		return errors.New("--decode and --proto go with a condition on a message, such as --like")
	}
	return cmp.Or(checkCounts(c), checkSnapshotFlags(c))
}

func checkCounts(c *params.Call) error {
	var names []string
	for _, word := range c.Words("COUNTS") {
		names = append(names, word.String())
	}
	if text, literal := c.Literal("where"); literal {
		query, _ := jq.Compile(text) // Binding the words has checked it.
		names = append(names, query.Fields()...)
	}
	if err := checkCountNames(names); err != nil {
		return err
	}
	if err := c.AtMostOne("COUNTS", "absent"); err != nil {
		return err
	}
	return c.AtMostOne("where", "absent")
}

// checkCountNames keeps a misspelled field from being null, which jq takes to be less than any number.
func checkCountNames(names []string) error {
	for _, name := range names {
		if count := strings.TrimRight(name, "<>!"); count != name {
			operator := name[len(count):] + "="
			return fmt.Errorf("a count takes only =; to compare, write it as --where '.%s %s N'", count, operator)
		}
		if name == "json" || name == "body" || name == "headers" {
			return fmt.Errorf("%q is not a count, and here --where is about the counts; for a message, use --like, --json, --match or -H", name)
		}
		if !slices.Contains(queueCounts, name) {
			hint := cmp.Or(wording.DidYouMean(name, queueCounts), "; they are ready, unacked and consumers")
			return fmt.Errorf("%q is not a count%s", name, hint)
		}
	}
	return nil
}

// queueWatch is an expect queue in progress.
type queueWatch struct {
	*interp.Call
	name  string
	began time.Time
	// where is nil without --where. needed names the counts that the step looks at.
	where  *jq.Query
	needed []string
	// got is what was last there instead of what is wanted.
	got string
	// noAPI says why there is no management API, where there is none.
	noAPI error
	// unknown is set if a wanted count was unknown at the last look.
	unknown error
	// lagging is true once a wanted count has come from statistics.
	lagging bool
	// nextCount is when the queue may next be counted, where counting renews its x-expires.
	nextCount time.Time
	// lag is how old a lagging count can be.
	lag time.Duration
	// isClassic is true once the step has found that it can do without the API.
	isClassic bool
	// probed is the queue's type as found out over AMQP. It is nil until that has been tried.
	probed *broker.QueueType
}

func runExpectQueue(ctx context.Context, call *interp.Call) error {
	w := &queueWatch{Call: call, name: call.QueueName("NAME"), began: time.Now(), lag: statisticsLag}
	want := "queue " + w.name + " exists"
	if call.Has("absent") {
		want = "queue " + w.name + " is gone"
	} else if call.Has("COUNTS") || call.Has("where") {
		want = "queue " + w.name + " has"
	}
	for _, c := range call.Values("COUNTS") {
		if _, err := strconv.ParseUint(c.Text, 10, 31); err != nil {
			return fail.Usage("%s must be a whole number, not %q", c.Name, c.Text)
		}
		want += " " + c.Name + "=" + c.Text
		w.needed = append(w.needed, c.Name)
	}
	if call.Has("where") {
		w.where, _ = jq.Compile(call.Text("where")) // Expanding the arguments has checked it.
		fields := w.where.Fields()
		if err := checkCountNames(fields); err != nil {
			return fail.AsUsage(err)
		}
		for _, name := range queueCounts {
			// A count can be named without a dot, as in {unacked}. An expression with no field sees them all, as .[] does.
			if len(fields) == 0 || strings.Contains(w.where.Text, name) {
				w.needed = append(w.needed, name)
			}
		}
		want += " " + w.where.Text
	}
	if err := call.Conn.Open(ctx); err != nil {
		return err
	}
	within := timeLimit(call)
	if !hasAny(call.Has, queuedFlags) {
		return w.await(ctx, want, within)
	}
	elapsed := call.Hub.Clock().Stopwatch()
	message, err := expectQueued(ctx, call, w.name, within)
	if err != nil {
		return err
	}
	if w.needed == nil {
		return call.Passed("queue %s holds %s", w.name, message)
	}
	w.began = time.Now() // A statistic from the time of the search would show the messages that it held.
	return w.await(ctx, want+", and holds "+message, max(0, within-elapsed()).Round(time.Millisecond))
}

// await waits for the counts, or for the queue to be there or gone.
func (w *queueWatch) await(ctx context.Context, want string, within time.Duration) error {
	call := w.Call
	waiting := link.Waiting{For: within, Poll: true, Until: func() (bool, error) {
		err := w.look(ctx)
		return err == nil && w.got == "", err
	}}
	held, err := call.Hub.Wait(ctx, waiting)
	if !held && err == nil && (w.lagging || !w.nextCount.IsZero()) {
		// The last count may be out of date, so count again, and give statistics the time to catch up.
		w.nextCount = time.Time{}
		waiting.For = 0
		if w.lagging {
			waiting.For = w.lag
		}
		held, err = call.Hub.Wait(ctx, waiting)
	}
	if held {
		return call.Passed("%s", want)
	}
	if err = cmp.Or(err, w.unknown); err != nil {
		return err
	}
	return &fail.Unmet{Want: want, Got: w.got + wording.If(within != 0, ", after %v", within)}
}

// look checks the queue once. It leaves got empty if the expectation holds.
func (w *queueWatch) look(ctx context.Context) error {
	if w.needed != nil && time.Now().After(w.nextCount) {
		return w.count(ctx)
	}
	exists, err := w.Conn.Inspect().QueueExists(ctx, w.name)
	switch {
	case w.Has("absent"):
		w.got = wording.If(exists, "it exists")
	case !exists:
		w.got = "there is no such queue"
	case w.needed == nil:
		w.got = ""
	}
	return err
}

func (w *queueWatch) count(ctx context.Context) error {
	look := w.Conn.Inspect()
	if w.canSpareSearch(ctx) {
		look = look.InPassing()
	}
	vhost, info, err := look.LoadQueue(ctx, w.name, snapshot.Counts)
	if broker.IsMissing(err) {
		w.got = "there is no such queue"
		return nil
	}
	if err != nil {
		return err
	}
	if ms, expires := info.Arguments.Int("x-expires"); expires && vhost.Partial {
		w.nextCount = time.Now().Add(time.Duration(ms)*time.Millisecond + time.Second)
	}
	if err := w.allowForStream(ctx, &info); err != nil {
		return err
	}
	w.unknown = nil
	if vhost.Partial && !w.isClassic {
		w.noAPI = w.Conn.Target.Require(ctx, target.Admin, "")
	}
	if info.Ready.Why() == inspect.ZeroOrDown {
		return w.judgeZeros(ctx)
	}
	return w.judge(info)
}

// canSpareSearch reports whether AMQP tells all that the step asks, so that it need not wait for the API to be found.
func (w *queueWatch) canSpareSearch(ctx context.Context) bool {
	t := w.Conn.Target
	if !w.isClassic && t.MustSearch() && t.Can(target.AMQP) && !slices.Contains(w.needed, "unacked") {
		w.isClassic = w.Conn.Inspect().IsPlainlyClassic(ctx, w.name)
	}
	return w.isClassic
}

// judge compares the counts with those that are wanted. One that is unknown satisfies nothing.
func (w *queueWatch) judge(info broker.QueueInfo) (err error) {
	counts := map[string]broker.Count{"ready": info.Ready, "unacked": info.Unacked, "consumers": info.Consumers}
	holds := true
	document := map[string]jq.Value{}
	for _, name := range w.needed {
		count := counts[name]
		n, known := count.Get()
		document[name] = n
		if !known && w.noAPI != nil {
			return fmt.Errorf("AMQP does not tell how many messages of %s are %s; %w", w.name, name, w.noAPI)
		}
		if !known {
			w.unknown = fmt.Errorf("the count %s of %s cannot be known: %s", name, w.name, count.Why())
		}
		if count.Why() == apiclient.NoStatistics {
			return w.unknown // Waiting would not help.
		}
		// A statistic proves nothing while it may still date from before this step. One that is yet to come is worth the same wait.
		w.lagging = w.lagging || count.Lagging() || !known && info.Outage() == ""
		stale := count.Lagging() && time.Since(w.began) < w.lag
		holds = holds && known && !stale
	}
	for _, c := range w.Values("COUNTS") {
		n, _ := strconv.Atoi(c.Text) // It was checked before the wait.
		holds = holds && counts[c.Name].Is(n)
	}
	if holds && w.where != nil {
		holds, err = countsSatisfy(w.where, document)
	}
	w.got = wording.If(!holds, "ready=%s unacked=%s consumers=%s", info.Ready, info.Unacked, info.Consumers)
	return err
}

// judgeZeros deals with a replicated queue for which AMQP has given zeros, and which may be down.
// Only if those would meet the expectation does it matter which.
func (w *queueWatch) judgeZeros(ctx context.Context) error {
	zeros := broker.QueueInfo{Ready: broker.Counted(0), Consumers: broker.Counted(0)}
	if err := w.judge(zeros); err != nil {
		return err
	}
	if w.got == "" {
		confirmed, err := w.Conn.ConfirmEmpty(ctx, w.name)
		if confirmed || err != nil {
			return err
		}
	}
	w.got = "ready=? unacked=? consumers=?"
	w.unknown = fmt.Errorf("the counts of %s cannot be known: %s; %w", w.name, inspect.ZeroOrDown, w.noAPI)
	return nil
}

// countsSatisfy reports whether an expression gives true, and nothing else. Any value but a boolean is an error,
// because jq takes even the 0 of .consumers to be true.
func countsSatisfy(where *jq.Query, counts map[string]jq.Value) (bool, error) {
	var last jq.Value = false
	err := where.Run(counts, 0, func(output jq.Value) bool {
		last = output
		return output == true
	})
	if err != nil {
		return false, fail.Usage("--where: %w", err)
	}
	holds, isBoolean := last.(bool)
	if !isBoolean {
		return false, fail.Usage("--where gave %.80s, not true or false; write a comparison, such as '.ready == 5'",
			jq.Marshal(last))
	}
	return holds, nil
}

// allowForStream marks a live stream's depth as lagging. Without the API that takes asking for the queue's type.
func (w *queueWatch) allowForStream(ctx context.Context, info *broker.QueueInfo) error {
	if !slices.Contains(w.needed, "ready") || w.isClassic || w.Conn.Target.Can(target.Control) {
		return nil
	}
	if w.probed == nil && info.Type == "" {
		kind, err := w.Conn.Inspect().QueueType(ctx, w.name)
		if err != nil {
			return err
		}
		w.probed = &kind
	}
	if info.Type != broker.Stream && (w.probed == nil || *w.probed != broker.Stream) {
		return nil
	}
	info.Ready = info.Ready.Lagged()
	if !w.Conn.Target.Can(target.AMQP) {
		w.lag = 2 * statisticsLag // The stream reports on one tick, and the API collects that on another.
	}
	return nil
}
