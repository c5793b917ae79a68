package server

import (
	"crypto/sha256"

	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/server/mgmtlink"
)

// pairName stands for the name that both links of management have. The name itself may be as long as a frame.
type pairName [sha256.Size]byte

func isForManagement(asked *amqp10.Attach) bool {
	if asked.IsReceiver {
		return asked.Source.Address == amqp10.ManagementAddress
	}
	return asked.Target.Address == amqp10.ManagementAddress
}

func (l *link10) startManagement(asked, answer *amqp10.Attach) error {
	if asked.Properties.Get("paired") != amqp10.Bool(true) {
		return amqp10.Fail(amqp10.InvalidField, "a link to %s needs the property paired", amqp10.ManagementAddress)
	}
	if !asked.IsReceiver && asked.SenderMode != amqp10.SendsSettled {
		return amqp10.Fail(amqp10.InvalidField, "a link to %s must send settled", amqp10.ManagementAddress)
	}
	name := pairName(sha256.Sum256([]byte(asked.Name)))
	if l.session.halfOf(name, l.isReceiver) != nil {
		return amqp10.Fail(amqp10.PreconditionFailed, "that half of the pair of links is attached already")
	}
	l.pair = &name
	l.mode = amqp10.SendsSettled
	answer.SenderMode = l.mode
	answer.Properties = asked.Properties
	l.session.send(answer)
	if !l.isReceiver {
		l.offerCredit()
	}
	return nil
}

func (s *session10) halfOf(name pairName, isReceiver bool) *link10 {
	for _, l := range s.links {
		if l.pair != nil && *l.pair == name && l.isReceiver == isReceiver && !l.detached.Load() {
			return l
		}
	}
	return nil
}

// answerRequest carries out a management request, and answers on the other link of the pair.
func (l *link10) answerRequest(payload []byte) error {
	s := l.session
	back := s.halfOf(*l.pair, true)
	switch {
	case back == nil:
		return failSession(amqp10.PreconditionFailed, "a request came before the link for its answer was attached")
	case back.credit.Left == 0:
		return failSession(amqp10.PreconditionFailed, "a request came while the link for its answer had no credit")
	}
	s.conn.publishWaiting()
	request, err := amqp10.ParseMessage(payload)
	if err != nil {
		return failSession(amqp10.InternalError, "the request cannot be decoded: %s", errorOf(err).Description)
	}
	answer, failure := mgmtlink.Answer(s.conn.ctx, s.conn.engineConn, request)
	if failure != nil {
		return sessionError{failure}
	}
	back.credit.Spend(1)
	fits := true
	err = s.channel.WithNextTag(func(tag uint64) {
		s.write(func() { fits = back.sendMessage(tag, answer.AppendHead(nil), answer.Bare) })
	})
	if err != nil {
		return sessionError{err}
	}
	if !fits {
		return back.tooLarge()
	}
	return s.checkHeld()
}
