package clients

import (
	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/formats/convert"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/finding"
)

// checkConversion looks at a publish of 0-9-1 or STOMP. Most are cleared without being decoded.
func (c *client) checkConversion(k routeKey, f *wiretap.Frame) {
	if !convert.MayCrash(f.Head(), !c.speaksSTOMP()) || f.Body == nil && f.Size > 0 {
		return
	}
	m := f.Message()
	if c.speaksSTOMP() && c.dialect.Exchanges {
		m, _ = adapter.MessageOf(adapter.Request{Frame: frames.Frame{Command: frames.Send, Headers: f.Headers(), Body: f.Body}})
	}
	if m == nil {
		return // The broker refuses it, or is no RabbitMQ.
	}
	if why := convert.Crashes(m); why != "" {
		c.reportCrash(k, why)
	}
}

func (c *client) reportCrash(k routeKey, why string) {
	readers := "AMQP 1.0"
	if c.protocol == wiretap.AMQP10 {
		readers = "AMQP 0-9-1 or STOMP"
	}
	destination := c.destinationOf(k)
	c.find(finding.Unconvertible, destination, "RabbitMQ cannot convert a message to %s for a consumer of %s, and closes that one's connection "+
		"at every delivery: %s; change that, or read it only over the protocol that it was published in", destination, readers, why)
}

func (c *client) reportOwnCrash(k routeKey, why string) {
	destination := c.destinationOf(k)
	c.find(finding.Unconvertible, destination, "RabbitMQ cannot encode a message to %s for a consumer of AMQP 1.0, and ends that one's session "+
		"at every delivery: %s; leave that out", destination, why)
}
