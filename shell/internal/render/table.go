package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
)

// cell is one value of a row, under its column's title.
type cell struct{ title, text string }

func (s style) listing(l event.Listing) []string {
	if len(l.Rows) == 0 && l.Partial {
		return []string{"none that can be seen"}
	}
	if len(l.Rows) == 0 {
		return []string{"no " + l.Of}
	}
	grid := make([][]string, len(l.Rows)+1)
	for i, row := range l.Rows {
		for _, c := range cells(row) {
			grid[i+1] = append(grid[i+1], Safe(c.text))
			if i == 0 {
				grid[0] = append(grid[0], c.title)
			}
		}
	}
	grid = withoutIdleColumns(grid)
	if s.columns != nil {
		fit(grid, s.columns())
	}
	lines := Columns(grid)
	lines[0] = s.paint(color.Bold, lines[0])
	return lines
}

// occasionalColumns are shown only if some row has something to say in them.
var occasionalColumns = []string{"IN/S", "OUT/S", "POLICY"}

func withoutIdleColumns(grid [][]string) [][]string {
	for i, title := range slices.Backward(grid[0]) {
		speaks := func(row []string) bool { return !slices.Contains([]string{"", "0", "?"}, row[i]) }
		if !slices.Contains(occasionalColumns, title) || slices.ContainsFunc(grid[1:], speaks) {
			continue
		}
		for n := range grid {
			grid[n] = slices.Delete(grid[n], i, i+1)
		}
	}
	return grid
}

// fit shortens the widest cells until the table fits in a terminal, or no column can give up more.
func fit(grid [][]string, columns int) {
	// The first column has the names that are typed into the next command, so it may be nameWeight times as wide as any other.
	const gap, narrowest, nameWeight = 2, 8, 3
	widths := make([]int, len(grid[0]))
	for _, row := range grid {
		for i, text := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(text))
		}
	}
	total := gap * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	for ; columns > 0 && total >= columns && slices.Max(widths) > narrowest; total-- {
		widest := 1 + slices.Index(widths[1:], slices.Max(widths[1:]))
		if widths[widest] <= narrowest || widths[0] > nameWeight*widths[widest] {
			widest = 0
		}
		widths[widest]--
	}
	for _, row := range grid {
		for i := range row {
			row[i] = shorten(row[i], widths[i])
		}
	}
}

// SortRows orders a listing's rows by a column, whose title may be cut short: numbers from the largest, and text from A.
func SortRows(rows []event.Event, column string) error {
	if len(rows) == 0 {
		return nil
	}
	var titles []string
	for _, c := range cells(rows[0]) {
		titles = append(titles, strings.ToLower(strings.TrimSpace(c.title)))
	}
	at := slices.IndexFunc(titles, func(title string) bool { return strings.HasPrefix(title, strings.ToLower(column)) })
	if column == "name" && at < 0 {
		at = 0
	}
	if at < 0 {
		return fmt.Errorf("there is no column %q; there are: %s", column, strings.Join(titles, ", "))
	}
	type keyed struct {
		row    event.Event
		text   string
		number float64
	}
	all := make([]keyed, len(rows))
	for i, row := range rows {
		all[i] = keyed{row: row, text: strings.TrimLeft(cells(row)[at].text, "* "), number: math.Inf(-1)}
		// ParseFloat also reads names such as inf and nan.
		number, err := strconv.ParseFloat(all[i].text, 64)
		if err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) {
			all[i].number = number
		}
	}
	slices.SortStableFunc(all, func(a, b keyed) int { return cmp.Or(cmp.Compare(b.number, a.number), cmp.Compare(a.text, b.text)) })
	for i := range all {
		rows[i] = all[i].row
	}
	return nil
}

// maxPadding stops one long value from widening every row.
const maxPadding = 64

