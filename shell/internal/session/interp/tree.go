package interp

import (
	"path/filepath"
	"slices"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/match/schema"
)

// Script is a file of steps that has been checked.
type Script struct {
	Steps []Step
	// Closing holds the comments after the last step.
	Closing []string
	// total counts its steps, with those in sourced files, and those in a loop once for each case.
	total  int
	traits Trait
}

// Has reports whether any of its steps has one of the traits, in a block or a sourced file too.
func (s *Script) Has(traits Trait) bool { return s.traits&traits != 0 }

// Step is a node of a script's tree. It has been checked against the command table.
type Step struct {
	syntax.Step
	// Entry and Call are nil for a frame.
	Entry *Entry
	Call  *params.Call
	// Sections are the parts of the block that it opens, one for each of Entry.Sections.
	Sections []Section
	// Sourced is the file that it sources, if that was known before running.
	Sourced *Script
	// Later is the step that a defer step puts off.
	Later *Step
	Loaded
	// MayFindNewFiles is true if a program may run between its being checked and its turn.
	MayFindNewFiles bool
	// dir is where the files that it names are found.
	dir string
	// files may be nil.
	files FileUses
	// secretVariables are the variables that stand in a secret's place in it.
	secretVariables []string
	// locals are variables that it takes with it, to run outside the block where it was met.
	locals map[string]string
	// fromLog is true if it stands in a pasted log.
	fromLog bool
	// implied is true if it runs because a test or a try has ended.
	implied bool
	// deferredIn names the cases of the loops in which it was deferred.
	deferredIn []string
}

// Loaded holds what Entry.Load has read.
type Loaded struct {
	Cases  []Case
	Schema *schema.Schema
}

// With returns the step with local variables of its own, or the step itself if there are none.
func (st *Step) With(locals map[string]string) *Step {
	if len(locals) == 0 {
		return st
	}
	bound := *st
	bound.locals = locals
	return &bound
}

// Undeferred returns the step that a defer step puts off, or else the step itself.
func (st *Step) Undeferred() *Step {
	if st.Later != nil {
		return st.Later
	}
	return st
}

// Variables returns the names of the variables that the step uses, with those inside a quoted jq expression.
func (st *Step) Variables() []string {
	names := st.Step.Variables()
	if call := st.Undeferred().Call; call != nil {
		for _, name := range call.Variables() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// Section is a run of steps inside a block.
type Section struct {
	Steps []Step
	// Closing holds the comments above the word that ends it.
	Closing []string
}

// Has reports whether the step's command has any of the traits.
func (st *Step) Has(traits Trait) bool { return st.Entry.Has(traits) }

// Holds reports whether any step in its block has one of the traits, in a block or a sourced file too.
func (st *Step) Holds(traits Trait) bool {
	for _, section := range st.Sections {
		for i := range section.Steps {
			if inner := &section.Steps[i]; inner.traits()&traits != 0 || inner.Holds(traits) {
				return true
			}
		}
	}
	return false
}

// HoldsMessaging reports whether the steps in its block may cause messages or take them.
func (st *Step) HoldsMessaging() bool { return st.Holds(UsesMessages | Repeats) }

// Path finds a file that the step names. A relative name starts from the step's script.
func (st *Step) Path(name string) string {
	path := name
	if !filepath.IsAbs(name) && st.dir != "" {
		path = filepath.Join(st.dir, name)
	}
	st.Reads(path)
	return path
}

// Reads says that the step depends on files, so that test --watch follows them. Path does that for the file that it finds.
func (st *Step) Reads(paths ...string) {
	if st.files == nil {
		return
	}
	for _, path := range paths {
		st.files.Named(path)
	}
}

// FileUses follows which files steps use.
type FileUses interface {
	// Named is called before a file is read or written.
	Named(path string)
	// Written is called as well for one that a step writes.
	Written(path string)
}
