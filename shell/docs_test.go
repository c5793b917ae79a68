package shell_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"stompsh/gateway"
	"stompsh/shell/internal/shelltest"
	"stompsh/shell/internal/text/wording"
)

func TestEachCommandHasHelp(t *testing.T) {
	for _, g := range table.Groups {
		for _, e := range g.Entries {
			// A topic of the same name takes the command's place, and ends with its usage.
			shelltest.Run("help "+e.Name).Want(t, 0, e.Usage())
		}
	}
}

func manualPages(t *testing.T) []string {
	return shelltest.Glob(t, "../README.md", "../docs/*.md", "../docs/*/*.md")
}

var (
	anyBlock     = regexp.MustCompile("(?ms)^```.*?^```")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// prose returns a page without its code blocks, where # starts a comment and not a heading.
func prose(t *testing.T, page string) string {
	return anyBlock.ReplaceAllString(shelltest.Read(t, page), "")
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	for _, title := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(title[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestDocsLinks(t *testing.T) {
	const index = "../docs/README.md"
	indexed := map[string]bool{index: true, "../README.md": true}
	for _, page := range manualPages(t) {
		for _, link := range markdownLink.FindAllStringSubmatch(prose(t, page), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link[1], "#")
			linked := page
			if file != "" {
				linked = filepath.Join(filepath.Dir(page), file)
			}
			if page == index {
				indexed[linked] = true
			}
			if _, err := os.Stat(linked); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link[1])
			} else if anchor != "" && !slices.Contains(anchors(t, linked), anchor) {
				t.Errorf("%s links to %s, but there is no such heading", page, link[1])
			}
		}
	}
	for _, page := range manualPages(t) {
		if !indexed[page] {
			t.Errorf("%s does not list %s", index, page)
		}
	}
}

var codeBlock = regexp.MustCompile("(?ms)^```(stomp|transcript|lesson)\n(.*?)^```")

// TestDocsExamples runs each "stomp" block, and checks that each "transcript" is what its own steps print.
func TestDocsExamples(t *testing.T) {
	for _, page := range manualPages(t) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for i, block := range codeBlock.FindAllStringSubmatch(string(text), -1) {
			t.Run(fmt.Sprint(page, "#", i+1), func(t *testing.T) {
				t.Chdir(t.TempDir())
				if block[1] == "stomp" {
					shelltest.Run(block[2]).Want(t, 0)
				} else if block[1] == "lesson" {
					shelltest.Write(t, "example", block[2])
					shelltest.Run("", "learn", "--check", "example").Want(t, 0)
				} else if got := shelltest.Run(typedIn(block[2]), "run", "-").Text; got != block[2] {
					t.Fatalf("the page should say:\n%s", got)
				}
			})
		}
	}
}

var pastedPrompt = regexp.MustCompile(`^[^\s@]+@\S+> `)

func typedIn(transcript string) (script string) {
	for line := range strings.Lines(transcript) {
		if prompt := pastedPrompt.FindString(line); prompt != "" {
			script += line[len(prompt):]
		} else if rest, continued := strings.CutPrefix(line, "..."); continued {
			script += strings.TrimPrefix(rest, " ")
		}
	}
	return script
}

func reference() string {
	var page strings.Builder
	page.WriteString("# Commands\n\n`make docs` writes this page from the command table. `help NAME` prints the same.\n")
	cell := strings.NewReplacer("|", `\|`)
	for _, g := range table.Groups {
		fmt.Fprintf(&page, "\n## %s\n", g.Title)
		if g.ScriptOnly {
			page.WriteString("\nThese are for the prompt and for scripts, not for `stompsh COMMAND`.\n")
		}
		for _, e := range g.Entries {
			fmt.Fprintf(&page, "\n### `%s`\n\n%s\n", e.Usage(), strings.TrimSpace(e.Summary+". "+e.Detail))
			if e.Flags != nil {
				page.WriteString("\n| Flag | Meaning |\n|---|---|\n")
			}
			for _, f := range e.Flags {
				fmt.Fprintf(&page, "| `%s` | %s%s |\n", cell.Replace(f.FlagUsage()), cell.Replace(f.Help), wording.If(f.CommandLine, " (command line only)"))
			}
			if e.Examples != nil {
				fmt.Fprintf(&page, "\n```\n%s\n```\n", strings.Join(e.Examples, "\n"))
			}
		}
	}
	return page.String()
}

