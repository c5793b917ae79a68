// Package bulk holds the commands that work through a whole queue or file: peek, move, dump, tally and replay.
package bulk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/transports/amqp10client"
	"stompsh/shell/internal/commands/bulk/transfer"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/message/compose"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/wording"
)

// Commands returns the package's entries, in the order of help.
func Commands() []*interp.Entry {
	return []*interp.Entry{peekCommand(), tallyCommand(), dumpCommand(), moveCommand(), replayCommand()}
}

// PutBackHarms are what it can cost to take messages and to put them back, or to publish again those that cannot return.
var PutBackHarms = []guard.Harm{guard.Redelivery, guard.Reordering, guard.Damage}

// forcedOnCopies are those that --force consents to in a step whose job is to copy messages whole.
var forcedOnCopies = []guard.Harm{guard.Redelivery, guard.Reordering}

// filterFlags choose messages, and say how their bodies are read.
var filterFlags = slices.Concat(match.Flags, interp.CodecFlags)

// filter is what filterFlags state.
type filter struct{ *match.Filter }

func filterOf(ctx context.Context, call *interp.Call) (filter, error) {
	codec, err := call.Codec(ctx)
	return filter{match.Parse(call.Args, codec)}, err
}

// message returns a delivery as it is shown and tested.
func (f filter) message(d *broker.Delivery) event.Message {
	return event.Message{Frame: adapter.FrameOf(*d), Source: d.Message, Codec: f.Codec}
}

// wanted returns nil if there is no condition, since messages are then not put back.
func (f filter) wanted() func(*broker.Delivery) (bool, error) {
	if f.Empty() {
		return nil
	}
	return func(d *broker.Delivery) (bool, error) { return f.Wants(f.message(d)) }
}

// reportUnread notes the messages that could not be read. what names the flag or flags that tried.
func (f filter) reportUnread(call *interp.Call, what string) {
	if unread := f.Unread(what); unread != "" {
		call.Note("%s", unread)
	}
}

// siteOf returns a connection's vhost, with what can be seen of it. The caller must Close it.
func siteOf(ctx context.Context, call *interp.Call, on *link.Conn) (transfer.Site, error) {
	conn, err := on.AMQP(ctx)
	if err != nil {
		return transfer.Site{}, err
	}
	noAPI := on.Target.Require(ctx, target.Admin, "")
	if noAPI != nil && !errors.Is(noAPI, target.ErrNeedsAPI) {
		return transfer.Site{}, noAPI
	}
	site := transfer.Site{Conn: conn, Look: on.Inspect(), Guard: on.Guard(), Partial: noAPI != nil, Out: call.Output}
	if on.Target.Can(target.Live) && on.AMQPVersion() == "" {
		site.AMQP10 = &transfer.AMQP10{Dial: func(ctx context.Context) (broker.Conn, error) { return dial10(ctx, on) }}
	}
	for _, c := range call.Hub.Conns() {
		for _, s := range c.Subs.List() {
			if s.Tap && s.Active && sameVhost(c, on) {
				site.Taps = append(site.Taps, s.Queue.Name)
			}
		}
	}
	return site, nil
}

// dial10 does not try a broker that has said what it is. Before 4.0, RabbitMQ's plugin stores each message as one of 0-9-1.
func dial10(ctx context.Context, on *link.Conn) (broker.Conn, error) {
	remote, err := on.Inspect().Connection.Remote(ctx)
	if err != nil {
		return nil, err
	}
	if !remote.Release().Since("4.0.0") {
		return nil, amqp10client.ErrNotSpoken
	}
	return on.Beside(ctx, target.AMQP10)
}

// sameVhost cannot tell that two host names lead to one broker, except for localhost.
func sameVhost(a, b *link.Conn) bool {
	host := func(c *link.Conn) string { return strings.Replace(c.Target.Host, "localhost:", "127.0.0.1:", 1) }
	sameBroker := a.Target == b.Target || host(a) != "" && host(a) == host(b)
	return sameBroker && a.Vhost() == b.Vhost()
}

