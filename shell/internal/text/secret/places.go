package secret

import (
	"regexp"
	"slices"
	"strings"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/text/fallback"
)

// This file finds secrets by their place in a text. When in doubt, it finds too much.

// Span is where a secret starts and ends in a text.
type Span struct{ Start, End int }

// stepStart matches what may come before a command's name.
const stepStart = `[ \t]*(?:defer[ \t]+)?(?:@\S+[ \t]+)?`

// In each of these patterns, the last group captures the secret.
var (
	// urlLogin matches the password of a well-formed URL.
	urlLogin = lazy.Regexp(`(?i)[a-z]://[^\s:/@"'\\]*:([^\s/"\\]+)@`)
	// typedLogins match a password in a URL that a person may have got wrong.
	typedLogins = []func() *regexp.Regexp{
		// The password runs to the last @, because the user may not have escaped it.
		// A port at the end of a word is no password, though a node's name may follow.
		lazy.Regexp(`(?i)[a-z]://[^\s:/]*:([^\d\n].*|\d+[^\d\s:,;)/].*|\S*)@`),
		// The URL was taken for a file's path, and so has lost a slash.
		lazy.Regexp(`(?i)[a-z]:/[^\s:/]+:([^\n]*)@`),
		// It lacks its scheme.
		lazy.Regexp(`\b(?:connect|diff|lint|import)[ \t]+(?:\S+[ \t]+)?[^\s:/]+:([^\s/]+)@`),
	}
	// afterHost matches what is a port, unless the URL lacks its @.
	afterHost = lazy.Regexp(`://[^\s:/@\[$]+:([^\s/'"]+)`)
	ports     = lazy.Regexp(`^(?:\d*|PORT|\$\{[^}]*\})(?:[,?#].*|[:;.)\]]*)$`)

	// namedValues match a name and its value. They apply if the name suggests a secret.
	namedValues = []func() *regexp.Regexp{
		lazy.Regexp(`(?m)^` + stepStart + `set[ \t]+([^\s=]+)[ \t=]+(\S.*?)[ \t\r]*$`),
		lazy.Regexp(`(?m)^` + stepStart + `for[ \t]+(\S+)[ \t]+in[ \t]+(\S.*?)[ \t\r]*$`),
	}
	// jsonFields are the same for a field of JSON, whose quotes may be escaped.
	jsonFields = []func() *regexp.Regexp{
		lazy.Regexp(`"([\w.-]+)"\s*:\s*"((?:[^"\\\n]|\\.)+)"`),
		lazy.Regexp(`\\"([\w.-]+)\\"\s*:\s*\\"([^"\\\n]+)\\"`),
	}
	// flagValue is the same for a flag of another program's.
	flagValue = []func() *regexp.Regexp{lazy.Regexp(`(?:^!|\s)--([\w-]+)[ \t]+('[^'\n]*'|"[^"\n]*"|[^\s-]\S*)`)}
	// commandLogins match curl's -u, and a password where rabbitmqctl takes it or user set does not.
	commandLogins = []func() *regexp.Regexp{
		lazy.Regexp(`\s(?:-u|--user)[ \t=]*['"]?[^\s:]*:(\S*[^\s'"])`),
		lazy.Regexp(`(?:\badd_user|\bchange_password|^` + stepStart + `user[ \t]+set)[ \t]+[^\s-]\S*[ \t]+('[^'=\n]*'|"[^"=\n]*"|[^\s=-][^\s=]*)(?:\s*$|\s+(?:[-|>;&]|\S+=))`),
	}
	// bareLogin matches a header of a login that lacks its colon.
	bareLogin = lazy.Regexp(`(?im)^[ \t.]*pass(?:code|word)[ \t]+([^\s:=].*?)[ \t\r]*$`)

	queryParameter = lazy.Regexp(`[?&]([\w.-]+)=([^\s&#'"\\]+)`)
	webSocketQuery = lazy.Regexp(`(?i)\bwss?://[^\s?]*\?\S*`)
)

// longParameter is the length from which any parameter of a WebSocket's URL is taken for a token.
const longParameter = 16