func TestReference(t *testing.T) {
	checkGenerated(t, "../docs/reference/commands.md", reference())
}

var goBlock = regexp.MustCompile("(?ms)^```go\n(.*?)^```")

// The page's examples run as tests of package gateway.
func TestReferenceForGo(t *testing.T) {
	file := "// These are the examples of docs/go.md. Edit the page, and then run: make docs\n"
	for _, block := range goBlock.FindAllStringSubmatch(shelltest.Read(t, "../docs/go.md"), -1) {
		file += "\n" + block[1]
	}
	checkGenerated(t, "../gateway/example_test.go", strings.Replace(file, "package example", "package gateway_test", 1))
}

var (
	optionsTable = regexp.MustCompile(`(?m)^\| Field of .gateway\.(\w+).*\n((?:\|.*\n)+)`)
	firstCell    = regexp.MustCompile(`(?m)^\|[^|]*`)
	goName       = regexp.MustCompile(`\w+`)
	methodName   = regexp.MustCompile("`(Engine|Server)\\.(\\w+)`")
)

func TestDocsNameOnlyGoFieldsAndMethodsThatExist(t *testing.T) {
	types := map[string]reflect.Type{
		"EngineOptions": reflect.TypeFor[gateway.EngineOptions](),
		"ServeOptions":  reflect.TypeFor[gateway.ServeOptions](),
		"Engine":        reflect.TypeFor[*gateway.Engine](),
		"Server":        reflect.TypeFor[*gateway.Server](),
	}
	page := shelltest.Read(t, "../docs/go.md")
	tables := optionsTable.FindAllStringSubmatch(page, -1)
	methods := methodName.FindAllStringSubmatch(page, -1)
	if len(tables) != 2 || len(methods) == 0 {
		t.Fatalf("found %d tables of options and %d methods", len(tables), len(methods))
	}
	for _, options := range tables {
		cells := strings.Join(firstCell.FindAllString(options[2], -1), " ")
		for _, field := range goName.FindAllString(cells, -1) {
			if _, exists := types[options[1]].FieldByName(field); !exists {
				t.Errorf("%s has no field %s", options[1], field)
			}
		}
	}
	for _, method := range methods {
		if _, exists := types[method[1]].MethodByName(method[2]); !exists {
			t.Errorf("%s has no method %s", method[1], method[2])
		}
	}
}

// checkGenerated fails if a file does not hold this text. With -update it writes the file first.
func checkGenerated(t *testing.T, path, text string) {
	t.Helper()
	if *shelltest.Update {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if saved, err := os.ReadFile(path); err != nil || string(saved) != text {
		t.Fatalf("%s is out of date (%v); run: make docs", path, err)
	}
}

func TestManPageAndCompletionFollowTheTable(t *testing.T) {
	page := shelltest.Run("", "man").Want(t, 0, "stompsh learn", `\-\-junit`, ".SH WILDCARDS")
	for _, g := range table.Groups {
		for _, e := range g.Entries {
			page.Want(t, 0, `\&`+e.Name)
		}
	}
	shelltest.Run("", "__complete", "subscribe", "q", "--ack", "").Want(t, 0, "client-individual")
	shelltest.Run("", "__complete", "exchange", "declare", "x", "").Want(t, 0, "fanout")
	shelltest.Run("", "__complete", "queue", "p").Want(t, 0, "purge")
	shelltest.Run("", "version", "-o", "json").Want(t, 0, `{"type":"version","version":"`)
}
