package wording

import (
	"slices"
	"strings"
)

// The size of an excerpt. Secrets must be masked before a text is cut to it.
const (
	excerptLines = 30
	excerptWidth = 500
)

// FirstLines returns the start of a text that may be long, and says how much is left out.
func FirstLines(text string) []string {
	var lines []string
	rest := strings.TrimRight(text, "\r\n")
	for rest != "" && len(lines) < excerptLines {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		lines = append(lines, shortLine(line))
	}
	if rest != "" {
		lines = append(lines, "… and "+Count(strings.Count(rest, "\n")+1, "more line"))
	}
	return lines
}

// LastLines returns the end of a text that may be long.
func LastLines(text string) []string {
	var lines []string
	rest := strings.TrimRight(text, "\r\n")
	for rest != "" && len(lines) < excerptLines {
		end := strings.LastIndexByte(rest, '\n')
		lines = append(lines, shortLine(rest[end+1:]))
		rest = rest[:max(0, end)]
	}
	if rest != "" {
		lines = append(lines, "…")
	}
	slices.Reverse(lines)
	return lines
}

func shortLine(line string) string {
	if len(line) > excerptWidth {
		line = strings.ToValidUTF8(line[:excerptWidth], "") + "…"
	}
	return strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    ")
}
