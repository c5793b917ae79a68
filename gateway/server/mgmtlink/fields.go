package mgmtlink

import (
	"net/http"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
	"stompsh/gateway/formats/convert"
)

// form says where the fields of a request's body go, by their names.
type form struct {
	flags     map[string]*bool
	texts     map[string]*string
	arguments *broker.Table
}

func (f form) read(subject string, fields amqp10.Map) error {
	for _, p := range fields {
		name, _ := p.Key.(amqp10.String)
		if !f.set(string(name), p.Value) {
			return fail(http.StatusBadRequest, "bad %s property %.300s, of type %s",
				subject, amqp10.Text(p.Key), amqp10.TypeOf(p.Value))
		}
	}
	return nil
}

// set reports whether there is such a field, of that type.
func (f form) set(name string, v amqp10.Value) bool {
	switch v := v.(type) {
	case amqp10.Bool:
		if flag := f.flags[name]; flag != nil {
			*flag = bool(v)
			return true
		}
	case amqp10.String:
		if text := f.texts[name]; text != nil {
			*text = string(v)
			return true
		}
	case amqp10.Map:
		for _, p := range v {
			if _, isText := amqp10.Name(p.Key); !isText {
				return false
			}
		}
		*f.arguments = convert.TableFrom10(v)
		return name == "arguments"
	}
	return false
}

func entry(name string, v amqp10.Value) amqp10.Pair {
	return amqp10.Pair{Key: amqp10.String(name), Value: v}
}

func argumentsEntry(arguments broker.Table) amqp10.Pair {
	converted := amqp10.Map{}
	for _, f := range arguments {
		converted = append(converted, entry(f.Name, convert.ValueTo10(f.Value)))
	}
	return entry("arguments", converted)
}

// checkOneLine refuses a name with a line break, which 0-9-1 would strip.
func checkOneLine(name string) error {
	if strings.ContainsAny(name, "\r\n") {
		return fail(http.StatusBadRequest, "bad name %q: it has a line feed or a carriage return", name)
	}
	return nil
}

// checkOwnName refuses a name that a client may not give to a queue or an exchange.
func (r request) checkOwnName(kind broker.Kind, name string) error {
	if err := checkOneLine(name); err != nil {
		return err
	}
	if strings.HasPrefix(name, "amq.") {
		return fail(http.StatusForbidden,
			"%s '%s' in vhost '%s' starts with reserved prefix 'amq.'", kind, name, r.conn.Vhost())
	}
	return nil
}
