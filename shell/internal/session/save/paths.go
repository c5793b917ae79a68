package save

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/session/program"
)

// This file makes a step find its files from the folder that the script is saved in.

// programParam is the parameter of exec and start that names what they run.
const programParam = "PROGRAM"

func runsProgram(st *interp.Step) bool {
	return st.Entry != nil && slices.ContainsFunc(st.Entry.Params, func(p params.Param) bool { return p.Name == programParam })
}

// withRelativePaths rewrites a step's relative paths. A program also keeps the folder that it ran in.
func (w *scriptWriter) withRelativePaths(st *interp.Step, text string) string {
	if st.Entry == nil || w.pathTo(st.Path(".")) == "." {
		return text
	}
	for _, p := range slices.Concat(st.Entry.Params, st.Entry.Flags) {
		for _, word := range st.Call.Words(p.Name) {
			name, literal := word.Literal()
			if p.Kind != params.File || !literal || filepath.IsAbs(name) || name == "-" || p.Name == programParam && !program.IsPath(name) {
				continue
			}
			relative := w.pathTo(st.Path(name))
			if p.Name == programParam && !program.IsPath(relative) {
				relative = "./" + relative // Otherwise it would be looked for on the PATH.
			}
			// A program's own arguments come last, and may have the same word.
			text = replaceWord(text, name, syntax.Quote(relative), !runsProgram(st))
		}
	}
	if runsProgram(st) && !st.Call.Has("dir") {
		text = strings.Replace(text, st.Entry.Name+" ", st.Entry.Name+" --dir "+syntax.Quote(w.pathTo(st.Path(".")))+" ", 1)
	}
	return text
}

// pathTo returns the way from the script's folder to a file.
func (w *scriptWriter) pathTo(path string) string {
	from, _ := filepath.Abs(w.dir) // If these fail, so does Rel.
	file, _ := filepath.Abs(path)
	relative, err := filepath.Rel(from, file)
	if err != nil {
		return path
	}
	return filepath.ToSlash(relative)
}

// replaceWord replaces the first or the last argument or flag value that is word, with any quotes around it.
func replaceWord(text, word, replacement string, last bool) string {
	written := regexp.MustCompile(`([ =])['"]?` + regexp.QuoteMeta(word) + `['"]?( |$)`)
	matches := written.FindAllStringSubmatchIndex(text, -1)
	if matches == nil {
		return text
	}
	at := matches[0]
	if last {
		at = matches[len(matches)-1]
	}
	start, end := at[3], at[4] // These lie between the pattern's two groups.
	return text[:start] + replacement + text[end:]
}
