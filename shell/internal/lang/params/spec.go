// Package params describes commands, and checks the words of a step against a description.
package params

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/text/secret"
	"stompsh/shell/internal/text/wording"
)

// Spec describes a command once, for scripts, the command line, help and completion.
type Spec struct {
	// Name is one word or two: "send", "queue declare".
	Name    string
	Summary string
	// Detail goes on from Summary in help and in the reference.
	Detail   string
	Params   []Param
	Flags    []Param
	Examples []string
	// SilentOnMistake marks a command that would pass with a wrong name or value, as expect none would.
	// It refuses text that looks like a variable which is set, such as '${id}' or $id.
	SilentOnMistake bool
	// FlagsFirst makes the first argument end the flags, since the words from there on are another program's.
	FlagsFirst bool
}

// Param is a positional argument or a flag.
type Param struct {
	// Name is upper case for an argument, and for a flag lower case, without dashes.
	Name string
	// Short is a flag's one-letter name.
	Short   string
	Kind    Kind
	Choices []string
	// Suggestions are offered by completion. Unlike Choices, they do not limit what may be written.
	Suggestions []string
	// Subject is what a JQ expression is given, such as "row". It is empty for a message.
	Subject  string
	Optional bool
	Repeated bool
	Help     string
	// CommandLine marks a flag that only stompsh COMMAND takes.
	CommandLine bool
	// Output is the outfile.Kind of a file that the command writes. It is empty for any other parameter.
	Output string
}

// Kind says what a value must look like and how it is completed. It is also its name in usage lines.
type Kind string

// The kinds. Switch is that of a flag without a value.
const (
	Switch        Kind = ""
	Text          Kind = "TEXT"
	Number        Kind = "N"
	MessageNumber Kind = "#N"
	Integer       Kind = "INT"
	Duration      Kind = "D"
	Size          Kind = "SIZE"
	Regexp        Kind = "REGEX"
	File          Kind = "FILE"
	Address       Kind = "ADDR"
	URL           Kind = "URL"
	Queue         Kind = "QUEUE"
	Exchange      Kind = "EXCHANGE"
	Destination   Kind = "DEST"
	ExchangeType  Kind = "TYPE"
	Subscription  Kind = "ID"
	Connection    Kind = "NAME"
	Topic         Kind = "TOPIC"
	Header        Kind = "name:value"
	Argument      Kind = "arg=value"
	JSONPath      Kind = "PATH=VALUE"
	Variable      Kind = "name=value"
	JQ            Kind = "JQ"
	Pattern       Kind = "JSON"
	Rate          Kind = "RATE"
	Speed         Kind = "FACTOR"
)

// separator returns what stands between a pair's name and its value, or "" for other kinds.
func (k Kind) separator() string {
	switch k {
	case Header:
		return ":"
	case Argument, JSONPath, Variable:
		return "="
	}
	return ""
}

func (p Param) label() string {
	switch {
	case p.Short != "":
		return "-" + p.Short
	case p.Name == strings.ToLower(p.Name):
		return "--" + p.Name
	}
	return p.Name
}

// labelled puts the parameter's name before an error, unless that is nil.
func (p Param) labelled(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", p.label(), err)
}

func (p Param) check(value string) error {
	want := ""
	switch p.Kind {
	case Number, MessageNumber:
		if _, err := strconv.ParseUint(value, 10, 31); err != nil {
			want = "a whole number"
		}
	case Integer:
		if _, err := strconv.ParseInt(value, 10, 32); err != nil {
			want = "a whole number"
		}
	case Duration:
		if d, err := time.ParseDuration(value); err != nil || d < 0 {
			want = "a duration with its unit, such as 250ms, 5s or 1h"
		}
	case Size:
		if _, err := ParseSize(value); err != nil {
			return fmt.Errorf("%s: %w", p.label(), err)
		}
	case JQ:
		if _, err := jq.Compile(value); err != nil {
			return fmt.Errorf("%s: %w", p.label(), err)
		}
	case Rate:
		if parseRate(value) == 0 {
			want = "messages for each second, minute or hour, such as 20/s, 5/m or 100/h"
		}
	case Speed:
		if parseSpeed(value) == 0 {
			want = "a factor above zero, such as 1x, 2x or 0.5x"
		}
	case Regexp:
		if _, err := regexp.Compile(value); err != nil {
			return fmt.Errorf("%s: %w", p.label(), err)
		}
	case Queue, Exchange, Destination:
		// As a name, the password would be printed, and stored on the broker.
		if isBrokersLogin(value) {
			return fmt.Errorf("%s is a broker's URL with a password; a broker is named with -b, or with connect", p.label())
		}
	}
	if want != "" {
		return fmt.Errorf("%s must be %s, not %q", p.label(), want, value)
	}
	if p.Choices != nil && !slices.Contains(p.Choices, value) {
		hint := wording.DidYouMean(value, p.Choices)
		return fmt.Errorf("%s must be one of %s, not %q%s", p.label(), strings.Join(p.Choices, ", "), value, hint)
	}
	return nil
}

func isBrokersLogin(value string) bool {
	scheme, _, isURL := strings.Cut(value, "://")
	schemes := []string{"amqp", "amqps", "stomp", "stomp+ssl", "ws", "wss"}
	return isURL && slices.Contains(schemes, scheme) && secret.Hide(value) != value
}

// FlagUsage returns a flag as it is typed, such as "--count N".
func (p Param) FlagUsage() string {
	value := string(p.Kind)
	if p.Choices != nil {
		value = strings.Join(p.Choices, "|")
	}
	return strings.TrimSpace(p.label() + " " + value)
}

// Usage returns the command's name and arguments, without its flags.
func (s *Spec) Usage() string {
	words := []string{s.Name}
	for _, p := range s.Params {
		word := p.Name
		if p.Kind.separator() != "" {
			word = string(p.Kind)
		} else if p.Choices != nil {
			word = strings.Join(p.Choices, "|")
		}
		if p.Repeated {
			word += "…"
		}
		if p.Optional {
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// Flag finds a flag by "--name" or "-s".
func (s *Spec) Flag(written string) (Param, bool) {
	for _, f := range s.Flags {
		if written == "--"+f.Name || f.Short != "" && written == "-"+f.Short {
			return f, true
		}
	}
	return Param{}, false
}

// FlagNames returns the flags that scripts can use, as they are typed.
func (s *Spec) FlagNames() (names []string) {
	for _, f := range s.Flags {
		if !f.CommandLine {
			names = append(names, f.label())
		}
	}
	return names
}

// Declares reports whether the command has an argument or a flag of that name.
func (s *Spec) Declares(name string) bool {
	named := func(p Param) bool { return p.Name == name }
	return slices.ContainsFunc(s.Params, named) || slices.ContainsFunc(s.Flags, named)
}

// mustDeclare keeps a mistyped name in a handler from passing for a flag that was left out.
func (s *Spec) mustDeclare(name string) {
	if !s.Declares(name) {
		panic(fmt.Sprintf("command %q declares no parameter %q", s.Name, name))
	}
}

// Suggesting returns the parameter with words for completion to offer.
func (p Param) Suggesting(words ...string) Param {
	p.Suggestions = words
	return p
}

// About returns a JQ parameter whose expression is given something other than a message.
func (p Param) About(subject string) Param {
	p.Subject = subject
	return p
}
