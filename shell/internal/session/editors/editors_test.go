package editors_test

import (
	"regexp"
	"testing"

	"github.com/tidwall/gjson"

	"stompsh/shell/internal/commands"
	"stompsh/shell/internal/modes/lesson"
	"stompsh/shell/internal/shelltest"
)

func written(t *testing.T, format string) string {
	return shelltest.Run("", "syntax", format).Want(t, 0).Text
}

// commandNames returns every name that starts a step, in a script or a lesson.
func commandNames() (names []string) {
	table := commands.Table()
	for _, g := range table.Groups {
		for _, e := range g.Entries {
			names = append(append(names, e.Name), table.AliasesOf(e)...)
		}
	}
	for _, e := range lesson.Words() {
		names = append(names, e.Name)
	}
	return names
}

func TestNamesNeedNoFurtherEscapes(t *testing.T) {
	plain := regexp.MustCompile(`^[a-z ?-]+$`)
	for _, name := range commandNames() {
		if !plain.MatchString(name) {
			t.Errorf("the grammars would take a character of %q for an operator", name)
		}
	}
}

func TestTheExtensionNamesTheGrammar(t *testing.T) {
	grammar, extension := written(t, "textmate"), written(t, "vscode")
	if !gjson.Valid(grammar) || !gjson.Valid(extension) {
		t.Fatalf("not both are JSON:\n%s%s", grammar, extension)
	}
	if named := gjson.Get(extension, "contributes.grammars.0.scopeName").Str; named != gjson.Get(grammar, "scopeName").Str {
		t.Errorf("the extension names the scope %q", named)
	}
}

func TestAnUnknownFormatIsRefused(t *testing.T) {
	shelltest.Run("", "syntax", "emacs").Want(t, 2, "one of: vim, vim-ftdetect, textmate, vscode")
	shelltest.Run("", "syntax").Want(t, 2, "one of")
}
