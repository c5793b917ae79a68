package transfer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/convert"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/message/death"
	"stompsh/shell/internal/output/event"
)

// Plan is what a move and a replay share: which messages go where, with what changes, and how fast.
type Plan struct {
	// To is where all the messages go. It is nil where each has an address of its own.
	To *Address
	// ToOrigin sends each dead letter to the exchange and key that it was first published with.
	ToOrigin bool
	// Wanted chooses the messages. Nil chooses all of them.
	Wanted func(*broker.Delivery) (bool, error)
	// Edit, if it is set, changes each copy before it is published.
	Edit func(*broker.Message) error
	// Limit is the most messages to publish.
	Limit int
	Pacer Pacer
	// Preview, if it is set, makes this a dry run. It sees each message that would go, and its copy.
	Preview func(original *broker.Delivery, copied *broker.Message)
	// AfterBatch hears how many messages have gone so far. An error from it stops the run.
	AfterBatch func(done int) error
	Out        event.Output

	told map[string]bool
}

// describeTarget completes "to …". own is where the messages go if the plan does not say.
func (p *Plan) describeTarget(own string) string {
	switch {
	case p.To != nil:
		return p.To.String()
	case p.ToOrigin:
		return "their original exchanges"
	}
	return own
}

// firstMention returns true the first time that it is given a subject, and false after that.
func (p *Plan) firstMention(subject string) bool {
	if p.told[subject] {
		return false
	}
	if p.told == nil {
		p.told = map[string]bool{}
	}
	p.told[subject] = true
	return true
}

func (p *Plan) noteOnce(format string, args ...any) {
	if p.firstMention(format) {
		p.Out.Emit(event.Note{Text: fmt.Sprintf(format, args...)})
	}
}

// originOf returns the address that a dead letter was first published to.
func originOf(m *broker.Message) (to Address, known bool) {
	first, _ := death.First(m)
	to.Exchange, to.Key, known = first.Address()
	return to, known
}

// prepare gives the copy of a message its address and its edits.
func (p *Plan) prepare(copied *broker.Message, to Address) error {
	copied.Exchange = to.Exchange
	copied.RoutingKey = to.Key
	if p.Edit != nil {
		if err := p.Edit(copied); err != nil {
			return err
		}
	}
	if p.noteStripped(copied) {
		copied.Headers = copied.Headers.Without("CC").Without("BCC")
	}
	return convert.Amend(copied)
}

// noteStripped reports whether a message has headers that would take it to queues which no guard has looked at.
func (p *Plan) noteStripped(m *broker.Message) bool {
	if m.Headers.Get("CC") != nil {
		if m.Original != nil {
			p.noteOnce("the annotation x-cc is stripped, or the broker would send further copies by it")
		} else {
			p.noteOnce("the CC header is stripped, or the broker would send further copies by it")
		}
	}
	if m.Headers.Get("BCC") != nil {
		p.noteOnce("the BCC header is stripped, or the broker would send further copies by it")
	}
	return m.Headers.Get("CC") != nil || m.Headers.Get("BCC") != nil
}

// announceRepeats names the queues, beside the one that it died in, which a dead letter's original address leads to.
func (p *Plan) announceRepeats(ctx context.Context, sink *Sink, original, copied *broker.Message) error {
	if !p.ToOrigin || copied.Exchange == "" {
		return nil
	}
	if sink.site.Partial {
		p.noteOnce("without --api it cannot be seen which other queues are bound to the original exchange; " +
			"each of them gets the message again")
	}
	route, err := sink.findRoute(ctx, copied)
	if err != nil {
		return err
	}
	first, _ := death.First(original)
	// Each queue is named once, since every key may be different.
	others := slices.DeleteFunc(slices.Clone(route.queues), func(queue string) bool {
		return queue == first.Queue() || !p.firstMention("repeat in "+queue)
	})
	if len(others) == 0 {
		return nil
	}
	names := strings.Join(others, ", ")
	sink.site.note("%s also leads to %s, which would get the message again", Address{Exchange: copied.Exchange, Key: copied.RoutingKey}, names)
	return sink.site.consent(ctx, guard.Effect{Does: "publish to " + names, Question: "Publish to " + names + " too?"})
}
