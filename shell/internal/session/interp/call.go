package interp

import (
	"cmp"
	"context"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"stompsh/gateway/adapter"
	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/guard"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/files/textfile"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/hints"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/link/mailbox"
	"stompsh/shell/internal/session/link/outside"
	"stompsh/shell/internal/session/match/golden"
)

// How long steps wait unless they are told otherwise.
const (
	// DefaultWait is for something that should come.
	DefaultWait = 5 * time.Second
	// DefaultQuiet is for showing that nothing comes.
	DefaultQuiet = 250 * time.Millisecond
)

// Call is what a handler gets: its arguments, its connection, and the means to report and to wait.
// It cannot change the session. The few commands that must do that are given the Session as well.
type Call struct {
	params.Args
	Reporter
	Mode
	// Conn is the connection that the step is on.
	Conn *link.Conn
	Hub  Hub
	// Named is set by a handler that acts on messages by their numbers, for the observers.
	Named *Naming
	// Taken is set by an expectation that takes messages, for the observers.
	Taken *Taking
	// Binding is set by a handler that tries to make one, for the advice if that fails.
	Binding *broker.Binding
	// consented holds the harms that answers at the prompt have consented to.
	consented []guard.Harm

	// repeats counts the calls of Repeat.
	repeats int
	// file is nil until Body has read one.
	file *bodyFile

	step    *Step
	session *Session
}

// Hub is the part of link.Hub that any handler may use. It cannot add, switch or close connections.
type Hub interface {
	Conns() []*link.Conn
	Inbox() *inbox.Inbox
	FindUnsettled(n int) (link.Unsettled, bool)
	LastSend() (adapter.Request, *link.Conn)
	Wait(context.Context, link.Waiting) (bool, error)
	Pause(context.Context, time.Duration) error
	Pump(context.Context) error
	Mailbox() *mailbox.Mailbox
	Clock() *link.Clock
	Custodian() *link.Custodian
	Outside() *outside.Ports
	Recordings() msgfile.Recordings
}

// NewCall prepares a step to run on the current connection. Its Args are empty until Expand is called.
func (s *Session) NewCall(st *Step) *Call {
	return &Call{Reporter: s.Reporter, Mode: s.Mode, Conn: s.Hub.Current, Hub: s.Hub, step: st, session: s}
}

// Expand sets Args, with the variables' present values.
func (c *Call) Expand() error {
	var err error
	c.Args, err = c.step.Call.Expand(c.Lookup())
	c.learnFromArgs()
	return err
}

// Lookup returns the variables as the step's connection sees them.
func (c *Call) Lookup() syntax.Lookup { return c.learning(c.variable, c.step.secretVariables) }

// Frame returns the typed frame, or nil if the step is a command.
func (c *Call) Frame() *syntax.Frame { return c.step.Frame }

// Pos returns where the step is written.
func (c *Call) Pos() syntax.Pos { return c.step.Pos }

// Words returns what was given for a parameter, with its variables unexpanded.
func (c *Call) Words(param string) []syntax.Word { return c.step.Call.Words(param) }

// SnapshotUpdate returns nil except under test --update.
func (c *Call) SnapshotUpdate() *golden.Update { return c.session.Env.SnapshotUpdate }

// Loaded returns what the command's Load has read.
func (c *Call) Loaded() Loaded { return c.step.Loaded }

// NamesConnection reports whether the step starts with @NAME.
func (c *Call) NamesConnection() bool { return c.step.On != nil }

// IsGivenToRun reports whether a variable has its value from --var or the environment, and so not from anything that was received.
func (c *Call) IsGivenToRun(name, value string) bool {
	given, isFixed := c.session.Variables.Fixed()[name]
	return isFixed && given == value || strings.HasPrefix(name, "env.")
}

// Previous returns the error of the step before, or nil.
func (c *Call) Previous() error { return c.session.Previous }

// Advisor returns what explains failures on the step's connection.
func (c *Call) Advisor() hints.Advisor { return hints.Advisor{Conn: c.Conn, Hub: c.Hub} }

// NextRequest numbers the session's requests, from 1.
func (c *Call) NextRequest() int {
	c.session.requests++
	return c.session.requests
}

// QueueName returns a queue parameter. An empty one is the last queue declared, as in AMQP.
func (c *Call) QueueName(param string) string { return cmp.Or(c.Text(param), c.Conn.LastQueue) }

// Typed reports whether a person typed the step at the prompt, and so can be asked a question.
func (c *Call) Typed() bool { return c.session.Ask != nil && c.session.depth == 0 }

// Path finds a file that the step names. A relative name starts from the step's script.
func (c *Call) Path(name string) string { return c.step.Path(name) }

// Open opens a file that the step names, or standard input for -.
func (c *Call) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if name == "-" {
		if c.session.Stdin == nil {
			return nil, fail.Usage("standard input is taken, by the prompt or the script itself; " +
				"name a file instead of -")
		}
		return io.NopCloser(textfile.InterruptibleReader(ctx, c.session.Stdin)), nil
	}
	file, err := os.Open(c.Path(name))
	if err != nil {
		return nil, fail.AsUsage(err)
	}
	return file, nil
}

// Confirm asks the person at the prompt a question of yes or no. It may be called only if Typed is true.
func (c *Call) Confirm(ctx context.Context, question string) bool {
	answer, err := c.session.Ask(ctx, render.Safe(c.Secrets().Text(question))+" [y/N] ")
	answer = strings.ToLower(strings.TrimSpace(answer))
	return err == nil && (answer == "y" || answer == "yes")
}

// WaitUntilStopped prints what happens until a signal comes. That is how it is meant to end, so it is no error.
func (c *Call) WaitUntilStopped(ctx context.Context) error {
	_, err := c.Hub.Wait(ctx, link.Waiting{For: math.MaxInt64, Real: true})
	if fail.Is[fail.Stopped](err) {
		return nil
	}
	return err
}
