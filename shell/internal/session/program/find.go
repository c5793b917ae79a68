package program

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"stompsh/shell/internal/output/fail"
)

// IsPath reports whether a program is named by a path, and so is not looked for on the PATH.
func IsPath(name string) bool { return filepath.Base(name) != name }

// Find returns the absolute path of a program. A relative path starts from dir.
func Find(name, dir string) (string, error) {
	wanted := name
	if name != "" && IsPath(name) && !filepath.IsAbs(name) {
		var err error
		if wanted, err = filepath.Abs(filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	path, err := exec.LookPath(wanted)
	switch {
	case err == nil && isBatchFile(path):
		return "", fmt.Errorf("Windows would give the words of %q to its shell; if that is meant, put cmd /c before it", name)
	case err == nil:
		return path, nil
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EISDIR):
		return "", fmt.Errorf("%q is not an executable file", name)
	case name != "" && IsPath(name):
		return "", fmt.Errorf("there is no program %q; it was looked for at %s", name, wanted)
	}
	return "", fmt.Errorf("there is no program %q on the PATH%s", name, hintFor(name, dir))
}

func hintFor(name, dir string) string {
	if found, err := os.Stat(filepath.Join(dir, name)); err == nil && !found.IsDir() {
		return "; for the file of that name, write ./" + name
	}
	if variable, _, isPair := strings.Cut(name, "="); isPair {
		return "; a variable of its environment is given with --env " + variable + "=VALUE"
	}
	if strings.Contains(name, " ") {
		return "; no shell splits a word, so write each argument as a word of its own"
	}
	return ""
}

func isBatchFile(path string) bool {
	return runtime.GOOS == "windows" && slices.Contains([]string{".bat", ".cmd"}, strings.ToLower(filepath.Ext(path)))
}

// StatusOf returns a process's exit status as a shell gives it, which is 128 + N after signal N.
func StatusOf(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return fail.StatusSignal + int(status.Signal())
	}
	return state.ExitCode()
}
