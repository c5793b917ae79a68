package interp

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
)

// This file has the rules and the variables of the steps that reach outside the shell and its brokers.

// errInLog is the refusal of such a step in a pasted log, where any line may be part of what somebody else has sent.
var errInLog = errors.New("a pasted log runs no program and makes no HTTP request; " +
	"if this step is yours, enter it alone, or keep it in a script without the log")

// MarkAsFromLog refuses a step of a pasted log that reaches outside. What a file holds whose name has a variable
// is not known yet, so the step keeps a mark by which that is refused as it runs.
func (st *Step) MarkAsFromLog() error {
	if st.traits()&Reaches != 0 {
		return errInLog
	}
	st.Undeferred().fromLog = true
	return nil
}

// checkReach refuses a step that reaches outside, where nothing outside may be changed or have an effect.
func (s *Session) checkReach(e *Entry, conn *link.Conn) error {
	switch {
	case !e.Has(Reaches):
		return nil
	case s.sourcedByLog:
		return fail.AsUsage(errInLog)
	case s.InLesson || s.Hub.Outside().Refusal != nil:
		return fail.Usage("a lesson keeps to its own engine, so it refuses %s; for that, start stompsh by itself", e.Name)
	}
	// The first connection is to the broker that the user has named, so no connect step lifts its being read-only.
	for _, c := range []*link.Conn{conn, s.Hub.Conns()[0]} {
		if err := c.Target.RequireWrite("%s", e.Writes); err != nil {
			return err
		}
	}
	s.reached = true
	return nil
}

// HasReached reports whether such a step has run. Its effects cannot be undone, and to replay it would repeat them.
func (s *Session) HasReached() bool { return s.reached }

// Response is the answer to an http step.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Execution is what an exec step has run.
type Execution struct {
	Status         int
	Output, Stderr string
}

// KeepResponse sets ${response.…}, or unsets it for nil. It learns the secrets among the body's fields.
func (s *Session) KeepResponse(r *Response) {
	s.Variables.response = r
	if r != nil {
		s.Env.learnVariable("response", strings.TrimSpace(string(r.Body)))
	}
}

// KeepExecution is KeepResponse for ${exec.…}.
func (s *Session) KeepExecution(e *Execution) {
	s.Variables.execution = e
	if e != nil {
		s.Env.learnVariable("exec", strings.TrimSpace(e.Output))
	}
}

// isOfReach reports whether a name is one of those that ofReach knows. A user's variable hides its whole family.
func (v *Variables) isOfReach(name string) bool {
	family, _, dotted := strings.Cut(name, ".")
	whole, hidden := v.own(family)
	if family == "port" {
		return !hidden || !strings.HasPrefix(whole, "{") && !strings.HasPrefix(whole, "[")
	}
	return dotted && !hidden && slices.Contains([]string{"response", "exec", "broker"}, family)
}

// onlyResembles reports whether a name such as port stands in the step only as text, as in '$port'. The check for such
// lookalikes asks whether the variable is set, and these would come into being by that question. So would a port that has a default.
func (c *Call) onlyResembles(name string) bool {
	if !strings.HasPrefix(name, "port") && !strings.HasPrefix(name, "broker.") {
		return false
	}
	_, own := c.session.Variables.own(name)
	isText := strings.Contains(c.step.Text, name) && !slices.Contains(c.step.Variables(), name)
	hasDefault := strings.HasPrefix(name, "port") && strings.Contains(c.step.Text, "${"+name+":-")
	return !own && c.session.Variables.isOfReach(name) && c.file == nil && (isText || hasDefault)
}

// ofReach is lookup for ${port}, ${response.…}, ${exec.…} and ${broker.…}.
func (v *Variables) ofReach(name string, conn *link.Conn) (string, error) {
	switch family, rest, _ := strings.Cut(name, "."); family {
	case "response":
		return v.response.part(rest)
	case "exec":
		return v.execution.part(rest)
	case "broker":
		return v.brokerURL(rest, conn)
	default:
		port, err := v.hub.Outside().FreePort(rest)
		if err != nil {
			return "", fmt.Errorf(": %w", err)
		}
		return port, nil
	}
}

func (r *Response) part(path string) (string, error) {
	part, rest, _ := strings.Cut(path, ".")
	switch {
	case r == nil:
		return "", errors.New(": it is about the last answer, so put an http step before it")
	case path == "status":
		return strconv.Itoa(r.Status), nil
	case path == "body":
		return string(r.Body), nil
	case part == "header":
		if values := r.Header.Values(rest); values != nil {
			return strings.Join(values, ", "), nil
		}
		return "", fmt.Errorf(": the answer has no header %q", rest)
	case part == "json":
		return jsonPart("the answer's body", r.Body, rest)
	}
	return "", errors.New("; the forms are ${response.status}, ${response.body}, ${response.header.NAME} and ${response.json.PATH}")
}

func (e *Execution) part(path string) (string, error) {
	part, rest, _ := strings.Cut(path, ".")
	switch {
	case e == nil:
		return "", errors.New(": it is about the last program, so put an exec step before it")
	case path == "status":
		return strconv.Itoa(e.Status), nil
	case path == "output":
		return e.Output, nil
	case path == "stderr":
		return e.Stderr, nil
	case part == "json":
		return jsonPart("the program's output", []byte(e.Output), rest)
	}
	return "", errors.New("; the forms are ${exec.status}, ${exec.output}, ${exec.stderr} and ${exec.json.PATH}")
}

// jsonPart returns the value at a path, or the whole for an empty path.
func jsonPart(what string, text []byte, path string) (string, error) {
	if path == "" {
		path = "@this"
	}
	if found := match.JSONAt(text, path); found.Exists() {
		return match.JSONText(found), nil
	}
	return "", fmt.Errorf(": %s is not JSON with %q in it", what, path)
}

func (v *Variables) brokerURL(protocol string, conn *link.Conn) (string, error) {
	if !slices.Contains([]string{"amqp", "stomp", "ws", "api"}, protocol) {
		return "", errors.New("; the forms are ${broker.amqp}, ${broker.stomp}, ${broker.ws} and ${broker.api}")
	}
	urls, err := v.hub.Outside().BrokerURLs(conn.Target, conn.Vhost())
	if err != nil {
		// As a refusal, it would pass for one of the step that uses the variable.
		return "", errors.New(": " + err.Error())
	}
	if url := map[string]string{"amqp": urls.AMQP, "stomp": urls.STOMP, "ws": urls.WebSocket, "api": urls.API}[protocol]; url != "" {
		return url, nil
	}
	return "", errors.New(": of a live broker, only the URLs of -b and --api are known")
}