// inURLs finds the passwords and tokens of well-formed URLs.
func inURLs(text string) (found []Span) {
	if !strings.Contains(text, "://") {
		return nil
	}
	found = captured(urlLogin(), text)
	if !strings.ContainsAny(text, "?&") {
		return found
	}
	sockets := webSocketQuery().FindAllStringIndex(text, -1)
	for _, m := range queryParameter().FindAllStringSubmatchIndex(text, -1) {
		ofSocket := slices.ContainsFunc(sockets, func(url []int) bool { return url[0] < m[0] && m[0] < url[1] })
		if IsName(text[m[2]:m[3]]) || ofSocket && m[5]-m[4] >= longParameter {
			found = append(found, Span{m[4], m[5]})
		}
	}
	return found
}

// inSteps finds the secrets in what a person has typed, and in an error that may repeat it.
func inSteps(text string) []Span {
	// The patterns are slow, so each group is tried only on text that it could match.
	var found []Span
	if _, afterColon, _ := strings.Cut(text, ":"); strings.Contains(afterColon, "@") {
		for _, pattern := range typedLogins {
			found = append(found, captured(pattern(), text)...)
		}
	}
	if strings.Contains(text, ":/") {
		found = append(found, inURLs(text)...)
		for _, s := range captured(afterHost(), text) {
			if rest := text[s.Start:s.End]; !strings.Contains(rest, "@") && !ports().MatchString(rest) {
				found = append(found, s)
			}
		}
	}
	if strings.Contains(text, "-u") || strings.Contains(text, "user") || strings.Contains(text, "_password") {
		for _, pattern := range commandLogins {
			found = append(found, captured(pattern(), text)...)
		}
	}
	if mayHoldName(text) {
		if strings.HasPrefix(text, "!") || strings.Contains(text, "|") {
			found = append(found, ofSecretNames(flagValue, text)...)
		}
		found = slices.Concat(found, inPairs(text), captured(bareLogin(), text))
		found = append(found, ofSecretNames(jsonFields, text)...)
		for _, s := range ofSecretNames(namedValues, text) {
			found = append(found, overLines(text, s, ""))
		}
	}
	return found
}

// ofSecretNames returns the values that the patterns find, where the names suggest secrets.
func ofSecretNames(patterns []func() *regexp.Regexp, text string) (found []Span) {
	for _, pattern := range patterns {
		for _, m := range pattern().FindAllStringSubmatchIndex(text, -1) {
			if IsName(text[m[2]:m[3]]) {
				found = append(found, Span{m[4], m[5]})
			}
		}
	}
	return found
}

func captured(pattern *regexp.Regexp, text string) (found []Span) {
	for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
		found = append(found, Span{m[len(m)-2], m[len(m)-1]})
	}
	return found
}

var (
	// pairStart matches the name of a name:value or a name=value, and what stands between them.
	pairStart = lazy.Regexp(`(?:\\n)?([\w.-]+)['"]?[ \t]*(:=|==|[:=])[ \t]*`)
	// typedFrame matches a step that is a frame, and a CONNECT that a log has written on one line.
	typedFrame = lazy.Regexp(`^\s*` + stepStart + `[A-Z]{3,}\s|^[^a-z]*(?:CONNECT|STOMP)\\[rn]`)
	headerFlag = lazy.Regexp(`(?:-H|header)[ \t=]*\$?['"]?$`)
	loginName  = lazy.Regexp(`(?i)^\.*pass(?:code|word)$`)

	restOfLine         = lazy.Regexp(`^[^\n]*[^\s]`)
	restOfLoggedLine   = lazy.Regexp(`^[^\\\n]+`)
	restOfSetting      = lazy.Regexp(`^[^;'"\n]+`)
	restOfParameter    = lazy.Regexp(`^[^\s&#'"]+`)
	restOfSingleQuotes = lazy.Regexp(`^[^'\n]+`)
	restOfDollarQuotes = lazy.Regexp(`^(?:[^'\\\n]|\\.)+`)
	restOfDoubleQuotes = lazy.Regexp(`^(?:[^"\\\n]|\\.)+`)
	restOfWord         = lazy.Regexp(`^(?:\$'(?:[^'\\\n]|\\.)*'|'[^'\n]*'|"(?:[^"\\\n]|\\.)*"|\\.|\S)+`)
)

