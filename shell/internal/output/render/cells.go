package render

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/fatih/color"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

func prefetchText(n int) string {
	if n <= 0 {
		return "-"
	}
	return strconv.Itoa(n)
}

// cells returns the columns of a row of any listing.
func cells(row event.Event) []cell {
	switch r := row.(type) {
	case event.Subscription:
		return subscriptionCells(r)
	case event.Queue:
		return []cell{
			{"QUEUE", r.Name},
			{"TYPE", cmp.Or(string(r.QueueType), "?")},
			{"READY", r.Ready.String()},
			{"UNACKED", r.Unacked.String()},
			{"CONSUMERS", r.Consumers.String()},
			{"IN/S", Rate(r.In)},
			{"OUT/S", Rate(r.Out)},
			{"POLICY", r.Policy},
			{"FEATURES", queueFeatures(r)},
		}
	case event.Student:
		return []cell{
			{"STUDENT", r.Name},
			{"NOW", string(r.Presence)},
			{"LESSON", r.Lesson},
			{"TASK", r.Task},
			{"STUCK", wording.If(r.Task != "", "%v", time.Duration(r.Stuck)*time.Second)},
			{"HINTS", strconv.Itoa(r.Hints)},
			{"LAST FAILURE", r.Failure},
		}
	case event.WrongAnswer:
		return []cell{{"STUDENTS", strconv.Itoa(r.Students)}, {"WRONG ANSWER", r.Answer}, {"QUESTION", r.Question}}
	case event.Variable:
		return []cell{{"VARIABLE", r.Name}, {"VALUE", r.Value}}
	case event.User:
		return []cell{{"USER", r.Name}, {"TAGS", strings.Join(r.Tags, ", ")}, {"VHOSTS", strings.Join(r.Vhosts, ", ")}}
	case event.Permission:
		return []cell{
			{"USER", r.User},
			{"VHOST", r.Vhost},
			{"FOR", permissionScope(r)},
			{"CONFIGURE", r.Configure},
			{"WRITE", r.Write},
			{"READ", r.Read},
		}
	case event.Vhost:
		return []cell{
			{"  VHOST", currentMarker(r.Current) + r.Name},
			{"READY", r.Ready.String()},
			{"UNACKED", r.Unacked.String()},
			{"DEFAULT TYPE", cmp.Or(string(r.DefaultQueueType), string(broker.Classic))},
		}
	case event.Exchange:
		return []cell{
			{"EXCHANGE", name(r.Name)},
			{"TYPE", string(r.ExchangeType)},
			{"FEATURES", exchangeTraits(r.Durable, r.AutoDelete, r.Internal, r.Arguments)},
		}
	case event.Binding:
		return []cell{
			{"EXCHANGE", r.Source},
			{"KEY", name(r.Key)},
			{"TO", string(r.To) + " " + r.Destination},
			{"ARGUMENTS", Arguments(r.Arguments)},
		}
	case event.Consumer:
		return []cell{
			{"QUEUE", r.Queue},
			{"CONSUMER", r.Tag},
			{"CONNECTION", r.Connection},
			{"PREFETCH", prefetchText(r.Prefetch)},
			{"UNACKED", r.Unacked.String()},
			{"STATE", consumerState(r)},
		}
	case event.Connection:
		return connectionCells(r)
	case event.Client:
		return clientCells(r)
	case event.Group:
		return groupCells(r)
	case event.Lesson:
		return []cell{
			{"", wording.If(r.Done, "✓")},
			{"NO", fmt.Sprintf("%2d", r.Number)},
			{"NAME", r.Name},
			{"LESSON", r.Title},
		}
	case event.Policy:
		return []cell{
			{"POLICY", r.Name + wording.If(r.Operator, " (operator)")},
			{"PATTERN", name(r.Pattern)},
			{"APPLIES TO", r.ApplyTo},
			{"PRIORITY", strconv.Itoa(r.Priority)},
			{"DEFINITION", Arguments(r.Definition)},
		}
	}
	return nil
}

// currentMarker stars the row that is in use. The column's title is indented to match.
func currentMarker(current bool) string {
	if current {
		return "* "
	}
	return "  "
}

func permissionScope(p event.Permission) string {
	if p.Topic != "" {
		return "keys of " + p.Topic
	}
	return "names"
}

