// Package config turns the global flags, the environment and the config file into the address of a broker.
package config

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/files/textfile"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/text/wording"
)

// Settings are the flags that every way of running takes.
type Settings struct {
	Broker string
	// BrokerGiven is true if --broker was on the command line, even with no value.
	BrokerGiven bool
	// Given holds the flags that a named broker can also have.
	Given  Broker
	Output string
	// Plugins holds each --plugin.
	Plugins []string
	// Variables holds each --var, as name=value.
	Variables          []string
	Data               string
	MaxMemory, MaxBody int
}

// DelayedMessagePlugin is the one name that --plugin takes.
const DelayedMessagePlugin = "delayed-message"

// Asker puts a question to the user, and does not show the answer.
type Asker func(ctx context.Context, question string) (string, error)

// namedBroker returns the URL or name that the flag or else the environment gives, or "" if neither does.
func (s Settings) namedBroker() string { return cmp.Or(s.Broker, os.Getenv("STOMPSH_BROKER")) }

// NamesBroker reports whether the user has chosen a broker, even if by an empty value, which Address refuses.
func (s Settings) NamesBroker() bool {
	_, inEnvironment := os.LookupEnv("STOMPSH_BROKER")
	return s.BrokerGiven || inEnvironment || s.Data != ""
}

// Address returns the broker that the flags and the environment name.
func (s Settings) Address(ctx context.Context, ask Asker) (target.Address, error) {
	// An unset secret in CI leaves these empty, and a test must not then pass on the engine.
	const remedy = "is empty; give a broker's URL or name, or embedded for the engine"
	if s.BrokerGiven && strings.TrimSpace(s.Broker) == "" {
		return target.Address{}, fail.Usage("--broker " + remedy)
	}
	if value, set := os.LookupEnv("STOMPSH_BROKER"); set && !s.BrokerGiven && strings.TrimSpace(value) == "" {
		return target.Address{}, fail.Usage("STOMPSH_BROKER is set but " + remedy)
	}
	fromEnvironment := Broker{
		API:            os.Getenv("STOMPSH_API"),
		Protocol:       os.Getenv("STOMPSH_PROTOCOL"),
		HTTPHeaders:    []string{os.Getenv("STOMPSH_HTTP_HEADER")},
		ConnectHeaders: []string{os.Getenv("STOMPSH_CONNECT_HEADER")},
	}
	if _, set := os.LookupEnv("STOMPSH_PASSWORD"); set {
		fromEnvironment.PasswordEnv = "STOMPSH_PASSWORD"
	}
	return Resolve(ctx, cmp.Or(s.namedBroker(), "embedded"), s.Given, fromEnvironment, ask)
}

// Resolve turns a broker's URL or name into an address. What is given wins over the config file,
// and that over the defaults. It may ask for a password.
func Resolve(ctx context.Context, text string, given, defaults Broker, ask Asker) (target.Address, error) {
	named := Broker{URL: text}
	if target.IsName(text) {
		var err error
		named, err = namedBroker(text)
		if err != nil {
			return target.Address{}, fail.AsUsage(err)
		}
	}
	a, err := target.ParseAddress(named.URL)
	if err != nil {
		return a, fail.AsUsage(err)
	}
	a.API = cmp.Or(given.API, named.API, defaults.API)
	a.Login.Vhost = cmp.Or(given.Vhost, named.Vhost, a.Login.Vhost)
	a.ReadOnly = given.ReadOnly || named.ReadOnly
	named.setTLS(&a)
	given.setTLS(&a)
	hasCertificate := a.Secure && a.TLS.Cert != ""
	if a.ByCertificate && !hasCertificate {
		return a, fail.Usage("auth_mechanism=external needs amqps:// and a client certificate; give that with --cert")
	}
	if err := setSTOMPOptions(&a, given, named, defaults); err != nil {
		return a, fail.AsUsage(err)
	}
	protocol := cmp.Or(given.Protocol, named.Protocol)
	if a.Protocol == target.OverAMQP {
		protocol = cmp.Or(protocol, defaults.Protocol)
	}
	if err := setVersion(&a, protocol); err != nil {
		return a, err
	}
	if a.Protocol == target.Embedded {
		return a, nil
	}
	if target.IsName(text) {
		a.Label = text
	}
	a.Writable = !a.ReadOnly && named.ReadOnlyKey != nil
	if !a.ReadOnly && !a.Writable {
		if err := inheritReadOnly(ctx, &a); err != nil {
			return a, fail.AsUsage(err)
		}
	}

	// Only a flag wins over a password in the URL. If the URL names a user alone, asking is the last resort.
	sources := []Broker{given}
	if !a.OwnPassword {
		sources = append(sources, named, defaults, Broker{AskPassword: a.OwnUser && ask != nil})
	}
	first := slices.IndexFunc(sources, Broker.hasPasswordSource)
	if first < 0 && hasCertificate && !a.OwnUser && !a.Tuning.PasswordOnly {
		a.ByCertificate = true
	}
	if a.ByCertificate && !a.OwnUser {
		a.Login = broker.Login{Vhost: a.Login.Vhost} // Nobody has named guest, who must not stand in for the certificate.
		return a, nil
	}
	if first < 0 {
		return a, nil
	}
	question := fmt.Sprintf("Password for %s at %s: ", a.Login.User, a.Label)
	a.Login.Password, err = sources[first].readPassword(ctx, question, ask)
	a.PasswordFlaw = sources[first].flawOf(a.Login.Password)
	return a, err
}

