package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"stompsh/shell/internal/connect/config"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

// flagWords is a pflag.Value that passes a flag on as the words that a script would have.
type flagWords struct {
	flag  params.Param
	words *[]syntax.Word
}

func (f flagWords) Set(value string) error {
	name := syntax.Plain("--" + f.flag.Name)
	switch {
	case f.flag.Kind == params.JQ:
		*f.words = append(*f.words, name, syntax.Verbatim(value))
	case f.flag.Kind != params.Switch:
		*f.words = append(*f.words, name, syntax.Plain(value))
	case value != "true":
		return errors.New("it takes no value")
	default:
		*f.words = append(*f.words, name)
	}
	return nil
}

func (flagWords) String() string { return "" }

func (f flagWords) Type() string {
	if _, value, takesOne := strings.Cut(f.flag.FlagUsage(), " "); takesOne {
		return value
	}
	return "bool" // which pflag knows to print as nothing
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	// One letter is too little to guess a long flag from.
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	return fmt.Errorf("%w%s", err, wording.DidYouMean("--"+unknown.GetSpecifiedName(), names))
}

// size is a pflag.Value of bytes.
type size int

func (s *size) Set(text string) error {
	n, err := params.ParseSize(text)
	*s = size(n)
	return err
}

func (*size) String() string { return "" }

func (*size) Type() string { return string(params.Size) }

func declareSettings(s *config.Settings, flags *pflag.FlagSet) {
	// Defaults from the environment are applied later, or --help would print a password.
	flags.StringVarP(&s.Broker, "broker", "b", "", "a `URL`, a name, or embedded, which the prompt and scripts default to (STOMPSH_BROKER)")
	flags.StringVar(&s.Given.API, "api", "", "the management API's `URL`, or none; on a default port it is found (STOMPSH_API)")
	flags.StringVar(&s.Given.Vhost, "vhost", "", "the vhost's `NAME`, in place of the URL's path")
	flags.StringVar(&s.Given.Protocol, "protocol", "", "the `VERSION` of AMQP: amqp091 or amqp10 (STOMPSH_PROTOCOL)")
	flags.StringVarP(&s.Output, "output", "o", "", "`FORMAT`: text (the default), json or raw")
	flags.StringArrayVar(&s.Variables, "var", nil, "set a variable, as `name=value`; it wins over set")
	flags.StringVar(&s.Data, "data", "", "keep the engine's durable queues in this `DIR`")
	flags.StringArrayVar(&s.Plugins, "plugin", nil, "give the engine the plugin of this `NAME`: delayed-message")
	flags.Var((*size)(&s.MaxMemory), "max-memory", "the limit on the engine's messages; 1GiB unless given")
	flags.Var((*size)(&s.MaxBody), "max-body", "the engine's limit on a body; 16MiB unless given")
	flags.StringArrayVar(&s.Given.HTTPHeaders, "http-header", nil,
		"send `'Name: value'` when opening a WebSocket (STOMPSH_HTTP_HEADER)")
	flags.StringArrayVar(&s.Given.ConnectHeaders, "connect-header", nil,
		"send `name:value` on CONNECT (STOMPSH_CONNECT_HEADER)")
	flags.StringVar(&s.Given.Dialect, "dialect", "",
		"the STOMP server's `KIND`: rabbitmq, activemq, artemis, spring or generic")
	flags.BoolVar(&s.Given.NoReceipts, "no-receipts", false, "the STOMP server confirms nothing, so do not wait for it to")
	flags.BoolVar(&s.Given.ReadOnly, "read-only", false, "refuse all that would publish, take or change")
	flags.StringVar(&s.Given.PasswordFile, "password-file", "", "read the password from this `FILE`")
	flags.BoolVar(&s.Given.AskPassword, "ask-password", false, "ask for the password, without showing it")
	flags.StringVar(&s.Given.CA, "ca", "", "verify the broker by the certificates in this `FILE`")
	flags.StringVar(&s.Given.Cert, "cert", "", "this side's certificate, in a PEM `FILE`")
	flags.StringVar(&s.Given.Key, "key", "", "the key of --cert, in a PEM `FILE`")
	flags.BoolVar(&s.Given.Insecure, "insecure", false, "do not verify the broker's certificate")
}

func checkSettings(s config.Settings) error {
	if !slices.Contains([]render.Format{"", render.Text, render.JSON, render.Raw}, render.Format(s.Output)) {
		return fail.Usage("--output must be text, json or raw, not %q", s.Output)
	}
	for _, name := range s.Plugins {
		if name != config.DelayedMessagePlugin {
			return fail.Usage("--plugin takes only %s; the engine's other exchange types are always there",
				config.DelayedMessagePlugin)
		}
	}
	for _, pair := range s.Variables {
		name, _, ok := strings.Cut(pair, "=")
		if !ok {
			return fail.Usage("--var takes name=value")
		}
		if err := interp.CheckVariableName(name); err != nil {
			return fail.AsUsage(err)
		}
	}
	return nil
}
