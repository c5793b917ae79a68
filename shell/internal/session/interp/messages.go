package interp

import (
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/inbox"
	"stompsh/shell/internal/text/wording"
)

// This file gives steps the messages that they name by number.

// Message returns message n, or says why there is none.
func (c *Call) Message(n int) (*inbox.Message, error) {
	in := c.Hub.Inbox()
	if m := in.Get(n); m != nil {
		return m, nil
	}
	if n >= 1 && n <= in.Last() {
		return nil, fail.Usage("#%d is no longer kept: the shell holds the latest %d messages, up to %d MiB",
			n, inbox.MaxKept, inbox.MaxKeptBytes>>20)
	}
	return nil, fail.Usage("there is no message #%d; %s arrived", n, wording.Count(in.Last(), "message"))
}

// NamedMessage returns the message of the parameter N, or the latest, and tells the observers which it is.
func (c *Call) NamedMessage() (*inbox.Message, error) {
	m, err := c.Message(c.Int("N", c.Hub.Inbox().Last()))
	if err == nil {
		c.Named = &Naming{Numbers: []int{m.N}}
	}
	return m, err
}

// Restate returns those of the named flags that the step has, with their values.
func (c *Call) Restate(flags ...string) *Restatement {
	r := &Restatement{}
	if c.NamesConnection() {
		r.On = c.Conn.Name
	}
	for _, name := range flags {
		flag, declared := c.step.Entry.Flag("--" + name)
		if !declared {
			continue
		}
		for _, v := range c.Values(name) {
			switch flag.Kind {
			case params.Switch:
				r.Toggles = append(r.Toggles, name)
			case params.Header:
				r.Values = append(r.Values, params.Value{Name: name, Text: v.Name + ":" + v.Text})
			default:
				r.Values = append(r.Values, params.Value{Name: name, Text: v.Text})
			}
		}
	}
	return r
}
