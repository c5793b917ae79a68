package shell

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"stompsh/shell/internal/link"
	"stompsh/shell/internal/spelling"
	"stompsh/shell/internal/syntax"
)

// maxVariableBytes limits all the values that set holds.
const maxVariableBytes = 256 << 20

type variables struct {
	hub    *link.Hub
	values map[string]string
	// fixed are those given by --var, which set does not change.
	fixed map[string]bool
	bytes int
}

func newVariables(pairs []string, hub *link.Hub) *variables {
	v := &variables{hub: hub, values: map[string]string{"run": strings.ToLower(rand.Text()[:10])}, fixed: map[string]bool{}}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		v.values[name], v.fixed[name] = value, true
	}
	return v
}

var variableName = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)

func checkVariableName(name string) error {
	family, _, dotted := strings.Cut(name, ".")
	switch {
	case !variableName.MatchString(name):
		return errors.New("a variable's name is letters, digits, _, - and dots, as in: set name value")
	case dotted && slices.Contains([]string{"env", "sub", "message", "declared"}, family):
		return fmt.Errorf("variables that start with %s. are the shell's own; choose another name", family)
	}
	return nil
}

func (v *variables) set(name, value string) error {
	if err := checkVariableName(name); err != nil || v.fixed[name] {
		return err
	}
	bytes := v.bytes + len(value) - len(v.values[name])
	if bytes > maxVariableBytes {
		return fmt.Errorf("variables would hold more than the limit of %d MiB", maxVariableBytes>>20)
	}
	v.values[name], v.bytes = value, bytes
	return nil
}

// lookupOn returns the variables as a step on that connection sees them.
func (v *variables) lookupOn(conn *link.Conn) syntax.Lookup {
	return func(name string) (string, error) {
		value, err := v.lookup(name, conn)
		if err != nil {
			return "", fmt.Errorf("${%s} is not set%w", name, err)
		}
		return value, nil
	}
}

// lookup's errors go on from "${name} is not set".
func (v *variables) lookup(name string, conn *link.Conn) (string, error) {
	if value, ok := v.values[name]; ok {
		return value, nil
	}
	switch family, rest, _ := strings.Cut(name, "."); {
	case rest == "":
	case family == "env":
		if value, ok := os.LookupEnv(rest); ok {
			return value, nil
		}
		return "", fmt.Errorf(": the environment has no %s", rest)
	case name == "declared.queue" && conn.LastQueue != "":
		return conn.LastQueue, nil
	case family == "sub":
		return v.queueOf(rest, conn)
	case family == "message":
		return v.ofMessage(rest)
	}
	if hint := spelling.DidYouMean(name, slices.Sorted(maps.Keys(v.values))); hint != "" {
		return "", errors.New(hint)
	}
	return "", fmt.Errorf("; give it a value with set or --var, or write $${%s} for the text itself", name)
}

func (v *variables) queueOf(path string, conn *link.Conn) (string, error) {
	id, ok := strings.CutSuffix(path, ".queue")
	if !ok {
		return "", errors.New("; the form is ${sub.ID.queue}")
	}
	for _, c := range append([]*link.Conn{conn}, v.hub.Conns()...) {
		if sub := c.Sub(id); sub != nil && sub.Queue.Name != "" {
			return sub.Queue.Name, nil
		} else if sub != nil {
			return "", errors.New(": over STOMP the broker does not name the queue; add --api")
		}
	}
	return "", fmt.Errorf(": there has been no subscription %q", id)
}

func (v *variables) ofMessage(path string) (string, error) {
	m := v.hub.Inbox.Expected
	if m == nil {
		return "", errors.New(": it is about the last expected message, so put an expect message before it")
	}
	switch part, rest, _ := strings.Cut(path, "."); {
	case path == "n":
		return strconv.Itoa(m.N), nil
	case path == "body":
		return string(m.Frame.Body), nil
	case part == "header":
		if value, ok := headerOf(m.Message, rest); ok {
			return value, nil
		}
		return "", fmt.Errorf(": message #%d has no header %q", m.N, rest)
	case part == "json":
		if found := jsonAt(m.Frame.Body, rest); found.Exists() {
			return jsonText(found), nil
		}
		return "", fmt.Errorf(": the body of message #%d is not JSON with %q in it", m.N, rest)
	}
	return "", errors.New("; the forms are ${message.n}, ${message.body}, ${message.header.NAME} and ${message.json.PATH}")
}

func jsonText(found gjson.Result) string {
	if found.Type == gjson.String {
		return found.Str
	}
	return found.Raw
}
