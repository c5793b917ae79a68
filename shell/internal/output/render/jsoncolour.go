package render

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/fatih/color"
)

// The colours of JSON's parts. Punctuation has none.
const (
	keyColour     = color.FgBlue
	stringColour  = color.FgGreen
	literalColour = color.FgYellow
)

// jsonPunctuation is all that can stand between JSON's keys and values.
const jsonPunctuation = "{}[],: \t\n"

// ColourJSON colours JSON that is already safe to print. It may be indented, and its end may have been cut off.
func ColourJSON(text string) string { return style{colour: true}.paintJSON(text) }

func (s style) paintJSON(text string) string {
	if !s.colour {
		return text
	}
	var out strings.Builder
	for text != "" {
		size, colour := firstJSONToken(text)
		out.WriteString(s.paint(colour, text[:size]))
		text = text[size:]
	}
	return out.String()
}

func firstJSONToken(text string) (size int, colour color.Attribute) {
	if rest := strings.TrimLeft(text, jsonPunctuation); len(rest) < len(text) {
		return len(text) - len(rest), color.Reset
	}
	if text[0] != '"' {
		if end := strings.IndexAny(text, jsonPunctuation); end >= 0 {
			return end, literalColour
		}
		return len(text), literalColour
	}
	size = 1
	for size < len(text) && text[size] != '"' {
		if text[size] == '\\' {
			size++
		}
		size++
	}
	size = min(size+1, len(text))
	if strings.HasPrefix(text[size:], ":") {
		return size, keyColour
	}
	return size, stringColour
}

// compactJSON returns an object or an array without its spacing. It returns any other body as it is, with false.
func compactJSON(body []byte) (_ []byte, isJSON bool) {
	start := bytes.TrimLeft(body, " \t\r\n")
	if len(start) == 0 || start[0] != '{' && start[0] != '[' || isBinary(body) {
		return body, false
	}
	var compact bytes.Buffer
	if json.Compact(&compact, body) != nil {
		return body, false
	}
	return compact.Bytes(), true
}
