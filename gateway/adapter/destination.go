package adapter

import (
	"fmt"
	"strconv"
	"strings"

	"stompsh/frames"
)

// form is the kind of a destination. Its value is the destination's prefix, except for formClassic.
type form string

const (
	formQueue    form = "/queue/"
	formExisting form = "/amq/queue/"
	formReply    form = "/reply-queue/"
	formTemp     form = "/temp-queue/"
	formTopic    form = "/topic/"
	formExchange form = "/exchange/"
	// formClassic is the form of RabbitMQ's first STOMP gateway, which uses exchange and routing_key headers.
	formClassic form = "classic"
)

var prefixes = []form{formQueue, formTopic, formExchange, formExisting, formReply, formTemp}

// destination is where a SEND publishes to. For the queue forms the exchange is the default one,
// and the key is the queue's name.
type destination struct {
	form          form
	exchange, key string
}

func parseDestination(text string) (destination, error) {
	if text == "" {
		return destination{}, refuse("Invalid destination", "Destination cannot be blank")
	}
	if !strings.Contains(text, "/") {
		return destination{form: formQueue, key: decodeName(text)}, nil
	}
	for _, f := range prefixes {
		// The added slash lets a bare "/queue" match too, so that it is refused for lacking a name.
		if rest, ok := strings.CutPrefix(text+"/", string(f)); ok {
			return parseRest(f, strings.TrimSuffix(rest, "/"))
		}
	}
	return destination{}, refuse("Unknown destination",
		"'%s' is not a valid destination. "+
			"Valid destination types are: /queue, /topic, /exchange, /amq/queue, /reply-queue, /temp-queue", text)
}

// parseRest parses what follows the prefix of form f.
func parseRest(f form, rest string) (destination, error) {
	d := destination{form: f}
	name := rest
	prefix := string(f) // everything before name, for the error message
	if f == formExchange {
		d.exchange, name, _ = strings.Cut(rest, "/")
		prefix += d.exchange + "/"
		d.exchange = decodeName(d.exchange)
	}
	switch {
	case rest == "" || (f == formExchange && d.exchange == ""):
		return d, refuse("Invalid destination", "'%s%s' needs a name after %s", f, rest, f)
	case f == formReply:
		d.key = rest
		return d, nil
	case strings.Contains(name, "/"):
		dotted := strings.ReplaceAll(name, "/", ".")
		escaped := EscapeSlashes(name)
		return d, refuse("Invalid destination", "'%s%s' has a slash in '%s': write %s%s, or %s%s to keep the slash",
			f, rest, name, prefix, dotted, prefix, escaped)
	case f == formTopic:
		d.exchange = "amq.topic"
	}
	d.key = decodeName(name)
	return d, nil
}

// destinationOf reads the destination from the headers of a SEND or SUBSCRIBE. For a classic SUBSCRIBE
// the key is the destination header, which names the queue.
func destinationOf(command frames.Command, h frames.Headers) (destination, error) {
	text, hasDestination := h.Lookup("destination")
	exchange, hasExchange := h.Lookup("exchange")
	namesExchange := hasExchange && !strings.HasPrefix(text, "/")
	blankSubscribe := command == frames.Subscribe && hasDestination && text == ""
	if namesExchange || blankSubscribe {
		if command == frames.Send && text == "" {
			text = h.Get("routing_key")
		}
		return destination{form: formClassic, exchange: exchange, key: text}, nil
	}
	if !hasDestination {
		return destination{}, refuse("Missing destination", "%s must include a 'destination' header", command)
	}
	d, err := parseDestination(text)
	if err != nil {
		return d, err
	}
	if d.form == formTemp {
		return d, refuse("Invalid destination",
			"'%s' is not a valid destination for '%s': a /temp-queue goes in a reply-to header", text, command)
	}
	return d, nil
}

// AddressOf returns the exchange and routing key that a SEND to a destination publishes with.
func AddressOf(text string) (exchange, key string, err error) {
	d, err := destinationOf(frames.Send, frames.Headers{{Name: "destination", Value: text}})
	if err != nil {
		return "", "", err
	}
	return d.exchange, d.key, nil
}

// Destination returns the STOMP destination for an exchange and routing key, as it appears in a MESSAGE.
func Destination(exchange, key string) string {
	switch {
	case exchange == "":
		return string(formQueue) + EncodeName(key)
	case exchange == "amq.topic" && key != "":
		return string(formTopic) + EncodeName(key)
	case key == "":
		return string(formExchange) + EncodeName(exchange)
	}
	return string(formExchange) + EncodeName(exchange) + "/" + EncodeName(key)
}

// EscapeSlashes writes a name as a destination for RabbitMQ's plugin must have it. The plugin decodes no other escape.
func EscapeSlashes(name string) string { return strings.ReplaceAll(name, "/", "%2F") }

func needsEncoding(b byte) bool { return b == '/' || b == '%' || b < ' ' || b > '~' }

// EncodeName writes a name or a key as a destination has it, with %XX for a slash, a percent sign and all but printable ASCII.
func EncodeName(name string) string {
	var out []byte
	for i := range len(name) {
		if needsEncoding(name[i]) {
			out = fmt.Appendf(out, "%%%02X", name[i])
		} else {
			out = append(out, name[i])
		}
	}
	return string(out)
}

// decodeName undoes exactly what EncodeName does. RabbitMQ decodes only %2F, so some of the
// destinations that it delivers do not lead back to their queue.
func decodeName(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	var out []byte
	for i := 0; i < len(text); i++ {
		b := text[i]
		if b == '%' && i+3 <= len(text) {
			digits := text[i+1 : i+3]
			n, err := strconv.ParseUint(digits, 16, 8)
			if err == nil && needsEncoding(byte(n)) && digits == strings.ToUpper(digits) {
				b = byte(n)
				i += 2
			}
		}
		out = append(out, b)
	}
	return string(out)
}
