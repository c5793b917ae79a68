package syntax

import (
	"fmt"
	"slices"
	"strings"

	"stompsh/frames"
)

// notAHeader returns the error for a word in a one-line frame that is not name:value, with a corrected line
// where it can. headers is the text that parsed, and rest starts at the offending word.
func notAHeader(f *Frame, headers, rest string) error {
	const mixed = "this line mixes a frame (upper case, name:value) with a command (lower case, words); write: "
	verb := string(f.Command)
	switch {
	case f.Command == frames.Connect && headers == "":
		return fmt.Errorf("%sconnect NAME [BROKER]", mixed)
	case f.Command == frames.Connect || f.Command == frames.Stomp:
		// The message does not quote rest, because it may be a password.
		return fmt.Errorf("each word of a one-line %s is name:value, with no space after the colon", verb)
	case headers == "" && slices.Contains([]frames.Command{frames.Begin, frames.Commit, frames.Abort}, f.Command):
		return fmt.Errorf("%s%s transaction:%s", mixed, verb, rest)
	case headers == "":
		return fmt.Errorf("%s%s %s", mixed, strings.ToLower(verb), rest)
	case strings.HasSuffix(strings.TrimRight(headers, blanks), ":"):
		return fmt.Errorf("on one line no space follows a header's colon; write: %s %s%s",
			verb, strings.TrimRight(headers, blanks), rest)
	case f.Command == frames.Send && !strings.HasPrefix(rest, "-"):
		return fmt.Errorf("on one line the body follows --; write: %s %s-- %s", verb, headers, rest)
	}
	return fmt.Errorf("%s%s %s", mixed, verb, strings.TrimSpace(headers+flagsAsHeaders.Replace(rest)))
}

// flagsAsHeaders rewrites a command's flags as the equivalent frame headers.
var flagsAsHeaders = strings.NewReplacer(
	"--id ", "id:",
	"--ack ", "ack:",
	"--prefetch ", "prefetch-count:",
	"-H ", "",
	"--no-requeue", "requeue:false",
)

// frameHeaders are the header names that, as a command's first argument, show that a frame was meant.
var frameHeaders = []string{
	"destination", "id", "message-id", "transaction", "receipt", "ack", "login", "host", "accept-version",
}

// checkNotFrame refuses a lower-case verb that is followed by headers.
func checkNotFrame(words []Word, text string) error {
	verb := strings.ToUpper(words[0].Bare())
	if !isVerb(verb) || len(words) < 2 {
		return nil
	}
	if name, _, isPair := strings.Cut(words[1].Bare(), ":"); !isPair || !slices.Contains(frameHeaders, name) {
		return nil
	}
	l := &lexer{rest: flagsAsHeaders.Replace(text[len(verb):])}
	corrected := verb
	for l.more() {
		rest := l.rest
		word, err := l.next()
		if err != nil { // A flag's JSON value may hold what a header cannot.
			corrected += " " + rest
			break
		}
		if _, isHeader := word.Split(":"); verb == "SEND" && (!isHeader || rest[0] == '{') {
			corrected += " -- " + strings.TrimPrefix(rest, "-- ")
			break
		}
		corrected += " " + rest[:len(rest)-len(l.rest)]
	}
	return fmt.Errorf("this line mixes a command (lower case, words) with a frame (upper case, name:value); write: %s",
		corrected)
}
