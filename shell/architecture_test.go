package shell_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"stompsh/shell/internal/commands/serve"
	"stompsh/shell/internal/shelltest"
)

// eachSourceFile parses every Go file under root but the tests.
func eachSourceFile(t *testing.T, root string, mode parser.Mode, visit func(path string, file *ast.File)) {
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, mode|parser.SkipObjectResolution)
		if err == nil {
			visit(filepath.ToSlash(path), file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// drawnFolders returns the folders in the architecture page's tree, from top to bottom.
func drawnFolders(t *testing.T) (folders []string) {
	_, tree, _ := strings.Cut(shelltest.Read(t, "../docs/architecture.md"), "```text\n")
	tree, _, _ = strings.Cut(tree, "```")
	var path []string
	for _, line := range regexp.MustCompile(`(?m)^( *)(\w+/)`).FindAllStringSubmatch(tree, -1) {
		path = append(path[:len(line[1])/2], line[2])
		folders = append(folders, strings.Join(path, ""))
	}
	return folders
}

func TestImportsPointDownTheTree(t *testing.T) {
	t.Parallel()
	folders := drawnFolders(t)
	layerOf := func(pkg string) (layer int) {
		for i, folder := range folders {
			if strings.HasPrefix(pkg+"/", folder) {
				layer = i + 1
			}
		}
		return layer
	}
	comments := map[string]string{}
	eachSourceFile(t, "..", parser.ImportsOnly|parser.ParseComments, func(path string, file *ast.File) {
		from := strings.TrimPrefix(filepath.ToSlash(filepath.Dir(path)), "../")
		comments[from] += file.Doc.Text()
		if from == "shell/internal/shelltest" {
			return // It runs the whole program, and only tests may import it.
		}
		for _, spec := range file.Imports {
			to, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "stompsh/")
			if ours && (layerOf(to) < layerOf(from) || to == "shell/internal/shelltest") {
				t.Errorf("%s imports %s, which is above it", path, to)
			}
		}
	})
	for pkg, comment := range comments {
		isImportable := !strings.Contains(pkg, "/internal/") && pkg != ".ci" && strings.HasPrefix(comment, "Package")
		switch {
		case comment == "":
			t.Errorf("%s has no package comment", pkg)
		case isImportable && pkg != "shell/bystander" && !strings.Contains(comment, "may change"):
			t.Errorf("%s does not say that it may change", pkg)
		}
	}
	for _, parent := range []string{"gateway/", "shell/internal/"} {
		for _, entry := range shelltest.OrFatal(os.ReadDir("../" + parent))(t) {
			if folder := parent + entry.Name() + "/"; entry.IsDir() && entry.Name() != "testdata" && !slices.Contains(folders, folder) {
				t.Errorf("docs/architecture.md does not draw %s", folder)
			}
		}
	}
	for _, folder := range folders {
		shelltest.OrFatal(os.Stat("../" + folder))(t)
	}
}

// Reading an undeclared parameter panics, but only on a path that runs. This finds a mistyped name on any path.
func TestHandlersReadOnlyDeclaredParameters(t *testing.T) {
	t.Parallel()
	declared := func(name string) bool {
		for _, g := range table.Groups {
			for _, e := range g.Entries {
				if e.Declares(name) {
					return true
				}
			}
		}
		return serve.Command().Declares(name)
	}
	readers := []string{"Has", "Text", "Texts", "Values", "Int", "Duration", "Size", "Table", "QueueName", "Words", "AtMostOne"}
	checked := 0
	eachSourceFile(t, "internal/commands", 0, func(path string, file *ast.File) {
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

func TestOnlyOutfileWritesFiles(t *testing.T) {
	t.Parallel()
	eachSourceFile(t, ".", 0, func(path string, file *ast.File) {
		if strings.HasPrefix(path, "internal/files/outfile/") || strings.HasPrefix(path, "internal/shelltest/") {
			return
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if used, ok := node.(*ast.SelectorExpr); ok {
				from, _ := used.X.(*ast.Ident)
				if from != nil && from.Name == "os" && slices.Contains([]string{"Create", "OpenFile", "WriteFile", "Rename"}, used.Sel.Name) {
					t.Errorf("%s calls os.%s; use package outfile", path, used.Sel.Name)
				}
			}
			return true
		})
	})
}
