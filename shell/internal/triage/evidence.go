package triage

import (
	"fmt"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/event"
	"stompsh/shell/internal/phrase"
	"stompsh/shell/internal/render"
	"stompsh/shell/internal/topo"
)

// mostOfAKind limits the lines of evidence about consumers, and about bindings.
const mostOfAKind = 5

// Evidence lists the facts behind a verdict.
func (f Facts) Evidence() (lines []event.Evidence) {
	add := func(about, format string, args ...any) {
		lines = append(lines, event.Evidence{About: about, Text: fmt.Sprintf(format, args...)})
	}
	addEach := func(about string, texts []string) {
		for _, text := range texts[:min(len(texts), mostOfAKind)] {
			add(about, "%s", text)
		}
		if len(texts) > mostOfAKind {
			add(about, "and %d more", len(texts)-mostOfAKind)
		}
	}
	add("messages", "%s ready, %s unacked", f.Ready, f.Unacked)
	if f.RatesKnown {
		add("rates", "in %s/s, out %s/s%s", rate(f.In), rate(f.Out), phrase.If(f.Redelivered > 0, ", redelivered %s/s", rate(f.Redelivered)))
	}
	if f.HeadAge != nil {
		add("oldest", "%v old", f.HeadAge.Round(time.Second))
	}
	for _, a := range f.Alarms {
		add("alarm", "%s, on %s", a.Resource, a.Node)
	}
	if len(f.Publishers) > 0 {
		add("publishers", "%s%s", phrase.If(f.PublishersGuessed, "among those now publishing in the vhost: "), render.Fold(f.publisherNames(), mostOfAKind))
	}
	addEach("consumer", f.describeReaders())
	addEach("binding", f.describeBindings())
	addEach("fed by", f.Feeders)
	addEach("drained by", f.Drainers)
	for _, s := range f.Settings {
		add("setting", "%s=%s, from %s", s.Name, broker.Text(s.Value), s.Source)
	}
	return lines
}

func (f Facts) publisherNames() (names []string) {
	for _, name := range f.Publishers {
		names = append(names, topo.ClientName(name))
	}
	return names
}

func (f Facts) describeReaders() (texts []string) {
	if f.Consumers.Known && f.Consumers.N == 0 {
		return []string{"none"}
	}
	for _, c := range f.Readers {
		state := fmt.Sprintf("%s unacked%s", f.unackedOf(c), phrase.If(c.Prefetch > 0, " of a prefetch of %d", c.Prefetch))
		switch {
		case !c.Active:
			state = "on standby"
		case c.AutoAck:
			state = "no-ack"
		case f.isFull(c):
			state += ", which is full"
		}
		texts = append(texts, fmt.Sprintf("%s (%s): %s", topo.ClientName(c.Connection), c.Tag, state))
	}
	return texts
}

func (f Facts) describeBindings() (texts []string) {
	for _, b := range f.Bindings {
		texts = append(texts, render.Arrow(b))
	}
	return texts
}
