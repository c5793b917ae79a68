package interp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"stompsh/shell/internal/connect/config"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/console"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/text/wording"
)

// Session runs steps: those of the prompt, of some scripts, or of one command line.
type Session struct {
	Reporter
	Mode
	Env       *Env
	Hub       *link.Hub
	Variables *Variables
	// Stdin is nil where standard input is taken, by the prompt or by the script itself.
	Stdin io.Reader
	// Echo prints each step before it runs.
	Echo bool
	// Previous is the error of the step before, which expect error is about.
	Previous error
	// Ask and AskSecret put a question to the person at the prompt. They are nil in a script.
	Ask, AskSecret config.Asker
	// Terminal is nil except at a prompt with line editing.
	Terminal *console.Terminal
	// Judge, if it is set, takes the result of each test.
	Judge Judge
	// RunPass, if it is set, runs the steps of a test, or of a loop for one case, so that run --step can pause between them.
	RunPass func(context.Context, []Step) error

	out *observedOutput
	// outputs are the files that steps have written.
	outputs map[outputKey]*outfile.File
	// requests counts the request steps so far.
	requests int
	// depth counts the sourced files that are running.
	depth int
	// deferred holds the steps that the running file has put off.
	deferred []*Step
	// unwinding counts the deferred steps that are running.
	unwinding int
	// services are those that start steps have left running, oldest first.
	services []*Service
	reached  bool
	// loops are those that are running, outermost first, and looped counts the steps since the first began.
	loops  []*loop
	looped int
	// implied counts the steps that are running because a test or a try has ended.
	implied int
	// retries counts the retry blocks that are running.
	retries int
	// inTest is true in a test of either kind, and inTestBlock in one that is no row.
	inTest, inTestBlock bool
	// testsMet counts the tests that have begun, or been left out or unreached.
	testsMet int
}

// Mode is how a session's steps differ from those of an ordinary script.
type Mode struct {
	// CommandLine is true of stompsh COMMAND.
	CommandLine bool
	// InLesson is true in a lesson. Only sleep moves its clock, so expectations wait only if they are told to.
	InLesson bool
	// sourcedByLog is true while a file runs that a pasted log has sourced.
	sourcedByLog bool
}

// WithSession is WithSessionAt on the broker that the user has named.
func (e *Env) WithSession(
	ctx context.Context, options link.Options, out event.Output, run func(*Session) error,
) error {
	address, err := e.Address(ctx)
	if err != nil {
		return err
	}
	return e.WithSessionAt(address, options, out, run)
}

// WithSessionAt opens a session, calls run, and then closes the session's connections and flushes its output.
func (e *Env) WithSessionAt(
	address target.Address, options link.Options, out event.Output, run func(*Session) error,
) error {
	observed := &observedOutput{Output: out}
	s := &Session{Reporter: Reporter{observed}, Env: e, Stdin: e.Stdin, out: observed, outputs: map[outputKey]*outfile.File{}}
	if err := s.Reopen(address, options); err != nil {
		return err
	}
	runErr := run(s)
	if errors.Is(runErr, fail.ErrExit) {
		runErr = nil
	}
	s.stopServices(0, 0)
	closeErr := s.Hub.Close()
	flushErr := out.Flush()
	return cmp.Or(runErr, closeErr, flushErr)
}

// Reopen starts the session afresh, with new connections, engines and variables, and no observers.
// Only ${run} is kept.
func (s *Session) Reopen(address target.Address, options link.Options) error {
	s.Env.learnAddress(address)
	settings := s.Env.Settings
	options.Engine.DataDir = settings.Data
	options.Engine.MaxMemory = settings.MaxMemory
	options.Engine.MaxBody = settings.MaxBody
	options.Engine.DelayedMessages = slices.Contains(settings.Plugins, config.DelayedMessagePlugin)
	options.SparesFolder = config.StatePath("last-deliveries")
	hub, err := link.NewHub(address, s.out, options)
	if fail.Is[target.EngineError](err) {
		return err
	}
	if err != nil {
		return fail.AsUsage(err)
	}
	variables := newVariables(settings.Variables, hub)
	if s.Hub != nil {
		variables.SetRun(s.Variables.Run())
		s.stopServices(0, 0)
		err = s.Hub.Close()
	}
	s.Hub = hub
	s.Variables = variables
	s.Previous = nil
	s.requests = 0
	s.out.observers = nil
	return err
}

// SecretAsker returns a way to ask for a password, or nil if there is nobody to ask.
func (s *Session) SecretAsker() config.Asker {
	if s.AskSecret != nil {
		return s.AskSecret
	}
	return s.Env.AskOnTerminal()
}

// PromptText names the current connection and its broker.
func (s *Session) PromptText() string {
	return s.Hub.Current.Name + "@" + s.Hub.Current.Target.Label + "> "
}

// ConnectionNames lists the session's connections, open or not.
func (s *Session) ConnectionNames() []string {
	var names []string
	for _, c := range s.Hub.Conns() {
		names = append(names, c.Name)
	}
	return names
}

// Connection finds a connection by its name.
func (s *Session) Connection(name string) (*link.Conn, error) {
	if c := s.Hub.Find(name); c != nil {
		return c, nil
	}
	hint := cmp.Or(wording.DidYouMean(name, s.ConnectionNames()), "; open it with: connect "+name)
	return nil, fail.Usage("there is no connection %q%s", name, hint)
}

// SwitchTo changes the current connection, and tells the observers of a use step, so that they can replay it.
func (s *Session) SwitchTo(ctx context.Context, c *link.Conn) {
	s.Hub.Current = c
	parsed := syntax.Step{
		Text:  "use " + syntax.Quote(c.Name),
		Words: []syntax.Word{syntax.Plain("use"), syntax.Plain("--"), syntax.Plain(c.Name)},
	}
	if st, err := s.Env.Table.NewLoader().Check(parsed, ""); err == nil {
		s.afterStep(ctx, Outcome{Step: &st})
	}
}

// OtherBroker returns a broker that a step names. It gets the TLS, protocol and read-only flags, but not the first one's password or API.
func (s *Session) OtherBroker(ctx context.Context, nameOrURL string) (target.Address, error) {
	given := s.Env.Settings.Given
	inherited := config.Broker{CA: given.CA, Cert: given.Cert, Key: given.Key, Insecure: given.Insecure, ReadOnly: given.ReadOnly}
	address, err := config.Resolve(ctx, nameOrURL, inherited, config.Broker{}, s.AskSecret)
	if err != nil {
		return address, err
	}
	if address.Protocol == target.OverAMQP {
		address.Version = cmp.Or(address.Version, target.AMQPVersion(given.Protocol))
	}
	s.Env.learnAddress(address)
	return s.Hub.InheritReadOnly(ctx, address), nil
}

// OtherTarget is OtherBroker, ready to be connected to. api names its management API, and may be empty.
func (s *Session) OtherTarget(ctx context.Context, nameOrURL, api string) (*target.Target, error) {
	address, err := s.OtherBroker(ctx, nameOrURL)
	if err != nil {
		return nil, err
	}
	address.API = cmp.Or(api, address.API)
	t, err := s.Hub.Target(address)
	return t, fail.AsUsage(err)
}