// sourceName returns the QUEUE parameter, which may be written as a destination.
func sourceName(call *interp.Call) string {
	name := call.QueueName("QUEUE")
	if !strings.HasPrefix(name, "/") {
		return name
	}
	if exchange, key, err := compose.AddressOf(name); err == nil && exchange == "" {
		return key
	}
	return name
}

// scanQueue runs a scan over the step's QUEUE, shows its progress, and puts back what remains.
// does is for Scan.Effect. start, if it is set, is called once nothing more stands in the way, before the first message is taken.
// The source is nil if the scan never began.
func scanQueue(
	ctx context.Context, call *interp.Call, scan transfer.Scan, does func(messages string) string, start func() error,
) (*transfer.Source, transfer.Scanned, error) {
	return scanNamed(ctx, call, sourceName(call), scan, does, start)
}

// scanNamed is scanQueue for any queue.
func scanNamed(
	ctx context.Context, call *interp.Call, queue string, scan transfer.Scan, does func(messages string) string, start func() error,
) (*transfer.Source, transfer.Scanned, error) {
	site, err := siteOf(ctx, call, call.Conn)
	if err != nil {
		return nil, transfer.Scanned{}, err
	}
	defer site.Close(ctx)
	purpose := transfer.Purpose{Keeps: scan.Keeps, PutsBack: scan.Commit == nil || scan.Wanted != nil}
	scan.From, err = transfer.Open(ctx, site, queue, purpose)
	if err != nil {
		return nil, transfer.Scanned{}, err
	}
	err = site.Guard.Check(ctx, scan.Effect(does))
	if err == nil && scan.Complete {
		err = scan.From.AwaitHeldCount(ctx)
	}
	if err == nil {
		err = scan.From.CheckUp(ctx)
	}
	if err == nil && start != nil {
		err = start()
	}
	if err != nil {
		_ = scan.From.Close(ctx) // Nothing has been taken.
		return nil, transfer.Scanned{}, err
	}
	total := scan.From.Ready
	if scan.Wanted == nil {
		total = min(total, scan.Limit)
	}
	progress := call.NewProgress("read", total)
	scan.Progress = func(taken int) error {
		progress.Set(taken)
		return call.Hub.Pump(ctx)
	}
	done, scanErr := scan.Run(ctx)
	progress.Finish()
	// A failure to put messages back matters more than whatever stopped the scan.
	if err := scan.From.Close(ctx); err != nil {
		return scan.From, done, err
	}
	return scan.From, done, scanErr
}

// lookingAt returns the words for a scan that puts back all that it takes.
func lookingAt(verb string) func(string) string {
	return func(messages string) string { return verb + " " + messages + ", and put them back" }
}

// describeHeld says what a step has not seen of a queue because consumers hold it, or returns "".
func describeHeld(source *transfer.Source) string {
	switch held := source.HeldByOthers(); {
	case !source.MayBeHeld():
		return ""
	case !held.Exceeds(0) && source.Withheld().Exceeds(0):
		return fmt.Sprintf("%s withholds %s, to be dead-lettered or retried", source.Name, wording.Known(source.Withheld(), "more message"))
	case held.Known():
		return fmt.Sprintf("%s of %s %s held by consumers, unacknowledged", wording.Known(held, "more message"), source.Name,
			cmp.Or(wording.If(held.Is(1), "is"), "are"))
	}
	return fmt.Sprintf("the consumers of %s may hold more messages, and only the management API tells how many", source.Name)
}

func noteHeld(call *interp.Call, source *transfer.Source) {
	if held := describeHeld(source); held != "" {
		call.Note("%s", held)
	}
}

// limitOf returns --count, which sets no limit unless it is given.
func limitOf(call *interp.Call) int { return call.Int("count", math.MaxInt) }
