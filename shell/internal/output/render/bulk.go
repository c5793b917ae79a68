package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

// destinationText says where a move or a replay has sent its messages.
func destinationText(to string, toOrigin bool, otherwise string) string {
	switch {
	case to != "":
		return to
	case toOrigin:
		return "their original exchanges"
	}
	return otherwise
}

func moved(e event.Moved) string {
	verb := "moved"
	if e.DryRun {
		verb = "would move"
	}
	to := destinationText(e.To, e.ToOrigin, "the queues they died in")
	head := fmt.Sprintf("%s %s from %s to %s", verb, wording.Count(e.Moved, "message"), e.From, to)
	return clauses(head+wording.If(e.Broker != "", " on %s", e.Broker),
		wording.If(e.PutBack > 0, "%v put back", e.PutBack),
		wording.If(e.NotDead > 0, "%v of them for want of an x-death", e.NotDead))
}

func dumped(e event.Dumped) string {
	return clauses(fmt.Sprintf("dumped %s from %s to %s", wording.Count(e.Dumped, "message"), e.Queue, e.File),
		wording.If(e.Removed > 0, "%v removed from the queue", e.Removed),
		wording.If(e.PutBack > 0, "%v put back", e.PutBack))
}

func replayed(e event.Replayed) string {
	verb := "replayed"
	if e.DryRun {
		verb = "would replay"
	}
	to := destinationText(e.To, e.ToOrigin, "their own exchanges")
	return clauses(fmt.Sprintf("%s %s from %s to %s", verb, wording.Count(e.Replayed, "message"), e.File, to),
		wording.If(e.PassedOver > 0, "%v passed over", e.PassedOver),
		wording.If(e.Skip < e.Total, "stopped after %d of %d", e.Skip, e.Total))
}

func groupCells(g event.Group) []cell {
	row := []cell{{"COUNT", strconv.Itoa(g.Count)}}
	if d := g.Death; d != nil {
		row = append(row, cell{"REASON", cmp.Or(d.Reason, "-")}, cell{"DIED IN", cmp.Or(d.Queue, "-")}, cell{"KEY", name(d.RoutingKey)})
	} else {
		key := string(g.Key)
		if g.Key[0] == '"' {
			_ = json.Unmarshal(g.Key, &key) // It is a JSON string.
		}
		row = append(row, cell{"KEY", name(key)})
	}
	return append(row, cell{"OLDEST", date(g.Oldest)}, cell{"NEWEST", date(g.Newest)}, cell{"SAMPLE", g.Sample})
}

func date(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format(time.RFC3339)
}