func connectionCells(r event.Connection) []cell {
	from := r.Peer
	if r.Own {
		from = "this shell"
	}
	return []cell{
		{"  CONNECTION", currentMarker(r.Current) + r.Name},
		{"BROKER", r.Broker},
		{"VHOST", r.Vhost},
		{"USER", r.User},
		{"PROTOCOL", r.Protocol},
		{"STATE", r.State},
		{"FROM", from},
	}
}

func subscriptionCells(r event.Subscription) []cell {
	var bound []string
	for _, b := range r.Bindings {
		bound = append(bound, b.Source+" "+name(b.Key)+wording.If(len(b.Arguments) > 0, " %s", Arguments(b.Arguments)))
	}
	unacked := strconv.Itoa(r.Unacked) +
		wording.If(r.Blocked, " (blocked: prefetch is full)") +
		wording.If(r.Cancelled != "", " (cancelled: %s)", r.Cancelled)
	return []cell{
		{"CONN", r.Connection},
		{"ID", r.ID},
		{"DESTINATION", name(r.Destination)},
		{"QUEUE", cmp.Or(r.Queue, "?")},
		{"KIND", cmp.Or(r.Sharing, "?")},
		{"BINDINGS", cmp.Or(wording.Fold(bound, 3), "-")},
		{"ACK", r.Ack},
		{"PREFETCH", prefetchText(r.Prefetch)},
		{"READY", r.Ready.String()},
		{"UNACKED", unacked},
		{"STATE", strings.TrimSpace(wording.If(r.Muted, "muted") + wording.If(r.Full, " full"))},
	}
}

func queueFeatures(r event.Queue) string {
	if r.Opaque {
		return "?"
	}
	r.Arguments = r.Arguments.Without("x-queue-type")
	return wording.If(r.State != broker.Running && r.State != "", "%s, ", string(r.State)) +
		queueTraits(r.Queue) +
		wording.If(r.Owner != "", ", owned by %s", r.Owner)
}

func consumerState(r event.Consumer) string {
	state := "active"
	switch {
	case !r.Active:
		state = "waiting"
	case broker.ConsumerInfo(r).PrefetchFull():
		state = "blocked: prefetch is full"
	case broker.ConsumerInfo(r).LacksCredit():
		state = "blocked: no credit"
	case r.Credit != nil:
		state += fmt.Sprint(", credit ", *r.Credit)
	}
	return state +
		wording.If(r.AutoAck, ", no-ack") +
		wording.If(r.Exclusive, ", exclusive") +
		wording.If(len(r.Arguments) > 0, ", %s", Arguments(r.Arguments))
}

// maxDetails limits each list in queue show; the listings have them all.
const maxDetails = 20

func (s style) queueDetail(q event.QueueDetail) []string {
	flags := q.Queue
	// The arguments and the state get rows of their own.
	flags.Arguments = nil
	flags.State = ""
	grid := [][]string{
		{"  type", cmp.Or(string(q.QueueType), "?")},
		{"  state", cmp.Or(string(q.State), "?")},
		{"  flags", queueFeatures(flags)},
		{"  ready", q.Ready.String() + wording.If(q.ReadyBytes.Exceeds(0), " (%s)", wording.Known(q.ReadyBytes, "byte"))},
		{"  unacked", q.Unacked.String()},
		{"  consumers", q.Consumers.String()},
	}
	if q.Withheld.Exceeds(0) {
		grid = append(grid, []string{"  withheld", q.Withheld.String() + ", until they can be dead-lettered or retried"})
	}
	add := func(title string, lines []string) {
		for _, line := range lines {
			grid = append(grid, []string{"  " + title, line})
		}
	}
	add("consumer", wording.FoldLines(q.Readers, maxDetails, func(r event.Consumer) string {
		return fmt.Sprintf("%s on %s: %s", r.Tag, r.Connection, consumerState(r))
	}))
	add("binding", wording.FoldLines(q.Bindings, maxDetails, Arrow))
	add("argument", wording.FoldLines(q.Arguments, maxDetails, func(f broker.Field) string { return Arguments(broker.Table{f}) }))
	add("in force", wording.FoldLines(q.Settings, maxDetails, func(s event.Setting) string {
		text := fmt.Sprintf("%s=%s, from %s", s.Name, name(s.Value), s.Source)
		for _, overridden := range s.Overrides {
			text += fmt.Sprintf("; not %s from %s", name(overridden.Value), overridden.Source)
		}
		return text
	}))
	for _, row := range grid {
		row[1] = Safe(row[1])
	}
	return append([]string{s.paint(color.Bold, "queue "+Safe(q.Name))}, Columns(grid)...)
}
