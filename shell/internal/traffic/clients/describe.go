package clients

import (
	"bytes"
	"slices"
	"strings"

	"stompsh/frames"
	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

// The values of all other headers of a CONNECT, and of an HTTP request or response, are masked. Any of them may be a token.
var (
	plainOnConnect = []string{"accept-version", "host", "login", "heart-beat", "client-id", "receipt", "content-length"}
	plainOnHTTP    = []string{
		"method", "status", "origin", "user-agent", "server", "upgrade", "sec-websocket-extensions", "sec-websocket-protocol",
	}
	// routineOnHTTP are left out, since they say nothing of the application.
	routineOnHTTP = []string{
		"accept", "accept-encoding", "accept-language", "cache-control", "connection", "content-length", "date", "pragma",
		"sec-websocket-accept", "sec-websocket-key", "sec-websocket-version",
	}
)

func (c *client) learnConnectSecrets(f *wiretap.Frame) {
	for _, h := range f.Headers() {
		// A password that is the same as the login, as guest's is, shows in the login anyway.
		if !slices.Contains(plainOnConnect, h.Name) && h.Value != f.Text("login") {
			c.secrets.LearnWords(h.Value)
		}
	}
}

func (c *client) learnHTTPSecrets(f *wiretap.Frame) {
	_, query, _ := strings.Cut(f.Text("path"), "?")
	c.secrets.LearnWords(query)
	for _, field := range f.Fields() {
		if secret.IsName(field.Name) {
			c.secrets.LearnWords(broker.Text(field.Value))
		}
	}
}

// describe copies a frame, without its secrets.
func (c *client) describe(f *wiretap.Frame) event.Frame {
	shown := event.Frame{
		N:          c.monitor.frames,
		Client:     c.name(),
		Connection: c.serial,
		Direction:  f.Direction.String(),
		Name:       f.Name,
		Channel:    f.Channel,
		Fields:     secret.WithoutNamed(f.Fields()),
		Size:       f.Size,
	}
	shown.Content.Codec = c.watch.Codec
	if l := f.Link; l != nil {
		shown.Link = event.Link{Name: l.Name, Publishes: l.Publishes, IsManagement: l.IsManagement()}
	}
	m := f.Message()
	if f.Encoded != nil {
		// What came was the size of all its sections.
		if shown.Size = 0; m != nil {
			shown.Size = len(m.Body)
		} else {
			shown.Fields = shown.Fields.With("unreadable", broker.Bool(true))
		}
	}
	if m != nil {
		m.Headers = secret.WithoutNamed(m.Headers)
		shown.Content.Source = m
		shown.Content.Frame = adapter.FrameOf(broker.Delivery{Message: m, Redelivered: f.Redelivered()})
		return shown
	}
	switch f.Name {
	case wiretap.HTTPRequest, wiretap.HTTPResponse:
		shown.Fields = maskHTTP(shown.Fields)
	case wiretap.WebSocketClose:
		shown.Fields = shown.Fields.With("reason", broker.String(c.secrets.Known(f.Text("reason"))))
	default:
		shown.Content.Frame = c.maskSTOMP(f)
		if f.Body != nil {
			shown.Size = len(shown.Content.Frame.Body) // A body that masking has shortened is still whole.
		}
	}
	return shown
}

func (c *client) maskSTOMP(f *wiretap.Frame) frames.Frame {
	masked := frames.Frame{Command: frames.Command(f.Name), Headers: f.Headers(), Body: bytes.Clone(f.Body)}
	connects := masked.Command == frames.Connect || masked.Command == frames.Stomp
	for i, h := range masked.Headers {
		switch {
		case secret.IsName(h.Name), connects && !slices.Contains(plainOnConnect, h.Name):
			masked.Headers[i].Value = secret.Mask
		case masked.Command == frames.Error:
			masked.Headers[i].Value = c.secrets.Known(h.Value)
		}
	}
	if masked.Command == frames.Error {
		masked.Body = []byte(c.secrets.Known(string(masked.Body)))
	}
	return masked
}

func maskHTTP(fields broker.Table) broker.Table {
	fields = slices.DeleteFunc(fields, func(f broker.Field) bool { return slices.Contains(routineOnHTTP, f.Name) })
	for i, field := range fields {
		text := broker.Text(field.Value)
		switch {
		case field.Name == "path":
			path, _, hasQuery := strings.Cut(text, "?")
			fields[i].Value = broker.String(path + wording.If(hasQuery, "?%s", secret.Mask))
		case field.Name == "sec-websocket-protocol":
			fields[i].Value = broker.String(maskSubprotocols(text))
		case !slices.Contains(plainOnHTTP, field.Name):
			fields[i].Value = broker.String(secret.Mask)
		}
	}
	return fields
}

// maskSubprotocols hides all but STOMP's and AMQP's own, since a browser can pass a token in no other header.
func maskSubprotocols(list string) string {
	names := strings.Split(list, ",")
	for i, name := range names {
		if !strings.HasSuffix(name, "stomp") && strings.TrimSpace(name) != "amqp" {
			names[i] = secret.Mask
		}
	}
	return strings.Join(names, ",")
}

// messageAsSent returns the message that a frame carries, with the headers that describe has masked.
func messageAsSent(f *wiretap.Frame, shown event.Frame) event.Message {
	if m := f.Message(); m != nil {
		return event.Message{Source: m, Frame: adapter.FrameOf(broker.Delivery{Message: m, Redelivered: f.Redelivered()})}
	}
	sent := shown.Content
	if command := sent.Frame.Command; command == frames.Send || command == frames.Message {
		sent.Frame.Headers = f.Headers()
	}
	return sent
}
