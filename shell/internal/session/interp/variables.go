package interp

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/session/link"
)

// maxVariableBytes limits all the values that set holds.
const maxVariableBytes = 256 << 20

// Variables holds a session's variables, and works out the shell's own, such as ${message.body}.
type Variables struct {
	// OnReading, if it is set, sees each value of ${now.unix} and ${elapsed}, and returns the one to use.
	OnReading func(int64) int64

	hub    *link.Hub
	values map[string]string
	// fixed holds those given by --var, which set does not change.
	fixed map[string]string
	// scopes holds the local variables of the blocks that are running, outermost first.
	scopes []scope
	bytes  int
	// seed and uuids make up ${uuid}, so that two sessions with the same ${run} get the same ones.
	seed  string
	uuids int
	// elapsed is nil before the first request or expectation.
	elapsed *time.Duration
	// response and execution are nil unless the last http step, and the last exec step, had a result.
	response  *Response
	execution *Execution
}

// scope holds the local variables of a loop or a sourced file.
type scope struct {
	values map[string]string
	// fixed keeps set from changing them.
	fixed bool
	// isRow is true if its variable holds a row of CSV.
	isRow bool
}

func newVariables(pairs []string, hub *link.Hub) *Variables {
	v := &Variables{hub: hub, values: map[string]string{}, fixed: map[string]string{}}
	v.SetRun(strings.ToLower(rand.Text()[:10]))
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		v.values[name] = value
		v.fixed[name] = value
	}
	return v
}

// Run returns ${run}, which makes the names of one run differ from another's.
func (v *Variables) Run() string { return v.values["run"] }

// Seed returns the random value that ${run} started with.
func (v *Variables) Seed() string { return v.seed }

// SetRun sets ${run}, so that two sessions can use the same names.
func (v *Variables) SetRun(value string) {
	v.values["run"] = value
	v.seed = value
}

// Fixed returns the variables that --var gave. The caller must not change the map.
func (v *Variables) Fixed() map[string]string { return v.fixed }

// All returns a copy of the variables that have been given values, as a step would see them now.
func (v *Variables) All() map[string]string {
	all := maps.Clone(v.values)
	maps.Copy(all, v.Locals())
	return all
}

// IsGlobal reports whether a variable has a value outside all loops and source steps.
func (v *Variables) IsGlobal(name string) bool {
	_, has := v.values[name]
	return has
}

func (v *Variables) enter(s scope) (leave func()) {
	v.scopes = append(v.scopes, s)
	return func() { v.scopes = v.scopes[:len(v.scopes)-1] }
}

// Locals returns a copy of the variables of all scopes, or nil.
func (v *Variables) Locals() map[string]string {
	if len(v.scopes) == 0 {
		return nil
	}
	all := map[string]string{}
	for _, s := range v.scopes {
		maps.Copy(all, s.values)
	}
	return all
}

// holderOf returns the innermost scope that has a variable, or else the session's own.
func (v *Variables) holderOf(name string) (holder scope, local bool) {
	for _, s := range slices.Backward(v.scopes) {
		if _, has := s.values[name]; has {
			return s, true
		}
	}
	_, fixed := v.fixed[name]
	return scope{values: v.values, fixed: fixed}, false
}

func (v *Variables) own(name string) (string, bool) {
	holder, _ := v.holderOf(name)
	value, has := holder.values[name]
	return value, has
}

func (v *Variables) isLocal(name string) bool {
	_, local := v.holderOf(name)
	return local
}

var variableName = lazy.Regexp(`^[\pL_][\pL\pN_.-]*$`)

// CheckVariableName refuses a malformed name, and one that belongs to the shell, such as env.HOME.
func CheckVariableName(name string) error {
	family, _, dotted := strings.Cut(name, ".")
	switch {
	case !variableName().MatchString(name):
		return errors.New("a variable's name is letters, digits, _, - and dots, as in: set name value")
	case dotted && slices.Contains([]string{"env", "sub", "message", "declared"}, family):
		return fmt.Errorf("variables that start with %s. are the shell's own; choose another name", family)
	}
	return nil
}

// Set gives a variable a value, unless --var has fixed it.
// A name that no block has made local is the whole session's.
func (v *Variables) Set(name, value string) error {
	if err := CheckVariableName(name); err != nil {
		return err
	}
	holder, local := v.holderOf(name)
	if holder.fixed {
		return nil
	}
	bytes := v.bytes + len(value) - len(holder.values[name])
	if bytes > maxVariableBytes {
		return fmt.Errorf("variables would hold more than the limit of %d MiB", maxVariableBytes>>20)
	}
	holder.values[name] = value
	if !local {
		v.bytes = bytes
	}
	return nil
}
