package class

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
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
	return config.StatePath(filepath.Join("class", l.Name+"@"+url.QueryEscape(strings.ReplaceAll(host, ":", "_"))))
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
// so that the same one is made again if an answer was lost, or if the teacher's address has changed.
func (l Login) madeFrom(classPassword string) (string, error) {
	path := config.StatePath(filepath.Join("class", "key"))
	key := firstLine(path)
	if key == "" {
		key = rand.Text()
		if err := outfile.WriteState(path, []byte(key+"\n")); err != nil {
			return "", fmt.Errorf("a password of your own cannot be kept on this machine (%w); "+
				"give the class password followed by at least %d characters of your own", err, minOwn)
		}
	}
	sum := hmac.New(sha256.New, []byte(key))
	sum.Write([]byte(l.Name + "\n" + classPassword))
	return classPassword + "-" + hex.EncodeToString(sum.Sum(nil)[:8]), nil
}
