package class

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

// Question is a prediction as the teacher puts it. It does not hold the answer, which nobody works out until the message is sent.
type Question struct {
	Vhost   string
	Message *broker.Message
	// Text, Bindings and Queues are as in event.Prediction.
	Text             string
	Bindings, Queues []string
}

// poll is a question, with what has become of it.
type poll struct {
	Question
	id    string
	stage event.PredictionStage
	// answers has each student's latest, as AnswerOf words it.
	answers map[string]string
	right   string
	changed bool
}

// ErrNoPrediction means that no prediction is before the class.
var ErrNoPrediction = errors.New("no prediction has been put to the class")

var errMovedOn = errors.New("the class has moved on from that prediction")

// noQueue is the answer that a message reaches no queue.
const noQueue = "none"

// AnswerOf words a set of queues, so that equal answers are counted together, and no others are.
func AnswerOf(queues []string) string {
	var names []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(queues))) {
		if name == noQueue || strings.ContainsAny(name, `,"`) {
			name = fmt.Sprintf("%q", name)
		}
		names = append(names, name)
	}
	return cmp.Or(strings.Join(names, ", "), noQueue)
}

// Ask puts a question to the class, in place of any before it.
func (r *Roster) Ask(q Question) {
	r.advancing.Lock()
	defer r.advancing.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.poll = &poll{Question: q, id: rand.Text(), stage: event.Asked, answers: map[string]string{}}
}

// Choice is a student's answer to the prediction of an ID. No queue at all is an answer too.
type Choice struct {
	ID     string   `json:"id"`
	Queues []string `json:"queues"`
}

// Answer takes a student's choice in place of their last, until the spread is shown.
func (r *Roster) Answer(name string, c Choice) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.poll
	switch {
	case p == nil:
		return ErrNoPrediction
	case p.id != c.ID:
		return errMovedOn
	case p.stage != event.Asked:
		return errors.New("it is too late: the answers have been shown")
	case r.admit(name) == nil:
		return errFull
	}
	for _, queue := range c.Queues {
		if !slices.Contains(p.Queues, queue) {
			hint := cmp.Or(wording.DidYouMean(clip(queue), p.Queues), "; they are "+strings.Join(p.Queues, ", "))
			return fmt.Errorf("%q is not one of the question's queues%s", clip(queue), hint)
		}
	}
	p.answers[name] = AnswerOf(c.Queues)
	return nil
}

// Step names a prediction and the stage that it is to move on from, so that a second click does not move it twice.
type Step struct {
	ID    string                `json:"id"`
	Stage event.PredictionStage `json:"stage"`
}

// Sent is what became of a question's message.
type Sent struct {
	Reached []string
	// Bindings are as in a Question, but of the time when it was sent.
	Bindings []string
}

// Advance shows the spread of answers. Called again, it calls send, and shows the right answer. The third time it puts the prediction away.
// So does a send that fails: some queues may have the message, and another try would give them a second.
func (r *Roster) Advance(from Step, send func(Question) (Sent, error)) error {
	r.advancing.Lock()
	defer r.advancing.Unlock()
	p, err := r.advanceWithoutSending(from)
	if err != nil || from.Stage != event.Spread {
		return err
	}
	sent, err := send(p.Question)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.poll = nil
		return fmt.Errorf("the prediction is over, since its message failed: %w", err)
	}
	p.stage = event.Played
	p.right = AnswerOf(sent.Reached)
	p.changed = !slices.Equal(sent.Bindings, p.Bindings)
	return nil
}

func (r *Roster) advanceWithoutSending(from Step) (*poll, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.poll
	switch {
	case p == nil:
		return nil, ErrNoPrediction
	case from != Step{p.id, p.stage}:
		return nil, errMovedOn
	case p.stage == event.Asked:
		p.stage = event.Spread
	case p.stage == event.Played:
		r.poll = nil
	}
	return p, nil
}

// Prediction returns what a user may see of the prediction, or nil if there is none. A student who asks is counted as being here.
func (r *Roster) Prediction(name string) *event.Prediction {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.students[name]; s != nil && name != teacher {
		s.looked = time.Now()
	}
	return r.predictionFor(name)
}

// predictionFor needs mu to be held.
func (r *Roster) predictionFor(name string) *event.Prediction {
	p := r.poll
	if p == nil {
		return nil
	}
	shown := &event.Prediction{
		ID:       p.id,
		Stage:    p.stage,
		Vhost:    p.Vhost,
		Question: p.Text,
		Bindings: p.Bindings,
		Queues:   p.Queues,
		Answered: len(p.answers),
		Students: len(p.answers),
		Right:    p.right,
		Changed:  p.changed,
		Own:      p.answers[name],
	}
	for other, s := range r.students {
		if p.answers[other] == "" && (s.presence() == event.Here || time.Since(s.looked) < leftAfter) {
			shown.Students++
		}
	}
	if p.stage != event.Asked {
		shown.Spread = p.spread()
	}
	return shown
}

// spread lists the answers, the commonest first. Once the right one is known, it is listed even if nobody gave it.
func (p *poll) spread() []event.Share {
	counts := map[string]int{}
	if p.right != "" {
		counts[p.right] = 0
	}
	for _, answer := range p.answers {
		counts[answer]++
	}
	shares := []event.Share{}
	for answer, students := range counts {
		shares = append(shares, event.Share{Answer: answer, Students: students})
	}
	slices.SortFunc(shares, func(a, b event.Share) int { return cmp.Or(b.Students-a.Students, cmp.Compare(a.Answer, b.Answer)) })
	return shares
}