// setVersion applies --protocol. The engine in this process is reached by no protocol, so there it says only how messages are converted.
func setVersion(a *target.Address, protocol string) error {
	version := target.AMQPVersion(protocol)
	switch {
	case version == "":
	case version != target.AMQP091 && version != target.AMQP10:
		return fail.Usage("--protocol must be %s or %s, not %q", target.AMQP091, target.AMQP10, protocol)
	case a.Protocol == target.OverSTOMP:
		return fail.Usage("--protocol is for a broker's URL that starts with amqp:// or amqps://")
	default:
		a.Version = version
	}
	return nil
}

// flawOf says what is likely to be a mistake in the password that the broker's source gave, or returns "".
// Such a password is still tried, since it may be right.
func (c Broker) flawOf(password string) string {
	source := "the password that was typed"
	switch {
	case c.PasswordFile != "":
		source = "the first line of " + c.PasswordFile
	case c.PasswordEnv != "":
		source = "the variable " + c.PasswordEnv
	}
	switch {
	case password == "":
		return source + " is empty"
	case strings.TrimRightFunc(password, unicode.IsSpace) != password:
		return source + " ends in white space, which counts as part of the password"
	case strings.TrimLeftFunc(password, unicode.IsSpace) != password:
		return source + " starts with white space, which counts as part of the password"
	}
	return ""
}

// setTLS puts those of the broker's TLS settings that it has in place of the address's.
func (c Broker) setTLS(a *target.Address) {
	a.TLS.CA = cmp.Or(c.CA, a.TLS.CA)
	a.TLS.Cert = cmp.Or(c.Cert, a.TLS.Cert)
	a.TLS.Key = cmp.Or(c.Key, a.TLS.Key)
	a.TLS.Insecure = c.Insecure || a.TLS.Insecure
}

// hasPasswordSource reports whether the broker says where to get a password.
func (c Broker) hasPasswordSource() bool {
	return c.PasswordFile != "" || c.PasswordEnv != "" || c.AskPassword
}

// readPassword returns the first line of the password file, or else the environment variable, or else
// the answer to question. It fails if that source is missing, or if it must ask and ask is nil.
func (c Broker) readPassword(ctx context.Context, question string, ask Asker) (string, error) {
	switch {
	case c.PasswordFile != "":
		text, err := textfile.Read(c.PasswordFile, MaxFile)
		line, _, _ := strings.Cut(string(text), "\n")
		return strings.TrimSuffix(line, "\r"), err
	case c.PasswordEnv != "":
		if password, set := os.LookupEnv(c.PasswordEnv); set {
			return password, nil
		}
		return "", fail.Usage("the password should be in the environment variable %s, which is not set", c.PasswordEnv)
	case ask == nil:
		return "", fail.Usage("there is no terminal to ask for the password on; " +
			"set STOMPSH_PASSWORD, or use --password-file")
	}
	return ask(ctx, render.Safe(question))
}

// LonePassword returns a password that belongs to no broker's URL, such as a class's.
// It comes from the password flags, STOMPSH_PASSWORD or a question. It refuses an empty one.
func (s Settings) LonePassword(ctx context.Context, question string, ask Asker) (string, error) {
	source := s.Given
	if _, set := os.LookupEnv("STOMPSH_PASSWORD"); set && !source.hasPasswordSource() {
		source.PasswordEnv = "STOMPSH_PASSWORD"
	}
	password, err := source.readPassword(ctx, question, ask)
	if err == nil && password == "" {
		return "", fail.Usage("the password is empty%s", wording.If(!source.AskPassword && source.hasPasswordSource(), ": %s", source.flawOf("")))
	}
	return password, err
}
