package shell

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"stompsh/shell/internal/commands/outside"
)

// eachSourceFile parses every Go file under root but the tests.
func eachSourceFile(t *testing.T, root string, visit func(path string, file *ast.File)) {
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err == nil {
			visit(filepath.ToSlash(path), file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// documentedOrder numbers the packages as the tables of the architecture page list them.
func documentedOrder(t *testing.T) map[string]int {
	order := map[string]int{}
	parent := ""
	heading := regexp.MustCompile("^\\| Package(?:, under `(.*)`)? \\|")
	row := regexp.MustCompile("^\\| `([a-z/]+)` \\|")
	for line := range strings.Lines(read(t, "../docs/architecture.md")) {
		if found := heading.FindStringSubmatch(line); found != nil {
			parent = found[1]
		}
		if found := row.FindStringSubmatch(line); found != nil {
			order[strings.TrimPrefix(parent+"/"+found[1], "/")] = len(order) + 1
		}
	}
	return order
}

func TestImportsPointDownTheArchitecturePage(t *testing.T) {
	order := documentedOrder(t)
	documented := map[string]bool{}
	eachSourceFile(t, "..", func(path string, file *ast.File) {
		from := strings.TrimPrefix(filepath.ToSlash(filepath.Dir(path)), "../")
		if order[from] == 0 {
			t.Errorf("docs/architecture.md does not list %s", from)
			return
		}
		documented[from] = documented[from] || file.Doc != nil
		for _, spec := range file.Imports {
			to, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "stompsh/")
			if ours && order[to] < order[from] {
				t.Errorf("%s imports %s, which is above it", path, to)
			}
		}
	})
	for name := range order {
		if !documented[name] {
			t.Errorf("%s has no package comment, or is gone", name)
		}
	}
}

// Reading an undeclared parameter panics, but only on a path that runs. This finds a mistyped name on any path.
func TestHandlersReadOnlyDeclaredParameters(t *testing.T) {
	declared := func(name string) bool {
		for _, g := range table.Groups {
			for _, e := range g.Entries {
				if e.Declares(name) {
					return true
				}
			}
		}
		return outside.Serve().Declares(name)
	}
	readers := []string{"Has", "Text", "Texts", "Values", "Int", "Duration", "Size", "Table", "QueueName", "Words", "AtMostOne"}
	checked := 0
	eachSourceFile(t, "internal/commands", func(path string, file *ast.File) {
		for node := range ast.Preorder(file) {
			call, isCall := node.(*ast.CallExpr)
			if !isCall || len(call.Args) == 0 {
				continue
			}
			method, isMethod := call.Fun.(*ast.SelectorExpr)
			literal, isLiteral := call.Args[0].(*ast.BasicLit)
			if !isMethod || !isLiteral || literal.Kind != token.STRING || !slices.Contains(readers, method.Sel.Name) {
				continue
			}
			// Headers and tables have methods of the same names, but are reached through a field or another variable.
			receiver, isVariable := method.X.(*ast.Ident)
			if !isVariable || !slices.Contains([]string{"call", "args", "c", "w"}, receiver.Name) {
				continue
			}
			checked++
			if name, _ := strconv.Unquote(literal.Value); !declared(name) {
				t.Errorf("%s reads %q, which no command declares", path, name)
			}
		}
	})
	if checked < 100 {
		t.Errorf("only %d reads were found, so this test no longer recognises them", checked)
	}
}
