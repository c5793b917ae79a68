package interp

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"stompsh/shell/internal/connect/config"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/secret"
)

// This file tells the run's masker of each secret as it comes in.

// Secrets returns the run's masker, for an output that does not pass through the printer.
func (c *Call) Secrets() *secret.Masker { return &c.session.Env.Secrets }

// LearnSettings learns the secrets of the flags and of the shell's environment variables, even those that go unused.
func (e *Env) LearnSettings() {
	for _, url := range []string{e.Settings.Broker, e.Settings.Given.API, os.Getenv("STOMPSH_BROKER"), os.Getenv("STOMPSH_API")} {
		e.Secrets.LearnFromURLs(url)
	}
	for _, pair := range e.Settings.Variables {
		name, value, _ := strings.Cut(pair, "=")
		e.learnVariable(name, value)
	}
}

func (e *Env) learnAddress(a target.Address) {
	e.Secrets.LearnLogin(a.Login.User, a.Login.Password)
	e.Secrets.LearnFromURLs(a.API)
	e.Secrets.LearnFromURLs("ws://host" + a.Path)
	for _, h := range slices.Concat(a.HTTPHeaders.STOMP(), a.ConnectHeaders.STOMP()) {
		e.Secrets.LearnNamed(h.Name, h.Value)
	}
}

// learnVariable also learns the fields of a variable that holds a JSON object, such as a case of a table.
func (e *Env) learnVariable(name, value string) {
	e.Secrets.LearnNamed(name, value)
	if strings.HasPrefix(value, "{") && gjson.Valid(value) {
		for field, inner := range gjson.Parse(value).ForEach {
			if inner.Type == gjson.String || inner.Type == gjson.Number {
				e.Secrets.LearnNamed(field.Str, match.JSONText(inner))
			}
		}
	}
}

// LonePassword is config.Settings.LonePassword, and learns the password.
func (e *Env) LonePassword(ctx context.Context, question string, ask config.Asker) (string, error) {
	password, err := e.Settings.LonePassword(ctx, question, ask)
	e.Secrets.Learn(password)
	return password, err
}

// Shown returns a step's text as it may be printed or stored. It learns the step's secrets first, since one may stand in it twice.
func (s *Session) Shown(step string) string {
	s.Env.Secrets.LearnFromStep(step)
	return s.Env.Secrets.Step(step)
}

// ShownValue returns a variable's value as it may be printed. The printer still masks the secrets that are known.
func (s *Session) ShownValue(name, value string) string {
	s.Env.learnVariable(name, value)
	step := "set " + name + " "
	return strings.TrimPrefix(secret.Hide(step+secret.HideNamed(name, value)), step)
}

// learning returns a lookup that learns the value of each variable that has a secret's name, or stands in a secret's place.
func (c *Call) learning(lookup syntax.Lookup, inSecretPlaces []string) syntax.Lookup {
	return func(name string) (string, error) {
		value, err := lookup(name)
		// ${run} is part of many names, which must stay readable.
		if value != c.session.Variables.Run() && slices.Contains(inSecretPlaces, name) {
			c.Secrets().Learn(value)
		} else {
			c.Secrets().LearnNamed(name, value)
		}
		return value, err
	}
}

// learnFromArgs learns the values of the headers and variables that have a secret's name, now that their quotes are gone.
func (c *Call) learnFromArgs() {
	for _, pair := range c.Pairs() {
		if pair.Text != c.session.Variables.Run() {
			c.session.Env.learnVariable(pair.Name, pair.Text)
		}
	}
}
