package wiretap

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// A request on a management link of AMQP 1.0 has the name and the fields of the 0-9-1 method that does the same, or one of these.
// Each also has the field request-id, as its answer does.
const (
	QueueGet    = "queue.get"
	BindingsGet = "bindings.get"
	// TokenRefresh never has its token.
	TokenRefresh = "token.refresh"
	// OtherRequest has the fields method and path. Its body is left out, since that might be a token.
	OtherRequest = "management.request"
	// Answer has the field status, and either a reason or what it says of a queue.
	Answer = "management.answer"
)

const (
	tokensPath = "/auth/tokens"
	// claimsAddress is where other brokers than RabbitMQ take tokens.
	claimsAddress = "$cbs"
	masked        = "***"
)

// tokenRequests holds the ids of the requests that may carry a token, and have had no answer. A broker's words about one may quote it.
type tokenRequests struct {
	ids []string
	// tooMany is true once an id has found no room.
	tooMany bool
}

func (t *tokenRequests) add(id string) {
	const maxIDs, maxIDLength = 100, 1 << 10
	if len(t.ids) == maxIDs || len(id) > maxIDLength {
		t.tooMany = true
		return
	}
	t.ids = append(t.ids, id)
}

// answered reports whether an answer may be to such a request.
func (t *tokenRequests) answered(id string) bool {
	at := slices.Index(t.ids, id)
	if at >= 0 {
		t.ids = slices.Delete(t.ids, at, at+1)
	}
	return at >= 0 || t.tooMany
}

func (t *tokenRequests) mask(e *amqp10.Error) {
	if e != nil && (len(t.ids) > 0 || t.tooMany) {
		e.Description, e.Info = masked, nil
	}
}

// readManagement turns a transfer on a management link into a request or an answer, which has no message.
func (c *amqp10Connection) readManagement(f *Frame) {
	// What cannot be read is left empty, which makes it an OtherRequest, or an Answer without a status.
	m, _ := amqp10.ParseMessage(f.Encoded)
	sections, _ := amqp10.ParseSections(m.Bare)
	f.Size, f.Encoded = 0, nil
	p := sections.Properties
	if p == nil {
		p = &amqp10.Properties{}
	}
	var body amqp10.Value
	if values, _ := amqp10.SectionValues(sections.Body); len(values) > 0 {
		body = values[0]
	}
	if f.Direction == ToClient {
		id := plainText(p.CorrelationID)
		if c.tokens.answered(id) && body != nil {
			body = amqp10.String(masked)
		}
		f.Name, f.fields = Answer, append(answerFields(p.Subject, body), textField("request-id", id))
		return
	}
	id := plainText(p.MessageID)
	details, _ := body.(amqp10.Map)
	f.Name, f.fields = readRequest10(p.Subject, p.To, details)
	if f.Link.Address == claimsAddress {
		f.Name, f.fields = TokenRefresh, nil
	}
	if f.Name == TokenRefresh || f.Name == OtherRequest && p.Subject != "GET" && body != nil {
		c.tokens.add(id)
	}
	f.fields = append(f.fields, textField("request-id", id))
}

func answerFields(status string, body amqp10.Value) broker.Table {
	code, _ := strconv.Atoi(status)
	fields := broker.Table{{Name: "status", Value: broker.Int(code)}}
	switch body := body.(type) {
	case amqp10.String:
		fields = append(fields, textField("reason", string(body)))
	case amqp10.List:
		fields = append(fields, broker.Field{Name: "bindings", Value: convert.ValueFrom10(body)})
	case amqp10.Map:
		for _, names := range [][2]string{{"name", "queue"}, {"type", "type"}, {"message_count", "message-count"}, {"consumer_count", "consumer-count"}} {
			if v := body.Get(names[0]); v != nil {
				fields = append(fields, broker.Field{Name: names[1], Value: valueOf(v)})
			}
		}
	}
	return fields
}

func readRequest10(method, target string, body amqp10.Map) (name string, fields broker.Table) {
	path, query, _ := strings.Cut(target, "?")
	parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
	resource := ""
	if len(parts) > 1 {
		resource, parts[1] = parts[1], "*"
	}
	queue, exchange := textField("queue", unescape(resource)), textField("exchange", unescape(resource))
	switch method + " " + strings.Join(parts, "/") {
	case "PUT queues/*":
		return "queue.declare", append(broker.Table{queue}, declared(body, "exclusive", "auto_delete")...)
	case "GET queues/*":
		return QueueGet, broker.Table{queue}
	case "DELETE queues/*":
		return "queue.delete", broker.Table{queue}
	case "DELETE queues/*/messages":
		return "queue.purge", broker.Table{queue}
	case "PUT exchanges/*":
		kind, isGiven := amqp10.Name(body.Get("type"))
		if !isGiven {
			kind = string(broker.Direct)
		}
		return "exchange.declare", append(broker.Table{exchange, textField("type", kind)}, declared(body, "auto_delete", "internal")...)
	case "DELETE exchanges/*":
		return "exchange.delete", broker.Table{exchange}
	case "POST bindings":
		text := func(name string) string { return plainText(body.Get(name)) }
		class, fields := bindingFields(text("source"), text("destination_queue"), text("destination_exchange"), text("binding_key"))
		return class + ".bind", append(fields, arguments(body)...)
	case "DELETE bindings/*":
		given := pairsIn(resource, ";")
		class, fields := bindingFields(given["src"], given["dstq"], given["dste"], given["key"])
		if given["args"] != "" {
			fields = append(fields, textField("arguments-hash", given["args"]))
		}
		return class + ".unbind", fields
	case "GET bindings":
		given := pairsIn(query, "&")
		_, fields := bindingFields(given["src"], given["dstq"], given["dste"], given["key"])
		return BindingsGet, fields
	}
	if path == tokensPath {
		return TokenRefresh, nil
	}
	return OtherRequest, broker.Table{textField("method", method), textField("path", path)}
}

// declared returns the flags of a declaration that are on, and its arguments. It is durable unless it says otherwise.
func declared(body amqp10.Map, flags ...string) (fields broker.Table) {
	if body.Get("durable") != amqp10.Bool(false) {
		fields = append(fields, broker.Field{Name: "durable", Value: broker.Bool(true)})
	}
	for _, name := range flags {
		if body.Get(name) == amqp10.Bool(true) {
			fields = append(fields, broker.Field{Name: strings.ReplaceAll(name, "_", "-"), Value: broker.Bool(true)})
		}
	}
	return append(fields, arguments(body)...)
}

func arguments(body amqp10.Map) broker.Table {
	if given, _ := body.Get("arguments").(amqp10.Map); len(given) > 0 {
		return broker.Table{{Name: "arguments", Value: convert.TableFrom10(given)}}
	}
	return nil
}

func bindingFields(source, queue, exchange, key string) (class string, fields broker.Table) {
	class, destination := "queue", queue
	if exchange != "" {
		class, destination = "exchange", exchange
	}
	return class, broker.Table{textField("destination", destination), textField("source", source), textField("routing-key", key)}
}

func pairsIn(text, separator string) map[string]string {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(text, separator) {
		name, value, _ := strings.Cut(pair, "=")
		pairs[name] = unescape(value)
	}
	return pairs
}

// unescape leaves a part of an address as it is if it is badly encoded, for the broker to refuse.
func unescape(part string) string {
	if plain, err := url.PathUnescape(part); err == nil {
		return plain
	}
	return part
}
