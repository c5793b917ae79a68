package outfile

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"

	"stompsh/gateway/lazy"
)

// Kind is what a file holds.
type Kind string

// The kinds.
const (
	// Messages is a message file that is written anew, and Recording one that is added to.
	Messages  Kind = "messages"
	Recording Kind = "recording"
	// Body is the body of one message.
	Body        Kind = "body"
	Script      Kind = "script"
	Definitions Kind = "definitions"
	// Results is what a step printed, at a prompt's > or >>.
	Results Kind = "results"
	// Report is JUnit XML.
	Report Kind = "report"
	// Table is CSV.
	Table Kind = "table"
)

// ownerOnly is the mode of a file that holds messages or steps.
const ownerOnly fs.FileMode = 0o600

// isPrivate is true of every kind that can hold messages or steps. A report has the transcripts of its scripts.
func (k Kind) isPrivate() bool { return k != Definitions }

// maxRecognised is the size of the largest file that is read to learn what it is, in bytes.
const maxRecognised = 256 << 20

// canMakeAgain reports whether a file is an earlier output of this kind, of which a new run gives the equal.
// That is never so of messages or steps, which may be the only record of what happened.
func (k Kind) canMakeAgain(path string, info fs.FileInfo) bool {
	if k != Report && k != Definitions || info.Size() > maxRecognised {
		return false
	}
	text, _ := os.ReadFile(path) // What cannot be read is not recognised.
	if k == Report {
		return reportStart().Match(text)
	}
	return isExport(text)
}

var reportStart = lazy.Regexp(`^<\?xml [^>]*>\s*<testsuites>\s*<testsuite name="stompsh"`)

// isExport tells export's output from other definitions by its layout, and by the lack of users and shovels.
func isExport(text []byte) bool {
	var file struct {
		Vhosts, Metadata, Policies, Exchanges, Queues, Bindings json.RawMessage
		Parameters                                              []map[string]any
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&file) != nil || file.Policies == nil || file.Exchanges == nil || file.Queues == nil || file.Bindings == nil {
		return false
	}
	for _, parameter := range file.Parameters {
		if component := parameter["component"]; component != "operator_policy" && component != "vhost-limits" {
			return false
		}
	}
	var laidOut bytes.Buffer
	return json.Indent(&laidOut, text, "", "  ") == nil && bytes.Equal(laidOut.Bytes(), text)
}
