package stompclient

import (
	"slices"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
)

// This file keeps the answers to SENDs that have been given up on from being taken for those to later frames.

// sentFrame is a SEND that awaits its receipt.
type sentFrame struct{ receipt, destination string }

// overdueSend is one that nobody waits for any more. Those that were given up on together share their answers.
type overdueSend struct {
	sentFrame
	answers *adapter.Overdue
}

// giveUp stops expecting the receipts of some SENDs, and returns how many of them have not come.
func (in *inbox) giveUp(sends []sentFrame) int {
	in.mu.Lock()
	defer in.mu.Unlock()
	answers := &adapter.Overdue{}
	for _, sent := range sends {
		if in.receipts[sent.receipt] > 0 {
			in.countReceipt(sent.receipt, -1)
			in.overdue = append(in.overdue, overdueSend{sent, answers})
			answers.Left++
		}
	}
	return answers.Left
}

// answerLate records a receipt, or a refusal, and reports whether it was that of an overdue SEND. The caller holds mu.
func (in *inbox) answerLate(receipt string, refusal error) bool {
	at := slices.IndexFunc(in.overdue, func(o overdueSend) bool { return o.receipt == receipt })
	if at < 0 {
		return false
	}
	late := in.overdue[at]
	in.overdue = slices.Delete(in.overdue, at, at+1)
	if notes := late.answers.Answer(late.destination, broker.Outcome{Routed: true, Err: refusal}); notes != nil {
		in.notes = append(in.notes, notes...)
		in.client.Wake()
	}
	return true
}

// refusalOfAwaited reads an ERROR that has come while a frame awaits its receipt. The caller holds mu.
func (in *inbox) refusalOfAwaited(f frames.Frame) *broker.Refusal {
	refusal := RefusalOf(f)
	if len(in.overdue) > 0 && !f.Headers.Has("receipt-id") {
		refusal.Reason += " (the broker does not say which frame it means, and has not answered the earlier message to " +
			in.overdue[0].destination + ")"
	}
	return refusal
}

// hintLateAnswers tells the client of the answers to overdue SENDs.
func (s *Session) hintLateAnswers() {
	s.inbox.mu.Lock()
	notes := s.inbox.notes
	s.inbox.notes = nil
	s.inbox.mu.Unlock()
	for _, note := range notes {
		s.client.Hint(s.withoutSecrets(note))
	}
}
