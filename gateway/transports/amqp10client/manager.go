package amqp10client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"stompsh/gateway/formats/amqp10"
)

// errAlarm is the answer to a request that cannot be sent. A request is a message, and an alarm stops all of those.
var errAlarm = errors.New("the broker is " + alarm + ", and until that alarm clears it takes no requests over AMQP 1.0; use --protocol amqp091")

// manager asks RabbitMQ's management link, one request at a time. The wire's lock guards it.
type manager struct {
	wire            *wire
	isBusy          bool
	session         *session
	sender, answers *link
	// answer is nil until that of the latest request has come.
	answer []byte
	probes int
}

// use runs work alone on the manager's session.
func (m *manager) use(ctx context.Context, work func() error) error {
	w := m.wire
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.await(ctx, func() bool { return !m.isBusy }); err != nil {
		return err
	}
	m.isBusy = true
	defer func() {
		m.isBusy = false
		w.changed.Broadcast()
	}()
	if m.session == nil || !m.session.isOpen() {
		s, err := w.begin(ctx)
		if err != nil {
			return err
		}
		m.session = s
		m.sender = nil
	}
	return work()
}

func (m *manager) attach(ctx context.Context) error {
	end := amqp10.Terminus{Address: amqp10.ManagementAddress, ExpiryPolicy: "link-detach"}
	a := amqp10.Attach{
		Name:       "management",
		SenderMode: amqp10.SendsSettled,
		Source:     &amqp10.Source{Terminus: end},
		Target:     &amqp10.Target{Terminus: end},
		Properties: amqp10.Map{}.With("paired", amqp10.Bool(true)),
	}
	m.sender = &link{}
	if err := m.session.attach(ctx, m.sender, a); err != nil {
		return err
	}
	answers := &link{}
	answers.onMessage = func(_ uint32, payload []byte) {
		if m.answers == answers {
			m.answer = payload
			m.wire.changed.Broadcast()
		}
	}
	m.answers = answers
	a.IsReceiver = true
	return m.session.attach(ctx, answers, a)
}

// request returns the status and the body of a successful answer. Any other is a *broker.Refusal.
func (m *manager) request(ctx context.Context, method, path string, body amqp10.Value) (status string, result amqp10.Value, _ error) {
	question := amqp10.Sections{Properties: &amqp10.Properties{MessageID: amqp10.Ulong(1), To: path, Subject: method, ReplyTo: "$me"}}
	bare := amqp10.AppendSection(question.Append(nil), amqp10.DescribesValue, body)
	var answer []byte
	err := m.use(ctx, func() error {
		if m.session.isShut {
			return errAlarm
		}
		err := m.exchange(ctx, bare)
		if err != nil {
			m.session.end()
		}
		answer = m.answer
		return err
	})
	if err != nil {
		return "", nil, err
	}
	return readAnswer(answer)
}

func (m *manager) exchange(ctx context.Context, bare []byte) error {
	if m.sender == nil {
		if err := m.attach(ctx); err != nil {
			return err
		}
	}
	m.answer = nil
	m.answers.grant(1, amqp10.Flow{})
	err := m.sender.transfer(nil, bare, true, func(isReady func() bool) error {
		err := m.sender.await(ctx, func() bool { return isReady() || m.session.isShut })
		if err == nil && !isReady() {
			return errAlarm
		}
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(m.answers.await(ctx, func() bool { return m.answer != nil || m.sender.err != nil }), m.sender.err)
}

func readAnswer(payload []byte) (status string, result amqp10.Value, _ error) {
	message, messageErr := amqp10.ParseMessage(payload)
	sections, sectionsErr := amqp10.ParseSections(message.Bare)
	values, bodyErr := amqp10.SectionValues(sections.Body)
	if err := cmp.Or(messageErr, sectionsErr, bodyErr); err != nil {
		return "", nil, fmt.Errorf("cannot read the answer on the management link: %w", err)
	}
	if sections.Properties == nil || len(values) != 1 {
		return "", nil, errors.New("the answer on the management link lacks a status or a body")
	}
	status = sections.Properties.Subject
	if status == "200" || status == "201" || status == "204" {
		return status, values[0], nil
	}
	reason, _ := amqp10.Name(values[0])
	return status, nil, refusalOfStatus(status, reason)
}

// probe attaches a sender and sends nothing. That shows whether its target exists, and does not reach any queue.
func (m *manager) probe(ctx context.Context, address string) (isAlarmed bool, _ error) {
	err := m.use(ctx, func() error {
		l := &link{}
		m.probes++
		err := m.session.attach(ctx, l, senderAttach(fmt.Sprint("look-", m.probes), address))
		l.detach()
		isAlarmed = m.session.isShut
		return err
	})
	return isAlarmed, err
}
