package interp

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"stompsh/shell/internal/link"
	"stompsh/shell/internal/match"
	"stompsh/shell/internal/spelling"
	"stompsh/shell/internal/syntax"
)

// maxVariableBytes limits all the values that set holds.
const maxVariableBytes = 256 << 20

// Variables holds a session's variables, and works out the shell's own, such as ${message.body}.
type Variables struct {
	// OnReading, if it is set, sees each value of ${now.unix} and ${elapsed}, and returns the one to use.
	OnReading func(int64) int64

	hub    *link.Hub
	values map[string]string
	// fixed holds those given by --var, which set does not change.
	fixed map[string]string
	// scopes holds the local variables of the blocks that are running, outermost first.
	scopes []scope
	bytes  int
	// seed and uuids make up ${uuid}, so that two sessions with the same ${run} get the same ones.
	seed  string
	uuids int
	// elapsed is nil before the first request or expectation.
	elapsed *time.Duration
}

// scope holds the local variables of a loop or a sourced file.
type scope struct {
	values map[string]string
	// fixed keeps set from changing them.
	fixed bool
}

func newVariables(pairs []string, hub *link.Hub) *Variables {
	v := &Variables{hub: hub, values: map[string]string{}, fixed: map[string]string{}}
	v.SetRun(strings.ToLower(rand.Text()[:10]))
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		v.values[name] = value
		v.fixed[name] = value
	}
	return v
}

// Run returns ${run}, which makes the names of one run differ from another's.
func (v *Variables) Run() string { return v.values["run"] }

// SetRun sets ${run}, so that two sessions can use the same names.
func (v *Variables) SetRun(value string) {
	v.values["run"] = value
	v.seed = value
}

// Fixed returns the variables that --var gave. The caller must not change the map.
func (v *Variables) Fixed() map[string]string { return v.fixed }

// IsGlobal reports whether a variable has a value outside all loops and source steps.
func (v *Variables) IsGlobal(name string) bool {
	_, has := v.values[name]
	return has
}

func (v *Variables) enter(s scope) (leave func()) {
	v.scopes = append(v.scopes, s)
	return func() { v.scopes = v.scopes[:len(v.scopes)-1] }
}

// locals returns a copy of the variables of all scopes, or nil.
func (v *Variables) locals() map[string]string {
	if len(v.scopes) == 0 {
		return nil
	}
	all := map[string]string{}
	for _, s := range v.scopes {
		maps.Copy(all, s.values)
	}
	return all
}

// holderOf returns the innermost scope that has a variable, or else the session's own.
func (v *Variables) holderOf(name string) (holder scope, local bool) {
	for _, s := range slices.Backward(v.scopes) {
		if _, has := s.values[name]; has {
			return s, true
		}
	}
	_, fixed := v.fixed[name]
	return scope{v.values, fixed}, false
}

func (v *Variables) own(name string) (string, bool) {
	holder, _ := v.holderOf(name)
	value, has := holder.values[name]
	return value, has
}

func (v *Variables) isLocal(name string) bool {
	_, local := v.holderOf(name)
	return local
}

var variableName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)
})

// CheckVariableName refuses a malformed name, and one that belongs to the shell, such as env.HOME.
func CheckVariableName(name string) error {
	family, _, dotted := strings.Cut(name, ".")
	switch {
	case !variableName().MatchString(name):
		return errors.New("a variable's name is letters, digits, _, - and dots, as in: set name value")
	case dotted && slices.Contains([]string{"env", "sub", "message", "declared"}, family):
		return fmt.Errorf("variables that start with %s. are the shell's own; choose another name", family)
	}
	return nil
}

// Set gives a variable a value, unless --var has fixed it.
// A name that no block has made local is the whole session's.
func (v *Variables) Set(name, value string) error {
	if err := CheckVariableName(name); err != nil {
		return err
	}
	holder, local := v.holderOf(name)
	if holder.fixed {
		return nil
	}
	bytes := v.bytes + len(value) - len(holder.values[name])
	if bytes > maxVariableBytes {
		return fmt.Errorf("variables would hold more than the limit of %d MiB", maxVariableBytes>>20)
	}
	holder.values[name] = value
	if !local {
		v.bytes = bytes
	}
	return nil
}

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
	case name == "now":
		return nowOn(conn).UTC().Format("2006-01-02T15:04:05.000Z"), nil
	case name == "now.unix":
		return v.reading(nowOn(conn).Unix()), nil
	case name == "elapsed" && v.elapsed == nil:
		return "", errors.New(": put a request or an expectation before it")
	case name == "elapsed":
		return v.reading(v.elapsed.Milliseconds()), nil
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
		if proxies := v.hub.Proxies(); len(proxies) > 0 {
			return proxies[len(proxies)-1].URL, nil
		}
		return "", errors.New(": put a proxy step before it")
	case family == "listen" && v.hub.ListenerURL(rest) != "":
		return v.hub.ListenerURL(rest), nil
	case family == "sub" && !v.isLocal(family):
		return v.queueOf(rest, conn)
	case family == "message" && !v.isLocal(family):
		return v.ofMessage(rest)
	}
	if whole, ok := v.own(family); ok && json.Valid([]byte(whole)) {
		return fieldOf(whole, family, rest)
	}
	known := slices.AppendSeq(slices.Sorted(maps.Keys(v.values)), maps.Keys(v.locals()))
	if hint := spelling.DidYouMean(name, known); hint != "" {
		return "", errors.New(hint)
	}
	return "", fmt.Errorf("; give it a value with set or --var, or write $${%s} for the text itself", name)
}

// fieldOf looks into a variable that holds JSON, such as a case of a table.
func fieldOf(whole, name, path string) (string, error) {
	if found := gjson.Get(whole, path); found.Exists() {
		return match.JSONText(found), nil
	}
	fields := slices.Sorted(maps.Keys(gjson.Parse(whole).Map()))
	return "", fmt.Errorf(": %s has no field %s%s", name, path, spelling.DidYouMean(path, fields))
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

func (v *Variables) queueOf(path string, conn *link.Conn) (string, error) {
	id, ok := strings.CutSuffix(path, ".queue")
	if !ok {
		return "", errors.New("; the form is ${sub.ID.queue}")
	}
	for _, c := range append([]*link.Conn{conn}, v.hub.Conns()...) {
		sub := c.Sub(id)
		if sub == nil {
			continue
		}
		if sub.Queue.Name == "" {
			return "", errors.New(": over STOMP the broker does not name the queue; add --api")
		}
		return sub.Queue.Name, nil
	}
	return "", fmt.Errorf(": there has been no subscription %q", id)
}

func (v *Variables) ofMessage(path string) (string, error) {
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
