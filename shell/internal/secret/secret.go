// Package secret finds passwords in what people type, so that they are never shown or stored.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mask is what stands for a password on screen and in history.
const Mask = "***"

// stepStart matches what may come before a command's name.
const stepStart = `[ \t]*(?:defer[ \t]+)?(?:@\S+[ \t]+)?`

// wordValue captures a value that runs to the end of its word, and may have quoted parts.
const wordValue = `((?:\$'(?:[^'\\\n]|\\.)*'|'[^'\n]*'|"(?:[^"\\\n]|\\.)*"|\\.|\S)+)`

// Each pattern has one group, which captures the secret. When in doubt, a pattern hides too much.
var patterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		// A header on a line of its own runs to the end of the line.
		regexp.MustCompile(`(?im)^[ \t.]*pass(?:code|word)[ \t]*[:= \t][ \t]*(\S.*?)[ \t\r]*$`),
		// A header that is quoted as a whole, in single or double quotes.
		regexp.MustCompile(`(?i)[ \t]'pass(?:code|word)[:=]([^'\n]+)`),
		regexp.MustCompile(`(?i)[ \t]"pass(?:code|word)[:=]((?:[^"\\\n]|\\.)+)`),
		// A header among the other words of a line. Its value may be quoted.
		regexp.MustCompile(`(?i)\S[ \t]+pass(?:code|word)[ \t]*[:=][ \t]*` + wordValue),

		// A URL. Its password runs to the last @, because the user may not have escaped it.
		// A port at the end of a word is no password, though a node's name may follow.
		regexp.MustCompile(`(?i)[a-z]://[^\s:/]*:([^\d\n].*|\d+[^\d\s:,;)/].*|\S*)@`),
		// A URL that was taken for a file's path, and so has lost a slash.
		regexp.MustCompile(`(?i)[a-z]:/[^\s:/]+:([^\n]*)@`),
		// A URL without its scheme.
		regexp.MustCompile(`\b(?:connect|diff|lint|import)[ \t]+(?:\S+[ \t]+)?[^\s:/]+:([^\s/]+)@`),
		// A set command for a variable whose name suggests a secret.
		regexp.MustCompile(`(?m)^` + stepStart + `set[ \t]+` + secretName + `[ \t=]+(\S.*?)[ \t\r]*$`),
	}
})

// tokenHeader matches the name of a CONNECT header that is likely to hold a secret.
const tokenHeader = `[\w-]*(?:auth|cookie|token|jwt|secret|api[_-]?key)[\w-]*`

// connectPatterns apply only to a CONNECT frame, since elsewhere such a word is ordinary text.
var connectPatterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		// A header on a line of its own, quoted as a whole, or among the other words of a line.
		regexp.MustCompile(`(?im)^[ \t.]*` + tokenHeader + `[ \t]*:[ \t]*(\S.*?)[ \t\r]*$`),
		regexp.MustCompile(`(?i)[ \t]'` + tokenHeader + `:([^'\n]+)`),
		regexp.MustCompile(`(?i)[ \t]"` + tokenHeader + `:((?:[^"\\\n]|\\.)+)`),
		regexp.MustCompile(`(?i)[ \t]` + tokenHeader + `:[ \t]*` + wordValue),
		// A header of a frame that a log has written on one line.
		regexp.MustCompile(`(?i)\\n(?:passcode|` + tokenHeader + `):([^\\\n]*)`),
	}
})

var connectFrame = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:defer\s+)?(?:@\S+\s+)?(?:CONNECT|STOMP)\s|^[^a-z]*(?:CONNECT|STOMP)\\[rn]`)
})

// secretName matches a variable name that contains a word for a secret. Pass, secret and token must not run
// on into a longer word, so db_pass and apiTokenV2 match, but passenger and tokenizer do not.
const secretName = `[^\s=]*(?:(?i:password|passwd|passcode|passphrase|pwd|secretkey)[^\s=]*|` +
	`(?:[Pp]ass|[Ss]ecret|[Tt]oken)s?(?:[^a-z\s=][^\s=]*)?|(?:PASS|SECRET|TOKEN)S?(?:[^A-Z\s=][^\s=]*)?)`

var sourceStep = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^` + stepStart + `source[ \t]`)
})

// sourcePatterns apply only to a source step. They match a name=value, quoted as a whole or not, whose name suggests a secret.
var sourcePatterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`[ \t]'` + secretName + `=([^'\n]+)`),
		regexp.MustCompile(`[ \t]"` + secretName + `=((?:[^"\\\n]|\\.)+)`),
		regexp.MustCompile(`[ \t]` + secretName + `=` + wordValue),
	}
})

var onlyVariable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^"?\$\{[^}]*\}"?$`)
})

// Replace returns text with each password p replaced by with(p). A password that is just a variable
// reference, such as ${pw}, reveals nothing and is left alone.
func Replace(text string, with func(password string) string) string {
	if !mayHoldSecret(text) {
		return text
	}
	var out strings.Builder
	end := 0
	for _, s := range find(text) {
		out.WriteString(text[end:s.start])
		out.WriteString(with(text[s.start:s.end]))
		end = s.end
	}
	return out.String() + text[end:]
}

// span is where a secret starts and ends in a text.
type span struct{ start, end int }

// find returns the secrets in a text, in order. Where patterns find overlapping ones, those are joined.
func find(text string) []span {
	applying := patterns()
	if connectFrame().MatchString(text) {
		applying = slices.Concat(applying, connectPatterns())
	}
	if sourceStep().MatchString(text) {
		applying = slices.Concat(applying, sourcePatterns())
	}
	var found []span
	for _, pattern := range applying {
		for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
			if !onlyVariable().MatchString(text[m[2]:m[3]]) {
				found = append(found, span{m[2], m[3]})
			}
		}
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	var joined []span
	for _, s := range found {
		last := len(joined) - 1
		if last >= 0 && s.start <= joined[last].end {
			joined[last].end = max(joined[last].end, s.end)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// mayHoldSecret is false only of text that no pattern matches, which is thus spared them.
func mayHoldSecret(text string) bool {
	return strings.ContainsAny(text, ":=") || strings.Contains(text, "set") || strings.Contains(strings.ToLower(text), "pass")
}

// Hide returns text with its passwords masked.
func Hide(text string) string { return Replace(text, func(string) string { return Mask }) }
