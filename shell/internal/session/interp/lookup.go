package interp

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/wording"
)

// lookupOn returns the variables as a step on that connection sees them.
func (v *Variables) lookupOn(conn *link.Conn) syntax.Lookup {
	return func(name string) (string, error) {
		value, err := v.lookup(name, conn)
		if err != nil {
			return "", fmt.Errorf("${%s} is not set%w", name, err)
		}
		return value, nil
	}
}

// lookup returns a variable's value. The text of its error continues the sentence "${name} is not set".
func (v *Variables) lookup(name string, conn *link.Conn) (string, error) {
	if value, ok := v.own(name); ok {
		return value, nil
	}
	family, rest, _ := strings.Cut(name, ".")
	switch {
	case name == "wildcard":
		return wildcardOf(conn)
	case name == "uuid":
		v.uuids++
		return uuid.NewHash(sha256.New(), uuid.Nil, fmt.Append(nil, v.seed, " ", v.uuids), 4).String(), nil
	case name == counter:
		return "", errors.New(": it numbers the messages of a send command; elsewhere, use a for loop")
	case name == "now":
		return nowOn(conn).UTC().Format("2006-01-02T15:04:05.000Z"), nil
	case name == "now.unix":
		return v.reading(nowOn(conn).Unix()), nil
	case name == "elapsed" && v.elapsed == nil:
		return "", errors.New(": put a request or an expectation before it")
	case name == "elapsed":
		return v.reading(v.elapsed.Milliseconds()), nil
	case v.isOfReach(name):
		return v.ofReach(name, conn)
	case rest == "":
		// The shell's other variables all have a dot.
	case family == "env" && !v.isLocal(family):
		if value, ok := os.LookupEnv(rest); ok {
			return value, nil
		}
		return "", fmt.Errorf(": the environment has no %s", rest)
	case name == "declared.queue" && conn.LastQueue != "":
		return conn.LastQueue, nil
	case name == "proxy.url":
		if proxies := v.hub.Outside().Proxies(); len(proxies) > 0 {
			return proxies[len(proxies)-1].URL, nil
		}
		return "", errors.New(": put a proxy step before it")
	case family == "listen" && v.hub.Outside().ListenerURL(rest) != "":
		return v.hub.Outside().ListenerURL(rest), nil
	case family == "sub" && !v.isLocal(family):
		return v.queueOf(rest, conn)
	case family == "message" && !v.isLocal(family):
		return v.messagePart(rest)
	}
	if whole, ok := v.own(family); ok && json.Valid([]byte(whole)) {
		holder, _ := v.holderOf(family)
		return fieldOf(whole, family, rest, holder.isRow)
	}
	known := slices.AppendSeq(slices.Sorted(maps.Keys(v.values)), maps.Keys(v.Locals()))
	if hint := wording.DidYouMean(name, known); hint != "" {
		return "", errors.New(hint)
	}
	return "", fmt.Errorf("; give it a value with set or --var, or write $${%s} for the text itself", name)
}

// fieldOf looks into a variable that holds JSON, such as a case of a table. isRow is true of a row of CSV.
func fieldOf(whole, name, path string, isRow bool) (string, error) {
	if found := gjson.Get(whole, path); found.Exists() {
		return match.JSONText(found), nil
	}
	byName := gjson.Parse(whole).Map()
	fields := slices.Sorted(maps.Keys(byName))
	// A column's name may have a dot, and a spreadsheet's header often has capitals.
	if at := slices.IndexFunc(fields, func(field string) bool { return strings.EqualFold(field, path) }); at >= 0 && isRow {
		return match.JSONText(byName[fields[at]]), nil
	}
	return "", fmt.Errorf(": %s has no field %s%s", name, path, wording.DidYouMean(path, fields))
}

// reading formats a number that was read from a clock.
func (v *Variables) reading(n int64) string {
	if v.OnReading != nil {
		n = v.OnReading(n)
	}
	return strconv.FormatInt(n, 10)
}

func nowOn(conn *link.Conn) time.Time {
	if engine := conn.Target.Engine; engine != nil {
		return engine.Now()
	}
	return time.Now()
}

func wildcardOf(conn *link.Conn) (string, error) {
	wildcards := conn.Dialect().AnyWords
	if !conn.IsOpen() || wildcards == nil {
		return "", errors.New(": it depends on the broker, so put this before it: require wildcards")
	}
	return wildcards[0], nil
}

// queueOf returns ${sub.ID.queue}. It looks on the step's own connection first.
func (v *Variables) queueOf(path string, conn *link.Conn) (string, error) {
	id, ok := strings.CutSuffix(path, ".queue")
	if !ok {
		return "", errors.New("; the form is ${sub.ID.queue}")
	}
	for _, c := range append([]*link.Conn{conn}, v.hub.Conns()...) {
		sub := c.Subs.Find(id)
		if sub == nil {
			continue
		}
		if sub.Queue.Name == "" && !c.Dialect().Exchanges {
			return "", errors.New(": this server does not name a subscription's queue")
		}
		if sub.Queue.Name == "" {
			return "", errors.New(": over STOMP the broker does not name the queue; add --api")
		}
		return sub.Queue.Name, nil
	}
	return "", fmt.Errorf(": there has been no subscription %q", id)
}

// messagePart returns ${message.PATH}.
func (v *Variables) messagePart(path string) (string, error) {
	m := v.hub.Inbox().Expected
	if m == nil {
		return "", errors.New(": it is about the last expected message, so put an expect message before it")
	}
	part, rest, _ := strings.Cut(path, ".")
	switch {
	case path == "n":
		return strconv.Itoa(m.N), nil
	case path == "body":
		return string(m.Frame.Body), nil
	case part == "header":
		if value, ok := match.Header(m.Message, rest); ok {
			return value, nil
		}
		return "", fmt.Errorf(": message #%d has no header %q", m.N, rest)
	case part == "json":
		decoded, _ := m.Decode() // What cannot be decoded is no JSON either.
		if found := match.JSONAt(decoded.Bytes, rest); found.Exists() {
			return match.JSONText(found), nil
		}
		return "", fmt.Errorf(": the body of message #%d is not JSON with %q in it", m.N, rest)
	}
	return "", errors.New("; the forms are ${message.n}, ${message.body}, " +
		"${message.header.NAME} and ${message.json.PATH}")
}
