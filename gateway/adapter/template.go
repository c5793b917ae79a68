package adapter

import (
	"bytes"
	"strconv"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

// Encoder is a Client that writes its frames as bytes. When a MESSAGE has the same headers as the one before,
// the session gives it the bytes directly, and builds no frame.
type Encoder interface {
	// Version returns the version that frames are written in, or "" if every MESSAGE must go through Message.
	Version() frames.Version
	// Encoded receives a MESSAGE, as a function that appends it to a buffer.
	Encoded(appendTo func([]byte) []byte)
}

// template is the encoded head of a run of MESSAGEs that differ only in their tags, and in the bytes of their bodies.
type template struct {
	// sub and last are the subscription and the delivery of the latest MESSAGE.
	sub  *subscription
	last broker.Delivery
	// pieces are the parts of the head between which the tag goes. They are nil until a second like MESSAGE comes.
	pieces [][]byte
}

// passMessage gives a delivery to the client. The caller must hold pumpMu.
func (s *Session) passMessage(sub *subscription, d broker.Delivery, version frames.Version) {
	t := &s.template
	isLike := version != "" && sub == t.sub && haveLikeHeads(d, t.last)
	t.sub = sub
	t.last = d
	if !isLike {
		t.pieces = nil
	} else if t.pieces == nil {
		t.pieces = s.builder.encodeHead(sub, d, version)
	}
	if t.pieces == nil {
		s.client.Message(s.builder.frame(sub, d), d.Message)
		return
	}
	s.encoder.Encoded(s.appendLast)
}

// appendLast appends the frame of the latest delivery.
func (t *template) appendLast(out []byte) []byte {
	out = append(out, t.pieces[0]...)
	for _, piece := range t.pieces[1:] {
		out = strconv.AppendUint(out, t.last.Tag, 10)
		out = append(out, piece...)
	}
	out = append(out, t.last.Body...)
	return append(out, 0)
}

// haveLikeHeads reports whether the MESSAGE frames of two deliveries have the same headers, apart from their tags.
// To be fast, it compares the header tables only by address. The messages of repeated SENDs share one table.
func haveLikeHeads(a, b broker.Delivery) bool {
	p, q := &a.Properties, &b.Properties
	sameTable := len(p.Headers) == len(q.Headers) && (len(p.Headers) == 0 || &p.Headers[0] == &q.Headers[0])
	return sameTable && len(a.Body) == len(b.Body) && a.Redelivered == b.Redelivered &&
		a.Exchange == b.Exchange && a.RoutingKey == b.RoutingKey &&
		p.ContentType == q.ContentType && p.ContentEncoding == q.ContentEncoding &&
		p.CorrelationID == q.CorrelationID && p.ReplyTo == q.ReplyTo &&
		p.Expiration == q.Expiration && p.MessageID == q.MessageID &&
		p.Type == q.Type && p.UserID == q.UserID && p.AppID == q.AppID && p.Timestamp == q.Timestamp &&
		p.DeliveryMode == q.DeliveryMode && p.Priority == q.Priority && p.HasPriority == q.HasPriority
}

// encodeHead returns the pieces of a template, or nil if the version cannot carry one of the headers.
func (b *frameBuilder) encodeHead(sub *subscription, d broker.Delivery, version frames.Version) (pieces [][]byte) {
	// The frame is encoded with the tag 0, which is then cut from the end of each header that holds it.
	d.Tag = 0
	encoded, err := frames.Append(nil, b.frame(sub, d), version)
	if err != nil {
		return nil
	}
	head := encoded[:len(encoded)-len(d.Body)-1]
	cutAtTag := func(header string) {
		lineStart := bytes.Index(head, []byte("\n"+header+":")) + 1
		lineEnd := lineStart + bytes.IndexByte(head[lineStart:], '\n')
		pieces = append(pieces, head[:lineEnd-len("0")])
		head = head[lineEnd:]
	}
	cutAtTag("message-id")
	if sub.hasAckHeader {
		cutAtTag("ack")
	}
	return append(pieces, head)
}
