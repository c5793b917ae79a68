// Package transcribe writes down what other programs' connections carry: as a script, and as a message file.
package transcribe

import (
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"stompsh/frames"
	"stompsh/gateway/broker"
	"stompsh/gateway/wiretap"
	"stompsh/shell/internal/files/msgfile"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/secret"
)

// maxRemembered limits the published messages that are remembered, to know them again when they are delivered.
const maxRemembered = 100_000

// Files are a script and a message file, either of which may be missing. They are safe for concurrent use.
type Files struct {
	scriptFile *outfile.File
	// failure is the first error in writing. Only Sync and Close use it.
	failure error

	mu        sync.Mutex // guards the rest
	script    *script
	recording *msgfile.Writer
	seed      maphash.Seed
	// published holds the hashes of the bodies that the script sends.
	published map[uint64]bool
	echoes    *echoes
	// remarks wait for Sync, and remarked holds all that have been made.
	remarks  []string
	remarked map[string]bool
}

// Create takes a script's file that has been claimed, or nil, and the path of a message file to add to, or "".
// What the script's file holds is kept until there is a step to write, since the listener may yet fail to start.
func Create(scriptFile *outfile.File, recordingPath string, masker *secret.Masker) (*Files, error) {
	f := &Files{scriptFile: scriptFile, seed: maphash.MakeSeed(), published: map[uint64]bool{}, remarked: map[string]bool{}}
	f.echoes = newEchoes()
	if scriptFile != nil {
		f.script = newScript(masker)
	}
	if recordingPath == "" {
		return f, nil
	}
	var err error
	f.recording, err = msgfile.AppendTo(recordingPath)
	return f, err
}

// Add takes the next frame, with its secrets masked. The script leaves out masked headers.
// The recording gets the frame's message as it was sent.
func (f *Files) Add(frame event.Frame, asSent event.Message) {
	f.mu.Lock()
	defer f.mu.Unlock()
	content := &frame.Content
	isMasked := func(h frames.Header) bool { return h.Value == secret.Mask }
	content.Frame.Headers = slices.DeleteFunc(slices.Clone(content.Frame.Headers), isMasked)
	if content.Source != nil {
		source := *content.Source
		source.Headers = withoutMasked(source.Headers)
		content.Source = &source
	}
	publishes, delivers := frame.Publishes(), frame.Delivers()
	if (publishes || delivers) && len(content.Frame.Body) < frame.Size {
		f.remark(fmt.Sprintf("a message of more than %d MiB was left out of what is written", wiretap.MaxBody>>20))
		return
	}
	if f.recording != nil && (publishes || delivers && !f.echoes.isEcho(frame, asSent)) {
		f.record(asSent)
	}
	if f.recording != nil && publishes {
		f.echoes.notePublish(asSent)
	}
	// The script can expect only a body that it sends itself.
	fingerprint := maphash.Bytes(f.seed, content.Frame.Body)
	isEcho := delivers && f.published[fingerprint]
	if publishes {
		if len(f.published) >= maxRemembered {
			clear(f.published)
		}
		f.published[fingerprint] = true
	}
	if f.script == nil {
		return
	}
	if hadRoom := f.script.add(frame, isEcho); !hadRoom {
		f.remark(fmt.Sprintf("the script has reached its limit of %d steps or %d MiB, and ends there", maxSteps, maxScriptBytes>>20))
	}
}

func withoutMasked(t broker.Table) broker.Table {
	return slices.DeleteFunc(slices.Clone(t), func(f broker.Field) bool { return f.Value == broker.String(secret.Mask) })
}

func (f *Files) record(m event.Message) {
	record := msgfile.Record{Message: m.Source}
	if m.Source == nil {
		m.Frame.Headers = slices.DeleteFunc(slices.Clone(m.Frame.Headers), func(h frames.Header) bool {
			return h.Name == "receipt" || h.Name == "transaction"
		})
		record = msgfile.FromFrame(m.Frame)
	}
	record.Time = time.Now()
	_ = f.recording.Write(record) // The next Sync reports a failure.
}

func (f *Files) remark(text string) {
	if !f.remarked[text] {
		f.remarked[text] = true
		f.remarks = append(f.remarks, text)
	}
}

// Sync brings the files up to date, and returns what the user has not yet been told. Only one goroutine may call it.
func (f *Files) Sync() (remarks []string) {
	f.mu.Lock()
	text := ""
	if f.script != nil && f.script.changed {
		text = f.script.takeText()
	}
	var err error
	if f.recording != nil {
		err = f.recording.Sync()
	}
	remarks, f.remarks = f.remarks, nil
	f.mu.Unlock()
	if text != "" {
		err = errors.Join(err, f.scriptFile.Write([]byte(text)))
	}
	if err != nil && f.failure == nil {
		f.failure = err
		remarks = append(remarks, "the traffic goes on, but cannot be written down: "+err.Error())
	}
	return remarks
}

// Close follows the last Sync. It fails if anything could not be written.
func (f *Files) Close() error {
	var closeErr error
	if f.recording != nil {
		closeErr = f.recording.Close()
	}
	if f.failure != nil {
		return f.failure
	}
	return closeErr
}