// inPairs finds the values of headers and settings whose names suggest a secret.
func inPairs(text string) (found []Span) {
	headersEnd := endOfHeaders(text)
	for _, m := range pairStart().FindAllStringSubmatchIndex(text, -1) {
		before, name, separator := text[:m[2]], text[m[2]:m[3]], text[m[4]:m[5]]
		isJSON := strings.HasSuffix(before, `"`) && text[m[3]] == '"' && !headerFlag().MatchString(lastBytes(before))
		if separator == "==" || isJSON || !IsName(name) {
			continue
		}
		// Elsewhere a colon is ordinary, as in the queue auth:events.
		isHeader := m[2] < headersEnd && !strings.HasSuffix(before, ":") && !strings.HasSuffix(before, "/") ||
			strings.HasPrefix(name, "-H") || headerFlag().MatchString(lastBytes(before)) || loginName().MatchString(name)
		if separator != "=" && !isHeader {
			continue
		}
		if text[m[3]] == '\'' || text[m[3]] == '"' {
			before = " word " // The name's quotes are closed, so the value is a word like any other.
		}
		extent := extentAfter(before)
		value := Span{m[1], m[1] + len(extent.FindString(text[m[1]:]))}
		switch extent {
		case restOfWord():
			value = overLines(text, value, "")
		case restOfSingleQuotes(), restOfDoubleQuotes():
			value = overLines(text, value, before[len(before)-1:])
		case restOfDollarQuotes():
			value = overLines(text, value, "$'")
		}
		if value.Start < value.End {
			found = append(found, value)
		}
	}
	return found
}

// endOfHeaders returns where a typed frame's body starts, or 0 for text that is no frame.
// A CONNECT has no body, so what follows a stray blank line in one still counts.
func endOfHeaders(text string) int {
	verb := typedFrame().FindString(text)
	headers, _, _ := strings.Cut(text, "\n\n")
	switch {
	case verb == "":
		return 0
	case strings.Contains(verb, "CONNECT"), strings.Contains(verb, "STOMP"):
		return len(text)
	}
	return len(headers)
}

// lastBytes keeps a pattern for the end of a text from reading all of it.
func lastBytes(text string) string { return text[max(0, len(text)-32):] }

// extentAfter returns the pattern of a value, by the text before its name.
func extentAfter(before string) *regexp.Regexp {
	ends := func(ending string) bool { return strings.HasSuffix(before, ending) }
	indented := strings.TrimRight(before, " \t.")
	switch {
	case indented == "" || strings.HasSuffix(indented, "\n"):
		return restOfLine()
	case ends(`\n`):
		return restOfLoggedLine()
	case ends(";"), ends("; "):
		return restOfSetting()
	case ends("?"), ends("&"):
		return restOfParameter()
	case ends("$'"):
		return restOfDollarQuotes()
	case ends("'"):
		return restOfSingleQuotes()
	case ends(`"`):
		return restOfDoubleQuotes()
	}
	return restOfWord()
}

var (
	// variableName matches a variable as far as its end or its default, in which there may be more.
	variableName = lazy.Regexp(`\$\{([^}]*?)(?:\}|:-)`)
	// onlyVariables matches a value that reveals nothing, such as "Bearer ${token}".
	onlyVariables = lazy.Regexp(`^['"]?(?:(?i:bearer|basic|token) +)?(?:['"]?\$\{[^}]*\}['" ]*)+$`)
)

// Variables returns the names of the variables that a step uses in a secret's place.
func Variables(step string) (names []string) {
	if !strings.Contains(step, "${") {
		return nil
	}
	for _, s := range inSteps(withoutDefaults(step, fallback.In(step))) {
		for _, m := range variableName().FindAllStringSubmatch(step[s.Start:s.End], -1) {
			names = append(names, m[1])
		}
	}
	return names
}

// revealing leaves out the spans that hold only variables.
func revealing(text string, found []Span) []Span {
	if !strings.Contains(text, "${") {
		return found
	}
	return slices.DeleteFunc(found, func(s Span) bool { return onlyVariables().MatchString(text[s.Start:s.End]) })
}

// joined sorts spans, and joins those that overlap.
func joined(found []Span) (all []Span) {
	slices.SortFunc(found, func(a, b Span) int { return a.Start - b.Start })
	for _, s := range found {
		if last := len(all) - 1; last >= 0 && s.Start <= all[last].End {
			all[last].End = max(all[last].End, s.End)
		} else {
			all = append(all, s)
		}
	}
	return all
}
