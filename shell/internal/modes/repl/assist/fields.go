package assist

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/lang/jq"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/link"
	"stompsh/shell/internal/session/match"
	"stompsh/shell/internal/text/secret"
)

// This file completes the fields of messages, in jq expressions and in JSON paths.

// maxSubjects is how many arrivals, and how many sends, are decoded for one Tab.
const maxSubjects = 50

// subjectsOf returns the messages that a command's expression is likely to meet: the one that it names, or else the latest.
func (c *completion) subjectsOf(cmd *command) (subjects []event.Message) {
	if word, given := cmd.word("N"); given {
		n, _ := strconv.Atoi(word.String())
		c.ask(func(*link.Conn) {
			if m := c.session.Hub.Inbox().Get(n); m != nil {
				subjects = append(subjects, m.Message)
			}
		})
		return subjects
	}
	taken := map[bool]int{}
	for _, s := range c.seen() {
		if wasSent := s.N == 0; taken[wasSent] < maxSubjects {
			taken[wasSent]++
			subjects = append(subjects, s.Message)
		}
	}
	return subjects
}

// bodyOf returns a message's decoded body, or nil if that is too large to look into.
func bodyOf(m event.Message) []byte {
	if len(m.Frame.Body) > maxBody {
		return nil
	}
	decoded, err := m.Decode()
	if err != nil || len(decoded.Bytes) > maxBody {
		return nil
	}
	return decoded.Bytes
}

// bodyPaths completes the PATH of PATH=VALUE.
func (c *completion) bodyPaths(subjects []event.Message) {
	for _, m := range subjects {
		c.paths("", bodyOf(m), "=")
	}
}

// paths offers the next step of the gjson path that follows prefix in what has been typed. end follows a whole path.
func (c *completion) paths(prefix string, document []byte, end string) {
	if !gjson.ValidBytes(document) {
		return
	}
	parent := gjson.ParseBytes(document)
	path := strings.TrimPrefix(c.typed, prefix)
	if dot := strings.LastIndexByte(strings.ReplaceAll(path, `\.`, "__"), '.'); dot >= 0 {
		parent = parent.Get(path[:dot])
		prefix += path[:dot+1]
	}
	if !parent.IsObject() && !parent.IsArray() {
		return
	}
	for key, value := range parent.ForEach {
		name := prefix + gjson.Escape(key.String())
		switch {
		case key.String() == "" || strings.Contains(name, "="):
			// It cannot be written in a path.
		case value.IsObject() || value.IsArray():
			c.offerStart(name+".", "", "")
		default:
			c.offerStart(name, end, "")
		}
	}
}

const (
	jqName = `[A-Za-z_][A-Za-z0-9_]*`
	// jqStep is a field or an index, and jqPath some of those with the pipes that lead to them, as in .a[] | select(.b.
	jqStep = `(?:\.` + jqName + `|\."(?:[^"\\]|\\.)*"|\.?\[\d*\])\??`
	jqPath = `((?:(?:` + jqStep + `)+\s*\|\s*(?:select\(\s*)?)*(?:` + jqStep + `)*)`
)

var (
	unfinishedField = lazy.Regexp(jqPath + `\.(` + jqName + `|"[^"\\]*|)$`)
	unfinishedValue = lazy.Regexp(jqPath + `\s*[=!]=\s*("[^"\\]*|)$`)
	pathStep        = lazy.Regexp(jqStep)
	plainField      = lazy.Regexp(`^` + jqName + `$`)
)

// expression completes a field of a jq path, or the string that a path is compared with.
func (c *completion) expression(subjects []event.Message) {
	found := unfinishedValue().FindStringSubmatch(c.typed)
	isValue := found != nil
	if !isValue {
		found = unfinishedField().FindStringSubmatch(c.typed)
	}
	if found == nil {
		return
	}
	path, typed := found[1], found[2]
	var code jq.Builder
	code.Code(strings.TrimSuffix(c.typed, found[0]))
	written := insideQuote(c.at.Quote, typed)
	if code.InString() || !strings.HasSuffix(c.before, written) {
		return
	}
	c.start, c.lead, c.typed = len(c.before)-len(written), "", strings.TrimPrefix(typed, `"`)
	c.write = func(text string) string {
		if !isValue && !strings.HasPrefix(typed, `"`) && plainField().MatchString(text) {
			return text
		}
		if c.at.Quote == "" {
			return "'" + jqString(text) + "'"
		}
		return insideQuote(c.at.Quote, jqString(text))
	}
	for _, value := range valuesAt(path, subjects) {
		if text, isText := value.(string); isText && isValue && !isSecret("", text) {
			c.offerStart(text, "", "")
		}
		if object, isObject := value.(map[string]jq.Value); isObject && !isValue {
			for _, name := range slices.Sorted(maps.Keys(object)) {
				c.offerStart(name, "", "")
			}
		}
	}
}

// valuesAt returns what some messages have at a jq path. It finds nothing under a secret's name, and no whole body.
func valuesAt(path string, subjects []event.Message) (values []jq.Value) {
	for _, m := range subjects {
		if bodyOf(m) == nil {
			m.Frame.Body = nil
		}
		document := match.Document(m)
		// A body may hold a secret under any name.
		document["body"] = nil
		delete(document, "body_base64")
		values = append(values, document)
	}
	for _, step := range pathStep().FindAllString(path, -1) {
		var next []jq.Value
		name := strings.TrimSuffix(step[1:], "?")
		if strings.HasPrefix(name, `"`) {
			name = gjson.Parse(name).Str
		}
		isIndex := strings.HasPrefix(strings.TrimPrefix(step, "."), "[")
		for _, value := range values {
			switch value := value.(type) {
			case []jq.Value:
				if isIndex {
					next = append(next, value...)
				}
			case map[string]jq.Value:
				if !isIndex && !secret.IsName(name) {
					next = append(next, value[name])
				}
			}
		}
		values = next
	}
	return values
}

// jqString writes text as a string of jq's that has nothing in it which a quote, a variable or a terminal would act on.
func jqString(text string) string {
	out := []byte{'"'}
	for _, r := range text {
		if unicode.IsPrint(r) && !strings.ContainsRune(`"'\${`+"`", r) {
			out = append(out, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(append(out, '"'))
}

// insideQuote writes code for a place where one of the shell's quotes is open.
func insideQuote(quote, code string) string {
	switch quote {
	case `"`:
		return strings.ReplaceAll(code, `"`, `\"`)
	case "$'":
		return strings.ReplaceAll(code, `\`, `\\`)
	}
	return code
}
