package webapi

import (
	"encoding/json"
	"net/http"
	"unicode/utf8"

	"stompsh/gateway/broker"
	"stompsh/gateway/engine"
)

const (
	// maxFetched ends a get early, once its messages have this many bytes.
	maxFetched = 8 << 20
	// fetchedOverhead is what a message counts towards maxFetched beside its payload and properties.
	fetchedOverhead = 256
)

var verdicts = map[string]broker.Verdict{
	"ack_requeue_true":     broker.Requeue,
	"ack_requeue_false":    broker.Ack,
	"reject_requeue_true":  broker.Fail,
	"reject_requeue_false": broker.RejectFailed,
}

type getOptions struct {
	Count    json.Number `json:"count"`
	AckMode  string      `json:"ackmode"`
	Encoding string      `json:"encoding"`
	Truncate json.Number `json:"truncate"`
}

// fetched is a message in the answer to a get.
type fetched struct {
	RoutingKey  string          `json:"routing_key"`
	Properties  json.RawMessage `json:"properties"`
	Encoding    string          `json:"payload_encoding"`
	Size        int             `json:"payload_bytes"`
	Redelivered bool            `json:"redelivered"`
	Exchange    string          `json:"exchange"`
	Left        int             `json:"message_count"`
	// payload shares the message's body. writeFetched adds it to the other fields.
	payload []byte
}

// get settles the messages only after the answer has been written, so that a client which has gone loses none.
func get(r *request) error {
	queue := r.values["queue"]
	if _, err := r.vhost().QueueReport(queue, false); err != nil {
		return missing("queue")
	}
	var options getOptions
	if err := decode(r, &options, "count", "ackmode", "encoding"); err != nil {
		return err
	}
	count, err := options.Count.Int64()
	verdict, knownMode := verdicts[options.AckMode]
	knownEncoding := options.Encoding == "auto" || options.Encoding == "base64"
	if err != nil || !knownMode || !knownEncoding {
		return badRequest("count is a whole number, encoding is auto or base64, and ackmode is " +
			"ack_requeue_true, ack_requeue_false, reject_requeue_true or reject_requeue_false")
	}
	fetchAndAnswer := func(conn *engine.Conn) error {
		channel, err := conn.GetChannel()
		if err != nil {
			return err
		}
		var all []fetched
		size := 0
		for int64(len(all)) < count && size < maxFetched {
			d, left, err := channel.Get(queue, false)
			if err != nil {
				return err
			}
			if d == nil {
				break
			}
			one := options.describe(d, left)
			all = append(all, one)
			size += len(one.payload) + len(one.Properties) + fetchedOverhead
		}
		if r.writeFetched(all) {
			_ = channel.Settle(0, true, verdict) // If the connection has ended, they are back in the queue.
		}
		return nil
	}
	return r.reads.run(r.Context(), r.who.Name, func() error { return r.asClient(fetchAndAnswer) })
}

func (o getOptions) describe(d *broker.Delivery, left int) fetched {
	body := d.Body
	if limit, err := o.Truncate.Int64(); err == nil && limit >= 0 {
		body = body[:min(int64(len(body)), limit)]
	}
	encoding := "string"
	if o.Encoding == "base64" || !utf8.Valid(body) {
		encoding = "base64"
	}
	return fetched{
		RoutingKey:  d.RoutingKey,
		Properties:  encodeProperties(d.Properties),
		Encoding:    encoding,
		Size:        len(d.Body),
		Redelivered: d.Redelivered,
		Exchange:    d.Exchange,
		Left:        left,
		payload:     body,
	}
}

// writeFetched writes the answer, and reports whether all of it was sent.
func (r *request) writeFetched(all []fetched) bool {
	out := startJSON(r.writer, http.StatusOK)
	out.text("[")
	for i, one := range all {
		if i > 0 {
			out.text(",")
		}
		out.text("{")
		out.inside(one)
		out.text(`,"payload":`)
		if one.Encoding == "base64" {
			out.base64Of(one.payload)
		} else {
			out.stringOf(one.payload)
		}
		out.text("}")
	}
	out.text("]\n")
	flushErr := http.NewResponseController(r.writer).Flush()
	return out.err == nil && flushErr == nil && r.Context().Err() == nil
}