// Columns aligns rows of equal length by their width on screen.
func Columns(grid [][]string) []string {
	var widths []int
	for _, row := range grid {
		for i, text := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(maxPadding, runewidth.StringWidth(text)))
		}
	}
	lines := make([]string, len(grid))
	for n, row := range grid {
		var line strings.Builder
		for i, text := range row {
			line.WriteString(runewidth.FillRight(text, widths[i]) + "  ")
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

func prefetchText(n int) string {
	if n <= 0 {
		return "-"
	}
	return strconv.Itoa(n)
}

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
			{"LESSON", r.Lesson},
			{"TASK", r.Task},
			{"STUCK", when(r.Task != "", (time.Duration(r.Stuck) * time.Second).String())},
			{"HINTS", strconv.Itoa(r.Hints)},
			{"LAST FAILURE", r.Failure},
		}
	case event.WrongAnswer:
		return []cell{{"STUDENTS", strconv.Itoa(r.Students)}, {"WRONG ANSWER", r.Answer}, {"QUESTION", r.Question}}
	case event.User:
		return []cell{{"USER", r.Name}, {"TAGS", strings.Join(r.Tags, ", ")}, {"VHOSTS", strings.Join(r.Vhosts, ", ")}}
	case event.Permission:
		return []cell{
			{"USER", r.User},
			{"VHOST", r.Vhost},
			{"FOR", cmp.Or(when(r.Topic != "", "keys of "+r.Topic), "names")},
			{"CONFIGURE", r.Configure},
			{"WRITE", r.Write},
			{"READ", r.Read},
		}
	case event.Vhost:
		return []cell{
			{"  VHOST", cmp.Or(when(r.Current, "* "), "  ") + r.Name},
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
			{"", when(r.Done, "✓")},
			{"NO", fmt.Sprintf("%2d", r.Number)},
			{"NAME", r.Name},
			{"LESSON", r.Title},
		}
	case event.Policy:
		return []cell{
			{"POLICY", r.Name + when(r.Operator, " (operator)")},
			{"PATTERN", name(r.Pattern)},
			{"APPLIES TO", r.ApplyTo},
			{"PRIORITY", strconv.Itoa(r.Priority)},
			{"DEFINITION", Arguments(r.Definition)},
		}
	}
	return nil
}

func connectionCells(r event.Connection) []cell {
	marker := "  "
	if r.Current {
		marker = "* "
	}
	from := r.Peer
	if r.Own {
		from = "this shell"
	}
	return []cell{
		{"  CONNECTION", marker + r.Name},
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
		bound = append(bound, b.Source+" "+name(b.Key)+when(len(b.Arguments) > 0, " "+Arguments(b.Arguments)))
	}
	unacked := strconv.Itoa(r.Unacked) +
		when(r.Blocked, " (blocked: prefetch is full)") +
		when(r.Cancelled != "", " (cancelled: "+r.Cancelled+")")
	return []cell{
		{"CONN", r.Connection},
		{"ID", r.ID},
		{"DESTINATION", name(r.Destination)},
		{"QUEUE", cmp.Or(r.Queue, "?")},
		{"KIND", cmp.Or(r.Sharing, "?")},
		{"BINDINGS", cmp.Or(Fold(bound, 3), "-")},
		{"ACK", r.Ack},
		{"PREFETCH", prefetchText(r.Prefetch)},
		{"READY", r.Ready.String()},
		{"UNACKED", unacked},
	}
}

func queueFeatures(r event.Queue) string {
	if r.Opaque {
		return "?"
	}
	r.Arguments = r.Arguments.Without("x-queue-type")
	return when(r.State != broker.Running && r.State != "", string(r.State)+", ") +
		queueTraits(r.Queue) +
		when(r.Owner != "", ", owned by "+r.Owner)
}

func consumerState(r event.Consumer) string {
	state := "active"
	if !r.Active {
		state = "waiting"
	} else if r.Prefetch > 0 && r.Unacked.N >= r.Prefetch {
		state = "blocked: prefetch is full"
	}
	return state +
		when(r.AutoAck, ", no-ack") +
		when(r.Exclusive, ", exclusive") +
		when(len(r.Arguments) > 0, ", "+Arguments(r.Arguments))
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
		{"  ready", q.Ready.String() + when(q.ReadyBytes.N > 0, " ("+Count(q.ReadyBytes.N, "byte")+")")},
		{"  unacked", q.Unacked.String()},
		{"  consumers", q.Consumers.String()},
	}
	add := func(title string, n int, text func(i int) string) {
		for i := range min(n, maxDetails) {
			grid = append(grid, []string{"  " + title, text(i)})
		}
		if n > maxDetails {
			grid = append(grid, []string{"  " + title, fmt.Sprintf("and %d more", n-maxDetails)})
		}
	}
	add("consumer", len(q.Readers), func(i int) string {
		r := q.Readers[i]
		return fmt.Sprintf("%s on %s: %s", r.Tag, r.Connection, consumerState(r))
	})
	add("binding", len(q.Bindings), func(i int) string { return Arrow(q.Bindings[i]) })
	add("argument", len(q.Arguments), func(i int) string { return Arguments(q.Arguments[i : i+1]) })
	add("in force", len(q.Settings), func(i int) string {
		s := q.Settings[i]
		text := fmt.Sprintf("%s=%s, from %s", s.Name, name(s.Value), s.Source)
		for _, overridden := range s.Overrides {
			text += fmt.Sprintf("; not %s from %s", name(overridden.Value), overridden.Source)
		}
		return text
	})
	for _, row := range grid {
		row[1] = Safe(row[1])
	}
	return append([]string{s.paint(color.Bold, "queue "+Safe(q.Name))}, Columns(grid)...)
}
