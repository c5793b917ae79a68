package shell_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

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

var codeBlock = regexp.MustCompile("(?ms)^```(stomp|transcript|lesson)\n(.*?)^```")

// TestDocsExamples runs each "stomp" block, and checks that each "transcript" is what its own steps print.
func TestDocsExamples(t *testing.T) {
	for _, page := range shelltest.Glob(t, "../README.md", "../docs/*.md") {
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
	const path = "../docs/commands.md"
	if *shelltest.Update {
		if err := os.WriteFile(path, []byte(reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if saved, err := os.ReadFile(path); err != nil || string(saved) != reference() {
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
