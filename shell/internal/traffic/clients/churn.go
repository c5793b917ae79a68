package clients

import "stompsh/shell/internal/output/finding"

// churnAfter is how many connections or channels in a row must each carry one message.
const churnAfter = 10

// streak counts the connections or channels in a row that carried one message each.
// Those that were already open when the first of them closed are a pool, and are left out.
type streak struct {
	length int
	// poolEnd is the serial of the newest that had been opened by then.
	poolEnd int
}

// add counts one that has closed. newest is the serial of the last to have been opened.
func (s *streak) add(serial, newest int) {
	if s.length == 0 {
		*s = streak{length: 1, poolEnd: newest}
	} else if serial > s.poolEnd {
		s.length++
	}
}

func (c *client) checkConnectionChurn() {
	uses := c.monitor.singleUses
	if c.messages > 1 {
		delete(uses, c.application())
	}
	if c.messages != 1 {
		return
	}
	if len(uses) >= maxFindings {
		clear(uses)
	}
	own := uses[c.application()]
	own.add(c.serial, c.monitor.connections)
	uses[c.application()] = own
	if own.length >= churnAfter {
		c.find(finding.Churn, "connections", "%d connections in a row carried one message each, and opening one costs far more than "+
			"a message does; keep one connection open", churnAfter)
	}
}

func (r *amqpRules) checkChannelChurn(ch *channel) {
	if ch.messages > 1 {
		r.singleUses = streak{}
	}
	if ch.messages != 1 {
		return
	}
	r.singleUses.add(ch.serial, r.opened)
	if r.singleUses.length >= churnAfter {
		r.find(finding.Churn, "channels", "%d channels in a row carried one message each, and each costs two round trips; "+
			"keep one channel open", churnAfter)
	}
}

func (r *amqp10Rules) checkLinkChurn(l *link) {
	if l.messages > 1 {
		r.singleUses = streak{}
	}
	if l.messages != 1 {
		return
	}
	r.singleUses.add(l.serial, r.opened)
	if r.singleUses.length >= churnAfter {
		r.find(finding.Churn, "links", "%d links in a row carried one message each, and each costs two round trips; "+
			"keep the link attached, or publish on one without an address", churnAfter)
	}
}
