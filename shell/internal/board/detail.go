package board

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/journal"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

// shownSteps limits the steps of one message's story. The first and the latest are shown.
const shownSteps = 200

// detail is all that is known of one message.
type detail struct {
	Number uint64 `json:"number"`
	// Lines are what show prints of its latest form. If Cut is true, the last of them says so.
	Lines []string `json:"lines"`
	Size  int      `json:"size"`
	Cut   bool     `json:"cut"`
	// Story has a line for each thing that has happened to it, and Links every link that it has taken.
	Story []string `json:"story"`
	Links []link   `json:"links"`
	// Why explains its first route, with the bindings that missed. It is empty if the route would now be another.
	Why []string `json:"why"`
}

func (v *visit) sendDetail(ctx context.Context) error {
	vhost := v.URL.Query().Get("vhost")
	if !slices.Contains(v.vhosts, vhost) {
		return errors.New("this user has no permission in that vhost")
	}
	if !slices.Contains(v.readable, vhost) {
		return errors.New(onlyReaders)
	}
	number, err := strconv.ParseUint(v.URL.Query().Get("number"), 10, 64)
	if err != nil {
		return errors.New("a message is named by its number")
	}
	p, _ := v.pictureOf(vhost)
	story, m, size := p.recall(number)
	if m == nil {
		return fmt.Errorf("message #%d is no longer kept", number)
	}
	d := detail{Number: number, Size: size, Cut: size > len(m.Body), Story: tell(story), Links: []link{}, Why: []string{}}
	d.Lines = linesOf(m, size, v.secrets)
	for _, step := range story {
		for _, l := range linksOf(step.Path) {
			if len(d.Links) < 2*journal.MaxRoute && !slices.Contains(d.Links, l) {
				d.Links = append(d.Links, l)
			}
		}
	}
	if len(story) > 0 && story[0].Kind == broker.MovePublished {
		d.Why = append(d.Why, v.explainAgain(ctx, vhost, story[0])...)
	}
	if p.isLive() {
		d.Story = append(d.Story, "(a live broker does not tell routes, so they are worked out from its topology)")
	}
	return v.send(d)
}

// recall returns what is kept of a message, which is nil if nothing is, and the size of its whole body.
func (p *picture) recall(number uint64) (story []broker.Movement, _ *broker.Message, size int) {
	p.readLog(func(l *journal.Log) { story = l.Story(number) })
	if p.isLive() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for i, step := range story {
			if step.Kind == broker.MovePublished && p.vhost != nil {
				story[i].Path = pathOn(p.vhost, step.Message)
			}
		}
	}
	if len(story) > 0 {
		return story, story[0].Message, story[0].Size
	}
	if !p.isLive() {
		// One that has waited for long may be in the scene, and no longer in the log.
		for _, line := range p.target.Engine.View(p.name).Waiting(shownWaiting) {
			for _, w := range line {
				if w.Number == number {
					return nil, journal.StartOf(w.Message), len(w.Message.Body)
				}
			}
		}
	}
	return nil, nil, 0
}

func linesOf(m *broker.Message, size int, secrets *secret.Masker) (lines []string) {
	frame := adapter.FrameOf(broker.Delivery{Message: m})
	// These are of one delivery, or would give the length of the part that is kept.
	frame.Headers = slices.DeleteFunc(frame.Headers, func(h frames.Header) bool { return h.Name == "redelivered" || h.Name == "content-length" })
	frame.Headers.Add("content-length", strconv.Itoa(size))
	isCut := size > len(m.Body)
	if isCut {
		masked := []byte(secrets.Text(string(m.Body)))
		frame.Body = withoutSplitCharacter(masked[:max(0, len(masked)-longestSecret)])
	}
	for _, text := range render.WholeMessage(event.Message{Frame: frame, Source: m}, secrets) {
		lines = append(lines, strings.Split(text, "\n")...)
	}
	if isCut {
		lines = append(lines, fmt.Sprintf("(cut: this is the start of a body of %s)", wording.Count(size, "byte")))
	}
	return lines
}

// explainAgain returns the explanation of a publish, if it agrees with the route that was recorded.
func (v *visit) explainAgain(ctx context.Context, vhost string, published broker.Movement) []string {
	m := secret.Without(v.secrets, *published.Message)
	if published.Path == nil || published.Reason != "" || m.Exchange != published.Exchange || m.Headers.Get("x-death") != nil {
		return nil
	}
	answer, err := v.explain(ctx, vhost, &m)
	taken := slices.DeleteFunc(linksOf(published.Path), func(l link) bool { return l.Kind != "binding" })
	isTaken := func(l link) bool { return slices.Contains(taken, l) }
	areSame := len(answer.Links) == len(taken) && !slices.ContainsFunc(answer.Links, func(l link) bool { return !isTaken(l) })
	if err != nil || !areSame || m.Exchange == "" || answer.isHidden {
		return nil
	}
	return answer.Lines
}

func tell(story []broker.Movement) []string {
	lines := []string{}
	if len(story) == 0 || story[0].Kind != broker.MovePublished && story[0].Kind != broker.MoveDelayed {
		lines = append(lines, "(its publish is not in the record)")
	}
	if extra := len(story) - shownSteps; extra > 0 {
		lines = append(lines, lineOf(story[0]), fmt.Sprintf("(%s left out)", wording.Count(extra, "step")))
		story = story[1+extra:]
	}
	for _, step := range story {
		lines = append(lines, lineOf(step))
	}
	return lines
}

func lineOf(m broker.Movement) string {
	client := cmp.Or(snapshot.ClientName(m.Client), m.Consumer)
	var text string
	switch m.Kind {
	case broker.MovePublished:
		text = "published by " + client + " " + routeOf(m)
	case broker.MoveDelayed:
		text = "published by " + client + " to " + m.Exchange + ", and delayed"
	case broker.MoveReleased:
		text = "released " + routeOf(m)
	case broker.MoveDeadLettered:
		text = "dead-lettered from " + m.Queue + " " + routeOf(m)
	case broker.MoveDelivered:
		text = "delivered" + wording.If(m.Queue != "", " from %s", m.Queue) + " to " + client
	case broker.MoveAcked, broker.MoveRequeued, broker.MoveRejected:
		text = string(m.Kind) + " in " + m.Queue + " by " + client
	case broker.MoveExpired:
		text = "expired in " + m.Queue
	default:
		text = string(m.Kind) + " from " + cmp.Or(m.Queue, m.Exchange)
	}
	text += wording.If(m.Times > 1, ", %s", wording.Count(m.Times, "time")) + wording.If(m.Reason != "", " (%s)", m.Reason)
	return m.At.Format("15:04:05.000") + "  " + render.Safe(text)
}

func routeOf(m broker.Movement) string {
	text := fmt.Sprintf("to %s with key %q", cmp.Or(m.Exchange, "the default exchange"), m.Key)
	if m.Path == nil {
		return text
	}
	var through []string
	for _, leg := range m.Path.Legs {
		if leg.To == broker.KindExchange {
			through = append(through, wording.If(leg.IsAlternate, "the alternate ")+leg.Destination)
		}
	}
	const namesShown = 20
	if len(through) > 0 {
		text += ", through " + wording.Fold(through, namesShown)
	}
	if len(m.Path.Queues) == 0 {
		return text + "; it reached no queue"
	}
	return text + "; it reached " + wording.Fold(m.Path.Queues, namesShown)
}
