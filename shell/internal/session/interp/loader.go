package interp

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"stompsh/scripts"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/text/secret"
)

const maxSourceDepth = 16

// BuiltIn starts the paths of the scripts that are compiled in.
const BuiltIn = "builtin:"

// Loader reads scripts and, with them, the files that they source.
type Loader struct {
	// Extra holds words beyond the table's, such as a lesson's. Sourced files cannot use them.
	Extra []*Entry
	// Files, if it is set, is told of the files that the steps name, as they are loaded and as they run.
	Files FileUses

	table *Table
	// open lists the files that are being read, outermost first.
	open   []string
	loaded map[string]*Script
	// reached is true once a step with the trait Reaches has been checked.
	reached bool
}

// NewLoader returns a loader that checks steps against the table.
func (t *Table) NewLoader() *Loader { return &Loader{table: t, loaded: map[string]*Script{}} }

// LoadArgument loads a file that is named on the command line, where - is standard input.
func (l *Loader) LoadArgument(path string, stdin io.Reader) (*Script, error) {
	if path == "-" {
		return l.Read(stdin, "stdin", "")
	}
	name, shipped := strings.CutPrefix(path, BuiltIn)
	if !shipped {
		return l.load(path)
	}
	text, err := scripts.Files.ReadFile(name)
	if err != nil {
		return nil, fail.AsUsage(err)
	}
	return l.Read(bytes.NewReader(text), path, "")
}

func (l *Loader) load(path string) (*Script, error) {
	if err := CheckNotURL(path); err != nil {
		return nil, err
	}
	path = filepath.Clean(path)
	switch {
	case slices.Contains(l.open, path):
		return nil, fail.Usage("%s sources itself", path)
	case len(l.open) > maxSourceDepth:
		return nil, errSourceTooDeep
	case l.loaded[path] != nil:
		return l.loaded[path], nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fail.AsUsage(err)
	}
	defer func() { _ = file.Close() }()

	l.open = append(l.open, path)
	script, err := l.Read(file, path, filepath.Dir(path))
	l.open = l.open[:len(l.open)-1]
	l.loaded[path] = script
	return script, err
}

var errSourceTooDeep = fail.Usage("source is nested deeper than the limit of %d", maxSourceDepth)

// CheckNotURL refuses a URL where a script should be. It does not repeat it, since a URL may hold a password.
func CheckNotURL(path string) error {
	if strings.Contains(path, "://") {
		return fail.Usage("a URL stands where a script should; a broker goes after -b, as in: stompsh run FILE -b URL")
	}
	return nil
}

// Read parses and checks a whole script. name is for positions, and dir is where its files are found.
func (l *Loader) Read(r io.Reader, name, dir string) (*Script, error) {
	parser := syntax.Parser{File: name}
	parsed, err := parser.All(r)
	if err != nil {
		return nil, fail.AsUsage(err)
	}
	script := &Script{Closing: parser.Unattached()}
	flat := make([]Step, len(parsed))
	for i, p := range parsed {
		flat[i], err = l.Check(p, dir)
		if err != nil {
			return nil, err
		}
		if i == 0 && flat[i].Has(CatchesRefusal) {
			return nil, &syntax.Error{Pos: p.Pos, Err: fmt.Errorf("%s is about the step before it, and there is none", flat[i].Entry.Name)}
		}
		if parser.HasReadLog() {
			if err := flat[i].MarkAsFromLog(); err != nil {
				return nil, &syntax.Error{Pos: p.Pos, Err: err}
			}
		}
		script.traits |= flat[i].traits()
	}
	script.Steps, err = nest(flat)
	if err != nil {
		return nil, err
	}
	script.total, err = countSteps(script.Steps)
	return script, err
}

func (st *Step) traits() (all Trait) {
	if st.Entry != nil {
		all = st.Entry.Traits
	}
	if st.Sourced != nil {
		all |= st.Sourced.traits
	}
	if st.Later != nil {
		all |= st.Later.traits()
	}
	return all
}

// resolveDeferred makes a step one of the defer command, which holds the step that was written after that word.
func (l *Loader) resolveDeferred(st *Step) error {
	later := *st
	later.Deferred = false
	later.Text = strings.TrimSpace(strings.TrimPrefix(st.Text, "defer"))
	later.Comments = nil
	later.MayFindNewFiles = true
	if err := l.resolve(&later); err != nil {
		return err
	}
	if e := later.Entry; e != nil && (e.Sections != nil || e.Closes != "" || e.Has(CatchesRefusal|TopLevel)) {
		return fmt.Errorf("%s cannot be deferred; put the steps in a file, and write: defer source FILE", e.Name)
	}
	st.Later = &later
	st.Deferred = false
	st.On = nil
	st.Frame = nil
	st.Words = []syntax.Word{syntax.Plain("defer"), syntax.Plain("STEP")}
	return l.resolve(st)
}

// Check finds all that can be found wrong with one step without running it.
func (l *Loader) Check(parsed syntax.Step, dir string) (Step, error) {
	st := Step{Step: parsed, dir: dir, files: l.Files}
	if err := l.resolve(&st); err != nil {
		return st, &syntax.Error{Pos: parsed.Pos, Err: err}
	}
	return st, nil
}

// resolve fills in a step's command, its arguments, and the file that it sources.
func (l *Loader) resolve(st *Step) error {
	st.secretVariables = secret.Variables(st.Text)
	if st.Deferred {
		return l.resolveDeferred(st)
	}
	if st.Frame != nil {
		return checkFrame(st.Frame)
	}
	entry, words, err := l.match(st.Words)
	if err != nil {
		return err
	}
	st.Entry = entry
	// Each step of an entry at the prompt has a loader of its own.
	st.MayFindNewFiles = st.MayFindNewFiles || l.reached || st.Pos.File == ""
	l.reached = l.reached || entry.Has(Reaches)
	st.Call, err = entry.Parse(words, false)
	if err == nil && entry.Load != nil {
		err = entry.Load(st)
	}
	if st.Schema != nil {
		st.Reads(st.Schema.Files...)
	}
	if err != nil || !st.Has(Sources) {
		return err
	}
	path, literal := st.Call.Literal("FILE")
	if !literal {
		return nil // It is loaded when the step runs.
	}
	st.Sourced, err = l.load(st.Path(path))
	return err
}

func (l *Loader) match(words []syntax.Word) (*Entry, []syntax.Word, error) {
	for _, e := range l.Extra {
		if len(l.open) == 0 && e.Name == words[0].String() {
			return e, words[1:], nil
		}
	}
	return l.table.match(words)
}

// checkFrame parses the JSON of each name:=JSON header that has no variable in it.
func checkFrame(f *syntax.Frame) error {
	for _, h := range f.Headers {
		if !h.JSON {
			continue
		}
		if _, literal := slices.Concat(h.Name, h.Value).Literal(); !literal {
			continue
		}
		if _, err := params.ExpandPair(h, nil); err != nil {
			return err
		}
	}
	return nil
}
