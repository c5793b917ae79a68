//go:build live

package editors_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/shelltest"
)

// colours names what each editor calls a kind of span. The first of Vim's groups stands for the kind in a failure.
var colours = map[syntax.SpanKind][]string{
	syntax.CommandName: {"stompCommand", "stompDefer", "keyword.control.command.stomp"},
	syntax.FrameVerb:   {"stompVerb", "keyword.other.verb.stomp"},
	syntax.Flag:        {"stompFlag", "constant.other.option.stomp"},
	syntax.HeaderName:  {"stompHeader", "stompHeaderArgument", "stompInlineHeader", "entity.name.tag.header.stomp"},
	syntax.Quoted:      {"stompQuoted", "string.quoted.single.stomp", "string.quoted.double.stomp", "string.quoted.other.stomp"},
	syntax.Variable:    {"stompVariable", "variable.other.stomp"},
	syntax.JSONKey:     {"stompJSONKey", "support.type.property-name.json.stomp"},
	syntax.JSONString:  {"stompJSONString", "string.quoted.double.json.stomp"},
	syntax.JSONLiteral: {"stompJSONLiteral", "constant.language.json.stomp"},
	syntax.Comment:     {"stompComment", "comment.line.number-sign.stomp"},
	syntax.Connection:  {"stompConnection", "entity.name.function.connection.stomp"},
	syntax.Terminator:  {"stompTerminator", "stompLoneTerminator", "keyword.operator.terminator.stomp"},
}

// kindOf returns "" for a name that has no colour.
func kindOf(name string) string {
	for _, names := range colours {
		if slices.Contains(names, name) {
			return names[0]
		}
	}
	return ""
}

// samples returns the shipped scripts and lessons, the corners of the language, every command, and the manual's examples.
func samples(t *testing.T) (files []string) {
	for _, root := range []string{shelltest.InRepo("scripts"), shelltest.InRepo("shell/testdata/portable"), "testdata"} {
		shelltest.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if extension := filepath.Ext(path); extension == ".stomp" || extension == ".lesson" {
				files = append(files, path)
			}
			return err
		}))
	}
	all := filepath.Join(t.TempDir(), "all.lesson")
	shelltest.Write(t, all, strings.Join(commandNames(), "\n")+"\n"+strings.Join(syntax.Verbs, " a:b\n")+" a:b\n")
	examples := filepath.Join(t.TempDir(), "manual.stomp")
	var blocks []string
	for _, page := range shelltest.RepoFiles(t, "docs/test/*.md", "docs/reference/*.md") {
		for _, block := range regexp.MustCompile("(?s)```stomp\n(.*?)```").FindAllStringSubmatch(shelltest.Read(t, page), -1) {
			blocks = append(blocks, block[1])
		}
	}
	shelltest.Write(t, examples, strings.Join(blocks, "\n"))
	return append(files, all, examples)
}

// expected returns the kind of each byte of a text, as the prompt would colour it.
func expected(text string) []string {
	kinds := make([]string, len(text))
	names := commandNames()
	draft := syntax.Parser{}.Draft(text)
	// The prompt gives up at JSON that is left open, where a script goes on with the next line.
	if m := draft.Mistake; m != nil {
		if next := m.Offset + strings.Index(text[m.Offset:], "\n") + 1; next < len(text) {
			return append(expected(text[:next]), expected(text[next:])...)
		}
	}
	for _, span := range draft.Spans {
		if span.Kind == syntax.CommandName {
			// The parser knows no table, and so marks only the first word of a name.
			line, _, _ := strings.Cut(text[span.Start:], "\n")
			if words := strings.Fields(line); len(words) > 1 && slices.Contains(names, words[0]+" "+words[1]) {
				span.End += strings.Index(text[span.End:], words[1]) + len(words[1])
			}
		}
		for i := span.Start; i < span.End; i++ {
			kinds[i] = colours[span.Kind][0]
		}
	}
	return kinds
}

// compare checks an editor's names for the bytes of each line of each file. Blanks have no colour to see.
func compare(t *testing.T, files []string, output []byte) {
	var got [][][]string
	shelltest.NoError(t, json.Unmarshal(output, &got))
	compared := 0
	for i, file := range files {
		text := shelltest.Read(t, file)
		want := expected(text)
		for n, line := range slices.Collect(strings.Lines(text)) {
			for at, c := range []byte(line) {
				if strings.IndexByte(" \t\r\n", c) >= 0 {
					continue
				}
				compared++
				if name := got[i][n][at]; kindOf(name) != want[at] {
					t.Errorf("%s:%d:%d is %q, but the parser has %q:\n%s", file, n+1, at+1, name, want[at], line)
					break
				}
			}
			want = want[len(line):]
		}
	}
	t.Logf("compared %d bytes of %d files", compared, len(files))
}

func TestLiveVimColoursAsThePromptDoes(t *testing.T) {
	home := t.TempDir()
	for folder, format := range map[string]string{"syntax": "vim", "ftdetect": "vim-ftdetect"} {
		shelltest.NoError(t, os.MkdirAll(filepath.Join(home, ".vim", folder), 0o700))
		shelltest.Write(t, filepath.Join(home, ".vim", folder, "stomp.vim"), written(t, format))
	}
	files, groups := samples(t), filepath.Join(home, "groups.json")
	vim := exec.CommandContext(t.Context(), "vim", append([]string{"-N", "-u", "NONE", "-i", "NONE", "-n", "-es", "-V1", "-S", "testdata/groups.vim"}, files...)...)
	vim.Env = append(os.Environ(), "HOME="+home, "GROUPS_FILE="+groups, "LC_ALL=C.UTF-8")
	if output, err := vim.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%.3000s", err, output)
	}
	compare(t, files, []byte(shelltest.Read(t, groups)))
}

func TestLiveTextMateColoursAsThePromptDoes(t *testing.T) {
	files, grammar := samples(t), filepath.Join(t.TempDir(), "stomp.tmLanguage.json")
	shelltest.Write(t, grammar, written(t, "textmate"))
	node := shelltest.Node(t, append([]string{"testdata/scopes.js", grammar}, files...)...)
	node.Stderr = os.Stderr
	compare(t, files, shelltest.OrFatal(node.Output())(t))
}
