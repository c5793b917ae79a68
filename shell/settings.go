package shell

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"stompsh/shell/internal/link"
	"stompsh/shell/internal/render"
)

// settings are the flags that every way of running takes.
type settings struct {
	broker, api, vhost string
	output             string
	variables          []string
}

func (s *settings) declare(flags *pflag.FlagSet) {
	// Defaults from the environment are applied later, or --help would print a password.
	flags.StringVarP(&s.broker, "broker", "b", "", "embedded (the default) or a `URL` (STOMPSH_BROKER)")
	flags.StringVar(&s.api, "api", "", "the management API's `URL` (STOMPSH_API)")
	flags.StringVar(&s.vhost, "vhost", "", "the vhost's `NAME`, in place of the URL's path")
	flags.StringVarP(&s.output, "output", "o", "text", "the `FORMAT` of results: text, json or raw")
	flags.StringArrayVar(&s.variables, "var", nil, "set a variable, as `name=value`; it wins over set")
}

func (s *settings) check() error {
	if !slices.Contains([]render.Format{render.Text, render.JSON, render.Raw}, render.Format(s.output)) {
		return usage("--output must be text, json or raw, not %q", s.output)
	}
	for _, pair := range s.variables {
		name, _, ok := strings.Cut(pair, "=")
		if !ok {
			return usage("--var takes name=value")
		}
		if err := checkVariableName(name); err != nil {
			return usageError{err}
		}
	}
	return nil
}

// address returns the broker that the flags and the environment name.
func (s *settings) address() (link.Address, error) {
	a, err := s.resolve(cmp.Or(s.broker, os.Getenv("STOMPSH_BROKER"), "embedded"))
	a.API = cmp.Or(s.api, a.API, os.Getenv("STOMPSH_API"))
	a.Login.Vhost = cmp.Or(s.vhost, a.Login.Vhost)
	return a, err
}

// resolve reads a BROKER, from the command line or from connect.
func (s *settings) resolve(text string) (link.Address, error) {
	a, err := link.ParseAddress(text)
	if err != nil {
		return a, usageError{err}
	}
	return a, nil
}
