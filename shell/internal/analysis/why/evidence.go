package why

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/wording"
)

// mostOfAKind limits the lines of evidence about consumers, and about bindings.
const mostOfAKind = 5

// Evidence lists the facts behind the verdict on a queue. likelyPublishers are known only to be publishing in its vhost.
func Evidence(vhost *snapshot.Vhost, queue broker.QueueInfo, likelyPublishers []string) (lines []event.Evidence) {
	q := asJudged(vhost, queue)
	add := func(about, format string, args ...any) {
		lines = append(lines, event.Evidence{About: about, Text: fmt.Sprintf(format, args...)})
	}
	addEach := func(about string, texts []string) {
		for _, text := range wording.FoldLines(texts, mostOfAKind, func(text string) string { return text }) {
			add(about, "%s", text)
		}
	}
	if q.Type == broker.Stream {
		add("messages", "%s kept", q.Ready)
	} else {
		add("messages", "%s ready, %s unacked%s", q.Ready, q.Unacked, wording.If(q.Withheld.Exceeds(0), ", %s withheld", q.Withheld))
	}
	if flow := q.Flow; flow != nil {
		add("rates", "in %s/s, out %s/s%s%s%s", rate(flow.In), rate(flow.Out), wording.If(flow.Out > 0, ", acknowledged %s/s", rate(flow.Acked)),
			wording.If(flow.Redelivered > 0, ", redelivered %s/s", rate(flow.Redelivered)), wording.If(q.History != nil, ", over the last %v", flow.Over))
	}
	if q.History != nil && unacknowledgedFor(q.History) > 0 {
		add("held", "for at least %v without an acknowledgement", unacknowledgedFor(q.History))
	}
	if q.HeadAge != nil {
		add("oldest", "%v old", q.HeadAge.Round(time.Second))
	}
	if len(q.Online) < len(q.Members) {
		add("members", "%d of %d online%s", len(q.Online), len(q.Members), wording.If(len(q.Online) > 0, ": %s", strings.Join(q.Online, ", ")))
	}
	for _, a := range vhost.Broker.Alarms() {
		add("alarm", "%s, on %s", a.Resource, a.Node)
	}
	if q.unroutedNearby() != "" {
		add("unrouted", "%s", render.Unrouted(vhost.Unrouted))
	}
	if len(q.Publishers) > 0 {
		add("publishers", "%s", foldClients(q.Publishers))
	} else if len(likelyPublishers) > 0 {
		add("publishers", "among those now publishing in the vhost: %s", foldClients(likelyPublishers))
	}
	addEach("consumer", q.describeReaders())
	addEach("binding", q.describeBindings())
	addEach("fed by", q.feeders())
	addEach("drained by", q.drainers())
	for _, s := range q.Settings {
		add("setting", "%s=%s, from %s", s.Name, settingText(s), s.Source)
	}
	return lines
}

func settingText(s broker.Setting) string {
	text := broker.Text(s.Value)
	if text == "" && strings.HasSuffix(s.Name, "exchange") {
		return `"" (the default exchange)`
	}
	return cmp.Or(text, `""`)
}

func foldClients(connections []string) string {
	var names []string
	for _, name := range connections {
		names = append(names, snapshot.ClientName(name))
	}
	return wording.Fold(names, mostOfAKind)
}

func (q subject) describeReaders() (texts []string) {
	if q.Consumers.Is(0) {
		return []string{"none"}
	}
	for _, c := range q.readers() {
		state := fmt.Sprintf("%s unacked%s", c.Unacked, wording.If(c.Prefetch > 0, " of a prefetch of %d", c.Prefetch))
		switch {
		case !c.Active:
			state = "on standby"
		case c.LacksCredit():
			state += ", and no credit"
		case c.Credit != nil:
			state += fmt.Sprint(", and a credit of ", *c.Credit)
		case c.AutoAck:
			state = "no-ack"
		case c.PrefetchFull():
			state += ", which is full"
		}
		texts = append(texts, fmt.Sprintf("%s (%s): %s", snapshot.ClientName(c.Connection), c.Tag, state))
	}
	return texts
}

func (q subject) describeBindings() (texts []string) {
	for _, b := range q.bindings() {
		texts = append(texts, render.Arrow(b))
	}
	return texts
}
