package drill

// chains makes an exchange that leads to another, with an alternate on one of them, and a queue that both lead to.
func (m *maker) chains() {
	m.Exchange = "front"
	words, queues := m.chooseKey(), m.queues(3)
	shared, own, strays := queues[0], queues[1], queues[2]

	front := "exchange declare front topic"
	innerType := pick(m, "topic", "direct")
	inner := "exchange declare inner " + innerType
	if m.oneIn(3) {
		inner += " alternate-exchange=spare"
	} else {
		front += " alternate-exchange=spare"
	}
	m.step("exchange declare spare fanout")
	m.step(front)
	m.step(inner)
	m.step("bind spare", strays)
	m.step("bind front inner", m.patternNear(words, !m.oneIn(3)), "--to-exchange")
	m.step("bind front", shared, m.patternNear(words, m.oneIn(2)))
	for _, queue := range []string{shared, own} {
		matches := m.oneIn(2)
		switch {
		case innerType == "topic":
			m.step("bind inner", queue, m.patternNear(words, matches))
		case matches:
			m.step("bind inner", queue, m.Key)
		default:
			m.step("bind inner", queue, m.patternNear(words, true)) // It would match on a topic exchange.
		}
	}
}
