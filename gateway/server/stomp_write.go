package server

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
)

// sendError writes an ERROR frame for err, with any extra headers.
func (c *stompConn) sendError(err error, extra ...frames.Header) {
	title, text := describeError(err)
	body := []byte(text + "\n")
	headers := frames.Headers{
		{Name: "message", Value: title},
		{Name: "content-type", Value: "text/plain"},
		{Name: "version", Value: "1.0,1.1,1.2"},
		{Name: "content-length", Value: strconv.Itoa(len(body))},
	}
	headers = append(headers, extra...)
	if failed, ok := errors.AsType[*adapter.ReceiptError](err); ok {
		headers.Add("receipt-id", failed.Receipt)
	}
	c.Message(frames.Frame{Command: frames.Error, Headers: headers, Body: body}, nil)
	_ = c.Flush() // a failed write has already cancelled the connection
}

// describeError returns the message header and the body of the ERROR frame for err.
func describeError(err error) (title, text string) {
	refusal, refused := errors.AsType[*broker.Refusal](err)
	switch {
	case !refused:
		return "Connection closed", err.Error()
	case refusal.Title == "":
		return refusal.Code.String(), replyText(refusal)
	}
	return refusal.Title, refusal.Reason
}

// trace reports a frame to the server's observer, without its password.
func (c *stompConn) trace(inbound bool, f frames.Frame) {
	observer := c.server.observer.Load()
	if observer == nil {
		return
	}
	a := Activity{Client: c.name, Inbound: inbound, Name: string(f.Command), Body: f.Body}
	for _, h := range f.Headers {
		if h.Name != "passcode" {
			a.Fields = append(a.Fields, broker.Field{Name: h.Name, Value: broker.String(h.Value)})
		}
	}
	(*observer)(a)
}

func (c *stompConn) Wake() { notify(c.wake) }

func (c *stompConn) Reply(f frames.Frame) {
	// Later SENDs may have succeeded, but a client takes a receipt to cover the frames before it too.
	if c.publishFailed.Load() {
		return
	}
	if f.Command == frames.Connected {
		c.applyNegotiated(f.Headers)
	}
	c.Message(f, nil)
}

// applyNegotiated puts the version and heart-beats of a CONNECTED frame into effect.
// It runs on the reading goroutine, so it may change the reader.
func (c *stompConn) applyNegotiated(h frames.Headers) {
	c.loginTimer.Stop()
	version := frames.Version(h.Get("version"))
	heartbeats, _ := frames.ParseHeartBeat(h.Get("heart-beat")) // the adapter wrote this header, so it is valid
	c.expectHeartbeats(heartbeats.Receive)
	c.reader.Version = version
	c.reader.MaxSize = c.server.options.MaxFrame

	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	c.version = version
	c.heartbeatInterval = heartbeats.Send / 2
	if c.heartbeatInterval > 0 {
		c.heartbeatTimer = time.AfterFunc(c.heartbeatInterval, c.sendHeartbeat)
	}
}

func (c *stompConn) sendHeartbeat() {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	c.out = append(c.out, '\n')
	c.flushLocked()
}

func (c *stompConn) Message(f frames.Frame, _ *broker.Message) {
	c.trace(false, f)
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	var err error
	c.out, err = frames.Append(c.out, f, c.version)
	if err != nil {
		// The frame has a header that this STOMP version cannot encode. Drop the header, not the message.
		f.Headers = slices.DeleteFunc(slices.Clone(f.Headers), func(h frames.Header) bool {
			return !c.version.CanCarry(f.Command, h)
		})
		c.out, _ = frames.Append(c.out, f, c.version) // only such a header can make Append fail
	}
	c.endFrameLocked()
}

// Version implements adapter.Encoder. An observer must see each frame's headers.
func (c *stompConn) Version() frames.Version {
	if c.server.observer.Load() != nil {
		return ""
	}
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	return c.version
}

// Encoded implements adapter.Encoder.
func (c *stompConn) Encoded(appendTo func([]byte) []byte) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	c.out = appendTo(c.out)
	c.endFrameLocked()
}

// endFrameLocked follows each frame that is added to the output. The caller must hold writeMu.
func (c *stompConn) endFrameLocked() {
	if !c.isWebSocket {
		c.out = append(c.out, '\n') // as RabbitMQ does
	}
	if c.isWebSocket || len(c.out) >= writeBatchSize {
		c.flushLocked()
	}
}

func (c *stompConn) Flush() error {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	c.flushLocked()
	return c.writeErr
}

// flushLocked writes the buffered output. A failed write cancels the connection, and later output is
// dropped. The caller must hold writeMu.
func (c *stompConn) flushLocked() {
	if len(c.out) > 0 && c.writeErr == nil {
		_, c.writeErr = c.Write(c.out)
		if c.writeErr != nil {
			c.cancel(errClientGone)
		} else if c.heartbeatTimer != nil {
			c.heartbeatTimer.Reset(c.heartbeatInterval)
		}
	}
	c.out = c.out[:0]
	if cap(c.out) > 4*writeBatchSize {
		c.out = nil // do not keep a buffer that one big message made large
	}
}

func (c *stompConn) Ended(s adapter.Subscription, how adapter.Ending) {
	if how.Cancelled != "" {
		refusal := &broker.Refusal{Title: "Server cancelled subscription", Reason: how.Cancelled}
		c.sendError(refusal, frames.Header{Name: "subscription", Value: s.ID})
	}
}

func (c *stompConn) PublishFailed(err error) {
	c.publishFailed.Store(true)
	c.cancel(err)
}

func (c *stompConn) Lost(cause error) { c.cancel(cause) }

func (c *stompConn) Blocked(reason string) { c.probeWhileBlocked(reason != "", c.sendHeartbeat) }

// STOMP has no frame for these.
func (*stompConn) Declared(broker.Queue)           {}
func (*stompConn) Subscribed(adapter.Subscription) {}
func (*stompConn) Hint(string)                     {}
