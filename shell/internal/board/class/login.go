package class

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"stompsh/shell/internal/connect/config"
	"stompsh/shell/internal/files/outfile"
	"stompsh/shell/internal/files/textfile"
)

// Login is how a student's shell gets into a class. It keeps the student's own password, so that they need not choose or remember one.
type Login struct {
	// URL is the teacher's listener.
	URL, Name string
}

// errRefused means that the teacher's machine answered, and would not take the password.
var errRefused = errors.New("the login was refused: the password is wrong, or the name is taken. " +
	"If the name is yours, give the password that your own programs use, or ask the teacher for a new one")

// File returns where the student's password is kept, in the form that --password-file reads.
func (l Login) File() string {
	host := ""
	if parsed, err := url.Parse(l.URL); err == nil {
		host = parsed.Host
	}
	at := "@" + url.QueryEscape(strings.ReplaceAll(host, ":", "_"))
	if asTyped := stateFile(l.Name + at); firstLine(asTyped) != "" {
		return asTyped // A stored class may have both Ann and ann.
	}
	return stateFile(l.fileName() + at)
}

// fileName is the same for every spelling of the name, and needs no quotes on a command line.
func (l Login) fileName() string {
	return strings.NewReplacer(" ", "+", "'", "=").Replace(fold(l.Name))
}

func stateFile(name string) string { return config.StatePath(filepath.Join("class", name)) }

// recordExtension ends the name of the file that has a student's own copy of their Record, as JSON.
const recordExtension = ".record"

// keptRecord is empty if there is no file, or if it cannot be read. The teacher's copy then takes its place.
func (l Login) keptRecord() (record Record) {
	text, _ := textfile.Read(stateFile(l.fileName()+recordExtension), config.MaxFile)
	var read Record
	if json.Unmarshal(text, &read) == nil {
		record.merge(read)
	}
	return record
}

func (l Login) keepRecord(text []byte) error {
	return outfile.WriteState(stateFile(l.fileName()+recordExtension), text)
}

// sharesAccount reports whether a student of another name has used this account of the machine.
func (l Login) sharesAccount() bool {
	files, _ := os.ReadDir(stateFile("")) // Without the folder, nobody has.
	return slices.ContainsFunc(files, func(file os.DirEntry) bool {
		name, isRecord := strings.CutSuffix(file.Name(), recordExtension)
		return isRecord && name != l.fileName()
	})
}

// kept returns the password with which the student last got in, or "".
func (l Login) kept() string { return firstLine(l.File()) }

func (l Login) keep(password string) error {
	if password == l.kept() {
		return nil
	}
	return outfile.WriteState(l.File(), []byte(password+"\n"))
}

func firstLine(path string) string {
	text, _ := textfile.Read(path, config.MaxFile) // Without the file, nothing has been kept.
	line, _, _ := strings.Cut(string(text), "\n")
	return line
}

// madeFrom returns a password of the student's own, which starts with the class's. The rest comes from a key on this machine,
// so that the same one is made again if an answer was lost, or if the teacher's address or the class password has changed.
func (l Login) madeFrom(classPassword string) (string, error) {
	path := stateFile("key")
	key := firstLine(path)
	if key == "" {
		key = rand.Text()
		if err := outfile.WriteState(path, []byte(key+"\n")); err != nil {
			return "", fmt.Errorf("a password of your own cannot be kept on this machine (%w); "+
				"give the class password followed by at least %d characters of your own", err, minOwn)
		}
	}
	sum := hmac.New(sha256.New, []byte(key))
	sum.Write([]byte(fold(l.Name)))
	return classPassword + "-" + hex.EncodeToString(sum.Sum(nil)[:8]), nil
}
