// Package editors writes the files that teach text editors the script language. Their words come from the command table.
package editors

import (
	"cmp"
	"embed"
	"io"
	"maps"
	"slices"
	"strings"
	"text/template"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/session/interp"
)

//go:embed templates
var templates embed.FS

// Formats names the files that Write knows.
var Formats = []string{"vim", "vim-ftdetect", "textmate", "vscode"}

// words are what a template is filled with.
type words struct {
	Verbs []string
	// Commands has the longest first, so that "expect message" is tried before any "expect".
	Commands []string
}

// Write writes the file of one of the Formats. more are commands beside the table's, such as those of lessons.
func Write(to io.Writer, format string, table *interp.Table, more []*interp.Entry) error {
	names := slices.Collect(maps.Keys(table.Aliases))
	for _, g := range append([]interp.Group{{Entries: more}}, table.Groups...) {
		for _, e := range g.Entries {
			names = append(names, e.Name)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })

	functions := template.FuncMap{
		// Vim takes no character of a name, such as "?", for an operator.
		"vim": func(names []string) string {
			return strings.ReplaceAll(strings.Join(names, `\|`), " ", `\s\+`)
		},
		// This is for a pattern inside a JSON string.
		"textmate": func(names []string) string {
			return strings.NewReplacer(" ", `[ \\t]+`, "?", `\\?`).Replace(strings.Join(names, "|"))
		},
	}
	file := format + ".tmpl"
	t, err := template.New(file).Delims("<%", "%>").Funcs(functions).ParseFS(templates, "templates/"+file)
	if err != nil {
		return err
	}
	return t.Execute(to, words{Verbs: syntax.Verbs, Commands: slices.Compact(names)})
}
